"""tf.keras.losses. A function gives a value for each sample, and a Loss weighs and reduces those."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any

import tengra as tf
from tengra._module import snake_case
from tengra._structured import as_value
from tengra.keras import activations
from tengra.keras._common import EPSILON, Activation, as_dtype, by_name, flat, same_rank, weights_for


class Reduction:
    """The values of `reduction`."""

    AUTO = SUM_OVER_BATCH_SIZE = "sum_over_batch_size"
    SUM = "sum"
    NONE = "none"


def _floats(value: Any) -> Any:
    value = flat(as_value(value))
    return value if value.dtype.is_floating else tf.cast(value, tf.float32)


def _pair(y_true: Any, y_pred: Any) -> tuple[Any, Any]:
    y_pred = _floats(y_pred)
    return same_rank(as_dtype(flat(y_true), y_pred.dtype), y_pred)


def _error(y_true: Any, y_pred: Any) -> Any:
    y_true, y_pred = _pair(y_true, y_pred)
    return y_pred - y_true


def _prefer_logits(y_pred: Any, from_logits: bool, source: Activation, axis: int = -1) -> tuple[Any, bool]:
    logits = activations._logits_of(y_pred, source)
    if logits is None or axis not in (-1, len(logits.shape) - 1):
        return _floats(y_pred), from_logits
    if from_logits:
        warnings.warn(f"from_logits=True, but the prediction comes from a {source.__name__}", stacklevel=3)
    return logits, True


def _clipped(probabilities: Any) -> Any:
    return tf.clip_by_value(probabilities, EPSILON, 1 - EPSILON)


def _check_shapes(name: str, labels: Any, y_pred: Any, expected: Any, advice: str = "") -> None:
    if labels.shape.rank != len(expected) or not labels.shape[1:].is_compatible_with(expected[1:]):
        raise ValueError(f"{name}: labels of shape {labels.shape} do not fit predictions of {y_pred.shape}{advice}")


def mean_squared_error(y_true: Any, y_pred: Any) -> tf.Tensor:
    """The mean of the squared errors along the last axis."""
    return tf.reduce_mean(tf.square(_error(y_true, y_pred)), -1)


def mean_absolute_error(y_true: Any, y_pred: Any) -> tf.Tensor:
    """The mean of the errors' magnitudes along the last axis."""
    return tf.reduce_mean(tf.abs(_error(y_true, y_pred)), -1)


def huber(y_true: Any, y_pred: Any, delta: float = 1.0) -> tf.Tensor:
    """Half the squared error up to delta, and linear beyond."""
    error = tf.abs(_error(y_true, y_pred))
    return tf.reduce_mean(tf.where(error <= delta, 0.5 * tf.square(error), delta * (error - 0.5 * delta)), -1)


def binary_crossentropy(
    y_true: Any, y_pred: Any, from_logits: bool = False, label_smoothing: float = 0.0, axis: int = -1
) -> tf.Tensor:
    """For labels of 0 and 1, averaged along the axis."""
    y_pred, from_logits = _prefer_logits(y_pred, from_logits, activations.sigmoid)
    y_true, y_pred = _pair(y_true, y_pred)
    _check_shapes("binary_crossentropy", y_true, y_pred, y_pred.shape)
    if label_smoothing:
        y_true = y_true * (1 - label_smoothing) + 0.5 * label_smoothing
    if from_logits:
        return tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(y_true, y_pred), axis)
    y_pred = _clipped(y_pred)
    return -tf.reduce_mean(y_true * tf.math.log(y_pred) + (1 - y_true) * tf.math.log(1 - y_pred), axis)


def categorical_crossentropy(
    y_true: Any, y_pred: Any, from_logits: bool = False, label_smoothing: float = 0.0, axis: int = -1
) -> tf.Tensor:
    """For one-hot labels along the axis."""
    y_pred, from_logits = _prefer_logits(y_pred, from_logits, activations.softmax, axis)
    y_true = as_dtype(flat(y_true), y_pred.dtype)
    advice = ". For labels that are integers, use sparse_categorical_crossentropy."
    _check_shapes("categorical_crossentropy", y_true, y_pred, y_pred.shape, advice)
    if label_smoothing:
        y_true = y_true * (1 - label_smoothing) + label_smoothing / tf.cast(tf.shape(y_true)[axis], y_true.dtype)
    if from_logits:
        return tf.nn.softmax_cross_entropy_with_logits(y_true, y_pred, axis)
    y_pred = _clipped(y_pred / tf.reduce_sum(y_pred, axis, keepdims=True))
    return -tf.reduce_sum(y_true * tf.math.log(y_pred), axis)


