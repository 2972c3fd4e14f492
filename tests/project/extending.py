"""Adds the examples of docs/extending.md to a copy of the tree, and runs their tests there."""
# REQUIRES: unit-tests, !sanitized, !quick
# RUN: $PYTHON %s %R |& FileCheck %s
# CHECK: {{^[6-9]}} passed, 0 failed

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

root, built = Path(sys.argv[1]), Path(os.environ["TGDB_BUILD"])
for folder in ("core", "lua", "repl", "scripts"):
    shutil.copytree(root / folder, folder)
    shutil.copytree(built / folder, Path("build", folder))
shutil.copytree(root / "tests/harness", "tests/harness")
shutil.copy2(root / "tests/run.py", "tests")
shutil.copy2(root / "tests/lit.cfg.py", "tests")
shutil.copy2(root / "Makefile", ".")
for table in built.glob("*.inc"):
    shutil.copy2(table, "build")

blocks = re.findall(
    r"```c?\n(?://|#) (\S+)\n(.*?)```", (root / "docs/extending.md").read_text(), re.S
)
assert len(blocks) == 10
for name, text in blocks:
    path = Path(name)
    if addition := re.fullmatch(r"(.*)// in (\S+)\n(.*)", text, re.S):
        function, table, row = addition.groups()
        before, after = path.read_text().split(f" {table} = {{\n")
        start = before.rindex("\n\n") + 2
        text = f"{before[:start]}{function}\n{before[start:]} {table} = {{\n{row}{after}"
    elif path.suffix == ".def":
        text = path.read_text() + text
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)

outside_make = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
subprocess.run(["make", "WERROR=1", "CFLAGS=-O0"], check=True, env=outside_make)
subprocess.run(
    [sys.executable, "tests/run.py"], check=True, env=os.environ | {"TGDB": "build/tgdb"}
)
