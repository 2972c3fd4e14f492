"""What judging costs: beside eager in f64 for a graph, and beside the plain script for a program.

Usage: compare.py TGDB [cpu|cuda [WORD...]]. The words pick rows by their names.
Each run of a program starts with an empty Inductor cache.
"""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
import transformers

PROGRAMS = Path(__file__).resolve().parent
LLAMA = ["llama.py", "16", "2048", "512"]
ROWS = {
    "cpu": {"SmolLM2": ("diff", ["smol_lm.py"])},
    "cuda": {
        "Llama 1.1B": ("diff", [*LLAMA, "1"]),
        "Llama 1.1B, five calls": ("diff", [*LLAMA, "5"]),
        "Llama 1.1B with a fault": ("reduce -o repro.tg", [*LLAMA, "1", "fault"]),
        "Llama 6.7B": ("diff", ["llama.py", "32", "4096", "512", "2"]),
        "Llama 1.1B on a full GPU": ("diff", [*LLAMA, "2", "full"]),
        "ResNet-18 step": ("diff", ["resnet_train.py"]),
    },
}


def seconds_of(work, rounds=5):
    times = []
    for _ in range(rounds + 1):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


class GeluAndSoftmax(torch.nn.Module):
    def forward(self, x):
        return torch.nn.functional.gelu(x).softmax(-1)


class Gpt2(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.model = transformers.GPT2LMHeadModel(transformers.GPT2Config(use_cache=False))

    def forward(self, words):
        return self.model(words).logits


def graph_row(tgdb, name, model, example, folder):
    """Judging is what `diff` takes beyond running the graph on the same target."""
    torch.export.save(torch.export.export(model.eval(), (example,)), folder / "model.pt2")

    def run(*words):
        subprocess.run([tgdb, *words], check=True, stdout=subprocess.DEVNULL, cwd=folder)

    run("import", "model.pt2", "-o", "model.tg")
    both, alone = (
        seconds_of(lambda v=v: run(v, "model.tg", "--on", "cpu")) for v in ("diff", "run")
    )
    wide, example = model.double(), example.double() if example.is_floating_point() else example
    with torch.no_grad():
        eager = seconds_of(lambda: wide(example))
    judging = both - alone
    print(
        f"{name:26}judging {judging:6.2f} s, {judging / eager:.1f} times eager in f64", flush=True
    )


def family_of(pid):
    children = []
    with contextlib.suppress(OSError):
        for path in Path(f"/proc/{pid}/task").glob("*/children"):
            children += path.read_text().split()
    return [pid, *(member for child in children for member in family_of(child))]


def memory_of(pid):
    """In MiB. Pages that processes share are split among them."""
    with contextlib.suppress(OSError, StopIteration):
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
        return int(next(line for line in lines if line.startswith("Pss:")).split()[1]) / 1024
    return 0


def measure(command):
    """Seconds, the peak of all its processes' memory, and all that it prints."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        environment = os.environ | {"TORCHINDUCTOR_CACHE_DIR": f"{folder}/cache"}
        started, peak = time.perf_counter(), 1
        process = subprocess.Popen(
            command, env=environment, stdout=output, stderr=subprocess.STDOUT, cwd=folder
        )
        while process.poll() is None:
            peak = max(peak, sum(map(memory_of, family_of(process.pid))))
            time.sleep(1)
        output.seek(0)
        return time.perf_counter() - started, peak, output.read().splitlines()


def program_row(tgdb, name, verb, script, *words):
    plain = measure([sys.executable, PROGRAMS / script, *words])
    seconds, peak, lines = measure([tgdb, *verb.split(), PROGRAMS / script, "--", *words])
    print(f"{name:26}{verb.split()[0]} {seconds:6.1f} s and {peak:.0f} MiB: ", end="")
    print(
        f"{seconds / plain[0]:.2f} times the plain script's time, {peak / plain[1]:.2f} its memory"
    )
    if further := [float(line.split()[1]) for line in lines if line.startswith("call ")][1:]:
        print(f"{'':26}a further call takes {statistics.median(further):.2f} s")
    for line in lines:
        if line.startswith(("GPU", "exact", "noise", "precision", "unsure", "bug", "crash")):
            print(f"{'':26}{line}", flush=True)


def main(tgdb, device="cpu", *words):
    tgdb, os.environ["TGDB_PYTHON"] = Path(tgdb).resolve(), sys.executable
    graphs = {
        "gelu and softmax, 1e7": lambda: (GeluAndSoftmax(), torch.randn(10_000, 1000)),
        "GPT-2, 128 tokens": lambda: (Gpt2(), torch.randint(50257, (1, 128))),
    }
    for name, row in ((graphs if device == "cpu" else {}) | ROWS[device]).items():
        if words and not any(word in name for word in words):
            continue
        if name in graphs:
            with tempfile.TemporaryDirectory() as folder:
                graph_row(tgdb, name, *row(), Path(folder))
        else:
            program_row(tgdb, name, row[0], *row[1])


if __name__ == "__main__":
    main(*sys.argv[1:])
