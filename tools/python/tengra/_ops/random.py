"""Random tensors, with TensorFlow's streams."""

import enum
import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

from tengra import _core, dtypes
from tengra._core import Operand, Tensor, apply
from tengra._hooks import at_user_line
from tengra._typing import DTypeLike, IntLike, ShapeLike, TensorLike


class Algorithm(enum.Enum):
    """The generators that TensorFlow names. Tengra has Philox, which is also what it selects."""

    PHILOX = 1
    THREEFRY = 2
    AUTO_SELECT = 3


AlgorithmLike: TypeAlias = Algorithm | str | int | None


def check_algorithm(alg: AlgorithmLike) -> int:
    """The algorithm's number."""
    names = {"philox": 1, "threefry": 2, "autoselect": 3}
    if isinstance(alg, str):
        number = names.get(alg.strip().lower().replace("_", "").replace("-", ""))
    else:
        number = 1 if alg is None else alg.value if isinstance(alg, Algorithm) else operator.index(alg)
    if number == Algorithm.THREEFRY.value:
        raise NotImplementedError(at_user_line("Tengra has no ThreeFry generator: use 'philox'"))
    if number is None or number not in names.values():
        raise ValueError(at_user_line(f"{alg!r} is not an algorithm: use 'philox' or 'auto_select'"))
    return number


def _draw(op: str, first: Any, dtype: DTypeLike, seed: int | None, *rest: Any) -> Tensor:
    return apply(op, first, _core.random_state(op, dtype, seed), *rest)


def _tensor(value: TensorLike) -> Operand:
    return value if isinstance(value, Operand) else apply("convert_to_tensor", value)


def _noise_shape(shape: ShapeLike | Sequence[IntLike | None] | None) -> Any:
    if shape is None or isinstance(shape, Operand) or not hasattr(shape, "__iter__"):
        return shape
    return [-1 if size is None else size for size in shape]


def set_seed(seed: int | None) -> None:
    """Sets the global seed, or with None forgets it, and starts every seeded stream again."""
    _core.set_seed(seed)


def uniform(
    shape: ShapeLike,
    minval: TensorLike = 0,
    maxval: TensorLike | None = None,
    dtype: DTypeLike = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Numbers in [minval, maxval). For floats, maxval is 1 by default."""
    return _draw("random_uniform", shape, dtype, seed, minval, maxval, dtype)


def normal(
    shape: ShapeLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Numbers from a normal distribution."""
    return _draw("random_normal", shape, dtype, seed, mean, stddev, dtype)


def truncated_normal(
    shape: ShapeLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Numbers from a normal distribution that are within two deviations of its mean."""
    return _draw("random_truncated_normal", shape, dtype, seed, mean, stddev, dtype)


def shuffle(value: TensorLike, seed: int | None = None, name: str | None = None) -> Tensor:
    """The rows, in a random order."""
    value = _tensor(value)
    return _draw("random_shuffle", value, value.dtype, seed)


def categorical(
    logits: TensorLike,
    num_samples: IntLike,
    dtype: DTypeLike | None = None,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """For logits [batch, classes], classes as [batch, num_samples]."""
    return _draw("random_categorical", logits, dtypes.int64 if dtype is None else dtype, seed, num_samples, dtype)


def dropout(
    x: TensorLike,
    rate: TensorLike,
    noise_shape: ShapeLike | Sequence[IntLike | None] | None = None,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Zeroes each element with probability rate, and scales the rest to keep the mean."""
    x = _tensor(x)
    return apply("dropout", x, _core.random_state("random_uniform", x.dtype, seed), rate, _noise_shape(noise_shape))


def stateless_uniform(
    shape: ShapeLike,
    seed: TensorLike,
    minval: TensorLike | None = 0,
    maxval: TensorLike | None = None,
    dtype: DTypeLike = dtypes.float32,
    name: str | None = None,
    alg: AlgorithmLike = "auto_select",
) -> Tensor:
    """As uniform(), from a seed of two integers alone. Integers with neither bound take any value."""
    check_algorithm(alg)
    return apply("stateless_uniform", shape, seed, minval, maxval, dtype)


def stateless_normal(
    shape: ShapeLike,
    seed: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike = dtypes.float32,
    name: str | None = None,
    alg: AlgorithmLike = "auto_select",
) -> Tensor:
    """As normal(), from a seed of two integers alone."""
    check_algorithm(alg)
    return apply("stateless_normal", shape, seed, mean, stddev, dtype)


def stateless_truncated_normal(
    shape: ShapeLike,
    seed: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike = dtypes.float32,
    name: str | None = None,
    alg: AlgorithmLike = "auto_select",
) -> Tensor:
    """As truncated_normal(), from a seed of two integers alone."""
    check_algorithm(alg)
    return apply("stateless_truncated_normal", shape, seed, mean, stddev, dtype)


def stateless_shuffle(
    value: TensorLike, seed: TensorLike, alg: AlgorithmLike = "auto_select", name: str | None = None
) -> Tensor:
    """As shuffle(), from a seed of two integers alone."""
    check_algorithm(alg)
    return apply("stateless_shuffle", value, seed)


def stateless_categorical(
    logits: TensorLike, num_samples: IntLike, seed: TensorLike, dtype: DTypeLike = dtypes.int64, name: str | None = None
) -> Tensor:
    """As categorical(), from a seed of two integers alone."""
    return apply("stateless_categorical", logits, seed, num_samples, dtype)


def stateless_dropout(
    x: TensorLike,
    rate: TensorLike,
    seed: TensorLike,
    rng_alg: AlgorithmLike = None,
    noise_shape: ShapeLike | Sequence[IntLike | None] | None = None,
    name: str | None = None,
) -> Tensor:
    """As dropout(), from a seed of two integers alone."""
    check_algorithm(rng_alg)
    return apply("stateless_dropout", x, seed, rate, _noise_shape(noise_shape))


def split(seed: TensorLike, num: IntLike = 2, alg: AlgorithmLike = "auto_select") -> Tensor:
    """New seeds, as [num, 2]."""
    check_algorithm(alg)
    return apply("stateless_split", seed, num)


def fold_in(seed: TensorLike, data: TensorLike, alg: AlgorithmLike = "auto_select") -> Tensor:
    """A new seed, which also depends on an integer."""
    check_algorithm(alg)
    return apply("stateless_fold_in", seed, data)
