"""Finds the tests, and gives graphs and unit tests the commands that they leave out."""

import re
from dataclasses import dataclass
from pathlib import Path

from runner.directives import BadTestError, Step, Test, parse_directives

TESTS = Path(__file__).resolve().parent.parent
ROOT = TESTS.parent
SUFFIXES = (".tg", ".test", ".lua", ".sh", ".py", ".c")
PASSES = ("functionalize", "decompose", "simplify", "fuse", "loops", "schedule", "buffers")
HOST_TARGETS = ("ref", *(f"interp:{name}" for name in PASSES), "interp", "cpu")
BRIEF_TARGETS = ("interp",)


@dataclass
class Case:
    """One line of the count. `error` says why the file is no valid test."""

    name: str
    path: Path
    test: Test
    error: str = ""


def graph_tests(requires: list[str], is_brief: bool) -> dict[str, Test]:
    """A graph with no RUN line must meet its `expect` lines on every target, at every stage."""
    targets = BRIEF_TARGETS if is_brief else HOST_TARGETS
    on_host = [Step(f"tgdb run %s --on {target}") for target in targets]
    on_cuda = [Step("tgdb run %s --on cuda"), Step("tgdb diff %s --on cuda")]
    compiles = [Step("tgdb %s --on cuda -ex 'kernel ptx' --batch")]
    return {
        "": Test([*on_host, Step("tgdb diff %s --on cpu")], requires),
        " [cuda]": Test(on_cuda, [*requires, "gpu"]),
        " [ptx]": Test(compiles, [*requires, "nvrtc"]),
    }


def tests_in(path: Path, is_brief: bool) -> dict[str, Test]:
    source = path.read_text(encoding="utf-8", errors="replace")
    test = parse_directives(source)
    if test.steps:
        return {"": test}
    if path.suffix == ".c":
        return {"": Test([Step(f'"$TGDB_UNIT_TESTS"/{path.stem}')], ["unit-tests"])}
    if path.suffix != ".tg":
        raise BadTestError("it has no RUN line; what tests only read belongs in an inputs/ folder")
    if not re.search(r"^expect ", source, re.MULTILINE):
        raise BadTestError("it has neither a RUN line nor an expect line")
    return graph_tests(test.requires, is_brief)


def cases_in(path: Path, is_brief: bool) -> list[Case]:
    name = str(path.relative_to(ROOT))
    try:
        return [
            Case(name + variant, path, test) for variant, test in tests_in(path, is_brief).items()
        ]
    except BadTestError as error:
        return [Case(name, path, Test(), str(error))]


def is_test(path: Path) -> bool:
    folders = path.relative_to(TESTS).parts[:-1]
    return (
        path.suffix in SUFFIXES
        and bool(folders)
        and not {"inputs", "runner", "bench", "conformance"} & set(folders)
    )


def find_tests(filters: list[str], is_brief: bool) -> list[Case]:
    paths = [path for path in sorted(TESTS.rglob("*")) if is_test(path)]
    cases = [case for path in paths for case in cases_in(path, is_brief)]
    return [case for case in cases if not filters or any(word in case.name for word in filters)]
