"""Counts false alarms and missed faults, of tgdb and PyTorch's two comparisons on the same cases.

Usage: compare.py TGDB [TARGET [ROUNDS [FIRST_SEED]]]
PyTorch's comparisons see the target's outputs and eager's. `same` also gets those of an f64 run.
"""

import collections
import logging
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from torch._dynamo.utils import same

DTYPES = {"f32": torch.float32, "f16": torch.half, "bf16": torch.bfloat16, "f64": torch.float64}
JUDGES = ("tgdb", "assert_close", "same")
MOST_PARTS = 8  # more would only wait for one GPU


def tensors_of(text):
    return [
        torch.tensor([float.fromhex(word) for word in words], dtype=torch.float64).to(
            DTYPES.get(dtype, torch.int64)
        )
        for dtype, *words in map(str.split, filter(None, text.split(";")))
    ]


def alarms_of(verdict, got, eager, wide):
    try:
        torch.testing.assert_close(got, eager, equal_nan=True)
        is_close = True
    except AssertionError:
        is_close = False
    is_same = len(got) == len(eager) and same(
        eager, got, wide, equal_nan=True, log_error=lambda *_: None
    )
    return {"tgdb": verdict == "bug", "assert_close": not is_close, "same": not is_same}


def lines_of(tgdb, target, rounds, first):
    parts = min(MOST_PARTS, len(os.sched_getaffinity(0)))
    command = [tgdb, "lua", Path(__file__).with_name("judge.lua"), target, first, rounds]
    files = [tempfile.TemporaryFile("w+") for _ in range(parts)]  # noqa: SIM115
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    processes = [
        subprocess.Popen([*command, str(part), str(parts)], stdout=file, env=environment)
        for part, file in enumerate(files)
    ]
    for process, file in zip(processes, files):
        if process.wait():
            sys.exit("judge.lua has failed")
        file.seek(0)
        yield from file


def print_row(title, count):
    shares = (f"{count[judge]:6} {count[judge] / count['all']:6.1%}" for judge in JUDGES)
    print(f"{title:28}{count['all']:6}  {'  '.join(shares)}")


def main(tgdb, target="cpu", rounds="4", first="1"):
    logging.disable(logging.WARNING)  # `same` remarks on each NaN
    correct, faulty = (collections.defaultdict(collections.Counter) for _ in range(2))
    kinds, named = set(), collections.Counter()
    for line in lines_of(tgdb, target, rounds, first):
        name, dtype, seed, is_correct, verdict, is_named, *results = line.rstrip("\n").split("\t")
        alarms = alarms_of(verdict, *map(tensors_of, results))
        for group in (dtype, "all"):
            (correct if is_correct == "true" else faulty)[group].update(alarms | {"all": 1})
        if is_correct == "false":
            kinds.add(name)
            named.update(all=verdict == "bug", right=verdict == "bug" and is_named == "true")
        is_right = verdict in ("exact", "noise") if is_correct == "true" else is_named == "true"
        if not is_right or (is_correct == "false" and verdict != "bug"):
            print(f"{name} in {dtype}, seed {seed}: {verdict}{', misplaced' * (verdict == 'bug')}")
    print(f"\n{'':28}{'cases':>6}  {'  '.join(f'{judge:>13}' for judge in JUDGES)}")
    for title, counts in (("false alarms", correct), ("faults found", faulty)):
        for group in [*DTYPES, "all"]:
            print_row(f"{title}, {group}", counts[group])
    share = named["right"] / named["all"]
    print(f"{len(kinds)} kinds of fault")
    print(f"the right kernel and rule for {named['right']} of {named['all']}, {share:.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
