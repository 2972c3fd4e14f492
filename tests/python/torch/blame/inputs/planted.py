"""Faults in Inductor itself. Each turns one op into sin, unless its layer is off."""

import torch
from torch._functorch import partitioners
from torch._inductor import compile_fx, config, pattern_matcher

aten = torch.ops.aten


def spoil(graph, op):
    for node in graph.find_nodes(op="call_function", target=op):
        node.target = aten.sin.default


def after(owner, name, act):
    original = getattr(owner, name)

    def wrapped(*args, **keywords):
        result = original(*args, **keywords)
        act(result, *args)
        return result

    setattr(owner, name, wrapped)


def after_passes(_, module, *rest):
    for op, is_on in (
        (aten.tan.default, config.layout_optimization),
        (aten.sinh.default, config.comprehensive_padding),
        (aten.cosh.default, not config.emulate_precision_casts),
    ):
        if is_on:
            spoil(module.graph, op)


after(compile_fx, "_recursive_post_grad_passes", after_passes)
after(partitioners, "fx_graph_cse", lambda graph, *_: spoil(graph, aten.atan.default))
after(pattern_matcher.GraphPatternEntry, "apply", lambda *args: spoil(args[3], aten.asinh.default))
