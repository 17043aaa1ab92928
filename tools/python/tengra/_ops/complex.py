"""Complex numbers."""

from tengra._core import Tensor, apply
from tengra._typing import TensorLike


def complex(real: TensorLike, imag: TensorLike, name: str | None = None) -> Tensor:
    """A complex number from its parts."""
    return apply("complex", real, imag)


def real(input: TensorLike, name: str | None = None) -> Tensor:
    """The real part."""
    return apply("real", input)


def imag(input: TensorLike, name: str | None = None) -> Tensor:
    """The imaginary part."""
    return apply("imag", input)


def conj(x: TensorLike, name: str | None = None) -> Tensor:
    """The complex conjugate."""
    return apply("conj", x)


def angle(input: TensorLike, name: str | None = None) -> Tensor:
    """The angle in the complex plane, in [-pi, pi]."""
    return apply("angle", input)
