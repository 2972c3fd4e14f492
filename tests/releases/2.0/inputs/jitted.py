"""A program in JAX that is right."""

import jax
import jax.numpy as jnp
import numpy as np

halve = jax.jit(lambda x: jnp.abs(x) * 0.5)
for step in range(2):
    halve(np.arange(4, dtype=np.float32) - step)
