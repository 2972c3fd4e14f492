"""What tgdb starts Python with: takes the package's source from the socket, and runs the worker."""

import importlib.util
import json
import linecache
import os
import socket
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

connection = socket.socket(fileno=int(sys.argv[1]))
connection.set_inheritable(False)
stream = connection.makefile("rwb")
sources: dict[str, str] = json.loads(stream.read(int.from_bytes(stream.read(8), "little")))
stream.read(8)  # no tensors


class CarriedModules:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        loader: Any = self
        is_package = any(other.startswith(f"{name}.") for other in sources)
        return (
            importlib.util.spec_from_loader(name, loader, is_package=is_package)
            if name in sources
            else None
        )

    def get_data(self, path: str) -> bytes:
        return sources[path].encode()

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name, source = f"<{module.__name__}>", sources[module.__name__]
        linecache.cache[name] = (len(source), None, source.splitlines(True), name)
        exec(compile(source, name, "exec", dont_inherit=True), module.__dict__)


# PyTorch's own assertions then carry their native stack, and do not wait for addr2line.
os.environ.setdefault("TORCH_SHOW_CPP_STACKTRACES", "1")
os.environ.setdefault("TORCH_DISABLE_ADDR2LINE", "1")
sys.meta_path.insert(0, CarriedModules())
importlib.import_module("tgdb.bridge.worker").serve(stream)
os._exit(0)  # PyTorch's own exit handlers take a second
