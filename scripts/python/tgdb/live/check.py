"""Where `tgdb check` enters Python. Its arguments are a request in JSON, and then the files."""

from __future__ import annotations

import importlib
import json
import sys

from ..errors import UnavailableError, require
from .link import link


def main() -> None:
    request = json.loads(sys.argv[1]) | {"files": sys.argv[2:]}
    sys.argv[:] = sys.argv[-1:]
    try:
        require("PyTorch", {"torch": "torch"})
    except UnavailableError as error:
        link().tell({"event": "result", "error": str(error)})
    else:
        importlib.import_module("tgdb.torch.check.files").supervise(request)
