"""Traces samples from the installed PyTorch's op_db to .tg files, for judge.lua.

Usage: sample.py FOLDER [--seed N] [--samples N] [--dtypes float32,...] [--only REGEX]
Each sample gives a graph, and in a float dtype another with its backward pass. FOLDER/index.tsv
lists the operator and the path of each.
"""

import argparse
import random
import re
import sys
import warnings
from pathlib import Path

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as pytree

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts/python"))
from tgdb.capture import Capture
from tgdb.tensors import leaves, snapshot
from tgdb.writer import write_graph


def capture_of(op, sample):
    flat, structure = pytree.tree_flatten(((sample.input, *sample.args), sample.kwargs))
    places = [place for place, leaf in enumerate(flat) if torch.is_tensor(leaf)]

    def function(*tensors):
        given = dict(zip(places, tensors))
        args, kwargs = pytree.tree_unflatten(
            [given.get(k, x) for k, x in enumerate(flat)], structure
        )
        return op.op(*args, **kwargs)

    inputs = snapshot([flat[place] for place in places])
    return Capture(function, inputs, ["x"] * len(inputs), op.name, [set() for _ in inputs])


def with_backward(capture):
    inputs = snapshot(capture.inputs)
    capture.trainable = [place for place, x in enumerate(inputs) if x.is_floating_point()]
    for place in capture.trainable:
        inputs[place].requires_grad_(True)
    outputs = enumerate(leaves(capture.function(*inputs)))
    reached = [(k, x) for k, x in outputs if torch.is_tensor(x) and x.requires_grad]
    capture.gradients = {place: torch.randn_like(output) for place, output in reached}
    return capture


def write_samples(op, dtype, options, index):
    samples = list(op.sample_inputs("cpu", dtype, set_seed=False))
    for number, sample in enumerate(random.sample(samples, min(options.samples, len(samples)))):
        for has_backward in (False, True)[: 1 + (dtype.is_floating_point and op.supports_autograd)]:
            name = op.full_name + (" backward" if has_backward else "")
            path = options.folder / (re.sub(r"\W", "_", f"{name}-{dtype}-{number}") + ".tg")
            try:
                capture = capture_of(op, sample)
                write_graph(with_backward(capture) if has_backward else capture, path)
            except Exception:  # what cannot be traced counts against the operator
                path = ""
            print(name, path, sep="\t", file=index)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--samples", type=int, default=3)
    parser.add_argument("--dtypes", default="float32")
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    random.seed(options.seed)
    torch.manual_seed(options.seed)
    with (options.folder / "index.tsv").open("w") as index:
        for op in op_db:
            for dtype in (getattr(torch, name) for name in options.dtypes.split(",")):
                if re.search(options.only, op.full_name) and dtype in op.supported_dtypes("cpu"):
                    write_samples(op, dtype, options, index)


if __name__ == "__main__":
    main()
