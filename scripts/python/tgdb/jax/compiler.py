"""Compiles StableHLO with XLA, and runs it. A repro holds a copy of this file."""

from __future__ import annotations

from typing import Any

import jax
import jax.extend
import numpy as np


def compile_and_run(text: str, device: Any, flags: dict[str, Any]) -> tuple[Any, Any]:
    """Gives the executable, and a function from arrays to arrays."""
    options = jax.extend.backend.get_compile_options(1, 1, env_options_overrides=flags)
    executable = device.client.compile_and_load(text, [device], options)

    def run(arrays: list[Any]) -> list[Any]:
        with jax.enable_x64(True):
            return [
                np.array(x) for x in executable.execute([jax.device_put(x, device) for x in arrays])
            ]

    return executable, run
