"""With dynamic=True, Dynamo passes the module's eps as a tensor, but layer_norm needs its value."""

import torch

norm = torch.nn.LayerNorm(4)
torch.compile(lambda x: norm(x), dynamic=True)(torch.randn(3, 4))
