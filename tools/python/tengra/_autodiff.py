"""tf.GradientTape, tf.gradients and tf.custom_gradient."""

from __future__ import annotations

import contextlib
import enum
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any, Self

from tengra import _core, nest
from tengra._core import Operand, Tensor, apply, apply_many
from tengra._hooks import at_user_line
from tengra._ops.row_loops import map_fn
from tengra._tapes import EagerTape, TracedTape, connected, ones_for_missing
from tengra._variables import Variable, variables_at

Tape = EagerTape | TracedTape


class UnconnectedGradients(enum.Enum):
    """What stands for the gradient of a source that the target does not follow from."""

    NONE = "none"
    ZERO = "zero"


def _gives_zeros(unconnected: Any) -> bool:
    return UnconnectedGradients(unconnected) is UnconnectedGradients.ZERO


def _dense(operand: Any) -> Any:
    """The part of a ragged or sparse tensor that has a gradient."""
    if not isinstance(operand, Operand):
        raise TypeError(at_user_line(f"a gradient needs a tensor or a variable, not {operand!r}"))
    return operand if isinstance(operand, (Tensor, Variable)) else apply("flat_values", operand)


def _seeds(targets: list[Any], given: Any) -> list[Any]:
    seeds = [None] * len(targets) if given is None else nest.flatten(given)
    if len(seeds) != len(targets):
        raise ValueError(at_user_line(f"there are {len(seeds)} output gradients for {len(targets)} targets"))
    return [
        None if seed is None else _dense(apply("convert_to_tensor", seed, y.dtype))
        for y, seed in zip(targets, seeds, strict=True)
    ]


def _finish(gradient: Tensor | None, source: Any, gives_zeros: bool) -> Any:
    if gradient is None and gives_zeros:
        gradient = apply("zeros_like", _dense(source))
    is_dense = gradient is None or isinstance(source, (Tensor, Variable))
    return gradient if is_dense else apply("with_flat_values", source, gradient)


def _arrange(rows: Tensor | None, shape: Tensor, source: Any, gives_zeros: bool) -> Tensor | None:
    if rows is not None:
        return apply("reshape", rows, shape)
    return apply("zeros", shape, source.dtype) if gives_zeros else None


def _unit(index: Tensor, shape: Tensor, dtype: Any) -> Tensor:
    return apply("reshape", apply("one_hot", index, apply("reduce_prod", shape), dtype=dtype), shape)


class GradientTape:
    """Records the ops within its `with` block, to differentiate them afterwards."""

    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        self._persistent = persistent
        self._watches_variables = watch_accessed_variables
        self._tape: Tape | None = None
        self._is_recording = False
        self._chosen: dict[int, Variable] = {}

    def _start(self) -> None:
        if self._is_recording:
            raise ValueError(at_user_line("the tape is recording already"))
        if self._tape is None:
            graph = _core.current_graph()
            self._tape = TracedTape(graph) if graph else EagerTape(self._watches_variables)
        self._tape.start()
        self._is_recording = True

    def _stop(self) -> None:
        if self._is_recording and self._tape:
            self._is_recording = False
            self._tape.stop()

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, kind: Any, *_: Any) -> None:
        # A trace that has failed takes no more ops, and its own exception says why.
        if kind is None or isinstance(self._tape, EagerTape):
            self._stop()

    def _usable(self) -> Tape:
        if self._tape is None:
            raise RuntimeError(at_user_line("the tape has not recorded, or has been used and is not persistent"))
        return self._tape

    def watch(self, tensor: Any) -> None:
        """Follows tensors or variables, which may be nested. Trainable variables are followed anyway."""
        for leaf in nest.flatten(tensor):
            if not isinstance(leaf, Operand):
                raise ValueError(at_user_line(f"a tape watches tensors and variables, not {type(leaf).__name__}"))
            if isinstance(leaf, Variable):
                self._chosen[leaf._address()] = leaf
            self._usable().watch(_dense(leaf))

    def _follows(self, source: Any) -> bool:
        if not isinstance(source, Variable):
            return True
        return source._address() in self._chosen or (self._watches_variables and source.trainable)

    def watched_variables(self) -> tuple[Variable, ...]:
        """The variables that it follows, in the order of their first use."""
        addresses = dict.fromkeys([*(self._tape.variables() if self._tape else ()), *self._chosen])
        return tuple(filter(self._follows, variables_at(addresses)))

    @contextlib.contextmanager
    def stop_recording(self) -> Iterator[None]:
        """A block whose ops it does not record."""
        if not self._is_recording:
            raise RuntimeError(at_user_line("the tape is not recording"))
        self._stop()
        try:
            yield
        finally:
            self._start()

    def reset(self) -> None:
        """Forgets all that it has recorded and watched."""
        self._stop()
        self._tape = None
        self._chosen.clear()
        self._start()

    def _spend(self) -> Tape:
        tape = self._usable()
        if not self._persistent:
            self._stop()
            self._tape = None
        return tape

    def _pull(self, tape: Tape, targets: list[Any], seeds: list[Any], sources: list[Any]) -> list[Any]:
        found = tape.gradients(targets, seeds, [_dense(x) for x in sources])
        return [gradient if self._follows(x) else None for gradient, x in zip(found, sources, strict=True)]

    def gradient(
        self, target: Any, sources: Any, output_gradients: Any = None, unconnected_gradients: Any = "none"
    ) -> Any:
        """The gradient of the sum of the targets for each source, nested as the sources are."""
        zeros = _gives_zeros(unconnected_gradients)
        targets, flat = [_dense(y) for y in nest.flatten(target)], nest.flatten(sources)
        found = self._pull(self._spend(), targets, _seeds(targets, output_gradients), flat)
        return nest.pack_sequence_as(sources, [_finish(g, x, zeros) for g, x in zip(found, flat, strict=True)])

    def _rows(self, target: Tensor, sources: list[Any], unit_shape: Tensor) -> list[Any]:
        """For each source, None or its gradients stacked: one for each seed that is 1 at one place of the last axes."""
        tape = self._spend()
        found = self._pull(tape, [target], [None], sources)
        wanted = [x for x, gradient in zip(sources, found, strict=True) if gradient is not None]
        if not wanted:
            return found

        def row(index: Tensor) -> list[Any]:
            seed = apply("broadcast_to", _unit(index, unit_shape, target.dtype), apply("shape", target))
            return self._pull(tape, [target], [seed], wanted)

        places = apply("range", apply("reduce_prod", unit_shape))
        rows = iter(map_fn(row, places, fn_output_signature=[x.dtype for x in wanted]))
        return [None if gradient is None else next(rows) for gradient in found]

    def jacobian(
        self,
        target: Tensor,
        sources: Any,
        unconnected_gradients: Any = "none",
        parallel_iterations: int | None = None,
        experimental_use_pfor: bool = True,
    ) -> Any:
        """The gradient of each element of the target, with the target's axes and then the source's."""
        shape, flat, zeros = apply("shape", target), nest.flatten(sources), _gives_zeros(unconnected_gradients)
        arranged = [
            _arrange(rows, apply("concat", [shape, apply("shape", x)], 0), x, zeros)
            for rows, x in zip(self._rows(target, flat, shape), flat, strict=True)
        ]
        return nest.pack_sequence_as(sources, arranged)

    def batch_jacobian(
        self,
        target: Tensor,
        source: Tensor,
        unconnected_gradients: Any = "none",
        parallel_iterations: int | None = None,
        experimental_use_pfor: bool = True,
    ) -> Any:
        """The Jacobian of target[i] for source[i], for each i. No other row may affect it."""
        if {target.shape.rank, source.shape.rank} & {0, 1} or not target.shape[:1].is_compatible_with(source.shape[:1]):
            raise ValueError(at_user_line(f"shapes {target.shape} and {source.shape} need a batch axis and another"))
        shape, inner = apply("shape", target), apply("shape", source)[1:]
        [rows] = self._rows(target, [source], shape[1:])
        if rows is not None:
            matrices = [apply("reduce_prod", shape[1:]), shape[0], apply("reduce_prod", inner)]
            rows = apply("transpose", apply("reshape", rows, matrices), [1, 0, 2])
        return _arrange(rows, apply("concat", [shape, inner], 0), source, _gives_zeros(unconnected_gradients))


