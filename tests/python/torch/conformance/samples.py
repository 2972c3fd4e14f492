"""Traces samples from the installed PyTorch's op_db to .tg files.

Usage: samples.py FOLDER SEED SAMPLES DTYPES REGEX PART JOBS
Each operator gets a folder, which is kept for later runs. Its index.tsv has a line for each sample:
the operator, the dtype, the kind of sample, and the file. The file is `-` for a sample that eager
runs but that cannot be traced.
"""

import os
import random
import re
import signal
import sys
import warnings
import zlib
from pathlib import Path

import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

sys.path.insert(0, str(Path(__file__).resolve().parents[4] / "scripts/python"))
from tgdb.builder.data import InlineOrSideFile
from tgdb.builder.graph import Builder, Call
from tgdb.builder.terms import Name
from tgdb.torch.read.capture import Capture
from tgdb.torch.read.inputs import Declarations, as_argument
from tgdb.torch.read.spelling import spell
from tgdb.torch.read.writer import write_graph
from tgdb.torch.tensors import DTYPES, expose, leaves, snapshot

MOST_ELEMENTS = 50_000
MOST_SECONDS = 120  # for one operator


def capture_of(function, sample):
    flat, structure = pytree.tree_flatten(((sample.input, *sample.args), sample.kwargs))
    places = [place for place, leaf in enumerate(flat) if torch.is_tensor(leaf)]

    def call(*tensors):
        given = dict(zip(places, tensors))
        args, kwargs = pytree.tree_unflatten(
            [given.get(k, x) for k, x in enumerate(flat)], structure
        )
        return function(*args, **kwargs)

    inputs = snapshot([flat[place] for place in places])
    return Capture(call, inputs, ["x"] * len(inputs), "a sample", [set() for _ in inputs])


def with_backward(capture):
    inputs = snapshot(capture.inputs)
    capture.trainable = [place for place, x in enumerate(inputs) if x.is_floating_point()]
    for place in capture.trainable:
        inputs[place].requires_grad_(True)
    outputs = enumerate(leaves(capture.function(*inputs)))
    reached = {k: x for k, x in outputs if torch.is_tensor(x) and x.requires_grad}
    capture.gradients = {place: torch.randn_like(output) for place, output in reached.items()}
    trained = [inputs[place] for place in capture.trainable]
    torch.autograd.grad(
        [*reached.values()], trained, [*capture.gradients.values()], allow_unused=True
    )
    return capture


def extreme_values(op, dtype):
    """Eager's lcm of the least integer dies of a division."""
    if dtype.is_floating_point:
        return [float("nan"), float("inf"), -float("inf"), 0.0, -0.0]
    return [torch.iinfo(dtype).min + (op.name == "lcm"), torch.iinfo(dtype).max, 0]


def with_extremes(op, capture):
    """Other operands may be indices that eager does not check, or degrees that it counts up to."""
    first = capture.inputs[0]
    is_elementwise = type(op).__name__ in ("UnaryUfuncInfo", "BinaryUfuncInfo")
    are_all_data = (first.is_floating_point() or is_elementwise) and "polynomial" not in op.name
    for x in capture.inputs if are_all_data else [first]:
        if x.dtype == first.dtype:
            choices = torch.tensor(extreme_values(op, x.dtype), dtype=x.dtype)
            drawn = choices[torch.randint(len(choices), x.shape)]
            x.copy_(torch.where(torch.rand(x.shape) < 0.3, drawn, x))
    return capture


def tensors_of(sample):
    flat = pytree.tree_leaves((sample.input, sample.args, sample.kwargs))
    return [leaf for leaf in flat if torch.is_tensor(leaf)]


def plain_samples(samples, count):
    """Some at random, and one each with an empty tensor and with one of rank 0."""
    edges = [
        [s for s in samples if any(is_edge(x) for x in tensors_of(s))][:1]
        for is_edge in (lambda x: x.numel() == 0, lambda x: x.dim() == 0)
    ]
    return [*{id(s): s for s in samples[:count] + edges[0] + edges[1]}.values()]


