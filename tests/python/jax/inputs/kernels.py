"""A softmax in Pallas. FAULT may be `tail`, `overflow` or `half`; DTYPE is that of its input."""

import os

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import pallas as pl

FAULT = os.environ.get("FAULT")


def reference(x):
    return jax.nn.softmax(x, -1)


def rows(block, out):
    x = block[...].astype(jnp.float16 if FAULT == "half" else jnp.float32)
    weights = jnp.exp(x if FAULT == "overflow" else x - x.max(-1, keepdims=True))
    total = (weights[:, :40] if FAULT == "tail" else weights).sum(-1, keepdims=True)
    out[...] = (weights * (1 / total)).astype(out.dtype)


def kernel(x):
    block = pl.BlockSpec((4, x.shape[1]), lambda k: (k, 0))
    specs = {"in_specs": [block], "out_specs": block, "grid": pl.cdiv(len(x), 4)}
    return pl.pallas_call(rows, jax.ShapeDtypeStruct(x.shape, x.dtype), interpret=True, **specs)(x)


def get_inputs():
    dtype = getattr(jnp, os.environ.get("DTYPE", "float32"))
    return [jnp.asarray(np.random.default_rng(0).standard_normal((8, 32)), dtype)]
