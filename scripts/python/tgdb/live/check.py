"""Where `tgdb check` enters Python. Its arguments are a request in JSON, and then the files."""

from __future__ import annotations

import importlib
import json
import os
import sys

from ..errors import InputError, UnavailableError, require
from .link import Header, link


def _checked_in_jax(request: Header) -> Header:
    if request["device"]:
        os.environ["JAX_PLATFORMS"] = request["device"]
    try:
        require("JAX", {"jax": "jax"})
        run = importlib.import_module("tgdb.jax.check.run")
        result = run.check_files(request["files"], request["assume"])
    except (InputError, UnavailableError) as error:
        return {"error": str(error), "is_of_input": isinstance(error, InputError)}
    return {"json": result.json, "text": result.text}


def main() -> None:
    request = json.loads(sys.argv[1]) | {"files": sys.argv[2:]}
    sys.argv[:] = sys.argv[-1:]
    if request["is_jax"]:
        link().tell({"event": "result"} | _checked_in_jax(request))
        return
    try:
        require("PyTorch", {"torch": "torch"})
    except UnavailableError as error:
        link().tell({"event": "result", "error": str(error)})
    else:
        importlib.import_module("tgdb.torch.check.files").supervise(request)
