"""tgdb's kernels beside Inductor's, on one device, in one run.

Usage: kernels.py TGDB cpu|cuda [WORD...]. Only the cases with every word in their name are run.
Both sides are warmed up, and give a median. On a GPU both are timed with events, after the L2 cache
has been emptied. A sample of tgdb's results is held against eager's in f64.
"""

import ctypes
import itertools
import json
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
import torch.nn.functional as F

ARCHITECTURES = Path(__file__).resolve().parents[1] / "python/torch/models/inputs/architectures.py"
WARM_UPS, RUNS, ROUNDS, SAMPLES = 30, 9, 3, 500
PLAIN, SQUARE = (16384, 4096), (8192, 8192)
AWKWARD = [(4099, 1021), (64, 1000003), (1000003, 7)]
DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}

# Inputs: a and b are [m, n], c is [n, m], and w is [n]. The square case has one operand, a.
PROGRAMS = {
    "silu": (lambda a, b, **_: F.silu(a) * b + 1, "s = silu(a)\np = mul(s, b)\ny = add(p, 1)"),
    "softmax": (lambda a, **_: a.softmax(-1), "y = softmax(a, -1)"),
    "layer norm": (
        lambda a, w, **_: F.layer_norm(a, a.shape[1:], w, w),
        "y = layer_norm(a, [{n}], w, w)",
    ),
    "row sum": (lambda a, **_: a.sum(1), "y = sum(a, [1])"),
    "column sum": (lambda a, **_: a.sum(0), "y = sum(a, [0])"),
    "full sum": (lambda a, **_: a.sum(), "y = sum(a)"),
    "transpose": (lambda a, c, **_: a + c.t() * 2, "s = t(c)\np = mul(s, 2)\ny = add(a, p)"),
}
OWN_TRANSPOSE = (lambda a, **_: a + a.t() * 2, "s = t(a)\np = mul(s, 2)\ny = add(a, p)")


class Tgdb:
    def __init__(self, binary, device):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([binary, "--on", device], text=True, **pipes)

    def numbers(self, code):
        """Of the list that a Lua expression gives."""
        line = f"lua print(select(2, pcall(function() return table.concat({code}, ' ') end)))"
        print(line, file=self.process.stdin, flush=True)
        return [float(word) for word in self.process.stdout.readline().split()]

    def load(self, path):
        self.numbers(f"tg.ask 'load {path}'")

    def seconds(self):
        total = (
            "local s = 0 for _, k in ipairs(tg.ask 'info kernels'.kernels) do s = s + k.seconds end"
        )
        return [
            self.numbers(f"(function() {total} return {{ s }} end)()")[0] for _ in range(ROUNDS)
        ]

    def sample(self, step):
        line = f"'print flatten(' .. tg.current():outputs()[1] .. ')[::{step}]'"
        return torch.tensor(self.numbers(f"tg.ask({line}).values"))


def write_safetensors(path, tensors):
    header, start = {}, 0
    for name, tensor in tensors.items():
        dtype = {torch.float32: "F32", torch.bfloat16: "BF16"}[tensor.dtype]
        span = [start, start := start + tensor.nbytes]
        header[name] = {"dtype": dtype, "shape": list(tensor.shape), "data_offsets": span}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for tensor in tensors.values():
            file.write(tensor.cpu().view(torch.uint8).numpy())


def graph_text(lines, shape, dtype, is_symbolic):
    m, n = ("m", "m" if shape == SQUARE else "n") if is_symbolic else shape
    sizes = [f"size m = {shape[0]}", f"size n = {shape[1]}"] * is_symbolic
    shapes = {"a": f"{m}, {n}", "b": f"{m}, {n}", "c": f"{n}, {m}", "w": n}
    inputs = [
        f'input {x}: {dtype}[{dims}] = file("data.safetensors", "{x}")'
        for x, dims in shapes.items()
    ]
    return "\n".join(["tg 1", *sizes, *inputs, lines.format(n=n), "output y"])


def cuda_times(call):
    """A CUDA graph spares Inductor the cost of its Python."""
    graph, ballast = (
        torch.cuda.CUDAGraph(),
        torch.empty(256 << 20, dtype=torch.uint8, device="cuda"),
    )
    with torch.cuda.graph(graph):
        call()
    for _ in range(WARM_UPS):
        graph.replay()
    for _ in range(RUNS):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        ballast.zero_()
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        yield start.elapsed_time(end) / 1e3


