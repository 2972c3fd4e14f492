"""Holds `ref` against the interpreter's tests in a checkout of openxla/stablehlo.

Usage: run.py TGDB FOLDER [-v], with stablehlo/tests/interpret as the folder, in a Python with JAX.
Each test becomes a function that returns what it checks. Exits with 1 if any value is wrong.
"""

import collections
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[4] / "scripts/python"))
from tgdb.errors import InputError, UnavailableError
from tgdb.stablehlo import module, syntax
from tgdb.stablehlo.types import dense_array

CHECK = re.compile(
    r"check\.expect_(\w+) (%[\w#]+)\s*,\s*((?:dense<[^>]*>|%[\w#]+)(?:, \w+ = [\d.]+)*)\s+: "
    r"(tensor<(?:[^<>]|<[^<>]*>)*>)(?:, tensor<\w+>)?(?: \{tolerance = (\S+) : f64\})?",
    re.S,
)
OUT_OF_SCOPE = ("interpreter.run_parallel", "!quant.")


def as_op(check):
    """The check dialect is the tests' own, so a custom call stands for each of its ops."""
    kind, value, wanted, type_ = check[1], check[2], check[3].partition(">")[0], check[4]
    tolerance = [*re.findall(r"tolerance = ([\d.]+)", check[3]), check[5]][0]
    tolerance = float(tolerance or 1e-4) if "almost" in kind else 0
    if kind == "close":  # in ulps of f16, between 4 and 8
        tolerance = int(re.findall(r"max_ulp_difference = (\d+)", check[3])[0]) / 256
    if kind.endswith("const"):
        operands, types, expected = value, type_, f", expected = {wanted}> : {type_}"
    else:
        operands, types, expected = f"{value}, {wanted.split(',')[0]}", f"{type_}, {type_}", ""
    attributes = f'call_target_name = "check", tolerance = "{tolerance}"{expected}'
    return f'"stablehlo.custom_call"({operands}) {{{attributes}}} : ({types}) -> ()'


def tests_in(chunk):
    """Each is a function without its checks, and those."""
    text = module.generic_text(module.checked(CHECK.sub(as_op, chunk)))
    functions = module.functions_in(text)
    for name in module.entry_points(functions):
        function = module.flattened(functions, name)
        checks = [op for op in function.body.ops if op.attributes.get("tolerance")]
        results = [x for op in checks for x in op.operands]
        function.body.ops[:] = [op for op in function.body.ops[:-1] if op not in checks]
        function.body.ops.append(syntax.Op("func.return", results, []))
        if checks:
            yield name, function, checks


def array_of(output):
    def number(x):
        return complex(*map(float, x)) if isinstance(x, list) else x

    if output["dtype"][0] in "iub" and output["dtype"] != "bf16":
        return np.array([*map(int, output["values"])], object)
    return np.array([complex(number(x)) for x in output["values"]])


def agrees(got, wanted, tolerance):
    if got.dtype == object:
        return got.tolist() == wanted.ravel().tolist()
    got, wanted = (x.ravel().astype(complex).view(float) for x in (got, wanted))
    with np.errstate(invalid="ignore"):
        return (
            (got == wanted) | (got != got) & (wanted != wanted) | (abs(got - wanted) <= tolerance)
        ).all()


def outcomes_of(answer, checks):
    if "error" in answer:
        refusal = re.search(r"tgdb (cannot read|has no type for) .*", answer["error"])
        return [("refused", refusal[0]) if refusal else ("WRONG", answer["error"])] * len(checks)
    outputs, outcomes = iter(answer["outputs"]), []
    for check in checks:
        output = next(outputs)
        got, literal = array_of(output), check.attributes.get("expected")
        wanted = dense_array(literal) if literal else array_of(next(outputs))
        got = got if got.dtype == object or not literal else in_type_of(got, wanted)
        is_right = agrees(got, wanted, float(check.attributes["tolerance"][1:-1]))
        outcomes.append(("passed", "") if is_right else ("WRONG", f"{got} for {wanted.ravel()}"))
    return outcomes


def in_type_of(got, wanted):
    """JSON has the shortest digits that tell a number in its own dtype."""
    return (got if np.iscomplexobj(wanted) else got.real).astype(wanted.dtype)


def collect(folder, counts):
    for path in sorted(folder.rglob("*.mlir")):
        for chunk in path.read_text().split("// -----"):
            count = chunk.count("check.expect_")
            if any(word in chunk for word in OUT_OF_SCOPE):
                counts["on several devices, or quantised", ""] += count
            elif "interpreter." in chunk:
                counts["refused", "the interpreter's own ops"] += count
            elif count:
                try:
                    yield from ((f"{path.name} {name}", *rest) for name, *rest in tests_in(chunk))
                except (InputError, UnavailableError) as error:
                    counts["refused", f"{path.name}: {str(error)[:100]}"] += count


def main(tgdb, folder, *flags):
    counts = collections.Counter()
    tests = list(collect(Path(folder), counts))
    with tempfile.TemporaryDirectory() as scratch:
        for place, (_, function, _) in enumerate(tests):
            Path(scratch, f"{place}.mlir").write_text(module.module_text(function))
        commands = "".join(f"run {scratch}/{k}.mlir --on ref --json\n" for k in range(len(tests)))
        done = subprocess.run([tgdb], input=commands, capture_output=True, text=True, check=False)
    for (name, _, checks), line in zip(tests, done.stdout.splitlines(), strict=True):
        for outcome, why in outcomes_of(json.loads(line), checks):
            counts[outcome, f"{name}: {why}"[:300] if outcome == "WRONG" else why] += 1
    totals = collections.Counter()
    for (outcome, why), count in sorted(counts.items()):
        totals[outcome] += count
        if why and (flags or outcome == "WRONG"):
            print(f"{count:3} {outcome}: {why}")
    print(", ".join(f"{count} {outcome}" for outcome, count in totals.items()))
    return int(totals["WRONG"] > 0)


sys.exit(main(*sys.argv[1:]))
