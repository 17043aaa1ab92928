"""Printing and assertions."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TextIO

from tengra._core import Operand, Tensor, apply, apply_many
from tengra._ragged_tensor import RaggedTensor
from tengra._tensor_shape import TensorShape
from tengra._typing import TensorLike


def _pieces(value: Any) -> Iterator[Any]:
    """The value as Python shows it, cut into text and tensors."""
    if isinstance(value, RaggedTensor) and value._graph is None:
        yield repr(value)
    elif isinstance(value, Operand):
        yield value
    elif isinstance(value, Mapping):
        yield "{"
        for i, key in enumerate(sorted(value)):
            yield f"{', ' * (i > 0)}{key!r}: "
            yield from _pieces(value[key])
        yield "}"
    elif isinstance(value, (list, tuple)):
        yield "[" if isinstance(value, list) else "("
        for i, item in enumerate(value):
            yield ", " * (i > 0)
            yield from _pieces(item)
        yield "]" if isinstance(value, list) else ",)" if len(value) == 1 else ")"
    else:
        yield repr(value)


def print(
    *inputs: Any,
    output_stream: TextIO | None = None,
    summarize: int = 3,
    sep: str = " ",
    end: str = "\n",
    name: str | None = None,
) -> None:
    """Prints tensors and other values, on each call of a traced function too."""
    stream = output_stream or sys.stderr
    if stream not in (sys.stdout, sys.stderr):
        raise ValueError(f"output_stream must be sys.stdout or sys.stderr, not {stream!r}")
    pieces: list[Any] = []
    for i, value in enumerate(inputs):
        pieces += [sep * (i > 0), *([value] if isinstance(value, str) else _pieces(value))]
    stream.flush()
    apply_many("print", pieces, "stdout" if stream is sys.stdout else "stderr", summarize, "", end)


def Assert(condition: TensorLike, data: Sequence[Any], summarize: int | None = None, name: str | None = None) -> None:
    """Fails, and shows the data, unless the condition is true."""
    apply_many("assert", condition, list(data), summarize)


def assert_equal(
    x: TensorLike, y: TensorLike, message: str | None = None, summarize: int | None = None, name: str | None = None
) -> None:
    """Fails unless `x == y` everywhere."""
    apply_many("assert_equal", x, y, message)


def assert_none_equal(
    x: TensorLike, y: TensorLike, summarize: int | None = None, message: str | None = None, name: str | None = None
) -> None:
    """Fails unless `x != y` everywhere."""
    apply_many("assert_none_equal", x, y, message)


def assert_less(
    x: TensorLike, y: TensorLike, message: str | None = None, summarize: int | None = None, name: str | None = None
) -> None:
    """Fails unless `x < y` everywhere."""
    apply_many("assert_less", x, y, message)


def assert_less_equal(
    x: TensorLike, y: TensorLike, message: str | None = None, summarize: int | None = None, name: str | None = None
) -> None:
    """Fails unless `x <= y` everywhere."""
    apply_many("assert_less_equal", x, y, message)


def assert_greater(
    x: TensorLike, y: TensorLike, message: str | None = None, summarize: int | None = None, name: str | None = None
) -> None:
    """Fails unless `x > y` everywhere."""
    apply_many("assert_greater", x, y, message)


def assert_greater_equal(
    x: TensorLike, y: TensorLike, message: str | None = None, summarize: int | None = None, name: str | None = None
) -> None:
    """Fails unless `x >= y` everywhere."""
    apply_many("assert_greater_equal", x, y, message)


def assert_positive(
    x: TensorLike, message: str | None = None, summarize: int | None = None, name: str | None = None
) -> None:
    """Fails unless `x > 0` everywhere."""
    apply_many("assert_positive", x, message)


def assert_negative(
    x: TensorLike, message: str | None = None, summarize: int | None = None, name: str | None = None
) -> None:
    """Fails unless `x < 0` everywhere."""
    apply_many("assert_negative", x, message)


def assert_non_negative(
    x: TensorLike, message: str | None = None, summarize: int | None = None, name: str | None = None
) -> None:
    """Fails unless `x >= 0` everywhere."""
    apply_many("assert_non_negative", x, message)


def assert_non_positive(
    x: TensorLike, message: str | None = None, summarize: int | None = None, name: str | None = None
) -> None:
    """Fails unless `x <= 0` everywhere."""
    apply_many("assert_non_positive", x, message)


def assert_near(
    x: TensorLike,
    y: TensorLike,
    rtol: TensorLike | None = None,
    atol: TensorLike | None = None,
    message: str | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> None:
    """Fails unless `abs(x - y) < atol + rtol * abs(y)` everywhere."""
    apply_many("assert_near", x, y, rtol, atol, message)


def assert_rank(x: TensorLike, rank: TensorLike, message: str | None = None, name: str | None = None) -> None:
    """Fails unless `x` has that rank."""
    apply_many("assert_rank", x, rank, message)


def check_numerics(tensor: TensorLike, message: str, name: str | None = None) -> Tensor:
    """The tensor, which must hold no NaN and no infinity."""
    return apply("check_numerics", tensor, message)


def assert_all_finite(x: TensorLike, message: str, name: str | None = None) -> Tensor:
    """The tensor, which must hold no NaN and no infinity."""
    return apply("assert_all_finite", x, message)


def ensure_shape(x: TensorLike, shape: TensorShape | Sequence[int | None] | None, name: str | None = None) -> Tensor:
    """The tensor, which must have the sizes that are given."""
    wanted = TensorShape(shape)
    if wanted.rank is None:
        return apply("identity", x)
    return apply("ensure_shape", x, [-1 if size is None else size for size in wanted.as_list()])
