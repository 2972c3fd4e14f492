"""Holds the import against the node tests that the onnx package makes.

Usage: run.py TGDB FOLDER [WORD...]

Each model is saved with its inputs, imported, and run on the reference. A result that differs from
the test's is an error, unless known.tsv gives the reason. FOLDER/outcomes.tsv lists every test.
"""

import base64
import collections
import re
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case import node

HERE = Path(__file__).parent


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def save(model, inputs, path):
    copy = onnx.ModelProto.FromString(model.SerializeToString())
    for info, value in zip(copy.graph.input, map(as_array, inputs)):
        if isinstance(value, (np.ndarray, np.generic)):
            data = onnx.numpy_helper.from_array(np.asarray(value)).SerializeToString()
            copy.metadata_props.add(key=f"tgdb.input.{info.name}", value=base64.b64encode(data))
    onnx.save(copy, path)


def judged(tgdb, paths):
    """By path, the rows that judge.lua prints."""
    command = [tgdb, "lua", HERE / "judge.lua", *paths]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    rows = collections.defaultdict(lambda: collections.defaultdict(list))
    for line in printed.splitlines():
        path, kind, *fields = line.split("\t")
        rows[path][kind].append(fields)
    return rows


def array_from(shape, values, like):
    words = values.replace("true", "1").replace("false", "0").split()
    is_whole = like.dtype.kind in "iu" and all(word.lstrip("-").isdigit() for word in words)
    numbers = (
        np.array([int(word) for word in words], object) if is_whole else np.array(words, float)
    )
    return numbers.reshape([int(size) for size in shape.split()])


def agrees(output, expected, rtol, atol):
    _, shape, values = output
    expected = np.asarray(as_array(expected))
    got = array_from(shape, values, expected)
    if got.shape != expected.shape:
        return False
    if got.dtype == object:
        return got.tolist() == expected.tolist()
    rtol = max(rtol, {"bfloat16": 2**-6, "float16": 2**-9}.get(expected.dtype.name, 0))
    return np.allclose(got, expected.astype(float), rtol, atol, equal_nan=True)


def outcome_of(case, rows, known):
    if rows["refused"]:
        return "refused", rows["refused"][0][0].partition(".onnx: ")[2]
    pairs = zip(rows["output"], case.data_sets[0][1], strict=True)
    if all(agrees(*pair, case.rtol, case.atol) for pair in pairs):
        return "agrees", rows["verdict"][0][0]
    reasons = [reason for pattern, reason in known.items() if re.fullmatch(pattern, case.name)]
    return ("known", reasons[0]) if reasons else ("WRONG", "")


def main(tgdb, folder, *words):
    warnings.simplefilter("ignore")
    Path(folder).mkdir(parents=True, exist_ok=True)
    cases = node.collect_testcases(None)
    cases = {
        f"{folder}/{own.name}.onnx": own
        for own in cases
        if any(word in own.name for word in words or [""])
    }
    for path, case in cases.items():
        save(case.model, case.data_sets[0][0], path)
    known = dict(line.split("\t") for line in (HERE / "known.tsv").read_text().splitlines())
    rows = judged(tgdb, cases)
    outcomes = {case.name: outcome_of(case, rows[path], known) for path, case in cases.items()}
    lines = ["\t".join([name, *outcome]) for name, outcome in outcomes.items()]
    Path(folder, "outcomes.tsv").write_text("\n".join([*lines, ""]))
    wrong = [name for name, (kind, _) in outcomes.items() if kind == "WRONG"]
    verdicts = collections.Counter(detail for kind, detail in outcomes.values() if kind == "agrees")
    print(
        f"onnx {onnx.__version__}:",
        dict(collections.Counter(kind for kind, _ in outcomes.values())),
    )
    print("ONNX Runtime on those that agree:", dict(verdicts))
    sys.exit(f"wrong: {' '.join(wrong)}" if wrong else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
