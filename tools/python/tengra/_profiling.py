"""Finding where the time of a traced function, or of a model's file, goes."""

import dataclasses
import os
from typing import Any

from tengra import _core, errors
from tengra._devices import c_device_name
from tengra._hooks import at_user_line
from tengra._sources import Target, source_and_inputs


@dataclasses.dataclass(frozen=True, slots=True)
class Site:
    """A place that launches a kernel or calls a routine, with totals over all runs. See tg_profile_site."""

    name: str
    ops: str
    places: str
    shapes: str
    calls: int
    seconds: float
    flops: float
    bytes: float
    limit_share: float
    items: int
    threads: int
    variant: str


@dataclasses.dataclass(frozen=True, slots=True, repr=False)
class Profile:
    """Totals over the runs, as in tg_profile_summary. It prints as a table."""

    runs: int
    seconds: float
    sites: list[Site]
    table: str

    def __repr__(self) -> str:
        return self.table


def _device_for(inputs: dict[str, Any]) -> str:
    """Where a call would run: on the device in scope, or else with its first input that is on a GPU."""
    if (ordinal := _core.current_device()) is not None:
        return "cpu" if ordinal < 0 else f"cuda:{ordinal}"
    names = (c_device_name(value.device or None) for value in inputs.values())
    return next((name for name in names if name and name != "cpu"), "cpu")


def profile(
    target: Target,
    /,
    *args: Any,
    runs: int = 10,
    trace: str | os.PathLike[str] | None = None,
) -> Profile:
    """Compiles a function, or a model's file whose one argument is a dict of inputs, and times each kernel.

    It warms up with one more run than `runs`, and each assigns its variables. `trace` is a file for Perfetto."""
    if runs < 1:
        raise ValueError(at_user_line(f"cannot profile {runs} runs"))
    if _core.current_graph():
        raise errors.UnimplementedError(None, None, at_user_line("profile() works only outside tf.function"))
    source, inputs = source_and_inputs(target, args)
    paths = [] if trace is None else [os.fsencode(trace)]
    seconds, sites, table = _core.profile(source, inputs, _device_for(inputs), runs, *paths)
    return Profile(runs, seconds, [Site(*fields) for fields in sites], table)
