"""Choosing where ops run."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from tengra import _core

_NAME = re.compile(r"(?:/?(?:job|replica|task):\w+)*/?(?:(?:physical_)?device:)?(cpu|gpu|cuda)(?::(\d+|\*))?", re.I)


def parse_device(name: str) -> int:
    """A GPU's ordinal, or -1 for the CPU."""
    match = _NAME.fullmatch(name)
    if not match:
        raise ValueError(f'{name!r} is not a device: give one such as "CPU:0" or "GPU:0"')
    if match[1].lower() == "cpu":
        return -1
    ordinal = int(match[2]) if match[2] not in (None, "*") else 0
    _core.describe_gpu(ordinal)
    return ordinal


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