def recipes(op, dtype, count):
    """Pairs of a kind of sample and a function that makes its capture."""
    samples = list(op.sample_inputs("cpu", dtype, set_seed=False))
    samples = [s for s in samples if sum(x.numel() for x in tensors_of(s)) <= MOST_ELEMENTS]
    random.shuffle(samples)
    full = [s for s in samples if any(x.numel() > 1 for x in tensors_of(s))]

    def some():
        return random.sample(full, min(len(full), (count + 1) // 2))

    for s in plain_samples(samples, count):
        yield "plain", lambda s=s: capture_of(op.op, s)
    for s in some():
        yield "strided", lambda s=s: capture_of(op.op, s.noncontiguous())
    for s in some() if dtype != torch.bool and not dtype.is_complex else []:
        yield "extreme", lambda s=s: with_extremes(op, capture_of(op.op, s))
    for s in some() if op.inplace_variant and dtype in (torch.float32, torch.int32) else []:
        if not s.broadcasts_input:
            yield "in-place", lambda s=s: capture_of(op.inplace_variant, s)
    has_backward = op.supports_autograd and dtype in (torch.float32, torch.bfloat16)
    for s in some() if has_backward else []:
        yield "backward", lambda s=s: with_backward(capture_of(op.op, s))


def write_sample(make_capture, path):
    """None if eager itself refuses the sample."""
    try:
        capture = make_capture()
        capture.function(*snapshot(capture.inputs))
    except Exception:
        return None
    try:
        write_graph(capture, path)
    except Exception:
        return "-"
    return path.name


class Refusal(TorchDispatchMode):
    """Notes the ATen call that raises. An error from above the dispatcher leaves none."""

    call = None

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        try:
            return op(*args, **(kwargs or {}))
        except Exception:
            self.call = (op, args, kwargs or {})
            raise


def write_refused_call(op, args, kwargs, path):
    builder = Builder(InlineOrSideFile(expose))
    tensors = [x for x in leaves([args, kwargs]) if torch.is_tensor(x)]
    declared, names = Declarations(builder, tensors, True), {}
    for x in tensors:
        names[id(x)] = names.get(id(x)) or declared.tensor("input", "x", x)
    call = spell(op, args, kwargs)

    def argument(value):
        return as_argument(value, lambda x: names.get(id(x), x))

    keywords = {key: argument(x) for key, x in call.keywords.items()}
    results = [Name(f"y{k}") for k in range(max(1, len(op._schema.returns)))]
    builder.outputs = builder.add(Call(results, call.name, argument(call.positional), keywords))
    builder.write(path)


def write_error_input(op, sample, path):
    """A graph has no `out=` arguments and no devices, so errors about those are left out."""
    refusal = Refusal()
    try:
        with refusal:
            op.op(sample.input, *sample.args, **sample.kwargs)
    except Exception:
        pass
    if not refusal.call or any(argument.is_out for argument in refusal.call[0]._schema.arguments):
        return None
    try:
        write_refused_call(*refusal.call, path)
    except Exception:
        return None
    return path.name


def rows_of(op, folder, count, dtypes):
    for dtype, name in DTYPES.items():
        if name in dtypes and dtype in op.supported_dtypes("cpu"):
            for number, (kind, make_capture) in enumerate(recipes(op, dtype, count)):
                yield name, kind, write_sample(make_capture, folder / f"{name}-{kind}-{number}.tg")
    for number, error in enumerate(op.error_inputs("cpu") if op.error_inputs_func else []):
        path = folder / f"invalid-{number}.tg"
        yield "f32", "invalid", write_error_input(op, error.sample_input, path)


def write_operator(op, folder, seed, count, dtypes):
    own_seed = zlib.crc32(f"{seed} {op.full_name}".encode())
    random.seed(own_seed)
    torch.manual_seed(own_seed)
    with (folder / "index.partial").open("w", buffering=1) as index:
        for row in rows_of(op, folder, count, dtypes):
            if row[-1]:
                print(op.full_name, *row, sep="\t", file=index)


def start_operator(op, folder, *settings):
    """In a process of its own, since extreme values can crash or hang PyTorch."""
    folder.mkdir(parents=True, exist_ok=True)
    if pid := os.fork():
        return pid
    status = 1
    try:
        with (folder / "log").open("w") as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
        signal.alarm(MOST_SECONDS)
        write_operator(op, folder, *settings)
        status = 0
    finally:
        os._exit(status)


def finish_one(running):
    pid, status = os.wait()
    folder = running.pop(pid)
    if status:
        with (folder / "index.partial").open("a") as index:
            print(folder.name, "f32", "plain", "-", sep="\t", file=index)
    (folder / "index.partial").rename(folder / "index.tsv")


def main(folder, seed, count, dtypes, regex, part, jobs):
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    make_fx(torch.neg)(torch.ones(1))  # loads what each child would load again
    running = {}
    for op in op_db[int(seed) % int(part) :: int(part)]:
        own = Path(folder) / op.full_name
        if re.search(regex, op.full_name) and not (own / "index.tsv").exists():
            if len(running) == int(jobs):
                finish_one(running)
            running[start_operator(op, own, seed, int(count), dtypes.split(","))] = own
    while running:
        finish_one(running)
    if not regex:
        (Path(folder) / "whole").touch()


if __name__ == "__main__":
    main(*sys.argv[1:])