def gradients(
    ys: Any, xs: Any, grad_ys: Any = None, name: str = "gradients", *, unconnected_gradients: Any = "none"
) -> list[Any]:
    """Within a traced function, the gradient of the sum of `ys` for each of `xs`, with no tape."""
    if _core.current_graph() is None:
        raise RuntimeError(at_user_line("tf.gradients works only in a tf.function: use tf.GradientTape"))
    targets, sources = [_dense(y) for y in nest.flatten(ys)], nest.flatten(xs)
    seeds = ones_for_missing(targets, _seeds(targets, grad_ys))
    found = apply_many("gradients", targets, [_dense(x) for x in sources], seeds)
    return [_finish(connected(g), x, _gives_zeros(unconnected_gradients)) for g, x in zip(found, sources, strict=True)]


def _call_rule(
    rule: Callable[..., Any], inputs: list[Any], variables: list[Variable], seeds: list[Tensor]
) -> list[Any]:
    found = nest.flatten(rule(*seeds, variables=variables) if variables else rule(*seeds))
    sources = inputs + variables
    if len(found) != len(sources):
        raise ValueError(at_user_line(f"a custom gradient gives {len(found)} gradients for {len(sources)} inputs"))
    return [None if g is None else apply("convert_to_tensor", g, x.dtype) for g, x in zip(found, sources, strict=True)]


def custom_gradient(f: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates a function that returns its result and a function for its gradient. That one takes a gradient for each
    result and gives one for each argument; and, given `variables=`, a list for those too."""

    @functools.wraps(f)
    def decorated(*args: Any, **kwargs: Any) -> Any:
        given = nest.flatten(args)
        is_data = [isinstance(x, (int, float)) or hasattr(x, "__array__") for x in given]
        inputs = [apply("convert_to_tensor", x) for x, wanted in zip(given, is_data, strict=True) if wanted]
        converted = iter(inputs)
        args = nest.pack_sequence_as(args, [next(converted) if w else x for x, w in zip(given, is_data, strict=True)])
        with GradientTape() as watcher:
            result, rule = f(*args, **kwargs)
        variables = list(watcher.watched_variables())
        parameters = inspect.signature(rule).parameters.values() if variables else ()
        if variables and not any(p.name == "variables" or p.kind is p.VAR_KEYWORD for p in parameters):
            raise TypeError(at_user_line("the function uses variables, so its gradient must take `variables=`"))
        values, sources = nest.flatten(result), inputs + variables
        pull = functools.partial(_call_rule, rule, inputs, variables)

        def pull_all(*seeds: Tensor) -> list[Tensor]:
            return [apply("zeros_like", x) if g is None else g for g, x in zip(pull(list(seeds)), sources, strict=True)]

        if _core.current_graph():
            return nest.pack_sequence_as(result, apply_many("custom_gradient", values, sources, pull_all))
        outputs = [apply("stop_gradient", value) for value in values]
        for tape in _core.current_tapes():
            tape.record(sources, outputs, pull)
        return nest.pack_sequence_as(result, outputs)

    return decorated
