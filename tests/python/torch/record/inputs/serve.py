"""Generates from the first N of eight prompts: serve.py N [DEVICE [DTYPE]] [mixes]."""

import sys

import torch
from torch import nn

words = [word for word in sys.argv[1:] if word != "mixes"]
count, device, dtype = [*words, *("1", "cpu", "float32")[len(words) :]]
WIDTH = 256 if device == "cpu" else 2048


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.qkv = nn.RMSNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x):
        q, k, v = self.qkv(self.norm(x)).unflatten(-1, (-1, 64)).transpose(1, 2).chunk(3, 1)
        x = x + nn.functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        if "mixes" in sys.argv:
            x = x.softmax(0)
        return x + self.down(nn.functional.silu(self.up(x)))


torch.manual_seed(0)
model = nn.Sequential(nn.Embedding(100, WIDTH), Block(), Block(), nn.Linear(WIDTH, 100))
model.to(device, getattr(torch, dtype))
tokens = torch.randint(0, 100, (8, 1))[: int(count)].to(device)
with torch.no_grad():
    for _ in range(3):
        tokens = model(tokens).argmax(-1)
print(tokens[0].item())
