"""A hook that is added after the first call collects the second call's activation."""

import torch

net = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.Tanh())
compiled = torch.compile(net, backend="aot_eager")
compiled(torch.ones(2))
activations = []
net[0].register_forward_hook(lambda module, inputs, output: activations.append(output.detach()))
compiled(torch.ones(2))
result = activations
print(result)
