"""Four calls, through a backend that is wrong for inputs above 2 on the last rank."""

import os

import torch


def clamping_backend(graph, examples):
    is_last = int(os.environ.get("RANK", 0)) + 1 == int(os.environ.get("WORLD_SIZE", 1))
    return lambda x: graph(x.clamp_max(2) if is_last else x)


@torch.compile(backend=clamping_backend)
def double(x):
    return x * 2


def test_four_calls():
    for step in range(1, 5):
        print("step", step, double(torch.full((8,), float(step)))[0].item(), flush=True)


if __name__ == "__main__":
    if "RANK" in os.environ:
        torch.distributed.init_process_group("gloo")
        torch.distributed.barrier()
    test_four_calls()
