"""Usage: packaged.py aoti|wrapper [fault]. With 'fault', relu is wrong."""

import sys

import torch
import torch._inductor.config as ic

if "fault" in sys.argv:
    ic.cpp.inject_relu_bug_TESTING_ONLY = "accuracy"
m = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.ReLU()).eval()
x = torch.randn(4, 8)
with torch.no_grad():
    if sys.argv[1] == "aoti":
        p = torch._inductor.aoti_compile_and_package(torch.export.export(m, (x,)))
        c = torch._inductor.aoti_load_package(p)
    else:
        c = torch.compile(m, options={"cpp_wrapper": True})
    print("maxerr", (c(x) - m(x)).abs().max().item())
