# Dumps and archives that PyTorch itself wrote import, and give their own results.
# REQUIRES: torch
# RUN: "$TGDB_PYTHON" %S/inputs/write_dumps.py && mkdir moved && mv *.py *.pt2 checkpoints moved
# RUN: "$PYTHON" %s
import json
import math
import subprocess
from pathlib import Path

paths = sorted(Path("moved").glob("*.p*"))
assert len(paths) == 7
commands = "".join(f"load {path}\nsave {path.stem}.tg\nrun ref --json\n" for path in paths)
said = subprocess.run(["tgdb"], input=commands, capture_output=True, text=True, check=True)
reports = [json.loads(line) for line in said.stdout.splitlines() if line.startswith("{")]
assert "error" not in said.stderr and "random data" not in said.stderr, said.stderr
assert len(reports) == len(paths)
for path, report in zip(paths, reports):
    expected = json.loads(Path(f"{path.stem}.json").read_text())
    assert len(report["outputs"]) == len(expected), path
    for output, values in zip(report["outputs"], expected):
        assert len(output["values"] or []) == len(values or []), path
        for got, wanted in zip(output["values"] or [], values or []):
            assert math.isclose(got, wanted, rel_tol=1e-4, abs_tol=1e-4), (path, output["name"])
    is_dynamic = path.stem.startswith(("dynamic", "exported"))
    assert ("\nsize " in Path(f"{path.stem}.tg").read_text()) == is_dynamic, path
