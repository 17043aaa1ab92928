"""Choosing where ops run."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from tengra import _core

_NAME = re.compile(r"(?:/?(?:job|replica|task):\w+)*/?(?:(?:physical_)?device:)?(cpu|gpu|cuda)(?::(\d+|\*))?", re.I)


def _ordinal_of(name: str) -> int:
    match = _NAME.fullmatch(name)
    if not match:
        raise ValueError(f'{name!r} is not a device: give one such as "CPU:0" or "GPU:0"')
    if match[1].lower() == "cpu":
        return -1
    return int(match[2]) if match[2] not in (None, "*") else 0


def parse_device(name: str) -> int:
    """The ordinal of a GPU that is there, or -1 for the CPU."""
    if (ordinal := _ordinal_of(name)) >= 0:
        _core.describe_gpu(ordinal)
    return ordinal


def c_device_name(name: str | None) -> str | None:
    """As the C API spells it. A GPU that is only compiled for need not be there."""
    if name is None:
        return None
    return "cpu" if (ordinal := _ordinal_of(name)) < 0 else f"cuda:{ordinal}"


@contextlib.contextmanager
def device(device_name: Any) -> Iterator[None]:
    """Within it, this thread's ops run on a device such as "CPU:0" or "GPU:0". With None they follow their operands."""
    name = getattr(device_name, "name", device_name)
    outer = _core.current_device()
    _core.set_device(parse_device(name) if name else None)
    try:
        yield
    finally:
        _core.set_device(outer)
