"""Counts false alarms and missed faults at the sizes of real models.

Usage: compare.py TGDB [TARGET [BLOCK...]] on cpu, cuda, inductor or inductor:cuda.
"""

import collections
import concurrent.futures
import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from cases import BLOCKS, DTYPES

HERE = Path(__file__).parent
JUDGES = ("tgdb", "assert_close", "same")
ONE_CORE = os.environ | {"OMP_NUM_THREADS": "1", "TORCHINDUCTOR_COMPILE_THREADS": "1"}


def output_of(*command):
    return subprocess.run(command, env=ONE_CORE, stdout=subprocess.PIPE, text=True).stdout


def on_inductor(tgdb, target, block, dtype):
    device = "cuda" if target.endswith("cuda") else "cpu"
    with tempfile.NamedTemporaryFile("r") as rows:
        program = [HERE / "on_inductor.py", "--", device, block, dtype, rows.name]
        result = json.loads(output_of(tgdb, "diff", "--keep-going", "--json", *program))
        order = ["exact", "noise", "precision", "unsure", "bug", "crash"]
        for part in result["unchecked"]:
            print(f"{block} in {dtype}: not checked: {part['what']}: {part['why']}")
        for row in map(json.loads, rows):
            own = [x["verdict"] for x in result["graphs"] if x["function"] == row["name"]]
            yield row | {"verdict": max(own, key=order.index, default="unsure")}


def on_builtin(tgdb, target, block, dtype):
    lines = output_of(sys.executable, HERE / "on_builtin.py", tgdb, target, block, dtype)
    return map(json.loads, lines.splitlines())


def print_row(title, count):
    shares = (f"{count[judge]:6} {count[judge] / max(count['all'], 1):6.1%}" for judge in JUDGES)
    print(f"{title:28}{count['all']:6}  {'  '.join(shares)}")


def main(tgdb, target="cpu", *blocks):
    rows_of = on_inductor if target.startswith("inductor") else on_builtin
    groups = list(itertools.product(blocks or BLOCKS, DTYPES))
    right, faulty = (collections.defaultdict(collections.Counter) for _ in range(2))
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        found = pool.map(lambda group: list(rows_of(tgdb, target, *group)), groups)
        for (block, dtype), rows in zip(groups, found):
            assert rows, f"{block} in {dtype} has failed"
            for row in rows:
                is_right = row["name"].startswith("right")
                alarms = ("bug", "unsure", "crash") if is_right else ("bug",)
                row["tgdb"] = row["verdict"] in alarms
                if is_right or row["counts"]:
                    counted = {judge: row[judge] for judge in JUDGES} | {"all": 1}
                    (right if is_right else faulty)[dtype].update(counted)
                    if row["tgdb"] == is_right:
                        size = f"{row['ratio']:.3g} times the serial error"
                        print(f"{row['name']} in {block}, {dtype}: {row['verdict']}, at {size}")
    print(f"\n{target:28}{'cases':>6}  {'  '.join(f'{judge:>13}' for judge in JUDGES)}")
    for title, counts in (("false alarms", right), ("faults found", faulty)):
        for dtype in DTYPES:
            print_row(f"{title}, {dtype}", counts[dtype])


if __name__ == "__main__":
    main(*sys.argv[1:])
