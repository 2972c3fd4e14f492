"""Resize, axis by axis, and sampling on grids."""

import math
from typing import Any

import numpy as np

from ..storage import NARROW_FLOATS
from .call import Call, reads, support

_ROUNDINGS = {
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


def _transformation(c: Call) -> str:
    return str(
        c.get("coordinate_transformation_mode", "half_pixel" if c.opset > 10 else "asymmetric")
    )


def _rounding(c: Call) -> str:
    return str(c.get("nearest_mode", "round_prefer_floor" if c.opset > 10 else "floor"))


def _scales(c: Call) -> list[float]:
    """Also sets the shape of the result."""
    scales = c.numbers(2 if c.opset > 10 else 1, "scales")
    axes = c.get("axes", range(c.x.rank))
    old = [c.x.shape[axis] for axis in axes]
    if scales:
        new = [math.floor(np.float32(size) * np.float32(scale)) for size, scale in zip(old, scales)]
    else:
        new = [int(size) for size in c.numbers(3)]
        scales = [after / before for before, after in zip(old, new)]
        if (policy := c.get("keep_aspect_ratio_policy", "stretch")) != "stretch":
            scales = [min(scales) if policy == "not_larger" else max(scales)] * len(old)
            new = [math.floor(size * scales[0] + 0.5) for size in old]
    every, c.result.shape = [1.0] * c.x.rank, list(c.x.shape)
    for axis, scale, size in zip(axes, scales, new):
        every[axis], c.result.shape[axis] = scale, size
    return every


def _line(mode: str, old: int, new: int, scale: float) -> tuple[float, float, float]:
    """Place p of the result lies at (p + before) / divisor + after in the operand."""
    if mode == "asymmetric":
        return 0, scale, 0
    if mode == "tf_half_pixel_for_nn":
        return 0.5, scale, 0
    if mode == "align_corners":
        return 0, (new - 1) / (old - 1) if new > 1 < old else math.inf, 0
    if mode == "pytorch_half_pixel" and new == 1:
        return 0, 1, 0
    support("half_pixel" in mode, f"the mode {mode!r}")
    offset = old / 2 * (1 - new / (old * scale)) if mode == "half_pixel_symmetric" else 0
    return 0.5, scale, offset - 0.5


def _cubic(c: Call, d: Any, is_near: Any) -> Any:
    def polynomial(first: float, *rest: float) -> Any:
        total: Any = first
        for coefficient in rest:
            total = c.op("add", c.op("mul", d, total), coefficient)
        return total

    a = c.get("cubic_coeff_a", -0.75)
    near, far = polynomial(a + 2, -a - 3, 0, 1), polynomial(a, -5 * a, 8 * a, -4 * a)
    return c.op("where", c.constant(is_near, "bool"), near, far)


def _taps(c: Call, line: tuple[float, float, float], axis: int, scale: float) -> tuple[Any, Any]:
    """The places that each new element is made from, and their weights. The graph computes those,
    since a runtime's coordinates have rounding errors, which their bounds must allow for."""
    (before, divisor, after), old = line, c.x.shape[axis]
    stretch = min(scale, 1.0) if c.get("antialias") else 1.0
    radius = 2 if c.get("mode") == "cubic" else 1
    steps, reach = np.arange(c.result.shape[axis])[:, None] + before, math.ceil(radius / stretch)
    exact = steps / divisor + after
    places = np.floor(exact) + np.arange(1 - reach, reach + 1)
    dtype, distances = "f64" if c.dtype == "f64" else "f32", np.abs(places - exact) * stretch
    rounded = c.op("add", c.op("div", c.constant(steps, dtype), divisor), after)
    d = c.op("mul", c.op("abs", c.op("sub", c.constant(places, dtype), rounded)), stretch)
    weights = _cubic(c, d, distances <= 1) if radius == 2 else c.op("rsub", d, 1)
    counts = distances <= radius
    if c.get("exclude_outside"):
        counts &= (places >= 0) & (places < old)
    weights = c.op("where", c.constant(counts, "bool"), weights, 0)
    return places.clip(0, old - 1), c.op("div", weights, c.op("sum", weights, [1], True))


def _resized_along(c: Call, x: Any, axis: int, scale: float) -> Any:
    old, new = c.x.shape[axis], c.result.shape[axis]
    before, divisor, after = line = _line(_transformation(c), old, new, scale)
    if c.get("mode", "nearest") == "nearest":
        coordinates = ((np.arange(new) + before) / divisor + after).round(6)
        rounding = "ceil" if c.opset <= 10 and scale < 1 else _rounding(c)
        places = _ROUNDINGS[rounding](coordinates).clip(0, old - 1)
        return c.op("index_select", x, axis, c.constant(places, "i64"))
    support(c.x.is_float, "interpolation between integers")
    places, weights = _taps(c, line, axis, scale)
    weights = c.op("reshape", weights, [*places.shape, *[1] * (c.x.rank - axis - 1)])
    taken = c.op("index", x, [None] * axis + [c.constant(places, "i64")])
    return c.op("sum", c.op("mul", taken, weights), [axis + 1])


def _as_upsampling(c: Call, scales: list[float]) -> Any:
    """ATen's op, if it has one for this."""
    if not c.x.is_float or scales[:2] != [1, 1] or not all(scale % 1 == 0 for scale in scales):
        return None
    mode, how = c.get("mode", "nearest"), _transformation(c)
    sizes = c.numbers(3) if c.optional(3) and len(c.numbers(3)) == c.x.rank else None
    ends = (sizes[2:], None) if sizes and not c.get("axes") else (None, scales[2:])
    if (mode, how, _rounding(c)) == ("nearest", "asymmetric", "floor") and 3 <= c.x.rank <= 5:
        return c.op(f"upsample_nearest{c.x.rank - 2}d.vec", c.x, *ends)
    is_atens = how in ("half_pixel", "pytorch_half_pixel", "align_corners")
    if mode == "linear" and is_atens and c.x.rank == 4:
        return c.op("upsample_bilinear2d.vec", c.x, ends[0], how == "align_corners", ends[1])
    return None


@reads("Resize", "Upsample")
def resize(c: Call) -> Any:
    scales = _scales(c)
    if direct := _as_upsampling(c, scales):
        return direct
    c.freeze()
    x: Any = c.x
    for axis, scale in enumerate(scales):
        if scale != 1 or _transformation(c) == "tf_crop_and_resize":
            x = _resized_along(c, x, axis, scale)
    is_widened = c.x.dtype in NARROW_FLOATS and c.get("mode", "nearest") != "nearest"
    return c.cast(x, c.x.dtype) if is_widened else x


@reads("GridSample")
def grid_sample(c: Call) -> Any:
    mode = ["linear", "nearest", "cubic"].index(c.get("mode", "linear").removeprefix("bi"))
    padding = ["zeros", "border", "reflection"].index(c.get("padding_mode", "zeros"))
    support(c.x.rank == 4 or (c.x.rank == 5 and mode < 2), "such a grid")
    return c.op(
        "grid_sampler", c.x, c.cast(c[1], c.dtype), mode, padding, bool(c.get("align_corners"))
    )


@reads("Col2Im")
def col2im(c: Call) -> Any:
    size, pads = c.numbers(1), c.get("pads", [0] * 4)
    support(len(size) == 2 and pads[:2] == pads[2:], "it but in two dims, with even padding")
    return c.op(
        "col2im",
        c.x,
        size,
        c.numbers(2),
        c.get("dilations", [1, 1]),
        pads[:2],
        c.get("strides", [1, 1]),
    )
