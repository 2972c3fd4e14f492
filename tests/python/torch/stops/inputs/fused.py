"""Three fusions, of which wrong_fusion.py spoils one: fused.py DEVICE [right]."""

import sys

import torch

if "right" not in sys.argv:
    import wrong_fusion  # noqa: F401


@torch.compile
def model(x, y, z):
    gate = y.exp()
    wave = x.sin()
    ramp = z.tanh()
    return gate, gate.erf(), wave, wave.sigmoid(), ramp, ramp.abs()


torch.manual_seed(0)
device = sys.argv[1]
for call in range(1, 4):
    model(*(torch.randn(4 + k, 48 + 16 * k, device=device) for k in range(3)))
    print("made call", call, flush=True)
