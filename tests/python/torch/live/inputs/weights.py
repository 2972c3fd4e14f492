"""Calls with inputs so large that tgdb holds them in place. The argument names the case."""

import gc
import sys

import torch

torch.manual_seed(0)


def right():
    """Strided weights, a cache that is written, and weights that change between the calls."""
    turned, spaced = torch.randn(160, 128).t(), torch.randn(160, 256)[:, ::2]
    first, second = torch.nn.Parameter(turned), torch.nn.Parameter(spaced)
    cache = torch.zeros(128, 160).t()

    @torch.compile(backend="aot_eager")
    def step(x):
        y = (x @ first).tanh() @ second
        cache[:2].add_(y.detach())
        return y

    total = torch.zeros(2, 128)
    for _ in range(3):
        y = step(torch.randn(2, 128))
        y.sum().backward()
        total += y.detach()
        first.data.mul_(0.5)
    assert torch.equal(cache[:2], total), "tgdb's own runs have written to the cache"


def early_step():
    """The gradient comes from the weight as it was, since the forward pass has saved a copy."""
    weight, x = torch.randn(160, 128), torch.randn(2, 160, requires_grad=True)
    y = torch.compile(lambda x: x @ (weight * 2), backend="aot_eager")(x)
    weight.data.neg_()
    y.sum().backward()


def kept_losses():
    """A graph that is retained is judged twice, and one that is not leaves no copies behind."""
    weight, losses = torch.randn(160, 128, requires_grad=True), []
    compiled = torch.compile(lambda x: (x @ weight).sin().sum(), backend="aot_eager")
    for _ in range(2):
        losses.append(compiled(torch.randn(3, 160)))
        losses[-1].backward(retain_graph=True)
        losses[-1].backward()
    gc.collect()
    assert not [x for x in gc.get_objects() if type(x) is torch.Tensor and x.shape == (3, 160)]


def stray():
    def scribbling_backend(graph, examples):
        def run(*inputs):
            results = graph(*inputs)
            calls.append(None)
            if len(calls) == 2:
                max(inputs, key=torch.numel).data[100, 7] = 5.0
            return results

        return run

    calls, weight = [], torch.zeros(160, 128)
    compiled = torch.compile(lambda x: x @ weight, backend=scribbling_backend)
    for _ in range(2):
        compiled(torch.randn(2, 160))


globals()[sys.argv[1]]()
