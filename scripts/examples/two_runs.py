"""Trains a small network. With --decay, a schedule changes one number from step 6 on."""

import sys

import torch

torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.GELU(), torch.nn.Linear(16, 1))
optimizer = torch.optim.SGD(model.parameters(), 0.05)
for step in range(10):
    x = torch.randn(32, 8)
    temperature = 0.9 if "--decay" in sys.argv and step >= 6 else 1.0
    prediction = model(x) / temperature
    loss = (prediction - x.sum(1, keepdim=True)).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(f"loss {loss.item():.4f}")
