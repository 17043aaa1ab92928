"""tf.keras.metrics: results that accumulate in variables, eagerly or within a traced function."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import tengra as tf
from tengra._module import distinct, members, snake_case
from tengra._typing import DTypeLike
from tengra.keras import initializers, losses
from tengra.keras._common import as_dtype, by_name, flat, unique_name, weights_for
from tengra.keras.losses import _class_labels, _floats, _pair


def binary_accuracy(y_true: Any, y_pred: Any, threshold: float = 0.5) -> tf.Tensor:
    """The share along the last axis where being above the threshold equals the label."""
    y_true, y_pred = _pair(y_true, y_pred)
    return tf.reduce_mean(_floats(tf.cast(y_pred > threshold, y_true.dtype) == y_true), -1)


def categorical_accuracy(y_true: Any, y_pred: Any) -> tf.Tensor:
    """1 where the largest prediction is at the one-hot label."""
    return sparse_categorical_accuracy(tf.argmax(_floats(y_true), -1), y_pred)


def sparse_categorical_accuracy(y_true: Any, y_pred: Any) -> tf.Tensor:
    """1 where the label is the position of the largest prediction."""
    y_pred = _floats(y_pred)
    return _floats(tf.argmax(y_pred, -1) == _class_labels(y_true, y_pred))


def _fitting_accuracy(y_true: Any, y_pred: Any) -> tf.Tensor:
    """What "accuracy" means for these shapes."""
    y_true, y_pred = _floats(y_true), _floats(y_pred)
    if y_pred.shape.rank == 1 or y_pred.shape[-1] == 1:
        return binary_accuracy(y_true, y_pred)
    is_sparse = y_true.shape.rank < y_pred.shape.rank or y_true.shape[-1] == 1
    return (sparse_categorical_accuracy if is_sparse else categorical_accuracy)(y_true, y_pred)


def _equal(y_true: Any, y_pred: Any) -> tf.Tensor:
    return tf.equal(*_pair(y_true, y_pred))


_ACCURACIES = (binary_accuracy, categorical_accuracy, sparse_categorical_accuracy, _fitting_accuracy, _equal)


class Metric:
    """A subclass makes its state with add_weight(), and defines update_state() and result()."""

    _rises: bool | None = None  # as a model improves

    def __init__(self, name: str | None = None, dtype: DTypeLike | None = None) -> None:
        self.name = name or unique_name(type(self).__name__)
        self.dtype = tf.as_dtype(dtype or "float32").name
        self._added: list[tf.Variable] = []

    def add_weight(
        self,
        shape: Sequence[int] = (),
        initializer: Any = "zeros",
        dtype: DTypeLike | None = None,
        name: str | None = None,
    ) -> tf.Variable:
        """A variable that reset_state() zeroes."""
        first = functools.partial(initializers.get(initializer), shape, dtype or self.dtype)
        self._added.append(tf.Variable(first, trainable=False, name=name))
        return self._added[-1]

    add_variable = add_weight

    @property
    def variables(self) -> list[tf.Variable]:
        found = members(self, (tf.Variable, Metric))
        return distinct(v for x in found for v in (x.variables if isinstance(x, Metric) else [x]))

    def update_state(self, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define update_state()")

    def result(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define result()")

    def reset_state(self) -> None:
        for variable in self.variables:
            variable.assign(tf.zeros(variable.shape, variable.dtype))

    def reset_states(self) -> None:
        """Keras 2's name for reset_state()."""
        self.reset_state()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self.update_state(*args, **kwargs)
        return self.result()


class Sum(Metric):
    """The weighted sum of all values."""

    def __init__(self, name: str | None = None, dtype: DTypeLike | None = None) -> None:
        super().__init__(name or snake_case(type(self).__name__), dtype)
        self.total = self.add_weight(name="total", dtype=tf.float64)  # float32 stops counting at 2 ** 24

    def _accumulate(self, values: Any, sample_weight: Any) -> Any:
        """Gives the weight that it added."""
        values = as_dtype(flat(values), tf.float64)
        weights = weights_for(values, 1.0 if sample_weight is None else sample_weight)
        self.total.assign_add(tf.reduce_sum(values * weights))
        return tf.reduce_sum(weights)

    def update_state(self, values: Any, sample_weight: Any = None) -> None:
        self._accumulate(values, sample_weight)

    def result(self) -> tf.Tensor:
        return tf.cast(self.total, self.dtype)


