"""tf.keras.callbacks: what fit(), evaluate() and predict() call between their steps."""

from __future__ import annotations

import inspect
import math
import os
import warnings
from collections.abc import Callable
from typing import Any

import tengra as tf
from tengra.keras._common import Logs, refuse


def _say(verbose: int, message: str) -> None:
    if verbose and tf.distribute.rank() == 0:
        print(message)


class Callback:
    """A subclass overrides the hooks that it needs. It may set self.model.stop_training."""

    model: Any = None
    params: Logs | None = None

    def set_model(self, model: Any) -> None:
        self.model = model

    def set_params(self, params: Logs) -> None:
        self.params = params

    def on_train_begin(self, logs: Any = None) -> None: ...
    def on_train_end(self, logs: Any = None) -> None: ...
    def on_test_begin(self, logs: Any = None) -> None: ...
    def on_test_end(self, logs: Any = None) -> None: ...
    def on_predict_begin(self, logs: Any = None) -> None: ...
    def on_predict_end(self, logs: Any = None) -> None: ...
    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None: ...
    def on_epoch_end(self, epoch: int, logs: Any = None) -> None: ...
    def on_batch_begin(self, batch: int, logs: Any = None) -> None: ...
    def on_batch_end(self, batch: int, logs: Any = None) -> None: ...
    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None: ...
    def on_train_batch_end(self, batch: int, logs: Any = None) -> None: ...
    def on_test_batch_begin(self, batch: int, logs: Any = None) -> None: ...
    def on_test_batch_end(self, batch: int, logs: Any = None) -> None: ...
    def on_predict_batch_begin(self, batch: int, logs: Any = None) -> None: ...
    def on_predict_batch_end(self, batch: int, logs: Any = None) -> None: ...


class LambdaCallback(Callback):
    """Takes its hooks as keyword arguments."""

    def __init__(self, **hooks: Callable[..., None] | None) -> None:
        for name, hook in hooks.items():
            if not name.startswith("on_") or not hasattr(Callback, name):
                raise TypeError(f"a callback has no hook {name!r}")
            if hook is not None:
                setattr(self, name, hook)


class History(Callback):
    """What fit() returns: `history` has a list for each metric, with a value for each epoch."""

    def __init__(self) -> None:
        self.history: dict[str, list[Any]] = {}
        self.epoch: list[int] = []

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.epoch.append(epoch)
        for name, value in logs.items():
            self.history.setdefault(name, []).append(value)


class _Monitor(Callback):
    """Follows one value of the logs. In the mode "auto" an accuracy should rise, and a loss or an error fall."""

    def __init__(self, monitor: str, mode: str, verbose: int, min_delta: float = 0.0) -> None:
        if mode not in ("auto", "min", "max"):
            raise ValueError(f"mode is 'auto', 'min' or 'max', not {mode!r}")
        self.monitor, self.mode, self.verbose, self.min_delta = monitor, mode, verbose, abs(min_delta)
        self.best: float | None = None

    def _rises(self) -> bool:
        if self.mode != "auto" or self.monitor.endswith("loss"):
            return self.mode == "max"
        for metric in self.model.metrics:
            if metric.name == self.monitor.removeprefix("val_") and metric._rises is not None:
                return bool(metric._rises)
        raise ValueError(f"say whether {self.monitor!r} should fall or rise, with mode='min' or mode='max'")

    def _current(self, logs: Logs) -> float | None:
        if self.monitor not in logs:
            warnings.warn(
                f"{type(self).__name__} monitors {self.monitor!r}, and the logs have only {list(logs)}", stacklevel=2
            )
        return logs.get(self.monitor)

    def _improves(self, value: float, on: float | None) -> bool:
        if on is None:
            return not math.isnan(value)
        return value - self.min_delta > on if self._rises() else value + self.min_delta < on


class EarlyStopping(_Monitor):
    """Stops when the monitored value has not improved for `patience` epochs."""

    def __init__(
        self,
        monitor: str = "val_loss",
        min_delta: float = 0,
        patience: int = 0,
        verbose: int = 0,
        mode: str = "auto",
        baseline: float | None = None,
        restore_best_weights: bool = False,
        start_from_epoch: int = 0,
    ) -> None:
        super().__init__(monitor, mode, verbose, min_delta)
        self.patience, self.baseline = patience, baseline
        self.restore_best_weights, self.start_from_epoch = restore_best_weights, start_from_epoch
        self.on_train_begin()

    def on_train_begin(self, logs: Any = None) -> None:
        self.wait = self.stopped_epoch = self.best_epoch = 0
        self.best = None
        self.best_weights: list[Any] | None = None

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if (current := self._current(logs)) is None or epoch < self.start_from_epoch:
            return
        self.wait += 1
        is_best = self._improves(current, self.best)
        if self.restore_best_weights and (is_best or self.best_weights is None):
            self.best_weights = self.model.get_weights()
        if is_best:
            self.best, self.best_epoch = current, epoch
            if self._improves(current, self.baseline):
                self.wait = 0
        elif self.wait >= self.patience and epoch > 0:
            self.stopped_epoch = epoch
            self.model.stop_training = True

    def on_train_end(self, logs: Any = None) -> None:
        if self.stopped_epoch:
            _say(self.verbose, f"Epoch {self.stopped_epoch + 1}: early stopping")
        if self.best_weights is not None:
            _say(self.verbose, f"Restoring the weights of epoch {self.best_epoch + 1}")
            self.model.set_weights(self.best_weights)


class ModelCheckpoint(_Monitor):
    """Saves the weights after each epoch, or each best one. The path may hold fields such as {epoch:02d}."""

    def __init__(
        self,
        filepath: str | os.PathLike[str],
        monitor: str = "val_loss",
        verbose: int = 0,
        save_best_only: bool = False,
        save_weights_only: bool = False,
        mode: str = "auto",
        save_freq: str | int = "epoch",
        initial_value_threshold: float | None = None,
    ) -> None:
        if not save_weights_only:
            raise NotImplementedError("Tengra saves weights and not whole models: pass save_weights_only=True")
        refuse("ModelCheckpoint", save_freq=save_freq != "epoch")
        super().__init__(monitor, mode, verbose)
        self.filepath, self.save_best_only, self.best = os.fspath(filepath), save_best_only, initial_value_threshold

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if self.save_best_only and (current := self._current(logs)) is not None:
            if not self._improves(current, self.best):
                return
            self.best = current
        path = self.filepath.format(epoch=epoch + 1, **logs)
        _say(self.verbose, f"Epoch {epoch + 1}: saving the weights to {path}")
        if tf.distribute.rank() == 0:
            self.model.save_weights(path)


class LearningRateScheduler(Callback):
    """Sets the learning rate to schedule(epoch, rate), or schedule(epoch), before each epoch."""

    def __init__(self, schedule: Callable[..., Any], verbose: int = 0) -> None:
        self.schedule, self.verbose = schedule, verbose

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        arguments = epoch, float(self.model.optimizer.learning_rate)
        rate = float(self.schedule(*arguments[: len(inspect.signature(self.schedule).parameters)]))
        self.model.optimizer.learning_rate = rate
        _say(self.verbose, f"Epoch {epoch + 1}: the learning rate is {rate:g}")

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        logs["learning_rate"] = float(self.model.optimizer.learning_rate)
