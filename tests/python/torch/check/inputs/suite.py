"""Tests for pytest, and a script. The backend turns each sine into a cosine."""

import tgdb
import torch


def careless(graph, _):
    for node in graph.graph.find_nodes(op="call_function", target=torch.sin):
        node.target = torch.cos
    graph.recompile()
    return lambda *inputs: graph(*inputs)


@torch.compile(backend=careless)
def wave(x):
    return torch.sin(x) + 1


@torch.compile(backend=careless)
def slope(x):
    return x * 2


def test_right():
    assert slope(torch.ones(3)).shape == (3,)


def test_wrong():
    assert wave(torch.ones(3)).shape == (3,)


if __name__ == "__main__":
    test_wrong()
    with tgdb.judging():
        test_right()
    print("the right call has passed")
    try:
        with tgdb.judging():
            test_wrong()
            print("this is not reached")
    except AssertionError as error:
        print(error)
    test_wrong()
    print("a call outside the block is not judged")