def _class_labels(y_true: Any, y_pred: Any) -> Any:
    """As integers, without an axis for the classes."""
    labels = as_dtype(flat(y_true), tf.int64)
    is_column = labels.shape.rank == y_pred.shape.rank and labels.shape[-1] == 1
    return tf.squeeze(labels, -1) if is_column else labels


def sparse_categorical_crossentropy(y_true: Any, y_pred: Any, from_logits: bool = False) -> tf.Tensor:
    """For labels that are positions along the last axis."""
    y_pred, from_logits = _prefer_logits(y_pred, from_logits, activations.softmax)
    labels = _class_labels(y_true, y_pred)
    advice = ". For one-hot labels, use categorical_crossentropy."
    _check_shapes("sparse_categorical_crossentropy", labels, y_pred, [None, *y_pred.shape[1:]][:-1], advice)
    logits = y_pred if from_logits else tf.math.log(_clipped(y_pred))
    return tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)


mse = MSE = mean_squared_error
mae = MAE = mean_absolute_error

_REDUCTIONS = ("sum_over_batch_size", "auto", "mean", "mean_with_sample_weight", "sum", "none", None)


class Loss:
    """A subclass defines call(y_true, y_pred), which gives a value for each sample."""

    def __init__(self, name: str | None = None, reduction: str | None = Reduction.AUTO) -> None:
        if reduction not in _REDUCTIONS:
            raise ValueError(f"reduction must be one of {_REDUCTIONS}, not {reduction!r}")
        self.name = name or snake_case(type(self).__name__)
        self.reduction = reduction

    def call(self, y_true: Any, y_pred: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define call(y_true, y_pred)")

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> tf.Tensor:
        y_pred = as_value(y_pred)
        values = _floats(self.call(as_dtype(y_true, _floats(y_pred).dtype), y_pred))
        weights = None if sample_weight is None else weights_for(values, sample_weight)
        if weights is not None:
            values = values * weights
        if self.reduction in ("none", None):
            return values
        total = tf.reduce_sum(values)
        if self.reduction == "sum":
            return total
        if self.reduction == "mean_with_sample_weight" and weights is not None:
            return tf.math.divide_no_nan(total, tf.reduce_sum(weights))
        return total / tf.cast(tf.maximum(tf.size(values), 1), total.dtype)


class _OfFunction(Loss):
    def __init__(self, function: Callable[..., Any], reduction: str | None, name: str | None, **options: Any) -> None:
        super().__init__(name or getattr(function, "__name__", None), reduction)
        self._function = functools.partial(function, **options)
        vars(self).update(options)

    def call(self, y_true: Any, y_pred: Any) -> Any:
        return self._function(y_true, y_pred)


class MeanSquaredError(_OfFunction):
    def __init__(self, reduction: str | None = Reduction.AUTO, name: str | None = None) -> None:
        super().__init__(mean_squared_error, reduction, name)


class MeanAbsoluteError(_OfFunction):
    def __init__(self, reduction: str | None = Reduction.AUTO, name: str | None = None) -> None:
        super().__init__(mean_absolute_error, reduction, name)


class Huber(_OfFunction):
    def __init__(self, delta: float = 1.0, reduction: str | None = Reduction.AUTO, name: str = "huber_loss") -> None:
        super().__init__(huber, reduction, name, delta=delta)


class _Crossentropy(_OfFunction):
    _of: Callable[..., Any]

    def __init__(
        self,
        from_logits: bool = False,
        label_smoothing: float = 0.0,
        axis: int = -1,
        reduction: str | None = Reduction.AUTO,
        name: str | None = None,
    ) -> None:
        super().__init__(
            type(self)._of, reduction, name, from_logits=from_logits, label_smoothing=label_smoothing, axis=axis
        )


class BinaryCrossentropy(_Crossentropy):
    _of = binary_crossentropy


class CategoricalCrossentropy(_Crossentropy):
    _of = categorical_crossentropy


class SparseCategoricalCrossentropy(_OfFunction):
    def __init__(
        self, from_logits: bool = False, *, reduction: str | None = Reduction.AUTO, name: str | None = None
    ) -> None:
        super().__init__(sparse_categorical_crossentropy, reduction, name, from_logits=from_logits)


_BY_NAME = {
    function.__name__: function
    for function in (mse, mae, huber, binary_crossentropy, categorical_crossentropy, sparse_categorical_crossentropy)
} | {"mse": mse, "mae": mae}


def get(identifier: Any) -> Callable[..., Any]:
    """The loss function of that name."""
    return by_name("loss", identifier, _BY_NAME)
