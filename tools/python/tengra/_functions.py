"""tf.function: tracing a Python function into a graph, and compiling it."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, Unpack, overload

from tengra import _core, nest
from tengra._core import Graph, Tensor
from tengra._devices import c_device_name
from tengra._hooks import at_user_line
from tengra._options import CompileOptions, configured, pack_options
from tengra._scopes import inside_function
from tengra._tensor_spec import TensorSpec, type_spec_from_value
from tengra._tracing import Traced, from_numpy, is_input, key_of

_runs_eagerly = False


def run_functions_eagerly(run_eagerly: bool) -> None:
    """Has every tf.function just call its Python function, for debugging."""
    global _runs_eagerly
    _runs_eagerly = bool(run_eagerly)


def functions_run_eagerly() -> bool:
    """What run_functions_eagerly() chose."""
    return _runs_eagerly


def _match(specs: Any, value: Any) -> Iterator[Any]:
    """What the value has in each spec's place, which may be a list of numbers."""
    if isinstance(specs, TensorSpec):
        yield value
    elif not nest.is_nested(specs):
        if key_of(specs) != key_of(value):
            raise TypeError(at_user_line(f"the function was traced for {specs!r}, and is given {value!r}"))
    elif (
        not nest.is_nested(value)
        or len(value) != len(specs)
        or isinstance(value, Mapping) != isinstance(specs, Mapping)
        or (isinstance(specs, Mapping) and specs.keys() != value.keys())
    ):
        raise TypeError(at_user_line(f"an argument does not have the structure of {specs}"))
    else:
        for key in sorted(specs) if isinstance(specs, Mapping) else range(len(specs)):
            yield from _match(specs[key], value[key])


