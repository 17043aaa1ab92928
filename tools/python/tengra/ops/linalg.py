"""Linear algebra."""

from tengra._core import Tensor, apply
from tengra.typing import TensorLike


def matmul(
    a: TensorLike, b: TensorLike, transpose_a: bool = False, transpose_b: bool = False, name: str | None = None
) -> Tensor:
    """The product of matrices, whose leading axes broadcast."""
    return apply("matmul", a, b, transpose_a, transpose_b)
