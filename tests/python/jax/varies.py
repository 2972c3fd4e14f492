# A call is run twice, so a result that is only sometimes wrong is found, and said to vary.
# REQUIRES: jax
# RUN: for run in 3 4; do exits 1 tgdb diff %s --json -- $run \
# RUN:   | json '.verdict == "bug"' '.call == 2' '.varies == "xla"' || exit; done
# RUN: tgdb diff %s --json -- 0 | json '.verdict == "exact"' '.varies == null'
import itertools
import sys

import jax
import numpy as np
from jax._src.interpreters import pxla

runs, hand_over = itertools.count(1), pxla.InputsHandler.__call__


def sometimes_spoilt(handler, arguments):
    is_due = next(runs) == int(sys.argv[1])
    return hand_over(handler, [x + is_due for x in arguments])


pxla.InputsHandler.__call__ = sometimes_spoilt
double = jax.jit(lambda x: 2 * x)
for _ in range(3):
    double(np.ones(3, np.float32))
