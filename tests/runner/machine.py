"""The environment that tests run in, and what this machine offers them."""

import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

from runner.directives import BadTestError

GUESTS = ("torch-mlir", "iree", "onnxruntime", "python")


class Machine:
    def __init__(self, binary: Path, scratch: Path) -> None:
        self.scratch = scratch
        self.unit_tests = binary.parent / "tests/unit"
        programs = scratch / "bin"
        programs.mkdir()
        (programs / "tgdb").symlink_to(binary)
        self.environment = {
            **os.environ,
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "PYTHON": sys.executable,
            "TGDB_PYTHON": os.environ.get("TGDB_PYTHON") or "python3",
            "TGDB_UNIT_TESTS": str(self.unit_tests),
            "XDG_CONFIG_HOME": str(scratch / "config"),
            "XDG_STATE_HOME": str(scratch / "state"),
            "XDG_CACHE_HOME": os.environ.get("TGDB_TEST_CACHE") or str(scratch / "cache"),
        }
        self._features: dict[str, bool] = {}
        self._lock = threading.Lock()

    def meets(self, requirement: str) -> bool:
        feature = requirement.removeprefix("!")
        with self._lock:
            if feature not in self._features:
                self._features.update(self._probe(feature))
        return self._features[feature] == (feature == requirement)

    def _run(self, *command: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(command, env=self.environment, capture_output=True, check=False)

    def _probe(self, feature: str) -> dict[str, bool]:
        if feature == "unit-tests":
            return {feature: self.unit_tests.is_dir()}
        if feature == "sanitized":
            return {feature: "ASAN_OPTIONS" in self.environment}
        if feature == "tmpfs":
            mount = self._run("sh", "-c", 'unshare -rm mount -t tmpfs none "$0"', str(self.scratch))
            return {feature: mount.returncode == 0}
        if feature in ("gdb", "chromium", "dot", "cuda-gdb", "dpkg-shlibdeps", "zsh", "fish"):
            return {feature: shutil.which(feature) is not None}
        if feature in ("torch", "torch-2.13"):
            python = self.environment["TGDB_PYTHON"]
            probe = self._run(
                "sh", "-c", '"$0" -c "import torch; print(torch.__version__)"', python
            )
            return {"torch": probe.returncode == 0, "torch-2.13": probe.stdout.startswith(b"2.13.")}
        if feature == "op_db":
            python = self.environment["TGDB_PYTHON"]
            probe = self._run("sh", "-c", '"$0" -c "import expecttest, torch"', python)
            return {feature: probe.returncode == 0}
        if feature not in ("gpu", "nvrtc", *GUESTS):
            raise BadTestError(f"there is no requirement '{feature}'")
        doctor = self._run("tgdb", "doctor", "--json")
        if doctor.returncode != 0:
            raise BadTestError(f"tgdb doctor failed: {doctor.stderr.decode(errors='replace')}")
        found = json.loads(doctor.stdout)
        return {
            "gpu": found["targets"]["cuda"]["available"],
            "nvrtc": found["tools"]["nvrtc"]["available"],
        } | {name: found["targets"][name]["available"] for name in GUESTS}
