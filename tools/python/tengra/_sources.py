"""What the tools that inspect a model are given: a function with its arguments, or a file with a dict of inputs."""

import os
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from tengra import _core
from tengra._conversion import convert_to_tensor
from tengra._functions import ConcreteFunction, Function
from tengra._hooks import at_user_line

Target: TypeAlias = Callable[..., Any] | str | os.PathLike[str]


def concrete_function(target: Callable[..., Any], args: tuple[Any, ...]) -> ConcreteFunction:
    if isinstance(target, ConcreteFunction):
        return target
    function = target if isinstance(target, Function) else Function(target)
    if function.input_signature is not None:
        return function._declared
    return ConcreteFunction(function, function._bind(args, {}))


def source_and_inputs(target: Target, args: tuple[Any, ...]) -> tuple[_core.Graph | bytes, dict[str, Any]]:
    """The inputs are by name."""
    if callable(target):
        concrete = concrete_function(target, args)
        traced = concrete._traced
        inputs = traced.convert(concrete._inputs(concrete._function._bind(args, {})))
        return traced.traces.graph(*inputs)[0], dict(zip(traced.names, inputs, strict=True))
    if len(args) > 1 or not all(isinstance(arg, Mapping) for arg in args):
        raise TypeError(at_user_line("a model's file takes one dict of inputs, by name"))
    return os.fsencode(target), {name: convert_to_tensor(value) for arg in args for name, value in arg.items()}
