"""Convolution and pooling. The channels are on the last axis."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tengra as tf
from tengra.keras._common import as_dtype, refuse
from tengra.keras.layers._base import Layer
from tengra.keras.layers._core import Affine, positive

Sizes = int | Sequence[int]


class _Spatial(Layer):
    _rank: int

    def _sizes(self, value: Sizes, name: str) -> tuple[int, ...]:
        sizes = tuple(value) if isinstance(value, Sequence) else (value,) * self._rank
        if len(sizes) != self._rank:
            raise ValueError(f"{name} must be one integer or {self._rank}, not {value!r}")
        return tuple(positive(size, name) for size in sizes)

    def _check_format(self, data_format: str | None) -> None:
        refuse(type(self).__name__, data_format=data_format not in (None, "channels_last"))

    def _check_rank(self, shape: Any) -> None:
        if len(shape) != self._rank + 2:
            raise ValueError(f"{self.name} takes {self._rank + 2} axes, from the batch to the channels, not {shape}")


def _padding(padding: str, *known: str) -> str:
    if str(padding).lower() not in known:
        raise ValueError(f"padding must be one of {known}, not {padding!r}")
    return padding.lower()


class _Convolution(Affine, _Spatial):
    def __init__(
        self,
        filters: int,
        kernel_size: Sizes,
        strides: Sizes = 1,
        padding: str = "valid",
        data_format: str | None = None,
        dilation_rate: Sizes = 1,
        groups: int = 1,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self._check_format(data_format)
        self.filters, self.groups = positive(filters, "filters"), positive(groups, "groups")
        self.kernel_size, self.strides = self._sizes(kernel_size, "kernel_size"), self._sizes(strides, "strides")
        self.dilation_rate = self._sizes(dilation_rate, "dilation_rate")
        self.padding = _padding(padding, "valid", "same", *["causal"] * (self._rank == 1))

    def build(self, input_shape: Any) -> None:
        self._check_rank(input_shape)
        channels = input_shape[-1]
        if self.filters % self.groups or (channels or 0) % self.groups:
            raise ValueError(f"{self.groups} groups do not divide {channels} channels and {self.filters} filters")
        self._make_weights([*self.kernel_size, channels and channels // self.groups, self.filters])

    def call(self, inputs: Any) -> Any:
        self._check_rank(inputs.shape)
        inputs = as_dtype(inputs, self._dtype)
        if self.padding == "causal":
            inputs = tf.pad(inputs, [[0, 0], [self.dilation_rate[0] * (self.kernel_size[0] - 1), 0], [0, 0]])
        padding = "SAME" if self.padding == "same" else "VALID"
        return self._finish(tf.nn.convolution(inputs, self.kernel, self.strides, padding, None, self.dilation_rate))


class Conv1D(_Convolution):
    """Over [batch, steps, channels]."""

    _rank = 1


class Conv2D(_Convolution):
    """Over [batch, height, width, channels]."""

    _rank = 2


class _Pooling(_Spatial):
    _averages = False

    def __init__(
        self,
        pool_size: Sizes = 2,
        strides: Sizes | None = None,
        padding: str = "valid",
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._check_format(data_format)
        self.pool_size = self._sizes(pool_size, "pool_size")
        self.strides = self.pool_size if strides is None else self._sizes(strides, "strides")
        self.padding = _padding(padding, "valid", "same")

    def call(self, inputs: Any) -> Any:
        self._check_rank(inputs.shape)
        pool = tf.nn.avg_pool if self._averages else tf.nn.max_pool
        return pool(as_dtype(inputs, self._dtype), self.pool_size, self.strides, self.padding.upper())


class MaxPooling1D(_Pooling):
    _rank = 1


class MaxPooling2D(_Pooling):
    _rank = 2


class AveragePooling1D(_Pooling):
    _rank, _averages = 1, True


class AveragePooling2D(_Pooling):
    _rank, _averages = 2, True


class _GlobalPooling(_Spatial):
    """Reduces every axis between the batch and the channels, which may be ragged."""

    _averages = False

    def __init__(self, data_format: str | None = None, keepdims: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._check_format(data_format)
        self.keepdims = keepdims

    def call(self, inputs: Any) -> Any:
        self._check_rank(inputs.shape)
        reduce = tf.reduce_mean if self._averages else tf.reduce_max
        return reduce(as_dtype(inputs, self._dtype), list(range(1, self._rank + 1)), self.keepdims)


class GlobalMaxPooling1D(_GlobalPooling):
    _rank = 1


class GlobalMaxPooling2D(_GlobalPooling):
    _rank = 2


class GlobalAveragePooling1D(_GlobalPooling):
    _rank, _averages = 1, True


class GlobalAveragePooling2D(_GlobalPooling):
    _rank, _averages = 2, True


MaxPool1D, MaxPool2D, AvgPool1D, AvgPool2D = MaxPooling1D, MaxPooling2D, AveragePooling1D, AveragePooling2D
GlobalMaxPool1D, GlobalMaxPool2D = GlobalMaxPooling1D, GlobalMaxPooling2D
GlobalAvgPool1D, GlobalAvgPool2D = GlobalAveragePooling1D, GlobalAveragePooling2D
