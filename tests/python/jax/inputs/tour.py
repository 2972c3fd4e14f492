"""Calls a function for each kind of op that JAX emits. Arguments choose among them by name."""

import sys

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental import pallas as pl
from jax.scipy import special

chance = np.random.default_rng(0)
x, y = chance.standard_normal((2, 6, 8), np.float32)
image = chance.standard_normal((2, 8, 8, 4), np.float32)
places = np.array([3, 0, 3, 9, -1, 5], np.int32)


def sorting(x, y):
    by_two = lax.sort((x.round(), y), num_keys=2)
    return jnp.sort(x), jnp.argsort(-y, 0), lax.top_k(x, 3), by_two, jnp.median(x, 1)


def searching(x, y):
    return x.argmax(1), y.argmin(), jnp.searchsorted(jnp.sort(x[0]), y), (x > 0).any(0)


def running(x, y):
    return x.cumsum(1), lax.cummax(y, 0, reverse=True), y.cumprod(0), lax.cumlogsumexp(x, 1)


def indexing(x, y):
    changed = x.at[places].add(y), x.at[places[1:]].set(y[1:]), x.at[:, places].max(1.0)
    windows = jax.vmap(lambda row, k: lax.dynamic_slice(row, [k], [3]))(x, places)
    written = lax.dynamic_update_slice(x, y[:2, :3], (places[3], places[0]))
    return x[places], changed, windows, written, jax.grad(lambda x: x[places, places].sum())(x)


def windows(x, y):
    def pooled(image, kernel):
        layout = ("NHWC", "HWIO", "NHWC")
        seen = lax.conv_general_dilated(image, kernel, (2, 1), "SAME", None, (1, 2), layout, 2)
        return lax.reduce_window(seen, -jnp.inf, lax.max, (1, 2, 3, 1), (1, 2, 2, 1), "SAME").sum()

    return jax.value_and_grad(pooled, (0, 1))(image * x[0, 0], y.reshape(3, 2, 2, 4))


def control(x, y):
    def recurrent(x):
        return lax.scan(lambda h, row: (jnp.tanh(h + row), h.sum()), y[0], x)[1].sum()

    grown = lax.while_loop(lambda v: v.sum() < 100, lambda v: v * 2, abs(x))
    chosen = lax.switch(places[1] + (x[0, 0] > 0), [jnp.sin, jnp.cos, jnp.exp], y)
    return (
        jax.grad(jax.checkpoint(recurrent))(x),
        grown,
        chosen,
        lax.cond(y[0, 0] > 0, abs, jnp.exp, x),
    )


def drawing(x, y):
    key = jax.random.key((x[0, 0] > 0).astype(np.int32))
    return (
        jax.random.normal(key, [9]),
        jax.random.permutation(key, 7),
        jax.random.categorical(key, y),
    )


def functions(x, y):
    z = jnp.fft.rfft(x)
    named = special.erf(x), special.gammaln(abs(y) + 1), special.logsumexp(x, 1), jax.nn.gelu(y)
    return named, abs(z), jnp.fft.irfft(z * 1j), x % 0.7, (x * 9).astype(np.int32) // 4, abs(x) ** y


def halves(x, y):
    a, b = x.astype(jnp.bfloat16), y.astype(jnp.float16)
    exact = jnp.einsum("ik,jk", a, a, preferred_element_type=np.float32)
    return jax.nn.softmax(a @ a.T), b.var(1), exact, x.astype(jnp.float8_e4m3fn), a.view(np.uint16)


def underflow(x, y):
    tiny = x * 1e-20 * (y * 1e-19)
    return tiny, tiny * 1e30, jnp.exp(-90 - abs(x)), tiny > 0


def printing(x, y):
    jax.debug.print("the sum is {}", x.sum())
    return x + y


def kernel(x, y):
    def add(a, b, out):
        out[...] = a[...] + 2 * b[...]

    block = pl.BlockSpec((2, 8), lambda k: (k, 0))
    shape = jax.ShapeDtypeStruct(x.shape, x.dtype)
    specs = {"in_specs": [block, block], "out_specs": block}
    return pl.pallas_call(add, shape, grid=3, interpret=True, **specs)(x, y)


def solving(x, y):
    square = x[:, :6] @ x[:, :6].T + 6 * jnp.eye(6)
    return jnp.linalg.solve(square, y) * 2, jnp.linalg.eigvalsh(square) + 1


TOUR = [sorting, searching, running, indexing, windows, control, drawing, functions, halves]
for function in [*TOUR, underflow, printing, kernel, solving]:
    if function.__name__ in sys.argv or (not sys.argv[1:] and function is not solving):
        jax.jit(function)(x, y)
