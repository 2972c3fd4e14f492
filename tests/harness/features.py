"""What a REQUIRES line may name. Each is looked for when a test first asks for it."""

import json
import shutil
import subprocess
from pathlib import Path

PROGRAMS = ("gdb", "cuda-gdb", "chromium", "dot", "dpkg-shlibdeps", "zsh", "fish")
# The packages of TGDB_PYTHON that a feature stands for. `python` is a target written with NumPy.
PACKAGES = {
    "python": ["numpy"],
    "torch": ["torch"],
    "op_db": ["torch", "expecttest"],
    "transformers": ["torch", "transformers"],
    "jax": ["jax"],
    "triton": ["triton"],
    "flax": ["jax", "flax", "optax"],
    "pytest": ["pytest"],
    "torch-mlir": ["torch_mlir"],
    "iree": ["iree.compiler", "iree.runtime"],
    "onnxruntime": ["onnx", "onnxruntime"],
}
FIND = "import sys, importlib.util as u; sys.exit(not all(map(u.find_spec, sys.argv[1:])))"
VERSION = "import importlib.metadata as m; print(m.version('torch'))"
known = {}


def has(name, environment):
    if name not in known:
        known[name] = probe(name, environment)
    return known[name]


def needs_pytorch(name):
    return name.startswith("torch-2.") or "torch" in PACKAGES.get(name, [])


def probe(name, environment):
    def run(command, *arguments):
        command = ["sh", "-c", command, "sh", *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)

    if name in PROGRAMS:
        return shutil.which(name) is not None
    if name in PACKAGES:
        return run('"$TGDB_PYTHON" -c "$@"', FIND, *PACKAGES[name]).returncode == 0
    if name.startswith("torch-2."):
        version = run('"$TGDB_PYTHON" -c "$1"', VERSION).stdout
        return f"torch-{version}".startswith(f"{name}.")
    if name.startswith("jax-"):
        version = run('"$TGDB_PYTHON" -c "$1"', VERSION.replace("torch", "jax")).stdout
        return f"jax-{version}".startswith(f"{name}.")
    if name == "unit-tests":
        return Path(environment["TGDB_BUILD"], "tests").is_dir()
    if name == "sanitized":
        return "ASAN_OPTIONS" in environment
    if name == "quick":
        return bool(environment.get("TGDB_TEST_QUICK"))
    if name == "tmpfs":
        return run("unshare -rm mount -t tmpfs none /tmp").returncode == 0
    if name in ("gpu", "nvrtc"):
        doctor = run("TGDB_PYTHON=false tgdb doctor --json")
        assert doctor.returncode == 0, f"tgdb doctor failed: {doctor.stderr}"
        found = json.loads(doctor.stdout)
        return (found["targets"]["cuda"] if name == "gpu" else found["tools"]["nvrtc"])["available"]
    raise ValueError(f"there is no feature '{name}'")
