"""Adds to Inductor what its argument names, and then compiles a function."""

import sys

import rewrites
import torch
from torch._inductor import config, decomposition, lowering
from torch._inductor import pattern_matcher as matcher

aten = torch.ops.aten
SECRET_DATA = torch.randn(100)


def scaling(factor):
    count = 0

    def rescale(graph):
        nonlocal count
        for node in rewrites.nodes_of(graph, aten.mul.Tensor):
            node.update_arg(1, node.args[1] * factor)
            count += 1

    return rescale


def strict(graph):
    assert not rewrites.nodes_of(graph, aten.sin.default), "no sines, please\nuse a table instead"


def max_to_relu(x, least):
    return x.relu() if least == 0 else NotImplemented


@torch.library.custom_op("added::fast_sine", mutates_args=())
def fast_sine(x: torch.Tensor) -> torch.Tensor:
    return x.clone()


fast_sine.register_fake(lambda x: torch.empty_like(x))


def as_class():
    config.post_grad_custom_pre_pass = scaling(1)
    config.joint_custom_post_pass = rewrites.Swap(aten.sin.default, aten.cos.default)


def as_closure():
    return {"post_grad_custom_post_pass": scaling(2)}


def as_crash():
    config.post_grad_custom_pre_pass = strict


def as_replacement():
    def scaled_sine(x):
        return x.sin() * 3

    def small_angle(x):
        return x * 3

    patterns = matcher.PatternMatcherPass()
    examples = [torch.empty(4)]
    matcher.register_replacement(scaled_sine, small_angle, examples, matcher.fwd_only, patterns)
    config.post_grad_custom_post_pass = patterns.apply


def as_lowering():
    def rough_sine(x):
        return lowering.ops.tanh(x)

    lowering.register_lowering(aten.sin.default)(lowering.make_pointwise(rough_sine))


def as_op():
    config.post_grad_custom_post_pass = rewrites.Swap(
        aten.sin.default, torch.ops.added.fast_sine.default
    )


def as_bystander():
    config.post_grad_custom_post_pass = scaling(1)
    config.cpp.inject_relu_bug_TESTING_ONLY = "accuracy"
    decomposition.decompositions[aten.clamp_min.default] = max_to_relu


options = globals()[f"as_{sys.argv[1]}"]()
torch.compile(lambda x: (x.sin() * 3).clamp_min(0), options=options)(torch.linspace(0.1, 2, 8))
