# The reference's kernels compile for a GPU. Their source is C, which NVRTC reads as C++.
# REQUIRES: nvrtc, !quick
# RUN: PYTHONPATH=%R/scripts/python $PYTHON %s
import ctypes.util

from tgdb.live import nvrtc
from tgdb.live.link import link

names, *files = link().tell({"event": "kernels"})["kernels"].split("\f")
library = nvrtc.opened(int(ctypes.util.find_library("nvrtc").rpartition(".")[2]))
cubin = nvrtc.compiled(library, dict(zip(files[::2], files[1::2])), "sm_90")
assert all(name.encode() in cubin for name in names.split())