class _Methods(dict[Any, "Function"]):
    """An object's traced methods, which a copy of it makes anew."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Methods, ()


class Function:
    """A Python function that is traced and compiled when it is first called with each kind of argument."""

    def __init__(self, python_function: Callable[..., Any], input_signature: Sequence[Any] | None = None) -> None:
        if input_signature is not None and (
            not isinstance(input_signature, (list, tuple))
            or not all(isinstance(spec, TensorSpec) for spec in nest.flatten(input_signature))
        ):
            raise TypeError(
                f"input_signature must be a list of TensorSpecs, which may be nested, not {input_signature!r}"
            )
        functools.update_wrapper(self, python_function, updated=())
        self.python_function = python_function
        self.input_signature = None if input_signature is None else tuple(input_signature)
        self._parameters = inspect.signature(python_function)
        self._traced: dict[Hashable, Traced] = {}
        self._by_count: dict[int, Callable[..., Any]] = {}
        self._tracing_count = 0

    def __get__(self, instance: Any, owner: type | None = None) -> Function:
        if instance is None:
            return self
        methods = vars(instance).get("_traced_methods")
        if methods is None or any(method.python_function.__self__ is not instance for method in methods.values()):
            methods = vars(instance)["_traced_methods"] = _Methods()
        if self not in methods:
            methods[self] = Function(self.python_function.__get__(instance, owner), self.input_signature)
        return methods[self]

    def _bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        bound = self._parameters.bind(*args, **kwargs)
        bound.apply_defaults()
        return bound.arguments

    def _invoke(self, arguments: dict[str, Any]) -> Any:
        bound = inspect.BoundArguments(self._parameters, arguments)
        return self.python_function(*bound.args, **bound.kwargs)

    def _trace(self, arguments: dict[str, Any]) -> Any:
        self._tracing_count += 1
        return self._invoke(arguments)

    @functools.cached_property
    def _declared(self) -> ConcreteFunction:
        return ConcreteFunction(self, self._bind(self.input_signature or (), {}))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        direct = None if kwargs or _runs_eagerly else self._by_count.get(len(args))
        if direct and (result := direct(*args)) is not NotImplemented:
            return result
        arguments = self._bind(args, kwargs)
        if self.input_signature is not None:
            traced, inputs = self._declared._traced, self._declared._inputs(arguments)
            if _runs_eagerly or inside_function():
                return self._declared._inline(inputs)
        else:
            inputs = [leaf for leaf in nest.flatten(list(arguments.values())) if is_input(leaf)]
            if _runs_eagerly or inside_function():
                return self._invoke({name: nest.map_structure(from_numpy, x) for name, x in arguments.items()})
            key = tuple(map(key_of, arguments.values()))
            traced = self._traced.get(key) or self._traced.setdefault(key, Traced(self._trace, arguments))
        if not kwargs and len(args) == len(inputs) and all(isinstance(x, Tensor) for x in args):
            self._by_count[len(args)] = traced.traces.call
        return traced.call(inputs)

    def get_concrete_function(self, /, *args: Any, **kwargs: Any) -> ConcreteFunction:
        """The function traced for these arguments, among which a TensorSpec may stand for a tensor."""
        if self.input_signature is not None and not args and not kwargs:
            concrete = self._declared
        else:
            concrete = ConcreteFunction(self, self._bind(args, kwargs))
        if concrete._has_ranks():
            concrete._graph()
        return concrete

    def experimental_get_tracing_count(self) -> int:
        """How many times the Python function has been traced."""
        return self._tracing_count

    def dump(self, stage: str | None = None, **options: Any) -> str | None:
        """As ConcreteFunction.dump(), for the input_signature."""
        return self.get_concrete_function().dump(stage, **options)

    def save(self, path: str | os.PathLike[str]) -> None:
        """As ConcreteFunction.save(), for the input_signature."""
        self.get_concrete_function().save(path)

    def export(self, path: str | os.PathLike[str], **options: Any) -> None:
        """As ConcreteFunction.export(), for the input_signature."""
        self.get_concrete_function().export(path, **options)


def _as_spec(leaf: Any) -> Any:
    if isinstance(leaf, TensorSpec) or not is_input(leaf):
        return leaf
    return type_spec_from_value(leaf)


class ConcreteFunction:
    """A function for inputs of fixed types."""

    def __init__(self, function: Function, arguments: dict[str, Any]) -> None:
        self._function = function
        self._specs = {name: nest.map_structure(_as_spec, value) for name, value in arguments.items()}
        self._traced = Traced(function._trace, self._specs)

    def _has_ranks(self) -> bool:
        return all(spec and spec.shape.rank is not None for spec in self._traced.specs)

    def _inputs(self, arguments: dict[str, Any]) -> list[Any]:
        return [x for name, specs in self._specs.items() for x in _match(specs, arguments.get(name, specs))]

    def _inline(self, inputs: list[Any]) -> Any:
        tensors = iter(self._traced.convert(inputs))

        def fill(leaf: Any) -> Any:
            if not isinstance(leaf, TensorSpec):
                return leaf
            if not leaf.is_compatible_with(tensor := next(tensors)):
                raise TypeError(at_user_line(f"{tensor!r} does not fit {leaf}"))
            return tensor

        return self._function._invoke({name: nest.map_structure(fill, specs) for name, specs in self._specs.items()})

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        inputs = self._inputs(self._function._parameters.bind_partial(*args, **kwargs).arguments)
        return self._inline(inputs) if inside_function() else self._traced.call(inputs)

    def _graph(self) -> Graph:
        return self._traced.traces.graph()[0]

    @property
    def structured_input_signature(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The positional and the keyword arguments, with a TensorSpec for each tensor."""
        bound = inspect.BoundArguments(self._function._parameters, self._specs)
        return bound.args, bound.kwargs

    def dump(
        self,
        stage: str | None = None,
        *,
        passes: str | None = None,
        format: str | None = None,
        path: str | os.PathLike[str] | None = None,
        **options: Unpack[CompileOptions],
    ) -> str | None:
        """The text of a stage: "graph" (the default), "optimized", "fused", "kernels", "llvm", "asm", "ptx", or a
        pass's name; or of the graph after a list of `passes`. The format is "text", "dot" or "json".

        With a path it writes the file instead, and a graph's large constants beside it."""
        paths = [] if path is None else [os.fsencode(path)]
        try:
            return _core.dump(self._graph(), pack_options(options), stage, format, passes, *paths)
        except Exception:
            self._traced = Traced(self._function._trace, self._specs)  # the failure sticks to the graph
            raise

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a .tg file, with every constant and the variables' present values."""
        self._graph().save(os.fsencode(path))

    def export(
        self,
        path: str | os.PathLike[str],
        *,
        shared: bool = False,
        freestanding: bool = False,
        weights: str | os.PathLike[str] | None = None,
        target: str | None = None,
        cpu: str | None = None,
        device: str | None = None,
        arch: str | None = None,
        tf32: bool | None = None,
        experimental: str | None = None,
        matmul_dtype: Any = None,
        shapes: Mapping[str, Sequence[int]] | None = None,
    ) -> None:
        """Compiles ahead of time: "out/mlp" gives out/mlp.h and out/libmlp.a. The options are tg_export()'s.

        tf32, experimental and matmul_dtype default to what tf.config has chosen. `shapes` fixes inputs by name."""
        form = shared, freestanding, weights and os.fspath(weights)
        machine = target, cpu, c_device_name(device), arch
        chosen = configured(
            CompileOptions(device=device, tf32=tf32, experimental=experimental, matmul_dtype=matmul_dtype)
        )
        fixed = tuple(f"{name}={'x'.join(map(str, sizes))}" for name, sizes in (shapes or {}).items())
        self._graph().export(os.fsencode(path), *form, *machine, *chosen, fixed)


@overload
def function(func: Callable[..., Any], input_signature: Sequence[Any] | None = None, **hints: Any) -> Function: ...
@overload
def function(
    func: None = None, input_signature: Sequence[Any] | None = None, **hints: Any
) -> Callable[[Callable[..., Any]], Function]: ...
def function(func: Callable[..., Any] | None = None, input_signature: Sequence[Any] | None = None, **hints: Any) -> Any:
    """Compiles a Python function of tensors. Every function is compiled whole, and generalises its own sizes, so
    jit_compile, reduce_retracing and autograph change nothing."""
    if unknown := hints.keys() - {"jit_compile", "reduce_retracing", "autograph", "experimental_relax_shapes"}:
        raise TypeError(f"function() got an unexpected keyword argument '{min(unknown)}'")
    return (
        functools.partial(Function, input_signature=input_signature)
        if func is None
        else Function(func, input_signature)
    )
