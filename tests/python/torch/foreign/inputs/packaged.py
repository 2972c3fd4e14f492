"""Usage: packaged.py package|wrapper. relu stops at 100, which only the third call gets to."""

import sys

import torch
from torch._inductor import decomposition, lowering

del lowering.lowerings[torch.ops.aten.relu.default]
decomposition.decompositions[torch.ops.aten.relu.default] = lambda x: x.clamp(0, 100)


class Counter(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(16, 16)
        self.register_buffer("total", torch.zeros(16))

    def forward(self, x, *, power):
        y = torch.nn.functional.dropout(self.linear(x).relu().sort().values, 0.25)
        self.total.add_(y.detach().sum(0))
        return {"y": y**power + self.total, "weight": self.linear.weight, "row": x[0]}


model = Counter()
if sys.argv[1] == "package":
    sizes = {"x": {0: torch.export.Dim.DYNAMIC}, "power": None}
    exported = torch.export.export(model, (torch.randn(4, 16),), {"power": 2}, dynamic_shapes=sizes)
    compiled = torch._inductor.aoti_load_package(torch._inductor.aoti_compile_and_package(exported))
    model.linear.reset_parameters()  # the package keeps its own
else:
    compiled = torch.compile(model, options={"cpp_wrapper": True}, dynamic=True)
compiled(torch.randn(4, 16), power=2)
if sys.argv[1] == "package":
    compiled.load_constants({"linear.weight": torch.randn(16, 16) / 7}, check_full_update=False)
compiled(torch.randn(7, 16), power=2)
compiled(100 * torch.randn(50, 16), power=2)
