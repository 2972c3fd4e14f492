import torch


# The script that docs/pytorch.md calls bug.py.
def steps(length, step):
    return torch.div(length, step, rounding_mode="floor")


print(torch.compile(steps)(torch.tensor([2.0, 7.5]), torch.tensor([0.2, 2.5])))
