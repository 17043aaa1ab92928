"""What a GradientTape records on: a tape of the C API in eager mode, and spans of the graph while tracing."""

from __future__ import annotations

from typing import Any

from tengra import _core, dtypes
from tengra._core import Graph, Tensor, apply, apply_many


def connected(gradient: Tensor) -> Tensor | None:
    """The op `gradients` gives bools where there is no gradient."""
    return None if gradient.dtype is dtypes.bool else gradient


def ones_for_missing(targets: list[Any], seeds: list[Any]) -> list[Any]:
    return [apply("ones_like", y) if seed is None else seed for y, seed in zip(targets, seeds, strict=True)]


class EagerTape:
    def __init__(self, watches_variables: bool) -> None:
        self._tape = _core.Tape(watches_variables)
        self.watch = self._tape.watch
        self.variables = self._tape.variables
        self.gradients = self._tape.gradients

    def start(self) -> None:
        _core.set_tapes((*_core.current_tapes(), self._tape))

    def stop(self) -> None:
        _core.set_tapes(tuple(tape for tape in _core.current_tapes() if tape is not self._tape))


class TracedTape:
    def __init__(self, graph: Graph) -> None:
        self._uses = graph.variable_uses()
        self._first_use: int | None = None
        self._variables: list[int] = []
        self._bounds: list[Tensor] = []
        self._watched: list[Any] = []
        self.watch = self._watched.append

    @staticmethod
    def _bound() -> Tensor:
        return apply("convert_to_tensor", False)

    def start(self) -> None:
        self._first_use = len(self._uses)
        self._bounds.append(self._bound())

    def stop(self) -> None:
        self._variables = self.variables()
        self._first_use = None
        self._bounds.append(self._bound())

    def variables(self) -> list[int]:
        recent = [] if self._first_use is None else self._uses[self._first_use :]
        return list(dict.fromkeys(self._variables + recent))

    def gradients(self, targets: list[Any], seeds: list[Any], sources: list[Any]) -> list[Tensor | None]:
        bounds = self._bounds if self._first_use is None else [*self._bounds, self._bound()]
        seeds = ones_for_missing(targets, seeds)
        return list(map(connected, apply_many("gradients", targets, sources, seeds, None, self._watched, bounds)))
