"""Exports each graph as a repro that needs only PyTorch, runs it, and says how it ended.

Usage: confirm.py TGDB GRAPH... Exits 1 unless all fail. Forks save importing PyTorch again.
"""

import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import torch  # noqa: F401  (its compiler would start CUDA, which a fork cannot use then)


def run_in_fork(repro):
    """A repro that fails in eager shows nothing of the compiler."""
    if os.fork() > 0:
        return os.wait()[1] != 0
    eager_alone = repro.read_text().split("margins = []")[0] + "results_of(program)"
    status = 0
    try:
        exec(eager_alone, {"__file__": repro})
        status = 1
        runpy.run_path(str(repro))
        status = 0
    except Exception as error:
        print(" ", " ".join(str(error).split())[:150] or repr(error), flush=True)
    os._exit(status)


def main():
    tgdb, unconfirmed = sys.argv[1], []
    with tempfile.TemporaryDirectory() as folder:
        for graph in map(Path, sys.argv[2:]):
            repro = Path(folder) / "repro.py"
            subprocess.run([tgdb, "export", graph, "-o", repro], check=True, capture_output=True)
            print(graph.stem, flush=True)
            if not run_in_fork(repro):
                unconfirmed.append(graph.stem)
    print(f"{len(sys.argv[2:]) - len(unconfirmed)} confirmed; not so:", *unconfirmed or ["none"])
    sys.exit(bool(unconfirmed))


main()
