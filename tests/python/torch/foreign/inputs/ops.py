"""Usage: ops.py right|lying|around. Custom ops in compiled functions."""

import sys

import torch
from torch._inductor.decomposition import register_decomposition

library = torch.library.Library("ops", "FRAGMENT")  # which, unlike custom_op, checks no aliases
calls = []


def define(name, kernel, fake=torch.empty_like, *tags):
    library.define(f"{name}(Tensor x) -> Tensor", tags=tags)
    library.impl(name, kernel, "CPU")
    torch.library.register_fake(f"ops::{name}", lambda x: fake(x), lib=library)
    return getattr(torch.ops.ops, name)


@torch.library.custom_op("ops::counted", mutates_args=())
def counted(x: torch.Tensor) -> torch.Tensor:
    calls.append(1)
    return x * len(calls)


@torch.library.custom_op("ops::accumulate", mutates_args=["total"])
def accumulate(total: torch.Tensor, x: torch.Tensor, *, times: float) -> None:
    total.add_(x, alpha=times)


@torch.library.custom_op("ops::cube", mutates_args=())
def cube(x: torch.Tensor) -> torch.Tensor:
    return x**3


@torch.library.custom_op("ops::doubled", mutates_args=())
def double_it(x: torch.Tensor) -> torch.Tensor:
    return x.mul_(2).clone()


for op in (counted, cube, double_it):
    op.register_fake(lambda x: torch.empty_like(x))
cube.register_autograd(
    lambda ctx, gradient: 3 * gradient * cube(ctx.saved_tensors[0]) / ctx.saved_tensors[0],
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
)


def right():
    noisy = define("noisy", lambda x: x + torch.rand_like(x))
    softer = define("softer", lambda x: x.softmax(-1))
    register_decomposition(softer.default)(lambda x: x.exp() / x.exp().sum(-1, keepdim=True))

    @torch.compile
    def of_all_kinds(x, weight):
        total = torch.zeros_like(x)
        accumulate(total[1], x[0].sin(), times=0.5)
        return counted(total) + noisy(x) * noisy(x.cos()), softer(x * 2).log(), cube(weight.tanh())

    for _ in range(2):
        of_all_kinds(torch.randn(4, 16), torch.randn(9, requires_grad=True))[2].sum().backward()
    assert len(calls) == 2, "tgdb's own calls of an op must leave no trace"


def lying():
    ops = [
        double_it,
        define("same", lambda x: x.view_as(x)),
        define("turned", lambda x: x.t().contiguous().t()),
        define("wider", lambda x: x.double()),
        define("shorter", lambda x: x[1:].clone()),
    ]
    for op in ops:
        torch.compile(lambda x, op=op: op(x).sum(), backend="aot_eager")(torch.randn(4, 6))


def around():
    """The first fault is so small that its buffer is still near the value."""
    torch._inductor.config.cpp.inject_relu_bug_TESTING_ONLY = "accuracy"
    torch.compile(lambda x: cube(x.relu() + 100))(torch.randn(4, 16))

    def halve_times(graph):
        for node in graph.nodes:
            if "times" in node.kwargs:
                node.update_kwarg("times", node.kwargs["times"] / 2)

    @torch.compile(options={"post_grad_custom_post_pass": halve_times})
    def with_other_argument(total, x):
        accumulate(total, x.sin(), times=3.0)

    with_other_argument(torch.zeros(8), torch.randn(8))


globals()[sys.argv[1]]()
