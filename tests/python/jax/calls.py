# Every call is judged: later ones, those that donate, and those from the persistent cache.
# REQUIRES: jax-0.10
# RUN: export JAX_COMPILATION_CACHE_DIR=%t/cache JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS=0; \
# RUN:   for run in cold cached; do exits 1 tgdb diff --json --args $TGDB_PYTHON %s \
# RUN:   | json '.function == "neighbours"' '.call == 3' '.checked.calls >= 3' || exit; done
# RUN: ls cache | grep neighbours
# RUN: tgdb diff --calls 1-2 %s | grep '^exact'
import functools

import jax
import numpy as np


@functools.partial(jax.jit, donate_argnums=1)
def neighbours(row, total):
    cropped = jax.lax.pad(row, 0, [(0, 0, 1), (-1, 0, 0)])
    sums = jax.lax.reduce_window(cropped, 0, jax.lax.add, (1, 2), (1, 1), [(0, 0), (1, 0)])
    return total + sums


total = jax.device_put(np.zeros((1, 3), np.int32))
for first in (0, 0, 1000):  # XLA reads the first column, which is cropped away
    total = neighbours(np.array([[first, 20, 30, 40]], np.int32), total)
