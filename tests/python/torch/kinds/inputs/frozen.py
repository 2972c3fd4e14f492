"""Freezing makes constants of parameters. Outside training, rrelu leaves its noise unwritten."""

import torch
import torch._inductor.config

torch._inductor.config.freezing = True
layer = torch.nn.Linear(5, 4)
with torch.no_grad():
    torch.compile(lambda x: torch.rrelu(layer(x)))(torch.randn(2, 5))
