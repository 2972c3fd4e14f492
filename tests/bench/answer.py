"""How long an answer takes: beside torch.compile, for very large graphs, and at the prompt.

Usage: answer.py TGDB [cpu|cuda]. PyTorch runs once with a cold cache; tgdb gives a median.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 5
MODEL = Path(__file__).resolve().parents[1] / "python/torch/inputs/transformer.py"


def measure(command, cache):
    """Seconds, and the peak of memory in MiB."""
    caches = {"TORCHINDUCTOR_CACHE_DIR": str(cache), "XDG_CACHE_HOME": str(cache)}
    started = time.perf_counter()
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    _, status, usage = os.wait4(subprocess.Popen(command, env=os.environ | caches, **quiet).pid, 0)
    assert os.waitstatus_to_exitcode(status) == 0, command
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def median_of(name, runs):
    seconds = [run[0] for run in runs]
    middle = statistics.median(seconds)
    print(f"{name:38} {middle:7.3f} s (from {min(seconds):.3f} to {max(seconds):.3f})", end="")
    return middle, runs[0][1]


def first_answer(tgdb, device, folder):
    graph = folder / "model.tg"
    measure([tgdb, "import", MODEL, "-o", graph, "--", "12"], folder / "import")
    python = os.environ.get("TGDB_PYTHON") or "python3"
    peer, _ = median_of(
        "transformer.py 12, cold", [measure([python, MODEL, "12", device], folder / "peer")]
    )
    print()
    for name in ("cold", "warm"):
        runs = [
            measure([tgdb, "diff", graph, "--on", device], folder / str(i)) for i in range(ROUNDS)
        ]
        print(f", {peer / median_of(f'diff --on {device}, {name}', runs)[0]:.0f} times as fast")


def deep_lines(count):
    """Each value of the first half lives until the second reads it."""
    for i in range(1, count + 1):
        earlier = count - i if i > count // 2 else i // 2
        yield f"v{i} = " + (f"softmax(v{i - 1}, 1)" if i % 7 == 0 else f"add(v{i - 1}, v{earlier})")
    yield f"output v{count}"


def wide_lines(count):
    yield from (f"v{i} = mul(v0, {i})" for i in range(1, count + 1))
    yield "output " + ", ".join(f"v{i}" for i in range(1, count + 1))


def growth(tgdb, device, folder):
    for lines_of in (deep_lines, wide_lines):
        costs = []
        for count in (10_000, 100_000):
            lines = ["tg 1", "input v0: f32[4, 8] = ones()", *lines_of(count)]
            (folder / "g.tg").write_text("\n".join(lines))
            runs = [
                measure([tgdb, "lower", folder / "g.tg", "--on", device], folder) for _ in range(3)
            ]
            costs.append(median_of(f"lower, {lines_of.__name__[:4]}, {count} nodes", runs))
            print(f", {costs[-1][1]:.0f} MiB")
        ratios = [large / small for small, large in zip(*costs)]
        print(f"  {ratios[0]:.1f} times the time, and {ratios[1]:.1f} times the memory")


def main():
    tgdb, device = sys.argv[1], (sys.argv[2:] or ["cpu"])[0]
    with tempfile.TemporaryDirectory() as scratch:
        small = MODEL.parents[3] / "inputs/small.tg"
        median_of("start to prompt, and quit", [measure([tgdb, small], scratch) for _ in range(21)])
        print()
        growth(tgdb, device, Path(scratch))
        first_answer(tgdb, device, Path(scratch))


if __name__ == "__main__":
    main()
