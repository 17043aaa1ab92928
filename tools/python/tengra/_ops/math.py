"""Elementwise math beyond arithmetic."""

from collections.abc import Sequence

from tengra._core import Tensor, apply, apply_many
from tengra._typing import Axes, DTypeLike, ShapeLike, TensorLike


def expm1(x: TensorLike, name: str | None = None) -> Tensor:
    """exp(x) - 1, precise near 0."""
    return apply("expm1", x)


def log1p(x: TensorLike, name: str | None = None) -> Tensor:
    """log(1 + x), precise near 0."""
    return apply("log1p", x)


def tan(x: TensorLike, name: str | None = None) -> Tensor:
    """The tangent, of radians."""
    return apply("tan", x)


def asin(x: TensorLike, name: str | None = None) -> Tensor:
    """The inverse sine."""
    return apply("asin", x)


def acos(x: TensorLike, name: str | None = None) -> Tensor:
    """The inverse cosine."""
    return apply("acos", x)


def atan(x: TensorLike, name: str | None = None) -> Tensor:
    """The inverse tangent."""
    return apply("atan", x)


def sinh(x: TensorLike, name: str | None = None) -> Tensor:
    """The hyperbolic sine."""
    return apply("sinh", x)


def cosh(x: TensorLike, name: str | None = None) -> Tensor:
    """The hyperbolic cosine."""
    return apply("cosh", x)


def asinh(x: TensorLike, name: str | None = None) -> Tensor:
    """The inverse hyperbolic sine."""
    return apply("asinh", x)


def acosh(x: TensorLike, name: str | None = None) -> Tensor:
    """The inverse hyperbolic cosine."""
    return apply("acosh", x)


def atanh(x: TensorLike, name: str | None = None) -> Tensor:
    """The inverse hyperbolic tangent."""
    return apply("atanh", x)


def erfc(x: TensorLike, name: str | None = None) -> Tensor:
    """1 - erf(x), precise in the tail."""
    return apply("erfc", x)


def erfinv(x: TensorLike, name: str | None = None) -> Tensor:
    """The inverse of erf."""
    return apply("erfinv", x)


def erfcinv(x: TensorLike, name: str | None = None) -> Tensor:
    """The inverse of erfc."""
    return apply("erfcinv", x)


def ndtri(x: TensorLike, name: str | None = None) -> Tensor:
    """The quantile of the standard normal distribution."""
    return apply("ndtri", x)


def lgamma(x: TensorLike, name: str | None = None) -> Tensor:
    """The logarithm of the magnitude of the gamma function."""
    return apply("lgamma", x)


def digamma(x: TensorLike, name: str | None = None) -> Tensor:
    """The derivative of lgamma, and NaN at its poles."""
    return apply("digamma", x)


def lbeta(x: TensorLike, name: str | None = None) -> Tensor:
    """The logarithm of the beta function of the last axis."""
    return apply("lbeta", x)


def log_sigmoid(x: TensorLike, name: str | None = None) -> Tensor:
    """log(sigmoid(x)), without overflow."""
    return apply("log_sigmoid", x)


def rint(x: TensorLike, name: str | None = None) -> Tensor:
    """The nearest whole number, with ties to even."""
    return apply("rint", x)


def softplus(features: TensorLike, name: str | None = None) -> Tensor:
    """log(1 + exp(features)), without overflow."""
    return apply("softplus", features)


def softsign(features: TensorLike, name: str | None = None) -> Tensor:
    """features / (abs(features) + 1)."""
    return apply("softsign", features)


