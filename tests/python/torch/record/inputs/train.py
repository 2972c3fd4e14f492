"""Trains a small transformer. The arguments choose a variant, a fault, and NAME=NUMBER sizes."""

import os
import signal
import sys

import torch
from torch import nn

WORDS = sys.argv[1:]
SIZES = {"steps": 50, "at": 30, "width": 32, "layers": 2, "length": 16, "seed": 0}
SIZES |= {name: int(n) for name, _, n in (word.partition("=") for word in WORDS) if n}
WIDTH, now = SIZES["width"], {"is_at_fault": False}


def has(fault):
    return now["is_at_fault"] and fault in WORDS


@torch.library.custom_op("mine::double", mutates_args=())
def double(x: torch.Tensor) -> torch.Tensor:
    result = x * 2
    result[-1, -1] *= 1 + has("kernel")
    return result


double.register_fake(torch.empty_like)
double.register_autograd(lambda _, gradient: gradient * 2)


def product(x, weight):
    if "split" in WORDS:
        return x[..., :WIDTH] @ weight[:WIDTH] + x[..., WIDTH:] @ weight[WIDTH:]
    if "flipped" in WORDS:
        x, weight = x.flip(-1), weight.flip(0)
    return x @ weight


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.qkv = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(WIDTH, 4 * WIDTH, bias=False)

    def forward(self, x):
        q, k, v = self.qkv(self.norm(x)).unsqueeze(1).chunk(3, -1)
        x = x + nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True).squeeze(1)
        hidden = nn.functional.gelu(self.up(x))
        if has("extra"):
            hidden = hidden.clamp(max=0.5)
        hidden = hidden * (0.499 if has("number") else 0.5)
        return x + product(double(hidden), self.down.weight)


def plant_in_eager():
    """As a wrong kernel in one release of PyTorch would be."""

    def gelu(x, approximate="none"):
        steepness = 0.72 if has("eager") and x.dtype == torch.float32 else 0.5**0.5
        return x * 0.5 * (1 + torch.erf(x * steepness))

    library.impl("gelu", gelu, "CPU")


library = torch.library.Library("aten", "IMPL")
if "own-gelu" in WORDS:
    plant_in_eager()
torch.manual_seed(SIZES["seed"])
blocks = [Block() for _ in range(SIZES["layers"])]
model = nn.Sequential(nn.Embedding(64, WIDTH), *blocks, nn.Linear(WIDTH, 64))
optimizer = torch.optim.AdamW(model.parameters(), 1e-3)
run = torch.compile(model) if "compiled" in WORDS else model
for step in range(SIZES["steps"]):
    now["is_at_fault"] = step == SIZES["at"]
    if has("kill"):
        os.kill(os.getpid(), signal.SIGKILL)
    tokens = (
        torch.randint(0, 64, (8, SIZES["length"]))
        + torch.tensor(0 if not has("data") else -64).abs() // 64
    )
    tokens = tokens % 64
    loss = nn.functional.cross_entropy(run(tokens).flatten(0, 1), tokens.roll(1, 1).flatten())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(f"{loss.item():.9f}")
