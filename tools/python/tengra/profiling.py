"""Finding where the time of a traced function, or of a model's file, goes."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from typing import Any

from tengra import _core, errors
from tengra._hooks import at_user_line
from tengra.conversion import convert_to_tensor
from tengra.functions import ConcreteFunction, Function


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


@dataclasses.dataclass(frozen=True, slots=True, repr=False)
class Profile:
    """Totals over the runs, as in tg_profile_summary. It prints as a table."""

    runs: int
    seconds: float
    sites: list[Site]
    table: str

    def __repr__(self) -> str:
        return self.table


def _traced(target: Callable[..., Any], args: tuple[Any, ...]) -> tuple[_core.Graph, dict[Any, _core.Tensor]]:
    function = target if isinstance(target, Function) else Function(target)
    arguments = function._bind(args, {})
    concrete = ConcreteFunction(function, arguments) if function.input_signature is None else function._declared
    inputs = concrete._traced.convert(concrete._inputs(arguments))
    return concrete._traced.traces.graph(*inputs)[0], dict(enumerate(inputs))


def profile(
    target: Callable[..., Any] | str | os.PathLike[str],
    /,
    *args: Any,
    runs: int = 10,
    trace: str | os.PathLike[str] | None = None,
) -> Profile:
    """Compiles a function, or a model's file whose one argument is a dict of inputs, and times each kernel.

    It warms up with one more run than `runs`, and each assigns its variables. `trace` is a file for Perfetto."""
    if runs < 1:
        raise ValueError(at_user_line(f"cannot profile {runs} runs"))
    if _core.current_graph() or ((gpu := _core.current_device()) is not None and gpu >= 0):
        raise errors.UnimplementedError(None, None, at_user_line("profile() works on the CPU, outside tf.function"))
    source: _core.Graph | bytes
    if callable(target):
        source, inputs = _traced(target, args)
    elif len(args) == 1 and isinstance(args[0], Mapping):
        source, inputs = os.fsencode(target), {name: convert_to_tensor(value) for name, value in args[0].items()}
    else:
        raise TypeError(at_user_line("a model's file takes one dict of inputs, by name"))
    seconds, sites, table = _core.profile(source, inputs, runs, *([] if trace is None else [os.fsencode(trace)]))
    return Profile(runs, seconds, [Site(*fields) for fields in sites], table)
