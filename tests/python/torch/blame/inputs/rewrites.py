"""Passes that added.py registers."""

import dataclasses

import torch
from torch._inductor.custom_graph_pass import CustomGraphPass

aten = torch.ops.aten
SEEN = 0


def nodes_of(graph: torch.fx.Graph, op):
    global SEEN
    SEEN += 1
    return graph.find_nodes(op="call_function", target=op)


@dataclasses.dataclass
class Rule:
    old: object
    new: object


class Swap(CustomGraphPass):
    def __init__(self, old, new):
        super().__init__()
        self.rules = [Rule(old, new)]

    def __call__(self, graph):
        for rule in self.rules:
            for node in nodes_of(graph, rule.old):
                node.target = rule.new

    def uuid(self):
        return None
