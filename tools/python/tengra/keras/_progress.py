"""The progress bar. It is redrawn only on a terminal, so a log gets one line for each epoch."""

from __future__ import annotations

import shutil
import sys
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

import tengra as tf

_WIDTH = 20
_REDRAW_SECONDS = 0.1


def _duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.0f}s"
    return f"{seconds * 1e3:.0f}ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f}us"


def _value(value: Any) -> str:
    number = float(np.mean(np.asarray(value)))
    return f"{number:.4f}" if abs(number) > 1e-3 else f"{number:.4e}"


def verbosity(verbose: int | str) -> int:
    """0 on every rank but the first."""
    if verbose not in ("auto", 0, 1, 2):
        raise ValueError(f"verbose is 'auto', 0, 1 or 2, not {verbose!r}")
    return 0 if tf.distribute.rank() else 1 if verbose == "auto" else int(verbose)


class Progress:
    def __init__(self, steps: int | None, verbose: int) -> None:
        self._steps, self._verbose = steps, verbose
        self._is_live = verbose == 1 and sys.stdout.isatty()
        self._done = 0
        self._start = self._drawn = self._latest = time.perf_counter()

    def _line(self, total: int | None, seconds: float, logs: Mapping[str, Any]) -> str:
        filled = _WIDTH * self._done // total if total else 0
        bar = f"[{'=' * filled:.<{_WIDTH}}]" if self._verbose == 1 else "-"
        pace = _duration((self._latest - self._start) / max(self._done, 1))
        values = "".join(f" - {name}: {_value(value)}" for name, value in logs.items())
        return f"{self._done}/{total or '?'} {bar} {seconds:.0f}s {pace}/step{values}"

    def advance(self, logs: Mapping[str, Any]) -> None:
        self._done += 1
        self._latest = now = time.perf_counter()
        if self._is_live and now - self._drawn > _REDRAW_SECONDS:
            self._drawn = now
            left = (now - self._start) * ((self._steps or 0) / self._done - 1)
            line = self._line(self._steps, left if self._steps else now - self._start, logs)
            print(f"\r{line[: shutil.get_terminal_size().columns - 1]}\x1b[K", end="", flush=True)

    def finish(self, logs: Mapping[str, Any]) -> None:
        if self._verbose:
            line = self._line(self._done, time.perf_counter() - self._start, logs)
            print(f"\r{line}\x1b[K" if self._is_live else line, flush=True)
