"""What a recording costs beside the plain run, and how soon the prompt answers at a stop.

Usage: debugging.py TGDB. A program's first run starts with an empty Inductor cache.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TRAIN = [sys.executable, ROOT / "tests/python/torch/record/inputs/train.py"]
LLAMA = [sys.executable, ROOT / "scripts/examples/decode_step.py"]
WIDE = ["width=256", "layers=4", "length=64"]
ASKING = """
local core = require "tg.core"
for _, command in ipairs { "run", "print mm", "info passes", "info kernels", "next", "next 17" } do
    local start = core.clock()
    require "tg".ask(command)
    print(("answer %-14s %.4f s"):format(command, core.clock() - start))
end
"""


def timed(command, cache):
    environment = os.environ | {"TORCHINDUCTOR_CACHE_DIR": str(cache)}
    started = time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return time.perf_counter() - started, done.stdout


def recording_row(tgdb, words, folder):
    for state in ("cold", "warm") if "compiled" in words else ("",):
        run = folder / f"run{state}"
        plain, _ = timed([*TRAIN, *words], folder / "plain")
        seconds, _ = timed([tgdb, "record", "-o", run, "--args", *TRAIN, *words], folder / "own")
        size = sum(path.stat().st_size for path in run.iterdir()) / 1e6
        name = " ".join([*words, state])
        print(f"record {name:44}{seconds:6.1f} s, {seconds / plain:.2f} times, {size:.1f} MB")


def prompt_rows(tgdb, folder):
    cold, warm = (timed(LLAMA, folder)[0] for _ in range(2))
    print(f"the small Llama compiles in at least {cold - warm:.1f} s")
    (folder / "ask.lua").write_text(ASKING)
    start = ["--batch", "-ex", "break call 3", "-ex", f"lua {folder}/ask.lua"]
    _, printed = timed([tgdb, *start, "--args", *LLAMA], folder)
    print(*(line for line in printed.splitlines() if line.startswith("answer")), sep="\n")


def main(tgdb):
    for words in ([], WIDE, ["compiled"], [*WIDE, "compiled"]):
        with tempfile.TemporaryDirectory() as folder:
            recording_row(tgdb, words, Path(folder))
    with tempfile.TemporaryDirectory() as folder:
        prompt_rows(tgdb, Path(folder))


main(sys.argv[1])
