"""The memory and the open files of a prompt and its worker, over 10,000 mixed commands.

Usage: prompt_memory.py TGDB
"""

import importlib
import os
import sys
import tempfile
from pathlib import Path

COMMANDS, ROUNDS_PER_ROW = 10_000, 45

os.environ["PATH"] = f"{Path(sys.argv[1]).resolve().parent}{os.pathsep}{os.environ['PATH']}"
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "core/base/faults/inputs"))
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    prompt = importlib.import_module("long_prompt").Prompt()  # which settles in this folder
    print("commands  (open files, mappings, resident KiB) of tgdb, and of each worker")
    while prompt.commands < COMMANDS:
        prompt.feed(ROUNDS_PER_ROW)
        print(f"{prompt.commands:8}", *prompt.measure(), sep="  ")
    prompt.close()
