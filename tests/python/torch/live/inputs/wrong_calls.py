"""Of its five calls, the second and the fourth are wrong. pytest can run it too."""

import torch


def backend(module, _example_inputs):
    return lambda x: [y + (x[0] % 2 == 0) for y in module(x)]


@torch.compile(backend=backend)
def double(x):
    return x * 2


def test_calls():
    for call in range(1, 6):
        double(torch.full([4], float(call)))
        print("after call", call)


if __name__ == "__main__":
    test_calls()
