"""Activations that have arguments."""

import math

from ...graph import Value
from ..storage import NARROW_FLOATS
from .builder import Tensor, need
from .call import Call, translates
from .pointwise import with_sign_of


@translates("clamp", "hardtanh")
def clamp(c: Call) -> Tensor:
    """Clip's bounds are scalars, and finite if they are left out. It says nothing of a NaN one."""
    x, *bounds = c.node.args.values()
    for bound in bounds:
        if isinstance(bound, Value):
            need(not bound.shape and bound.is_constant)
        else:
            need(bound is None or not math.isnan(bound))
    if c.is_float:
        bounds = [end if own is None else own for own, end in zip(bounds, (-math.inf, math.inf))]
    return c.b.op("Clip", *(None if own is None else c.promoted(own) for own in (x, *bounds)))


@translates("gelu")
def gelu(c: Call) -> Tensor:
    return c.b.op("Gelu", c.input(), approximate=c["approximate"])


@translates("silu")
def silu(c: Call) -> Tensor:
    return c.b.op("Mul", c.input(), c.b.op("Sigmoid", c.input()))


@translates("leaky_relu")
def leaky_relu(c: Call) -> Tensor:
    need(c["negative_slope"] > 0)  # or the two would differ in the sign that 0 gets
    return c.b.op("LeakyRelu", c.input(), alpha=c.attribute("negative_slope"))


@translates("_prelu_kernel")
def prelu(c: Call) -> Tensor:
    """ATen multiplies a zero by the slope too, which may change its sign."""
    need(c.first.shape == c.shape and c.dtype not in NARROW_FLOATS)
    b, x, slope, weight = c.b, c.input(), c.input("weight"), c["weight"]
    result = b.op("PRelu", x, slope)
    if weight.is_constant and weight.data is not None and (weight.data > 0).all():
        return result
    return b.op("Where", b.op("Greater", b.op("Abs", x), 0), result, b.op("Mul", x, slope))


def _keeping_sign(c: Call, kind: str, **attributes: float) -> Tensor:
    """ONNX defines Selu and Celu so that -0.0 gives 0.0."""
    x = c.input()
    return with_sign_of(c.b, c.b.op("Abs", c.b.op(kind, x, **attributes)), x)


@translates("selu")
def selu(c: Call) -> Tensor:
    return _keeping_sign(c, "Selu")


@translates("celu")
def celu(c: Call) -> Tensor:
    need(c["alpha"] > 0)
    return _keeping_sign(c, "Celu", alpha=c.attribute("alpha"))


@translates("elu")
def elu(c: Call) -> Tensor:
    need(c["input_scale"] == 1 and c["alpha"] > 0 and c["scale"] > 0)
    if c["scale"] == 1:
        return c.b.op("Elu", c.input(), alpha=c.attribute("alpha"))
    return _keeping_sign(c, "Selu", alpha=c.attribute("alpha"), gamma=c.attribute("scale"))


@translates("softplus")
def softplus(c: Call) -> Tensor:
    need(c["beta"] == 1 and c["threshold"] >= (40 if c.dtype == "f64" else 20))
    return c.b.op("Softplus", c.input())


@translates("hardsigmoid")
def hardsigmoid(c: Call) -> Tensor:
    return c.b.op("HardSigmoid", c.input(), alpha=1 / 6, beta=0.5)
