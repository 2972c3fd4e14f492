"""Each function changes state in another place. With `wrong`, it does not do so when compiled."""

import functools
import sys

import books
import numpy as np
import torch

is_wrong = sys.argv[1] == "wrong"
compiled = functools.partial(torch.compile, backend="eager")


def keeps():
    return not (is_wrong and torch.compiler.is_compiling())


def make_probe():
    log = []

    class Probe:
        @staticmethod
        def note():
            log.append(1)

    return Probe


Probe = make_probe()


class Counted:
    calls = 0


class Slim:
    __slots__ = ("calls",)


class Plain(torch.nn.Module):
    @functools.cached_property
    def scale(self):
        return 2


@compiled
def in_closure_of_method(x):
    if keeps():
        Probe.note()
    return x + 1


@compiled
def in_class(x):
    Counted.calls += keeps()
    return x + 1


@compiled
def in_module(x):
    books.calls += keeps()
    return x + 1


@compiled
def in_default(x, log=[]):  # noqa: B006
    if keeps():
        log.append(1)
    return x + 1


@compiled
def in_slot(x, owner):
    owner.calls = int(keeps())
    return x + 1


@compiled
def in_new_attribute(x, owner):
    if keeps():
        owner.last = x
    return x * owner.scale


@compiled
def in_array(x, counts):
    counts += keeps()
    return np.sin(counts), counts.astype(np.float32).sum(), x + 1


@compiled
def in_grad_mode(x):
    torch.set_grad_enabled(keeps())
    return x + 1


in_array(torch.ones(2), np.zeros(3))
for function in (in_closure_of_method, in_class, in_module, in_default, in_grad_mode):
    function(torch.ones(2))
in_slot(torch.ones(2), Slim())
in_new_attribute(torch.ones(2), Plain())
assert is_wrong or (Counted.calls, books.calls) == (1, 1)
