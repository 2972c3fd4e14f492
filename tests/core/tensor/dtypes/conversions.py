"""Every number of each minifloat converts to f32 as in PyTorch, or in ml_dtypes if PyTorch lacks
the dtype. So do those numbers on the way back, with the ties between them and their neighbours."""
# REQUIRES: torch-2.16, onnxruntime
# RUN: env PYTHONPATH=%R/scripts/python $TGDB_PYTHON %s
# RUN: for on in ref interp cpu; do tgdb run all.tg --on $on > /dev/null || exit 1; done

from pathlib import Path

import numpy as np
import torch
from tgdb.arrays import numpy_dtype
from tgdb.dtypes import DTYPES
from tgdb.torch.tensors import TORCH_DTYPES


def decoded(codes, name):
    if name in TORCH_DTYPES:
        return torch.from_numpy(codes).view(TORCH_DTYPES[name]).float().numpy()
    return codes.view(numpy_dtype(name)).astype("f4")


def encoded(reals, name):
    if name in TORCH_DTYPES:
        return torch.from_numpy(reals).to(TORCH_DTYPES[name]).view(torch.uint8).numpy()
    return reals.astype(numpy_dtype(name)).view("u1")


def probes(numbers):
    sizes = np.unique(np.abs(numbers[np.isfinite(numbers)])).astype("f8")
    sizes = np.concatenate([[0], sizes, sizes[-1] + np.arange(1, 3) * (sizes[-1] - sizes[-2])])
    edges = np.concatenate([sizes, (sizes[1:] + sizes[:-1]) / 2, [1e30, 3.4e38, np.inf]])
    edges = edges.astype("f4")
    near = np.concatenate([edges, np.nextafter(edges, 0), np.nextafter(edges, np.inf)])
    return np.concatenate([near, -near, np.full(int(np.isnan(numbers).any()), np.nan, "f4")])


def stored(name, array):
    np.save(name, array)
    return f'file("{name}.npy")'


np.seterr(all="ignore")
lines = ["tg 1"]
for name, dtype in DTYPES.items():
    if dtype.is_minifloat:
        codes = np.arange(2**dtype.bits, dtype="u1")
        numbers = decoded(codes, name)
        reals = probes(numbers)
        rounded = decoded(encoded(reals, name), name)
        lines += [
            f"input all_{name}: {name}[{len(codes)}] = {numbers.tolist()}",
            f"input x_{name}: f32[{len(reals)}] = {stored(f'x_{name}', reals)}",
            f"wide_{name} = _to_copy(all_{name}, dtype=f32)",
            f"narrow_{name} = _to_copy(x_{name}, dtype={name})",
            f"back_{name} = _to_copy(narrow_{name}, dtype=f32)",
            f"expect wide_{name} = {stored(f'wide_{name}', numbers)}",
            f"expect narrow_{name} = {rounded.tolist()}",
            f"expect back_{name} = {stored(f'back_{name}', rounded)}",
        ]
outputs = [line.split()[1] for line in lines if line.startswith("expect")]
assert len(outputs) >= 3 * 7
Path("all.tg").write_text("\n".join([*lines, f"output {', '.join(outputs)}\n"]))
