#!/usr/bin/env python3
"""Compares tgdb's ops with PyTorch eager on samples from op_db, and counts the operators.

The Python in TGDB_PYTHON needs PyTorch and expecttest. An operator passes when each of its samples
has only tgdb's own ops and no target has a finding, or known.tsv explains the finding. Backward
passes are counted apart. The exit status is 1 if any result is wrong.
"""

import argparse
import collections
import os
import random
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
DTYPES = "bool,u8,i8,i16,i32,i64,f16,bf16,f32,f64,c64,c128"
# From the best to the worst. Only eager `differs`; a built-in target is `wrong`.
OUTCOMES = ["passes", "reordered", "known", "lacking", "differs", "wrong"]


@dataclass
class Sample:
    operator: str
    dtype: str
    kind: str
    path: Path
    outcome: str = "lacking"
    op: str = ""
    reason: str = "it cannot be traced"

    @property
    def badness(self):
        return OUTCOMES.index(self.outcome)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--tgdb", default=os.environ.get("TGDB", "tgdb"))
    add("--folder", type=Path, default=Path("conformance"), help="keeps the traced samples")
    add("--seed", type=int, default=random.randrange(10**6), help="by default a fresh one")
    add("--samples", type=int, default=2, help="plain ones for each operator and dtype")
    add("--dtypes", default=DTYPES)
    add("--only", default="", metavar="REGEX", help="picks operators by name")
    add("--part", type=int, default=1, metavar="N", help="takes every Nth operator, by the seed")
    add("--on", default="eager,interp,cpu", help="the targets to hold against the reference")
    add("--known", type=Path, default=HERE / "known.tsv")
    add("--lacking", action="store_true", help="says what tgdb lacks, and where strides differ")
    add("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    return parser.parse_args()


def run_together(commands, outputs):
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    processes = [
        subprocess.Popen([*map(str, command)], stdout=output, env=environment)
        for command, output in zip(commands, outputs)
    ]
    statuses = [process.wait() for process in processes]
    if any(statuses):
        sys.exit("a part of the run has failed")


def folder_of_samples(options):
    """Samples in all dtypes serve any choice of them."""
    for dtypes in (DTYPES, options.dtypes):
        named = "all" if dtypes == DTYPES else dtypes
        named += f"-part{options.part}" * (options.part > 1)
        folder = options.folder / f"seed{options.seed}-{options.samples}-{named}"
        if (folder / "whole").exists():
            return folder
    python = os.environ.get("TGDB_PYTHON", "python3")
    words = [folder, options.seed, options.samples, options.dtypes, options.only, options.part]
    run_together([[python, HERE / "samples.py", *words, options.jobs]], [None])
    return folder


def list_samples(options):
    samples = []
    for index in sorted(folder_of_samples(options).glob("*/index.tsv")):
        for line in index.read_text().splitlines():
            operator, dtype, kind, name = line.split("\t")
            if re.search(options.only, operator) and dtype in options.dtypes.split(","):
                samples.append(Sample(operator, dtype, kind, index.parent / name))
    return samples


def judge(samples, options, scratch):
    by_path = {str(sample.path): sample for sample in samples if sample.path.name != "-"}
    lines = [f"{sample.kind}\t{path}\n" for path, sample in by_path.items()]
    lists = [scratch / f"list{k}" for k in range(options.jobs)]
    for k, path in enumerate(lists):
        path.write_text("".join(lines[k :: options.jobs]))
    targets = options.on.split(",")
    outputs = [path.with_suffix(".out").open("w+") for path in lists]
    run_together([[options.tgdb, "lua", HERE / "judge.lua", p, *targets] for p in lists], outputs)
    for output in outputs:
        output.seek(0)
        for line in output:
            path, *said = line.rstrip("\n").split("\t", 3)
            by_path[path].outcome, by_path[path].op, by_path[path].reason = said
        output.close()


def excuse(samples, known):
    """Only eager is ever excused, and an invalid call that tgdb accepts."""
    lines = [line for line in known.read_text().splitlines() if line and line[0] != "#"]
    rows = [re.split(r"\t+", line) for line in lines]
    for sample in samples:
        facts = (sample.op, sample.dtype, sample.kind)
        may_be_known = sample.outcome == "differs" or sample.kind == "invalid"
        is_listed = may_be_known and any(all(map(re.fullmatch, row[:3], facts)) for row in rows)
        if is_listed and sample.outcome != "passes":
            sample.outcome = "known"


def print_details(samples, outcomes):
    """One sample for each operator, op and outcome."""
    groups = collections.defaultdict(list)
    for sample in samples:
        if sample.outcome in outcomes:
            groups[sample.outcome, sample.operator, sample.op].append(sample)
    for (outcome, operator, op), group in sorted(groups.items()):
        dtypes = ",".join(dict.fromkeys(sample.dtype for sample in group))
        kinds = ",".join(dict.fromkeys(sample.kind for sample in group))
        reason = re.sub(r"^\S+:\d+:\d+: ", "", group[0].reason)[:160]
        print(f"{outcome}: {operator} at {op} ({dtypes}; {kinds}): {reason}\n    {group[0].path}")


def print_count(title, samples):
    worst = {}
    for sample in sorted(samples, key=lambda sample: sample.badness):
        worst[sample.operator] = sample.outcome
    count = collections.Counter(worst.values())
    print(
        f"{title}: {count['passes'] + count['reordered'] + count['known']} of {len(worst)} pass"
        f" ({count['known']} with a known difference), {count['lacking']} lack something,"
        f" {count['differs'] + count['wrong']} are wrong; {len(samples)} samples"
    )


def main():
    options = parse_arguments()
    samples = list_samples(options)
    with tempfile.TemporaryDirectory() as scratch:
        judge(samples, options, Path(scratch))
    excuse(samples, options.known)
    print_details(samples, ["differs", "wrong", *["lacking", "reordered"] * options.lacking])
    print(f"seed {options.seed}, on {options.on}")
    forward = [sample for sample in samples if sample.kind != "backward"]
    print_count("operators", forward)
    print_count("in f32 alone", [sample for sample in forward if sample.dtype == "f32"])
    print_count("backward passes", [sample for sample in samples if sample.kind == "backward"])
    return not samples or any(sample.outcome in ("differs", "wrong") for sample in samples)


if __name__ == "__main__":
    sys.exit(main())
