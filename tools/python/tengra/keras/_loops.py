"""The loops around a model's compiled steps."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

import tengra as tf
from tengra import nest
from tengra.keras._batches import Epochs
from tengra.keras._common import Logs
from tengra.keras._progress import Progress
from tengra.keras.callbacks import Callback


class Hooks:
    """The callbacks of one run. Only what they override is called, so that a step pays for no others."""

    def __init__(self, callbacks: Iterable[Callback] | None, model: Any, **params: Any) -> None:
        self._callbacks = nest.flatten(callbacks or [])
        for callback in self._callbacks:
            callback.set_model(model)
            callback.set_params(params)

    def named(self, *names: str) -> list[Callable[..., None]]:
        found = [(getattr(callback, name), getattr(Callback, name)) for callback in self._callbacks for name in names]
        return [hook for hook, default in found if getattr(hook, "__func__", None) is not default]

    def around_batches(self, phase: str, edge: str) -> list[Callable[..., None]]:
        return self.named(f"on_{phase}_batch_{edge}", *[f"on_batch_{edge}"] * (phase == "train"))

    def fire(self, name: str, *args: Any) -> None:
        for hook in self.named(name):
            hook(*args)


def to_python(logs: Any) -> Logs:
    if not isinstance(logs, Mapping):
        raise TypeError(f"train_step() and test_step() return a dict of metrics, not {type(logs).__name__}")
    return {name: float(value) if value.shape.rank == 0 else value.numpy() for name, value in logs.items()}


def _combine_over_ranks(model: Any, logs: Logs, phase: str) -> Logs:
    """Sums the metrics' states, and averages what training changed apart from the optimizer."""
    for variable in model.non_trainable_weights if phase == "train" else ():
        if variable.dtype.is_floating:
            low, high = (tf.distribute.all_reduce(variable, extreme) for extreme in ("min", "max"))
            variable.assign(tf.where(low == high, low, tf.distribute.all_reduce(variable, "mean")))
    own = model.get_metrics_result()
    for metric in model.metrics:
        for variable in metric.variables:
            variable.assign(tf.distribute.all_reduce(variable))
    means = {name: tf.distribute.all_reduce(value, "mean") for name, value in logs.items()}
    results = model.get_metrics_result()  # a step of the user's may also log what is no metric's result
    return means | {name: results[name] for name in logs if np.array_equal(own.get(name), logs[name])}


def run_epoch(model: Any, phase: str, epochs: Epochs, hooks: Hooks, progress: Progress) -> Logs:
    """One epoch of "train" or "test", and the metrics after it."""
    step = model._step(phase, epochs.batches.element_spec)
    before, after = hooks.around_batches(phase, "begin"), hooks.around_batches(phase, "end")
    model.reset_metrics()
    for index, batch in enumerate(epochs):
        for hook in before:
            hook(index, {})
        logs = step(batch)
        progress.advance(logs)
        for hook in after:
            hook(index, to_python(logs))
        if model.stop_training and phase == "train":
            break
    return to_python(logs if tf.distribute.size() == 1 else _combine_over_ranks(model, logs, phase))


def evaluate(model: Any, epochs: Epochs, hooks: Hooks, verbose: int) -> Logs:
    progress = Progress(epochs.steps, verbose)
    hooks.fire("on_test_begin", {})
    logs = run_epoch(model, "test", epochs, hooks, progress)
    progress.finish(dict(sorted(logs.items())))
    hooks.fire("on_test_end", logs)
    return logs


def _joined(*parts: Any) -> Any:
    if isinstance(parts[0], tf.RaggedTensor):
        return tf.concat(list(parts), 0)
    if isinstance(parts[0], tf.SparseTensor):
        return tf.sparse.concat(0, list(parts))
    return np.concatenate([np.asarray(part) for part in parts])


def predict(model: Any, epochs: Epochs, hooks: Hooks, verbose: int) -> Any:
    step, progress = model._step("predict", epochs.batches.element_spec), Progress(epochs.steps, verbose)
    before, after = hooks.around_batches("predict", "begin"), hooks.around_batches("predict", "end")
    hooks.fire("on_predict_begin", {})
    outputs = []
    for index, batch in enumerate(epochs):
        for hook in before:
            hook(index, {})
        outputs.append(step(batch))
        progress.advance({})
        for hook in after:
            hook(index, {"outputs": outputs[-1]})
    progress.finish({})
    hooks.fire("on_predict_end", {})
    return nest.map_structure(_joined, *outputs)


def in_metric_order(logs: Logs, names: Sequence[str]) -> Any:
    """The loss alone, or a list that starts with it."""
    values = [logs[name] for name in dict.fromkeys([*names, *logs]) if name in logs]
    return values[0] if len(values) == 1 else values
