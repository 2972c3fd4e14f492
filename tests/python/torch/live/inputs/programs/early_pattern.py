"""A pattern that runs before the joint passes turns sin into cos."""

import torch
from torch._inductor.fx_passes import joint_graph as J
from torch._inductor.pattern_matcher import CallFunction, KeywordArg, register_graph_pattern


@register_graph_pattern(
    CallFunction(torch.ops.aten.sin.default, KeywordArg("x")), pass_dict=J.early_patterns
)
def wrong_sine(match, x):
    match.output_node().target = torch.ops.aten.cos.default


print(torch.compile(lambda x: x.sin() + 1)(torch.randn(8)))
