"""A two-dimensionally tiled reduction whose tail block stores a full vector."""

import torch


def program(img):
    act = img * (img.erf() + 2.0)
    lhs = torch.nn.functional.pad(act, (0, 0, 0, 0, 0, 10), value=0.25)
    rhs = torch.nn.functional.pad(act.permute(3, 2, 1, 0), (0, 0, 0, 10), value=0.25)
    return lhs @ rhs


def inputs():
    return (torch.linspace(-1.0, 1.0, 2592).reshape(1, 18, 18, 8).permute(0, 3, 1, 2),)


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
