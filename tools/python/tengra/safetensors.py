"""Named tensors in a safetensors file."""

import os
from collections.abc import Mapping

from tengra import _core
from tengra._core import Tensor, apply
from tengra._scopes import init_scope
from tengra._typing import TensorLike


def save(tensors: Mapping[str, TensorLike], path: str | os.PathLike[str]) -> None:
    """Writes tensors, variables or arrays. The file appears whole or not at all, and is synced to the disk."""
    with init_scope():
        pairs = tuple((name, apply("convert_to_tensor", value)) for name, value in tensors.items())
    _core.write_safetensors(os.fsencode(path), pairs)


def load(path: str | os.PathLike[str]) -> dict[str, Tensor]:
    """All the tensors of a file."""
    return _core.read_safetensors(os.fsencode(path))
