"""Looking into the compiler. Each tool takes a function and its arguments, or a model's file and a dict of inputs."""

import dataclasses
import os
from typing import Any, Unpack

from tengra import _core, nest
from tengra._options import CompileOptions, pack_options
from tengra._sources import Target, concrete_function, source_and_inputs
from tengra._tensor_spec import TensorSpec


@dataclasses.dataclass(frozen=True, slots=True, repr=False)
class CheckReport:
    """As tg_check_report. It is true if the results agree, and prints as its text."""

    agrees: bool
    text: str
    rtol: float
    largest_error: float
    output: str
    op: str
    place: str
    pass_name: str
    kernels: str

    def __bool__(self) -> bool:
        return self.agrees

    def __repr__(self) -> str:
        return self.text


def _encoded(inputs: dict[str, Any]) -> dict[bytes, Any]:
    return {name.encode(errors="surrogateescape"): value for name, value in inputs.items()}


def check(
    target: Target, /, *args: Any, rtol: float | None = None, atol: float = 0, **options: Unpack[CompileOptions]
) -> CheckReport:
    """Compares the compiled code with the reference evaluator, and on a difference finds the first op and the pass.

    The default rtol suits the dtypes. No variable changes."""
    source, inputs = source_and_inputs(target, args)
    return CheckReport(*_core.check(source, pack_options(options), _encoded(inputs), rtol or 0, atol, rtol == 0))


def explain(
    target: Target, /, *args: Any, path: str | os.PathLike[str], profile: bool = True, **options: Unpack[CompileOptions]
) -> None:
    """Writes an HTML page with the fusion groups, the memory plan, and each kernel's profile and code.

    With no arguments, or with TensorSpecs among them, nothing is run. No variable changes."""
    source: _core.Graph | bytes
    if callable(target) and (not args or any(isinstance(leaf, TensorSpec) for leaf in nest.flatten(args))):
        source, inputs = concrete_function(target, args)._graph(), dict[str, Any]()
    else:
        source, inputs = source_and_inputs(target, args)
    title = os.fsencode(getattr(target, "__name__", "function") if callable(target) else target)
    _core.explain(source, pack_options(options), _encoded(inputs), os.fsencode(path), title, profile)


def dump(
    target: Target,
    /,
    *args: Any,
    stage: str | None = None,
    passes: str | None = None,
    format: str | None = None,
    path: str | os.PathLike[str] | None = None,
    **options: Unpack[CompileOptions],
) -> str | None:
    """As ConcreteFunction.dump(). A function's arguments may be TensorSpecs, and a file takes none."""
    if callable(target):
        return concrete_function(target, args).dump(stage, passes=passes, format=format, path=path, **options)
    if args:
        raise TypeError("the dump of a model's file takes no inputs")
    paths = [] if path is None else [os.fsencode(path)]
    return _core.dump(os.fsencode(target), pack_options(options), stage, format, passes, *paths)
