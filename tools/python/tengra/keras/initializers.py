"""tf.keras.initializers: callables from a shape and a dtype to a weight's first value."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import tengra as tf
from tengra._module import snake_case
from tengra._typing import DTypeLike
from tengra.data._streams import fresh_seed
from tengra.keras._common import by_name

_TRUNCATED_STDDEV = 0.87962566103423978  # of a standard normal distribution that is cut at two deviations


def _seed(seed: int | None) -> tf.Tensor:
    return tf.constant([fresh_seed() if seed is None else seed, 0], tf.int64)


class Initializer:
    """With a seed, a random one gives the same value on each call."""

    def __call__(self, shape: Sequence[int], dtype: DTypeLike | None = None) -> tf.Tensor:
        return self._make(list(shape), tf.as_dtype(dtype or "float32"))

    def _make(self, shape: list[int], dtype: tf.DType) -> tf.Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define __call__(shape, dtype=None)")


@dataclasses.dataclass
class Constant(Initializer):
    value: Any = 0.0

    def _make(self, shape: list[int], dtype: tf.DType) -> tf.Tensor:
        return tf.broadcast_to(tf.cast(self.value, dtype), shape)


class Zeros(Initializer):
    def _make(self, shape: list[int], dtype: tf.DType) -> tf.Tensor:
        return tf.zeros(shape, dtype)


class Ones(Initializer):
    def _make(self, shape: list[int], dtype: tf.DType) -> tf.Tensor:
        return tf.ones(shape, dtype)


@dataclasses.dataclass
class RandomUniform(Initializer):
    minval: float = -0.05
    maxval: float = 0.05
    seed: int | None = None

    def _make(self, shape: list[int], dtype: tf.DType) -> tf.Tensor:
        return tf.random.stateless_uniform(shape, _seed(self.seed), self.minval, self.maxval, dtype)


@dataclasses.dataclass
class RandomNormal(Initializer):
    mean: float = 0.0
    stddev: float = 0.05
    seed: int | None = None

    def _make(self, shape: list[int], dtype: tf.DType) -> tf.Tensor:
        return tf.random.stateless_normal(shape, _seed(self.seed), self.mean, self.stddev, dtype)


class TruncatedNormal(RandomNormal):
    def _make(self, shape: list[int], dtype: tf.DType) -> tf.Tensor:
        return tf.random.stateless_truncated_normal(shape, _seed(self.seed), self.mean, self.stddev, dtype)


@dataclasses.dataclass
class VarianceScaling(Initializer):
    """Values whose variance is scale over the number of a unit's inputs, of its outputs, or the mean of both."""

    scale: float = 1.0
    mode: str = "fan_in"
    distribution: str = "truncated_normal"
    seed: int | None = None

    def __post_init__(self) -> None:
        if self.scale <= 0:
            raise ValueError(f"scale must be positive, and is {self.scale}")
        if self.mode not in ("fan_in", "fan_out", "fan_avg"):
            raise ValueError(f"mode is 'fan_in', 'fan_out' or 'fan_avg', not {self.mode!r}")
        if self.distribution not in ("uniform", "normal", "truncated_normal", "untruncated_normal"):
            raise ValueError(f"{self.distribution!r} is not 'uniform', 'truncated_normal' or 'untruncated_normal'")

    def _make(self, shape: list[int], dtype: tf.DType) -> tf.Tensor:
        inputs, outputs = shape[-2:] if len(shape) > 1 else (math.prod(shape),) * 2
        fan = {"fan_in": inputs, "fan_out": outputs, "fan_avg": (inputs + outputs) / 2}[self.mode]
        stddev = math.sqrt(self.scale / max(1, fan * math.prod(shape[:-2])))
        if self.distribution == "uniform":
            return RandomUniform(-math.sqrt(3) * stddev, math.sqrt(3) * stddev, self.seed)(shape, dtype)
        if self.distribution == "untruncated_normal":
            return RandomNormal(0.0, stddev, self.seed)(shape, dtype)
        return TruncatedNormal(0.0, stddev / _TRUNCATED_STDDEV, self.seed)(shape, dtype)


class _Preset(VarianceScaling):
    _settings: tuple[float, str, str]

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(*self._settings, seed)


class GlorotUniform(_Preset):
    _settings = 1.0, "fan_avg", "uniform"


class GlorotNormal(_Preset):
    _settings = 1.0, "fan_avg", "truncated_normal"


class HeUniform(_Preset):
    _settings = 2.0, "fan_in", "uniform"


class HeNormal(_Preset):
    _settings = 2.0, "fan_in", "truncated_normal"


class LecunUniform(_Preset):
    _settings = 1.0, "fan_in", "uniform"


class LecunNormal(_Preset):
    _settings = 1.0, "fan_in", "truncated_normal"


_BY_NAME = {
    snake_case(kind.__name__): kind
    for kind in (
        Constant,
        Zeros,
        Ones,
        RandomUniform,
        RandomNormal,
        TruncatedNormal,
        VarianceScaling,
        *_Preset.__subclasses__(),
    )
} | {"uniform": RandomUniform, "normal": RandomNormal, "zero": Zeros, "one": Ones}


def get(identifier: Any) -> Callable[..., Any]:
    """The initializer of that name."""
    return by_name("initializer", identifier, _BY_NAME)
