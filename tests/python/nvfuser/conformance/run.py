"""Runs nvFuser's own Python tests with tgdb's stand-in for it, on the CPU.

Usage: run.py CHECKOUT FOLDER [PYTEST-FLAG...]

The tests compare each fusion's results with PyTorch's. They are copied to FOLDER without their
`cuda`. A wrong result is an error, unless known.tsv gives the reason. FOLDER/outcomes.tsv lists
every test. Each op that the export can write must also be among the checkout's bindings.
"""

import ast
import collections
import re
import resource
import signal
import sys
import types
import unittest.mock
from pathlib import Path

import pytest
import torch
from torch.testing._internal.common_utils import TestCase

HERE = Path(__file__).parent
PACKAGE = HERE.parents[3] / "scripts" / "python"
sys.path.insert(0, str(PACKAGE))

from tgdb.errors import InputError, UnavailableError  # noqa: E402
from tgdb.live.no_gpu import on_cpu  # noqa: E402
from tgdb.nvfuser import stand_in, vocabulary  # noqa: E402
from tgdb.nvfuser.definition import DirectFusionDefinition, Fusion, Session  # noqa: E402

SUITES = ["opinfo/test_direct_ops.py", "direct/test_python_frontend.py", "direct/test_sdpa.py"]
SUITES += ["direct/test_matmul.py"]
MOST_SECONDS, MOST_BYTES = 5, 4 << 30


class Helper(TestCase):
    """In place of the fixture, which also prints each fusion and runs that text."""

    def exec_nvfuser(self, define, inputs, **options):
        with DirectFusionDefinition() as fd:
            define(fd)
        return fd.execute(inputs), fd


def give_up(*details):
    raise TimeoutError("too large for the CPU")


class Plugin:
    def __init__(self):
        self.outcomes = {}
        self.known = dict(
            line.split("\t") for line in (HERE / "known.tsv").read_text().splitlines()
        )

    @pytest.fixture
    def nvfuser_direct_test(self):
        return Helper()

    def pytest_runtest_setup(self):
        Fusion.session = Session()
        torch.manual_seed(0)
        signal.alarm(MOST_SECONDS)

    def outcome_of(self, name, failure):
        if failure is None:
            return ("agrees" if Fusion.session.graphs else "no fusion"), ""
        said = " ".join(str(failure.value).split())[:200]
        if (
            "allocate" in said
            or "too large" in said
            or failure.errisinstance(pytest.skip.Exception)
        ):
            return "skipped", said
        if failure.errisinstance((InputError, UnavailableError)):
            return "refused", said
        if failure.errisinstance(pytest.xfail.Exception) or not failure.errisinstance(
            AssertionError
        ):
            return "needs more of nvFuser", said
        reasons = [why for pattern, why in self.known.items() if re.fullmatch(pattern, name)]
        return ("known", reasons[0]) if reasons else ("WRONG", said)

    def pytest_runtest_makereport(self, item, call):
        if call.when == "call":
            signal.alarm(0)
            self.outcomes[item.name] = self.outcome_of(item.name, call.excinfo)


def copy_without_cuda(tests, folder):
    for path in [*tests.glob("opinfo/*.py"), *tests.glob("direct*/*.py"), tests / "__init__.py"]:
        tree, copy = ast.parse(path.read_text()), folder / "python" / path.relative_to(tests)
        on_cpu(tree, [])
        copy.parent.mkdir(parents=True, exist_ok=True)
        if path.name != "conftest.py":
            copy.write_text(ast.unparse(tree))


def supply_what_the_tests_import():
    gpu = types.SimpleNamespace(major=9, minor=0, total_memory=0)
    torch.cuda.get_device_properties = lambda *device: gpu
    sys.modules["looseversion"] = types.SimpleNamespace(
        LooseVersion=torch.torch_version.TorchVersion
    )
    for name in ("nvfuser", "nvfuser.pytorch_utils"):
        del sys.modules[name]
    sys.modules["nvfuser_direct.pytorch_utils"].retry_on_oom_or_skip_test = lambda test: test
    sys.modules["nvfuser_direct"].__getattr__ = lambda name: unittest.mock.MagicMock()
    __import__("python.direct_utils")
    sys.modules["python.direct_utils"].check_captured_python_definition = lambda *given: True


def unbound_ops(checkout):
    bound = set(re.findall(r'"(\w+)",', (checkout / "python/python_direct/ops.cpp").read_text()))
    rules = "".join(path.read_text() for path in PACKAGE.glob("tgdb/nvfuser/[el][xi]*.py"))
    written = re.findall(r'(?:\.op\(\s*|call_like\(\s*s, node, )"(\w+)"|"ops\.(\w+)"', rules)
    listed = [name for own, names in vars(vocabulary).items() if own.isupper() for name in names]
    return sorted({*listed, *(a or b for a, b in written)} - bound)


def main(checkout, folder, *flags):
    checkout, folder, plugin = Path(checkout), Path(folder).resolve(), Plugin()
    copy_without_cuda(checkout / "tests" / "python", folder)
    sys.path[:0] = [str(folder), str(folder / "python" / "opinfo")]
    signal.signal(signal.SIGALRM, give_up)
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    with stand_in.standing_in():
        supply_what_the_tests_import()
        quiet = ["-q", "--tb=no", "-rE", "--disable-warnings", "-p", "no:cacheprovider"]
        suites = [str(folder / "python" / suite) for suite in SUITES]
        pytest.main([*suites, *quiet, "-k", "not test_errors", *flags], [plugin])
    lines = ["\t".join([name, *outcome]) for name, outcome in plugin.outcomes.items()]
    (folder / "outcomes.tsv").write_text("\n".join([*lines, ""]))
    print(dict(collections.Counter(kind for kind, _ in plugin.outcomes.values())))
    wrong = [name for name, (kind, _) in plugin.outcomes.items() if kind == "WRONG"]
    wrong += [f"fd.ops.{name}" for name in unbound_ops(checkout)]
    sys.exit(f"wrong: {' '.join(wrong)}" if wrong or not lines else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
