"""How much of a recorded run may go into judging it."""

from __future__ import annotations

import contextlib
import dataclasses
import time
from collections.abc import Iterator


@dataclasses.dataclass
class Budget:
    free_seconds: float
    share: float  # of the run so far, beyond those
    start: float = dataclasses.field(default_factory=time.monotonic)
    spent: float = 0

    def is_left(self) -> bool:
        return self.spent < self.free_seconds + self.share * (time.monotonic() - self.start)

    @contextlib.contextmanager
    def spending(self) -> Iterator[None]:
        start = time.monotonic()
        try:
            yield
        finally:
            self.spent += time.monotonic() - start
