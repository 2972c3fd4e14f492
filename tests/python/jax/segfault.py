# A fusion that kills the process leaves its graph behind, which is reduced and blamed.
# REQUIRES: jax-0.10
# RUN: exits 1 tgdb diagnose %s --json | json '.verdict == "crash"' '.cause == "SIGSEGV"' \
# RUN:   '.function == "contract"' '.pass == "YNNPACK"' '.ops == 2' '.verified'
import jax
import numpy as np


@jax.jit
def contract(left, right):
    return (jax.numpy.tanh(left) * right).sum(3)


contract(*np.ones((2, 3, 1, 2, 2, 8, 8, 8), np.float32)).block_until_ready()
