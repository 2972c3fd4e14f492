"""Floor versus truncating integer division and remainder with negative operands."""

import torch


def program(n, d):
    return n // d, torch.div(n, d, rounding_mode="trunc"), n % d, torch.fmod(n, d)


def inputs():
    return torch.tensor([-11, 11, -11, 11, -12, 0], dtype=torch.int32), torch.tensor(
        [4, -4, -4, 4, 4, -5], dtype=torch.int32
    )


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))
