"""Calls whose graphs all give the right numbers. With `wrong`, the program still sees a difference.

The faults outside autograd are planted, so that they do not depend on PyTorch's release.
"""

import functools
import sys

import torch
from torch.autograd import forward_ad

is_wrong = sys.argv[1] == "wrong"
compiled = functools.partial(torch.compile, backend="aot_eager")


def trained():
    return torch.ones(3, requires_grad=True)


@compiled
def asked(x):
    hidden = x.tanh()
    return hidden * 3, hidden


out, hidden = asked(trained())
torch.autograd.grad(out.sum() + hidden.sum(), hidden if is_wrong else out)


@compiled
def hooked(x):
    hidden = x.exp()
    return hidden.sin(), hidden, hidden[1:]


out, hidden, part = hooked(trained())
hidden.register_hook(print)
del hidden
(out if is_wrong else part).sum().backward()


@compiled
def unused(first, second):
    return first * 2, second * 3


weights = [trained(), trained()]
unused(weights[0], weights[1] + 1)[0].sum().backward()
torch.optim.SGD(weights, lr=0.5, weight_decay=float(is_wrong)).step()


@compiled
def opted_out(x, weight):
    with torch.autocast("cpu", enabled=not is_wrong):
        return x @ weight


with torch.autocast("cpu"):
    out = opted_out(torch.rand(4, 3), torch.rand(3, 2, requires_grad=True))
out.sum().backward()


def merging(module, _inputs):
    """It gives one object for a tensor and its view."""

    def run(*inputs):
        outputs = module(*inputs)
        return [outputs[0]] * len(outputs) if is_wrong else outputs

    return run


@torch.compile(backend=merging)
def reshaped(x):
    base = x + 1
    view = base.view(3)
    torch.compiler.disable(lambda: view.unsqueeze_(0))()
    return base


reshaped(torch.ones(3))


def rounding_up(module, _inputs):
    return lambda *inputs: [y.nextafter(y + 1) for y in module(*inputs)]


@torch.compiler.disable
def above(y, x):
    return y[y > x.exp()]


@torch.compile(backend=rounding_up)
def rounded(x):
    """Rounding decides its shape, which is no fault."""
    return above(x.exp(), x)


rounded(torch.ones(3))


@torch.compiler.disable
def with_tangent(y, x):
    """It stands for a kernel that drops the tangent, since eager's bits keep it."""
    return y if is_wrong and (y != x.exp()).any() else forward_ad.make_dual(y, x)


@torch.compile(backend=rounding_up)
def dual(x):
    return with_tangent(x.exp(), x)


with forward_ad.dual_level():
    dual(torch.ones(3))
