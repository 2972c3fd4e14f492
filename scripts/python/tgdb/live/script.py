"""Runs a plain script as `python SCRIPT ARGS` would, but from seed 0, and with no need of a GPU."""

from __future__ import annotations

import ast
import sys
import types
from pathlib import Path

from ..errors import headline
from .link import link
from .no_gpu import on_cpu
from .startup import after_import


def _compiled(path: Path) -> types.CodeType:
    source = path.read_bytes()
    tree = ast.parse(source, str(path))
    has_gpu = Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists()
    if not has_gpu and on_cpu(tree, sys.argv) and b"is_available" not in source:
        link().tell_unchecked("the GPU's kernels", "there is no GPU here, so it ran on the CPU")
    return compile(tree, str(path), "exec", dont_inherit=True)


def main() -> None:
    del sys.argv[0]
    path = Path(sys.argv[0]).absolute()
    sys.path.insert(0, str(path.resolve().parent))
    script = sys.modules["__main__"] = types.ModuleType("__main__")
    script.__file__ = str(path)
    after_import("torch", lambda torch: torch.manual_seed(0))
    try:
        exec(_compiled(path), vars(script))
    except Exception as error:
        own = error.__traceback__.tb_next if error.__traceback__ else None
        sys.excepthook(type(error), error.with_traceback(own), own)
        link().tell({"event": "raised", "error": headline(error)})
        sys.exit(1)
