"""Brings under observation what was given to torch.compile before tgdb's hooks were in place."""

from __future__ import annotations

import gc
import types
from typing import Any

import torch

from .functions import observing


def _is_dynamos_wrapper(x: Any) -> bool:
    if type(x) is not types.FunctionType or x.__code__.co_name != "compile_wrapper":
        return False
    cells = dict(zip(x.__code__.co_freevars, x.__closure__ or ()))
    context = cells["self"].cell_contents if "self" in cells else None
    is_compiling = getattr(context, "callback", None) and not getattr(context, "export", False)
    return bool(is_compiling) and hasattr(x, "_torchdynamo_orig_callable")


def _forwarding_code(cell_count: int) -> types.CodeType:
    """A function's new code must have as many free variables as its old."""
    cells = ", ".join(["_", *(f"cell{k}" for k in range(cell_count))])
    names: dict[str, Any] = {}
    exec(
        f"def outer({cells}):\n"
        "    def compiled(*args, _tgdb_observed, **keywords):\n"
        f"        if _tgdb_observed is None: return [{cells.removeprefix('_').lstrip(', ')}]\n"
        "        return _tgdb_observed(*args, **keywords)\n"
        "    return compiled",
        names,
    )
    code: types.CodeType = names["outer"](*range(cell_count + 1)).__code__
    torch._dynamo.eval_frame.skip_code(code)
    return code


def observe_earlier_compiles() -> None:
    """The program holds these functions, so they are changed in place. Their graphs are compiled
    again, from Inductor's cache."""
    for function in [x for x in gc.get_objects() if _is_dynamos_wrapper(x)]:
        code = function.__code__
        copy = types.FunctionType(code, function.__globals__, closure=function.__closure__)
        vars(copy).update(vars(function))
        function.__kwdefaults__ = {"_tgdb_observed": observing(copy)}
        function.__code__ = _forwarding_code(len(code.co_freevars))
    torch._dynamo.reset()
