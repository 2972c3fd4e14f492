"""A pass for Inductor that is wrong: it cancels two transposes without looking at their dims."""

import torch
import torch._inductor.config

PERMUTE = torch.ops.aten.permute.default


def cancel_transposes(graph: torch.fx.Graph) -> None:
    for node in graph.find_nodes(op="call_function", target=PERMUTE):
        if node.args[0].target == PERMUTE:
            node.replace_all_uses_with(node.args[0].args[0])


torch._inductor.config.post_grad_custom_pre_pass = cancel_transposes


def mix(x: torch.Tensor) -> torch.Tensor:
    return x.tanh().transpose(0, 1).transpose(1, 2) + x


print(torch.compile(mix)(torch.randn(4, 4, 4)).sum())