def cpu_times(call):
    for _ in range(RUNS):
        started = time.perf_counter()
        call()
        yield time.perf_counter() - started


def inductor_seconds(function, inputs, is_symbolic, device):
    torch.compiler.reset()
    compiled = torch.compile(function, dynamic=is_symbolic)
    for _ in range(2):
        compiled(**inputs)
    return list((cuda_times if device == "cuda" else cpu_times)(lambda: compiled(**inputs)))


def check(tgdb, expected, tolerance):
    step = expected.numel() // SAMPLES | 1
    wanted = expected.flatten()[::step].cpu().double()
    error = (tgdb.sample(step) - wanted).abs().max()
    assert error <= tolerance * wanted.abs().max(), f"the result is off by {error}"


def report(name, own, peer):
    """Gives tgdb's share of Inductor's speed."""
    middles = [statistics.median(times) for times in (own, peer)]
    sides = [
        f"{who} {middle * 1e6:9.1f} us ±{(max(times) - min(times)) / middle * 50:2.0f}%"
        for who, middle, times in zip(("tgdb", "Inductor"), middles, (own, peer))
    ]
    print(f"{name:46} {sides[0]}   {sides[1]}   {middles[1] / middles[0]:4.0%}", flush=True)
    return middles[1] / middles[0]


def cases_of(shape):
    programs = {"transpose": OWN_TRANSPOSE} if shape == SQUARE else PROGRAMS
    for (name, program), is_symbolic in itertools.product(programs.items(), (False, True)):
        if (shape, name) != (PLAIN, "transpose") and not (is_symbolic and shape in AWKWARD):
            group = "symbolic" if is_symbolic else "awkward" if shape in AWKWARD else "plain"
            yield group, name, program, is_symbolic


def measure_shape(tgdb, folder, device, shape, dtype, words):
    inputs = None
    for group, name, (function, lines), is_symbolic in cases_of(shape):
        title = f"{group} {name} {dtype} {list(shape)}"
        if not all(word in title for word in words):
            continue
        if not inputs:
            shapes = {"a": shape, "b": shape, "c": shape[::-1], "w": shape[1:]}
            inputs = {
                x: torch.rand(dims, device=device).to(DTYPES[dtype]) for x, dims in shapes.items()
            }
            write_safetensors(folder / "data.safetensors", inputs)
        (folder / "g.tg").write_text(graph_text(lines, shape, dtype, is_symbolic))
        tgdb.load(folder / "g.tg")
        expected = function(**{x: tensor.double() for x, tensor in inputs.items()})
        check(tgdb, expected, 2e-2 if dtype == "bf16" else 2e-5)
        yield (
            group,
            report(title, tgdb.seconds(), inductor_seconds(function, inputs, is_symbolic, device)),
        )


def measure_gpt2(tgdb, folder, device):
    """tgdb's time is the sum of its kernels', each from an empty cache."""
    sys.argv[1:] = [device, "long"]
    model = runpy.run_path(str(ARCHITECTURES))["Gpt2"]().to(device).eval().requires_grad_(False)
    inputs = {"words": torch.randint(50257, (8, 512), device=device)}
    torch.export.save(torch.export.export(model, (inputs["words"],)), folder / "gpt2.pt2")
    tgdb.load(folder / "gpt2.pt2")
    check(tgdb, model(**inputs), 1e-4)
    report(
        "GPT-2, 8 x 512 tokens, f32", tgdb.seconds(), inductor_seconds(model, inputs, False, device)
    )


def keep_freed_memory():
    """Else Inductor would pay for fresh pages in every call, and tgdb's times leave those out."""
    trim_threshold, most_mappings = -1, -4
    ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
    ctypes.CDLL(None).mallopt(most_mappings, 0)


def main():
    binary, device, words = sys.argv[1], sys.argv[2], sys.argv[3:]
    keep_freed_memory()
    tgdb, shares = Tgdb(binary, device), {}
    with tempfile.TemporaryDirectory() as folder:
        for shape, dtype in itertools.product([PLAIN, SQUARE, *AWKWARD], DTYPES):
            for group, share in measure_shape(tgdb, Path(folder), device, shape, dtype, words):
                shares.setdefault(group, []).append(share)
        if device == "cuda" and all(word in "GPT-2" for word in words):
            measure_gpt2(tgdb, Path(folder), device)
    for group, own in shares.items():
        mean = statistics.geometric_mean(own)
        print(f"{group}: {mean:.1%} of Inductor's speed, and at least {min(own):.1%}")


if __name__ == "__main__":
    main()