def is_nan(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether it is NaN."""
    return apply("is_nan", x)


def is_inf(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether it is infinite."""
    return apply("is_inf", x)


def is_finite(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether it is neither NaN nor infinite."""
    return apply("is_finite", x)


def atan2(y: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """The angle of the point (x, y), in [-pi, pi]."""
    return apply("atan2", y, x)


def zeta(x: TensorLike, q: TensorLike, name: str | None = None) -> Tensor:
    """The sum of (q + k) ** -x over k = 0, 1, ...; NaN unless x >= 1 and q >= 0."""
    return apply("zeta", x, q)


def realdiv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x / y."""
    return apply("realdiv", x, y)


def truncatediv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x / y, rounded toward 0. An integer divisor of 0 is an error."""
    return apply("truncatediv", x, y)


def truncatemod(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Its remainder, with the sign of x."""
    return apply("truncatemod", x, y)


def divide_no_nan(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x / y, but 0 where y is 0."""
    return apply("divide_no_nan", x, y)


def multiply_no_nan(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x * y, but 0 where y is 0."""
    return apply("multiply_no_nan", x, y)


def reciprocal_no_nan(x: TensorLike, name: str | None = None) -> Tensor:
    """1 / x, but 0 where x is 0."""
    return apply("reciprocal_no_nan", x)


def xdivy(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x / y, but 0 where x is 0."""
    return apply("xdivy", x, y)


def xlogy(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x * log(y), but 0 where x is 0."""
    return apply("xlogy", x, y)


def xlog1py(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x * log1p(y), but 0 where x is 0."""
    return apply("xlog1py", x, y)


def scalar_mul(scalar: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """scalar * x, for a scalar."""
    return apply("scalar_mul", scalar, x)


def add_n(inputs: Sequence[TensorLike], name: str | None = None) -> Tensor:
    """The sum of a list of tensors that have one shape."""
    return apply("add_n", inputs)


def accumulate_n(
    inputs: Sequence[TensorLike],
    shape: ShapeLike | None = None,
    tensor_dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """The sum of a list of tensors, which must have that shape and dtype."""
    return apply("accumulate_n", inputs, shape, tensor_dtype)


def polyval(coeffs: Sequence[TensorLike], x: TensorLike, name: str | None = None) -> Tensor:
    """A polynomial, from a list of coefficients with the highest power first."""
    return apply("polyval", coeffs, x)


def clip_by_norm(t: TensorLike, clip_norm: TensorLike, axes: Axes | None = None, name: str | None = None) -> Tensor:
    """t, scaled down so that its norm along the axes, by default all, is at most clip_norm."""
    return apply("clip_by_norm", t, clip_norm, axes)


def global_norm(t_list: Sequence[TensorLike | None], name: str | None = None) -> Tensor:
    """The Euclidean norm of all the elements of a list of tensors, in which None is skipped."""
    return apply("global_norm", [t for t in t_list if t is not None])


def clip_by_global_norm(
    t_list: Sequence[TensorLike | None],
    clip_norm: TensorLike,
    use_norm: TensorLike | None = None,
    name: str | None = None,
) -> tuple[list[Tensor | None], Tensor]:
    """The tensors, scaled alike so that their global norm is at most clip_norm, and that norm as it was."""
    results = iter(apply_many("clip_by_global_norm", [t for t in t_list if t is not None], clip_norm, use_norm))
    return [None if t is None else next(results) for t in t_list], next(results)


def igamma(a: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """The regularised lower incomplete gamma function."""
    return apply("igamma", a, x)


def igammac(a: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """The regularised upper incomplete gamma function."""
    return apply("igammac", a, x)


def bessel_i0(x: TensorLike, name: str | None = None) -> Tensor:
    """The modified Bessel function of order 0."""
    return apply("bessel_i0", x)


def bessel_i0e(x: TensorLike, name: str | None = None) -> Tensor:
    """The modified Bessel function of order 0, times exp(-abs(x))."""
    return apply("bessel_i0e", x)


def bessel_i1(x: TensorLike, name: str | None = None) -> Tensor:
    """The modified Bessel function of order 1."""
    return apply("bessel_i1", x)


def bessel_i1e(x: TensorLike, name: str | None = None) -> Tensor:
    """The modified Bessel function of order 1, times exp(-abs(x))."""
    return apply("bessel_i1e", x)
