"""The program that tgdb observes: one block, right and then with each fault in each of its passes.

Usage: on_inductor.py DEVICE BLOCK DTYPE ROWS. It writes a line of JSON to ROWS for each case.
"""

import json
import sys
from pathlib import Path

import cases
import torch
import torch._inductor.config
from torch._inductor.custom_graph_pass import CustomGraphPass
from torch._inductor.fx_passes.post_grad import V
from torch.fx.experimental.proxy_tensor import make_fx

device, block, dtype, rows = sys.argv[1:]
torch.backends.cudnn.allow_tf32 = False  # with it, a rounded operand would be no fault


def changed(x, fault, dim):
    if fault.narrows:  # Inductor would drop a plain cast there and back
        step = {"f16": 2.0**13, "bf16": 2.0**16}[cases.NARROWER[x.dtype]]
        bits = x.float().view(torch.int32) + int(step / 2)
        return (bits & -int(step)).view(torch.float32).to(x.dtype)
    if fault.tail:
        places = torch.arange(x.shape[dim], device=x.device).view(-1, *[1] * (x.dim() - 1 - dim))
        return torch.where(places < x.shape[dim] - fault.tail, x, x * fault.tail_scale)
    return x * fault.scale + fault.shift


class Planting(CustomGraphPass):
    """Plants a fault in the graph of one pass, and notes which faults would fit into each."""

    def __init__(self, name=None, phase=None):
        self.name, self.phase, self.fitting = name, phase, []

    def uuid(self):
        return None

    def __call__(self, graph):
        phase = "backward" if any("tangents" in node.name for node in graph.nodes) else "forward"
        self.fitting += [(k, phase) for k, x in cases.FAULTS.items() if cases.victim(graph, x)]
        if phase != self.phase:
            return
        fault = cases.FAULTS[self.name]
        node = cases.victim(graph, fault)
        place, dim, _ = cases.place_of(node)
        with V.fake_mode:
            steps = make_fx(lambda x: changed(x, fault, dim), cases.select_decomp_table())
            steps = steps(node.args[place].meta["val"]).graph
        with graph.inserting_before(node):
            node.update_arg(
                place, graph.graph_copy(steps, {next(iter(steps.nodes)): node.args[place]})
            )


def try_case(planting, inputs, yardstick):
    name = f"{planting.name or 'right'}:{planting.phase}"
    own = cases.BLOCKS[block][0]
    function = type(own)(own.__code__.replace(co_name=name, co_qualname=name), own.__globals__)
    with torch._inductor.config.patch(post_grad_custom_pre_pass=planting, online_softmax=False):
        results = cases.step(block, torch.compile(function), inputs)
    with Path(rows).open("a") as file:
        print(json.dumps({"name": name} | yardstick.row(results)), file=file)


def main():
    inputs = cases.inputs_of(block, dtype, device)
    yardstick, right = cases.Yardstick(block, inputs), Planting()
    try_case(right, inputs, yardstick)
    for name, phase in right.fitting:
        try_case(Planting(name, phase), inputs, yardstick)


main()
