"""Makes Triton's autotuners take one of their configurations."""

from __future__ import annotations

import contextlib
import dataclasses
import sys
from collections.abc import Iterator
from typing import Any
from unittest import mock


@dataclasses.dataclass
class Tuning:
    count: int = 0  # of the configurations, in the autotuner with the most
    taken: dict[str, str] = dataclasses.field(default_factory=dict)  # by kernel, in words


def _fitting(tuner: Any, args: Any, keywords: Any) -> list[Any]:
    """Those that the kernel's own pruning leaves."""
    tuner.nargs = dict(zip(tuner.arg_names, args))
    try:
        return list(tuner.prune_configs(keywords))
    finally:
        tuner.nargs = None


def _in_words(config: Any) -> str:
    settings = config.kwargs | {"num_warps": config.num_warps, "num_stages": config.num_stages}
    return ", ".join(f"{name}={value}" for name, value in settings.items())


@contextlib.contextmanager
def choosing(number: int | None) -> Iterator[Tuning]:
    """With None, each times its configurations and chooses, as it does in real use."""
    tuning, module = Tuning(), sys.modules.get("triton.runtime.autotuner")
    if not module:
        yield tuning
        return
    original = module.Autotuner.run

    def run(tuner: Any, *args: Any, **keywords: Any) -> Any:
        tuning.count = max(tuning.count, len(tuner.configs))
        if number is None or len(tuner.configs) < 2:
            return original(tuner, *args, **keywords)
        fitting = _fitting(tuner, args, keywords)
        config = fitting[number % len(fitting)]
        tuning.taken[tuner.base_fn.__name__] = _in_words(config)
        with mock.patch.object(tuner, "configs", [config]):
            return original(tuner, *args, **keywords)

    with mock.patch.object(module.Autotuner, "run", run):
        yield tuning
