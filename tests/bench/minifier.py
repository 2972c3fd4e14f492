"""From a failing model to a repro: `tgdb diagnose` beside PyTorch's minifier, caches cold.

Usage: minifier.py TGDB [BLOCKS [DEVICE]]. The minifier's time includes dumping the graph.
Its default mode is stopped once it has taken ENOUGH times as long as tgdb.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ENOUGH = 10.5
MODEL = Path(__file__).resolve().parents[1] / "python/torch/inputs/transformer.py"
PYTHON = os.environ.get("TGDB_PYTHON") or "python3"


def timed(command, folder, limit=None, **variables):
    """The seconds, and what it printed; None for that if it was stopped."""
    folder.mkdir(exist_ok=True)
    caches = {"TORCHINDUCTOR_CACHE_DIR": f"{folder}/cache", "XDG_CACHE_HOME": f"{folder}/cache"}
    started = time.perf_counter()
    with subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | caches | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            printed = process.communicate(timeout=limit)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            printed = None
    return time.perf_counter() - started, printed


def time_tgdb(tgdb, folder, arguments):
    target = "inductor:cuda" if "cuda" in arguments else "inductor"
    command = [tgdb, "diagnose", MODEL, "--on", target, "--json", "--", *arguments]
    seconds, printed = timed(command, folder)
    summary = json.loads(printed)
    _, printed = timed([tgdb, "run", summary["output"], "--json"], folder)
    elements = len(json.loads(printed)["outputs"][0]["values"])
    assert summary["verified"] and summary["ops"] == 1 and elements <= 32, summary
    print(f"tgdb diagnose             {seconds:6.1f} s  1 op, {elements} element(s), verified")
    return seconds


def dump(folder, arguments):
    variables = {"TORCHDYNAMO_REPRO_AFTER": "aot", "TORCHDYNAMO_REPRO_LEVEL": "4"}
    seconds, _ = timed([PYTHON, MODEL, *arguments], folder, **variables)
    launcher = next(folder.rglob("minifier_launcher.py"))
    text = re.sub(
        r"(?m)^os\.environ\['TORCH(DYNAMO_REPRO|INDUCTOR_CACHE).*$", "", launcher.read_text()
    )
    (folder / "launcher.py").write_text(text)
    return seconds


def describe_result(folder):
    repros = sorted(folder.rglob("repro.py"), key=lambda path: path.stat().st_mtime)
    assert repros, "the minifier wrote no repro"
    return f"{len(re.findall(r'= torch.ops', repros[-1].read_text()))} op(s)"


def main():
    tgdb, arguments = Path(sys.argv[1]).resolve(), sys.argv[2:] or ["12"]
    with tempfile.TemporaryDirectory() as scratch:
        ours, quick, default = (Path(scratch) / name for name in ("tgdb", "quick", "default"))
        own = time_tgdb(tgdb, ours, arguments)
        dumping = dump(quick, arguments)
        shutil.copytree(quick, default)
        modes = [
            ("minify --no-isolate", quick, ["--no-isolate"], None),
            ("minify", default, [], ENOUGH * own - dumping),
        ]
        for name, folder, flags, limit in modes:
            seconds, printed = timed([PYTHON, "launcher.py", "minify", *flags], folder, limit)
            result = "stopped, unfinished" if printed is None else describe_result(folder)
            total = dumping + seconds
            print(f"dump, {name:19} {total:6.1f} s  ratio {total / own:.1f}, {result}", flush=True)


if __name__ == "__main__":
    main()
