"""What `check` finds."""

from __future__ import annotations

import dataclasses
from typing import Any


@dataclasses.dataclass(repr=False)
class Result:
    """`str` of it explains the verdict. It is true if the kernel has passed."""

    json: dict[str, Any]  # as `tgdb check --json` prints it
    text: str

    @property
    def verdict(self) -> str:
        """exact, noise, precision, unsure, bug or crash."""
        return str(self.json["verdict"])

    @property
    def needs(self) -> list[str]:
        return list(self.json["needs"])

    @property
    def refused(self) -> list[dict[str, Any]]:
        return list(self.json["refused"])

    @property
    def unchecked(self) -> list[dict[str, str]]:
        return list(self.json["unchecked"])

    @property
    def test(self) -> str | None:
        """After a finding, the text of a test that shows it."""
        test: str | None = self.json["test"]
        return test

    def __bool__(self) -> bool:
        return self.verdict in ("exact", "noise", "precision")

    def __repr__(self) -> str:
        return self.text
