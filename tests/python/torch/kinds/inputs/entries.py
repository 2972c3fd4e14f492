"""Reaches the compiler without torch.compile, and leaves without unwinding."""

import os

import torch
import torch._dynamo
from torch._inductor.compile_fx import compile_fx
from torch.fx.experimental.proxy_tensor import make_fx

x = torch.tensor([1.0, 2.0])
torch._dynamo.optimize("inductor")(lambda x: x + 10)(x)
compile_fx(make_fx(lambda x: (x * 7,))(x), [x])(x)
os._exit(0)
