r"""What a test file may say, in comments that start a line with #, -- or //.

    RUN: COMMAND            a line of bash, which must exit 0; after a final \, the next RUN goes on
    RUN(2): COMMAND         ... which must exit 2
    REQUIRES: gpu, !torch   skips it unless these hold: gpu, nvrtc, torch, torch-2.13, op_db, tmpfs,
                            sanitized, the targets torch-mlir, iree, onnxruntime and python (NumPy),
                            or the programs gdb, cuda-gdb, chromium, dot, dpkg-shlibdeps, zsh
                            and fish

A command runs in a fresh folder, with tgdb on PATH and the runner's Python in $PYTHON; the one
with PyTorch is $TGDB_PYTHON. In it %s is the test file,
%S its folder, %t the fresh folder, %R the repository, and %% a percent sign.

Checks apply to the nearest RUN above them: to its standard output, followed by its standard error.

    CHECK: TEXT             occurs, after the previous CHECK's match
    CHECK-NOT: TEXT         occurs nowhere
    CHECK-COUNT(3): TEXT    occurs exactly three times
    CHECK-RE: CHECK-NOT-RE: CHECK-COUNT-RE(3):    the same, with a Python regular expression
    CHECK-JSON: outputs.0.shape = [2, 3]          standard output is JSON, with that value there

A test is a .tg, .lua, .sh or .py file, or a .test file, which holds directives alone. Folders
named `inputs` hold what tests read, and are not searched for tests. A .tg file with no RUN
line must meet its `expect` lines on every target. Each tests/unit/*.c is a cmocka program.
"""

import re
from dataclasses import dataclass, field

DIRECTIVE = re.compile(r"\s*(?:#|--|//) *((?:RUN|REQUIRES|CHECK)[A-Z-]*)(?:\((\d+)\))?:(.*)")
CHECK_KINDS = ("CHECK", "CHECK-NOT", "CHECK-COUNT", "CHECK-JSON")


class BadTestError(Exception):
    """The test file itself is wrong."""


@dataclass
class Check:
    kind: str
    text: str
    is_regex: bool
    count: int


@dataclass
class Step:
    command: str
    status: int = 0
    checks: list[Check] = field(default_factory=list)


@dataclass
class Test:
    steps: list[Step] = field(default_factory=list)
    requires: list[str] = field(default_factory=list)


def add_directive(test: Test, word: str, number: int, text: str) -> None:
    kind = word.removesuffix("-RE")
    if word == "REQUIRES":
        test.requires += text.replace(",", " ").split()
    elif word == "RUN" and test.steps and test.steps[-1].command.endswith("\\"):
        test.steps[-1].command = test.steps[-1].command[:-1] + text
    elif word == "RUN":
        test.steps.append(Step(text, number))
    elif kind not in CHECK_KINDS:
        raise BadTestError(f"there is no directive {word}")
    elif not test.steps or not text:
        raise BadTestError(f"{word} needs some text, and a RUN above it")
    else:
        test.steps[-1].checks.append(Check(kind, text, kind != word, number))


def parse_directives(source: str) -> Test:
    test = Test()
    for line in source.splitlines():
        if match := DIRECTIVE.fullmatch(line):
            add_directive(test, match[1], int(match[2] or 0), match[3].strip())
    return test
