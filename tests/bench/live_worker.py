"""What a new small graph costs in a live worker, beside torch.compile alone in a live process.

Usage: live_worker.py TGDB. Both sides compile the same graphs, by turns, each with an empty cache
of its own. The first graphs warm them up and are not counted.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

WARM_UP, COUNTED = 2, 15

PEER = """
import sys, torch
for line in sys.stdin:
    torch.compiler.reset()
    program = eval(f"lambda x: torch.softmax(torch.sin(x) * {line.strip()}, -1)")
    x = torch.randn(5, 37)
    torch.testing.assert_close(torch.compile(program)(x), program(x))
    print("done", flush=True)
"""

GRAPH = (
    "tg 1\\ninput x: f32[5, 37] = randn(seed=1)\\n"
    "a = sin(x)\\nb = mul(a, {})\\ny = softmax(b, -1)\\noutput y"
)


def start(command, cache):
    environment = {**os.environ, "TORCHINDUCTOR_CACHE_DIR": cache}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, text=True, env=environment, **pipes)


def seconds_for(process, line, answers):
    started = time.perf_counter()
    print(line, file=process.stdin, flush=True)
    answer = process.stdout.readline().strip()
    assert answer in answers, answer
    return time.perf_counter() - started


def main():
    python = os.environ.get("TGDB_PYTHON") or "python3"
    times = {"tgdb diff --on inductor": [], "torch.compile": []}
    with tempfile.TemporaryDirectory() as own, tempfile.TemporaryDirectory() as theirs:
        tgdb, peer = start([sys.argv[1]], own), start([python, "-c", PEER], theirs)
        for number in range(WARM_UP + COUNTED):
            factor = 1.5 + number
            line = f"lua tg.diff(tg.parse '{GRAPH.format(factor)}', {{ on = 'inductor' }}).verdict"
            times["tgdb diff --on inductor"].append(seconds_for(tgdb, line, ("exact", "noise")))
            times["torch.compile"].append(seconds_for(peer, factor, ("done",)))
        for process in (tgdb, peer):
            process.communicate()
    medians = []
    for name, all_times in times.items():
        counted = all_times[WARM_UP:]
        medians.append(statistics.median(counted))
        print(f"{name:24} {medians[-1]:.3f} s (from {min(counted):.3f} to {max(counted):.3f})")
    print(f"ratio {medians[0] / medians[1]:.2f}")


if __name__ == "__main__":
    main()
