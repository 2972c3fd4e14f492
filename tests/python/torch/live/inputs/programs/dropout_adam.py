"""Right: training with dropout and a compiled optimizer step."""

import torch
import torch.nn as nn

m = nn.Sequential(nn.Linear(8, 8), nn.Dropout(0.3), nn.Linear(8, 1))
c = torch.compile(m)
opt = torch.optim.Adam(m.parameters(), 1e-2)
step = torch.compile(opt.step)
for _ in range(3):
    loss = c(torch.randn(8, 8)).pow(2).mean()
    opt.zero_grad()
    loss.backward()
    step()
    print(loss.item())
