"""Custom ops, from shared objects."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from tengra._core import Tensor, apply_many, load_ops


def _function(op: str) -> Callable[..., Any]:
    def call(*args: Any, name: str | None = None, **kwargs: Any) -> Tensor | list[Tensor]:
        results = apply_many(op, *args, **kwargs)
        return results[0] if len(results) == 1 else results

    call.__name__ = call.__qualname__ = op
    return call


@functools.cache
def _load(path: Path) -> ModuleType:
    module = ModuleType(path.stem)
    vars(module).update({op: _function(op) for op in load_ops(os.fsencode(path))})
    return module


def load_op_library(library_filename: str | os.PathLike[str]) -> ModuleType:
    """A module with a function for each op that the shared object's `tengra_add_ops` adds."""
    return _load(Path(library_filename).resolve())
