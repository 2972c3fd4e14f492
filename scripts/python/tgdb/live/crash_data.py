"""A graph's tensors on disk, for when the process dies. core/target/python/lent.c reads them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

_ALIGNMENT = 16


class Entry(NamedTuple):
    dtype: str
    shape: Sequence[int]
    pieces: Iterable[Any] = ()  # of its memory
    place: tuple[int, str] | None = None  # its offset and path, if a file holds it already


def save(entries: Iterable[Entry], folder: Path) -> str:
    """Gives the path of a list of where each lies."""
    listed = []
    with (folder / "data").open("wb") as file:
        for entry in entries:
            listed.append((entry.dtype, entry.shape, *(entry.place or (file.tell(), file.name))))
            if not entry.place:
                file.writelines(entry.pieces)
                file.write(bytes(_ALIGNMENT - file.tell() % _ALIGNMENT))
    (folder / "data.json").write_text(json.dumps(listed))
    return str(folder / "data.json")
