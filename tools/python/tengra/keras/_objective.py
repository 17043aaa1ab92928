"""What compile() is given: the losses and metrics, each matched with one of the model's outputs."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import tengra as tf
from tengra import nest
from tengra.keras import losses, metrics
from tengra.keras.layers._base import batch_size_of


@dataclasses.dataclass
class _Output:
    """One output, known by its name or its position. With neither it is the only one."""

    name: str | None = None
    position: int | None = None

    def of(self, values: Any) -> Any:
        """Its part of the labels, the predictions or the sample weights."""
        if not nest.is_nested(values):
            return values
        if isinstance(values, Mapping) and self.name in values:
            return values[self.name]
        parts = nest.flatten(values)
        if self.name is None and len(parts) == 1:
            return parts[0]
        if isinstance(values, Mapping) or self.position is None or self.position >= len(parts):
            found = list(values) if isinstance(values, Mapping) else f"{len(parts)} tensors"
            raise ValueError(f"found no output {self.name or ''} in {found}: give compile() a loss for each output")
        return parts[self.position]


def _by_output(given: Any, names: Sequence[str], is_list_of_outputs: bool) -> list[tuple[_Output, Any]]:
    if isinstance(given, Mapping):
        if names and (unknown := given.keys() - set(names)):
            raise ValueError(f"the model has no output {min(unknown)!r}, only {list(names)}")
        return [(_Output(name, names.index(name) if names else None), part) for name, part in given.items()]
    if is_list_of_outputs:
        if names and len(names) != len(given):
            raise ValueError(f"the model has {len(names)} outputs, and compile() is given {len(given)} entries")
        names = names or [f"output_{i + 1}" for i in range(len(given))]
        return [(_Output(name, i), part) for i, (name, part) in enumerate(zip(names, given, strict=True))]
    if len(names) > 1:
        return [(_Output(name, i), copy.deepcopy(given)) for i, name in enumerate(names)]
    return [(_Output(), given)]


def _as_loss(identifier: Any) -> losses.Loss:
    found = losses.get(identifier)
    return found if isinstance(found, losses.Loss) else losses._OfFunction(found, losses.Reduction.AUTO, None)


class Objective:
    def __init__(self, names: Sequence[str], loss: Any, loss_weights: Any, plain: Any, weighted: Any) -> None:
        self.loss_tracker = metrics.Mean("loss")
        pairs = [pair for pair in _by_output(loss, names, isinstance(loss, (list, tuple))) if pair[1] is not None]
        self._losses = [(output, _as_loss(identifier)) for output, identifier in pairs]
        self._loss_weights = [self._loss_weight(output, loss_weights) for output, _ in pairs]
        self._trackers = [metrics.Mean(f"{output.name}_loss") for output, _ in pairs] if len(pairs) > 1 else []
        self._metrics: list[tuple[_Output, metrics.Metric, bool]] = []
        for given, is_weighted in ((plain, False), (weighted, True)):
            if given is not None:
                self._add_metrics(given, names, is_weighted)

    @staticmethod
    def _loss_weight(output: _Output, loss_weights: Any) -> float:
        if loss_weights is None or (isinstance(loss_weights, Mapping) and output.name not in loss_weights):
            return 1.0
        return float(output.of(loss_weights))

    def _add_metrics(self, given: Any, names: Sequence[str], is_weighted: bool) -> None:
        if not nest.is_nested(given):
            raise ValueError(f"metrics come in a list or a dict, not as {given!r}")
        count = max(len(names), len(self._losses))
        is_list_of_outputs = any(map(nest.is_nested, given)) or len(given) == count > 1
        for output, identifiers in _by_output(given, names, is_list_of_outputs):
            for identifier in nest.flatten(identifiers):
                metric = metrics.get(identifier)
                if count > 1 and output.name and not metric.name.startswith(f"{output.name}_"):
                    metric.name = f"{output.name}_{metric.name}"
                if any(metric.name == other.name for other in self.metrics):
                    metric.name = f"weighted_{metric.name}" if is_weighted else f"{metric.name}_{len(self._metrics)}"
                self._metrics.append((output, metric, is_weighted))

    @property
    def metrics(self) -> list[metrics.Metric]:
        return [self.loss_tracker, *self._trackers, *(metric for _, metric, _ in self._metrics)]

    def loss_terms(self, y: Any, y_pred: Any, sample_weight: Any) -> list[tf.Tensor]:
        if self._losses and y is None:
            raise ValueError("the model was compiled with a loss, so it needs labels")
        values = [loss(output.of(y), output.of(y_pred), output.of(sample_weight)) for output, loss in self._losses]
        for tracker, value in zip(self._trackers, values, strict=False):
            tracker.update_state(value, batch_size_of(y_pred, tf.float32))
        return [
            value if weight == 1 else value * weight for value, weight in zip(values, self._loss_weights, strict=True)
        ]

    def update_metrics(self, y: Any, y_pred: Any, sample_weight: Any) -> None:
        for output, metric, is_weighted in self._metrics:
            weights = output.of(sample_weight) if is_weighted else None
            metric.update_state(output.of(y), output.of(y_pred), sample_weight=weights)
