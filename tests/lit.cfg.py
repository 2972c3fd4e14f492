"""lit's configuration: which files are tests, and the environment that they run in."""
# ruff: noqa: F821 (lit defines config and lit_config)

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path

tests = Path(__file__).resolve().parent
sys.path.insert(0, str(tests))
from harness import features  # noqa: E402
from harness.format import TgdbTest  # noqa: E402

binary = Path(os.environ.get("TGDB", tests.parent / "build/tgdb")).resolve()
if not binary.is_file():
    lit_config.fatal(f"{binary} does not exist: run make, or set TGDB")

scratch = Path(tempfile.mkdtemp(prefix="tgdb-tests-"))
atexit.register(shutil.rmtree, scratch, ignore_errors=True)
(scratch / "bin").mkdir()
(scratch / "bin/tgdb").symlink_to(binary)
tools = Path(os.environ.get("TGDB_TEST_TOOLS", scratch), "bin")
path = os.pathsep.join([str(scratch / "bin"), os.environ["PATH"], str(tools)])
for program in ("FileCheck", "jq"):
    if not shutil.which(program, path=path):
        lit_config.fatal(f"{program} is missing: run scripts/setup --tests")

config.name = "tgdb"
config.suffixes = [".tg", ".test", ".lua", ".sh", ".py", ".c"]
config.excludes = ["inputs", "harness", "bench", "conformance", "run.py", "lit.cfg.py"]
config.test_source_root = str(tests)
config.test_exec_root = str(binary.parent)  # lit keeps times there, to start slow tests first
config.test_format = TgdbTest(scratch, is_brief="brief" in lit_config.params)
config.environment = os.environ | {
    "PATH": path,
    "PYTHON": sys.executable,
    "TGDB_PYTHON": os.environ.get("TGDB_PYTHON") or "python3",
    "TGDB_BUILD": str(binary.parent),
    "XDG_CONFIG_HOME": str(scratch / "config"),
    "XDG_STATE_HOME": str(scratch / "state"),
    "XDG_CACHE_HOME": os.environ.get("TGDB_TEST_CACHE") or str(scratch / "cache"),
}
# Tests run side by side, so a thread that spins takes a core from another.
config.environment["OMP_WAIT_POLICY"] = "passive"
# With this variable set, PyTorch turns some of its warnings into errors.
config.environment.pop("CI", None)
for name in filter(None, lit_config.params.get("require", "").split(",")):
    if not features.has(name, config.environment):
        lit_config.fatal(f"{name} is required, and missing")
