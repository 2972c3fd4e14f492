"""With the first column cropped away, the sums of neighbours should be [[20, 50, 70]]."""

import jax
import numpy as np


def neighbours(row: jax.Array) -> jax.Array:
    cropped = jax.lax.pad(row, 0, [(0, 0, 1), (-1, 0, 0)])
    return jax.lax.reduce_window(cropped, 0, jax.lax.add, (1, 2), (1, 1), [(0, 0), (1, 0)])


print(jax.jit(neighbours)(np.array([[1000, 20, 30, 40]], np.int32)))
