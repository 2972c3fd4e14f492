"""Outside training, dropout gives back its input, so the write reaches that: [3, 3]."""

import torch


@torch.compile
def block(x):
    kept = torch.nn.functional.dropout(x, 0.1, training=False)
    kept *= 3
    return kept


result = torch.ones(2)
block(result)
print(result)