class Mean(Sum):
    """The weighted mean of all values."""

    def __init__(self, name: str | None = None, dtype: DTypeLike | None = None) -> None:
        super().__init__(name, dtype)
        self.count = self.add_weight(name="count", dtype=tf.float64)

    def update_state(self, values: Any, sample_weight: Any = None) -> None:
        self.count.assign_add(self._accumulate(values, sample_weight))

    def result(self) -> tf.Tensor:
        return tf.cast(tf.math.divide_no_nan(self.total, self.count), self.dtype)


class MeanMetricWrapper(Mean):
    """The mean of fn(y_true, y_pred, **kwargs)."""

    def __init__(
        self, fn: Callable[..., Any], name: str | None = None, dtype: DTypeLike | None = None, **kwargs: Any
    ) -> None:
        super().__init__(name, dtype)
        self._function = functools.partial(fn, **kwargs)
        if fn in _ACCURACIES or fn in losses._BY_NAME.values() or isinstance(fn, losses.Loss):
            self._rises = fn in _ACCURACIES

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:  # type: ignore[override]
        super().update_state(self._function(as_dtype(y_true, _floats(y_pred).dtype), y_pred), sample_weight)


class _OfFunction(MeanMetricWrapper):
    _of: Callable[..., Any]

    def __init__(self, name: str | None = None, dtype: DTypeLike | None = None) -> None:
        super().__init__(type(self)._of, name, dtype)


class Accuracy(_OfFunction):
    """How often a prediction equals its label."""

    _of = _equal


class CategoricalAccuracy(_OfFunction):
    _of = categorical_accuracy


class SparseCategoricalAccuracy(_OfFunction):
    _of = sparse_categorical_accuracy


class MeanAbsoluteError(_OfFunction):
    _of = losses.mean_absolute_error


class MeanSquaredError(_OfFunction):
    _of = losses.mean_squared_error


class RootMeanSquaredError(MeanSquaredError):
    def result(self) -> tf.Tensor:
        return tf.sqrt(super().result())


class BinaryAccuracy(MeanMetricWrapper):
    def __init__(self, name: str | None = None, dtype: DTypeLike | None = None, threshold: float = 0.5) -> None:
        super().__init__(binary_accuracy, name, dtype, threshold=threshold)


class _Crossentropy(MeanMetricWrapper):
    _of: Callable[..., Any]

    def __init__(self, name: str | None = None, dtype: DTypeLike | None = None, from_logits: bool = False) -> None:
        super().__init__(type(self)._of, name, dtype, from_logits=from_logits)


class BinaryCrossentropy(_Crossentropy):
    _of = losses.binary_crossentropy


class CategoricalCrossentropy(_Crossentropy):
    _of = losses.categorical_crossentropy


class SparseCategoricalCrossentropy(_Crossentropy):
    _of = losses.sparse_categorical_crossentropy


_BY_NAME: dict[str, Any] = {
    "accuracy": _fitting_accuracy,
    "acc": _fitting_accuracy,
    "binary_accuracy": binary_accuracy,
    "categorical_accuracy": categorical_accuracy,
    "sparse_categorical_accuracy": sparse_categorical_accuracy,
    "root_mean_squared_error": RootMeanSquaredError,
    **losses._BY_NAME,
}


def get(identifier: Any) -> Metric:
    """The Metric for a name, or for a function of labels and predictions."""
    found = by_name("metric", identifier, _BY_NAME)
    if isinstance(found, Metric):
        return found
    name = identifier if isinstance(identifier, str) else getattr(found, "name", getattr(found, "__name__", None))
    return MeanMetricWrapper(found, name)
