"""The files that PyTorch reads: scripts, and exported programs."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from ..bridge.channel import Request
from ..errors import InputError, UnavailableError, last_frames
from ..nvfuser.translate import FusionGraph
from ..target import Format
from . import settings
from .read.exported import capture_exported
from .read.script import Script, capture_script, describe_failure, leaving_no_trace
from .read.writer import write_graph


def load_python(request: Request) -> dict[str, Any]:
    """What it does to the compiler stays. A finding's setup comes as `text`."""
    script = Script(Path(request["path"]), [])
    if "text" in request:
        script.path.write_text(request["text"], encoding="utf-8")
    with leaving_no_trace():
        failure = script.run(name=script.path.stem)
        kept = settings.of_compiler()
    settings.assign_all(kept)
    if tables := sys.modules.get("torch._inductor.decomposition"):
        tables.fast_random_decomps.cache_clear()
    if failure:
        raise InputError(f"{script.path} {describe_failure(failure)}\n{last_frames(failure)}")
    return {}


def _listed(reasons: dict[str, str]) -> list[dict[str, str]]:
    return [{"what": what, "why": why} for what, why in reasons.items()]


def import_graphs(request: Request) -> dict[str, Any]:
    """Writes them to the given folder. One that cannot be written is left out."""
    script = Script(Path(request["path"]), request["arguments"])
    graphs = []
    with leaving_no_trace():
        if script.path.suffix == ".py":
            captures = capture_script(script)
        else:
            captures = [capture_exported(script.path)]
        seen = set()
        for number, capture in enumerate(captures):
            path = Path(request["folder"]) / str(number) / "graph.tg"
            path.parent.mkdir()
            try:
                if isinstance(capture, FusionGraph):
                    capture.write(path)
                else:
                    script.notes += write_graph(capture, path)
            except UnavailableError as error:
                script.left_out[capture.label] = str(error)
                continue
            if (text := path.read_text()) not in seen:
                seen.add(text)
                lost = _listed(getattr(capture, "lost", {}))
                graphs.append({"path": str(path), "label": capture.label, "lost": lost})
    if not graphs:
        raise UnavailableError(script.left_out[captures[0].label])
    left_out = _listed(script.left_out)
    return {"graphs": graphs, "notes": script.notes, "left_out": left_out}


class PyTorchFiles(Format):
    reads_pytorch = True
    import_graphs = staticmethod(import_graphs)
    load_python = staticmethod(load_python)
