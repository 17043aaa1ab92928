"""The half of Model that trains. Each step is one compiled function, for batches of every size."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Container, Hashable, Iterable, Mapping
from typing import Any

import tengra as tf
from tengra import nest
from tengra._methods import Reference
from tengra._module import distinct, members
from tengra._structured import Structured, any_batch, specs_of
from tengra._tracing import key_of
from tengra.data._dataset import Dataset
from tengra.keras import _batches, _loops, optimizers
from tengra.keras._batches import Epochs
from tengra.keras._common import Logs, as_dtype, new_generator, refuse
from tengra.keras._objective import Objective
from tengra.keras._progress import Progress, verbosity
from tengra.keras.callbacks import Callback, History
from tengra.keras.layers._base import Layer, batch_size_of
from tengra.keras.metrics import Metric
from tengra.keras.utils import unpack_x_y_sample_weight


class _Steps:
    """A model's compiled steps, which a copy of it makes anew."""

    def __init__(self) -> None:
        self.by_key: dict[Hashable, Structured] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _Steps, ()


class Trainer(Layer):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.optimizer: Any = None
        self.history: History | None = None
        self.output_names: list[str] = []
        self.stop_training = self.run_eagerly = False
        self._objective: Objective | None = None
        self._steps = _Steps()
        self._shuffling = new_generator()

    def compile(
        self,
        optimizer: Any = "rmsprop",
        loss: Any = None,
        loss_weights: Any = None,
        metrics: Any = None,
        weighted_metrics: Any = None,
        run_eagerly: bool = False,
        steps_per_execution: int = 1,
        jit_compile: bool | str = "auto",
    ) -> None:
        """Chooses how to train. Every step is compiled whole unless run_eagerly is set, whatever jit_compile says."""
        refuse("compile()", steps_per_execution=steps_per_execution != 1)
        self._objective = Objective(self.output_names, loss, loss_weights, metrics, weighted_metrics)
        self.optimizer = optimizer and optimizers.get(optimizer)
        self.loss, self.run_eagerly, self._steps = loss, run_eagerly, _Steps()

    def _compiled(self) -> Objective:
        if self._objective is None:
            raise ValueError(f"call compile() on {self.name} before training or evaluating it")
        return self._objective

    @property
    def metrics(self) -> list[Metric]:
        """The loss's mean, those given to compile(), and those that the model and its layers hold."""
        held = [metric for layer in self._all_layers() for metric in members(layer, Metric)]
        return distinct([*(self._objective.metrics if self._objective else []), *held])

    @property
    def metrics_names(self) -> list[str]:
        return [metric.name for metric in self.metrics]

    def reset_metrics(self) -> None:
        for metric in self.metrics:
            metric.reset_state()

    def get_metrics_result(self) -> Logs:
        results = {metric.name: metric.result() for metric in self.metrics}
        return dict(sorted(results.items()))

    def compute_loss(
        self, x: Any = None, y: Any = None, y_pred: Any = None, sample_weight: Any = None, training: bool = True
    ) -> tf.Tensor:
        """The compiled losses, and those of the layers."""
        terms = self._compiled().loss_terms(y, y_pred, sample_weight) + [tf.reduce_sum(term) for term in self.losses]
        if not terms:
            raise ValueError("there is no loss: give compile() one, or call add_loss()")
        return functools.reduce(operator.add, [as_dtype(term, terms[0].dtype) for term in terms])

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Logs:
        """Updates the compiled metrics, and gives the results of all."""
        self._compiled().update_metrics(y, y_pred, sample_weight)
        return self.get_metrics_result()

    def train_step(self, data: Any) -> Logs:
        """Learns from one batch. A subclass may override it."""
        x, y, sample_weight = unpack_x_y_sample_weight(data)
        count = batch_size_of(x, tf.float32)
        with tf.GradientTape() as tape:
            y_pred = self(x, training=True)
            minimised = loss = self.compute_loss(x=x, y=y, y_pred=y_pred, sample_weight=sample_weight)
            if tf.distribute.size() > 1:  # the optimizer averages the ranks, whose shares may differ
                minimised = loss * tf.cast(count / tf.distribute.all_reduce(count, "mean"), loss.dtype)
        weights = self.trainable_weights
        if not weights or self.optimizer is None:
            raise ValueError(f"{self.name} has no {'optimizer' if weights else 'trainable weights'}")
        self.optimizer.apply(tape.gradient(minimised, weights), weights)
        self._compiled().loss_tracker.update_state(loss, count)
        return self.compute_metrics(x, y, y_pred, sample_weight)

    def test_step(self, data: Any) -> Logs:
        """Measures one batch."""
        x, y, sample_weight = unpack_x_y_sample_weight(data)
        y_pred = self(x, training=False)
        loss = self.compute_loss(x=x, y=y, y_pred=y_pred, sample_weight=sample_weight)
        self._compiled().loss_tracker.update_state(loss, batch_size_of(x, tf.float32))
        return self.compute_metrics(x, y, y_pred, sample_weight)

    def predict_step(self, data: Any) -> Any:
        """The outputs for one batch."""
        return self(unpack_x_y_sample_weight(data)[0], training=False)

    def _traced_step(self, phase: str, specs: Any) -> Structured:
        layers = tuple((Reference(layer), layer.trainable) for layer in self._all_layers())
        key = phase, key_of(specs), tuple(nest.flatten(specs)), layers, Reference(self.optimizer)
        if key not in self._steps.by_key:
            self._steps.by_key[key] = Structured(getattr(self, f"{phase}_step"), specs, batched=True)
        return self._steps.by_key[key]

    def _step(self, phase: str, specs: Any) -> Callable[[Any], Any]:
        if phase != "predict":
            self._compiled()
        return getattr(self, f"{phase}_step") if self.run_eagerly else self._traced_step(phase, specs)

    def _agree_on_state(self, specs: Any) -> None:
        """Makes every weight, and gives it the first rank's value."""
        if not self.run_eagerly:
            self._traced_step("train", specs).trace()
        elif self._input_specs is None:
            self._traced_step("predict", specs).trace()
        optimizer_state = self.optimizer.variables if self.optimizer else []
        tf.distribute.broadcast([*self.weights, *optimizer_state, self._shuffling.state])

    def _to_batches(self, x: Any, y: Any, sample_weight: Any, batch_size: int | None) -> Dataset:
        if isinstance(x, Dataset):
            return _batches.check_dataset(x, y=y, sample_weight=sample_weight)
        return _batches.from_tensors(_batches.pack(x, y, sample_weight, self.dtype), batch_size)

    def _training_batches(self, data: Any, batch_size: int | None, shuffle: bool, class_weight: Any) -> Dataset:
        weigh = functools.partial(_batches.with_class_weights, class_weight=class_weight)
        if isinstance(data, Dataset):
            return data.map(lambda *parts: weigh(parts)) if class_weight else data
        return _batches.from_tensors(weigh(data) if class_weight else data, batch_size, shuffle)

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: int | str = "auto",
        callbacks: Iterable[Callback] | None = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: bool = True,
        class_weight: Mapping[int, float] | None = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_batch_size: int | None = None,
        validation_freq: int | Container[int] = 1,
    ) -> History:
        """Trains from initial_epoch up to `epochs`. A Dataset brings its own batches, labels and order."""
        self._compiled()
        if isinstance(x, Dataset):
            data = _batches.check_dataset(
                x, y=y, sample_weight=sample_weight, validation_split=validation_split or None
            )
        else:
            data = _batches.pack(x, y, sample_weight, self.dtype)
        if validation_split and validation_data is None:
            data, validation_data = _batches.split(data, validation_split)
        batches = _batches.sharded(self._training_batches(data, batch_size, shuffle, class_weight))
        training, validation = Epochs(batches, steps_per_epoch), None
        if validation_data is not None:
            parts = unpack_x_y_sample_weight(validation_data)
            validation = _batches.sharded(self._to_batches(*parts, validation_batch_size or batch_size))
        if tf.distribute.size() > 1:
            self._agree_on_state(batches.element_spec)

        history, verbose = History(), verbosity(verbose)
        hooks = _loops.Hooks([*(callbacks or ()), history], self, verbose=verbose, epochs=epochs, steps=training.steps)
        self.history, self.stop_training = history, False
        logs: Logs = {}
        hooks.fire("on_train_begin", logs)
        for epoch in range(initial_epoch, epochs):
            if verbose and epochs > 1:
                print(f"Epoch {epoch + 1}/{epochs}")
            hooks.fire("on_epoch_begin", epoch, {})
            if not isinstance(x, Dataset):
                self._reseed(batches)
            progress = Progress(training.steps, verbose)
            logs = dict(sorted(_loops.run_epoch(self, "train", training, hooks, progress).items()))
            if validation is not None and _is_due(epoch + 1, validation_freq):
                measured = _loops.evaluate(self, Epochs(validation, validation_steps), hooks, verbose=0)
                logs |= {f"val_{name}": measured[name] for name in sorted(measured)}
            progress.finish(logs)
            hooks.fire("on_epoch_end", epoch, logs)
            if self.stop_training:
                break
        hooks.fire("on_train_end", logs)
        return history

    def _reseed(self, batches: Dataset) -> None:
        """From a variable, so that a run that resumes from a checkpoint sees the same order."""
        for shuffle in batches._shuffles:
            shuffle.seed, shuffle.passes = int(self._shuffling.uniform_full_int([], tf.int64)), 0

    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        sample_weight: Any = None,
        steps: int | None = None,
        callbacks: Iterable[Callback] | None = None,
        return_dict: bool = False,
    ) -> Any:
        """The loss, or a list of it and the metrics."""
        epochs = Epochs(_batches.sharded(self._to_batches(x, y, sample_weight, batch_size)), steps)
        hooks = _loops.Hooks(callbacks, self, verbose=verbose, epochs=1, steps=epochs.steps)
        logs = _loops.evaluate(self, epochs, hooks, verbosity(verbose))
        return logs if return_dict else _loops.in_metric_order(logs, self.metrics_names)

    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        steps: int | None = None,
        callbacks: Iterable[Callback] | None = None,
    ) -> Any:
        """The outputs for all samples, as NumPy's arrays or as ragged tensors."""
        epochs = Epochs(self._to_batches(x, None, None, batch_size), steps)
        hooks = _loops.Hooks(callbacks, self, verbose=verbose, epochs=1, steps=epochs.steps)
        return _loops.predict(self, epochs, hooks, verbosity(verbose))

    def _on_batch(self, phase: str, data: Any) -> Any:
        return self._step(phase, nest.map_structure(any_batch, specs_of(data)))(data)

    def _measure_batch(self, phase: str, data: Any, return_dict: bool) -> Any:
        self.reset_metrics()
        logs = _loops.to_python(self._on_batch(phase, data))
        return logs if return_dict else _loops.in_metric_order(logs, self.metrics_names)

    def train_on_batch(
        self,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        class_weight: Mapping[int, float] | None = None,
        return_dict: bool = False,
    ) -> Any:
        """One step, and this batch's loss and metrics."""
        data = _batches.pack(x, y, sample_weight, self.dtype)
        if class_weight:
            data = _batches.with_class_weights(data, class_weight)
        return self._measure_batch("train", data, return_dict)

    def test_on_batch(self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False) -> Any:
        """This batch's loss and metrics."""
        return self._measure_batch("test", _batches.pack(x, y, sample_weight, self.dtype), return_dict)

    def predict_on_batch(self, x: Any) -> Any:
        """This batch's outputs."""
        outputs = self._on_batch("predict", _batches.pack(x, None, None, self.dtype))
        return nest.map_structure(lambda output: output.numpy() if isinstance(output, tf.Tensor) else output, outputs)


def _is_due(epoch: int, frequency: int | Container[int]) -> bool:
    return epoch % frequency == 0 if isinstance(frequency, int) else epoch in frequency
