"""Ops that work on each element alone. Their operands broadcast, and share a dtype."""

from tengra._core import Tensor, apply
from tengra._typing import DTypeLike, TensorLike


def add(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x + y."""
    return apply("add", x, y)


def subtract(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x - y."""
    return apply("subtract", x, y)


def multiply(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x * y."""
    return apply("multiply", x, y)


def divide(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x / y, which is a float even for integers."""
    return apply("divide", x, y)


def floordiv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x // y, rounded down."""
    return apply("floordiv", x, y)


def floormod(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x % y, with the sign of y."""
    return apply("floormod", x, y)


def pow(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x to the power of y."""
    return apply("pow", x, y)


def squared_difference(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """(x - y) ** 2."""
    return apply("squared_difference", x, y)


def maximum(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The larger, or NaN if either is."""
    return apply("maximum", x, y)


def minimum(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The smaller, or NaN if either is."""
    return apply("minimum", x, y)


def equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x == y."""
    return apply("equal", x, y)


def not_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x != y."""
    return apply("not_equal", x, y)


def less(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x < y."""
    return apply("less", x, y)


def less_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x <= y."""
    return apply("less_equal", x, y)


def greater(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x > y."""
    return apply("greater", x, y)


def greater_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x >= y."""
    return apply("greater_equal", x, y)


def logical_and(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Whether both are true."""
    return apply("logical_and", x, y)


def logical_or(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Whether either is true."""
    return apply("logical_or", x, y)


def logical_xor(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Whether exactly one is true."""
    return apply("logical_xor", x, y)


def bitwise_and(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The bits of both."""
    return apply("bitwise_and", x, y)


def bitwise_or(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The bits of either."""
    return apply("bitwise_or", x, y)


def bitwise_xor(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The bits of exactly one."""
    return apply("bitwise_xor", x, y)


def left_shift(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x << y."""
    return apply("left_shift", x, y)


def right_shift(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x >> y, which keeps the sign."""
    return apply("right_shift", x, y)


def negative(x: TensorLike, name: str | None = None) -> Tensor:
    """-x."""
    return apply("negative", x)


def abs(x: TensorLike, name: str | None = None) -> Tensor:
    """The magnitude."""
    return apply("abs", x)


def sign(x: TensorLike, name: str | None = None) -> Tensor:
    """-1, 0, 1 or NaN."""
    return apply("sign", x)


def square(x: TensorLike, name: str | None = None) -> Tensor:
    """x * x."""
    return apply("square", x)


def round(x: TensorLike, name: str | None = None) -> Tensor:
    """The nearest whole number, with ties to even."""
    return apply("round", x)


def floor(x: TensorLike, name: str | None = None) -> Tensor:
    """x rounded down."""
    return apply("floor", x)


def ceil(x: TensorLike, name: str | None = None) -> Tensor:
    """x rounded up."""
    return apply("ceil", x)


def sqrt(x: TensorLike, name: str | None = None) -> Tensor:
    """The square root."""
    return apply("sqrt", x)


def rsqrt(x: TensorLike, name: str | None = None) -> Tensor:
    """1 / sqrt(x)."""
    return apply("rsqrt", x)


def reciprocal(x: TensorLike, name: str | None = None) -> Tensor:
    """1 / x."""
    return apply("reciprocal", x)


def exp(x: TensorLike, name: str | None = None) -> Tensor:
    """e to the power of x."""
    return apply("exp", x)


def log(x: TensorLike, name: str | None = None) -> Tensor:
    """The natural logarithm."""
    return apply("log", x)


def tanh(x: TensorLike, name: str | None = None) -> Tensor:
    """The hyperbolic tangent."""
    return apply("tanh", x)


def erf(x: TensorLike, name: str | None = None) -> Tensor:
    """The error function."""
    return apply("erf", x)


def sin(x: TensorLike, name: str | None = None) -> Tensor:
    """The sine, of radians."""
    return apply("sin", x)


def cos(x: TensorLike, name: str | None = None) -> Tensor:
    """The cosine, of radians."""
    return apply("cos", x)


def logical_not(x: TensorLike, name: str | None = None) -> Tensor:
    """The opposite."""
    return apply("logical_not", x)


def invert(x: TensorLike, name: str | None = None) -> Tensor:
    """Each bit flipped."""
    return apply("invert", x)


def clip_by_value(
    t: TensorLike, clip_value_min: TensorLike, clip_value_max: TensorLike, name: str | None = None
) -> Tensor:
    """t held between two bounds."""
    return apply("clip_by_value", t, clip_value_min, clip_value_max)


def where(
    condition: TensorLike, x: TensorLike | None = None, y: TensorLike | None = None, name: str | None = None
) -> Tensor:
    """x where the condition holds, and y elsewhere."""
    return apply("where", condition, x, y)


def cast(x: TensorLike, dtype: DTypeLike, name: str | None = None) -> Tensor:
    """x converted to a dtype."""
    return apply("cast", x, dtype)


def bitcast(input: TensorLike, type: DTypeLike, name: str | None = None) -> Tensor:
    """The same bytes, read as another dtype."""
    return apply("bitcast", input, type)


def saturate_cast(value: TensorLike, dtype: DTypeLike, name: str | None = None) -> Tensor:
    """A cast that clamps to the finite range of the dtype."""
    return apply("saturate_cast", value, dtype)


def population_count(x: TensorLike, name: str | None = None) -> Tensor:
    """The number of bits that are set, as uint8."""
    return apply("population_count", x)


def nextafter(x1: TensorLike, x2: TensorLike, name: str | None = None) -> Tensor:
    """The float next to x1 in the direction of x2."""
    return apply("nextafter", x1, x2)


def truediv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x / y, as divide."""
    return apply("divide", x, y)


def mod(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x % y, as floormod."""
    return apply("floormod", x, y)
