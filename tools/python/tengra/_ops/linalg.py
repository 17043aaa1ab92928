"""Linear algebra."""

from collections.abc import Sequence
from typing import NamedTuple

from tengra._core import Tensor, apply, apply_many
from tengra._typing import Axes, DTypeLike, IntLike, TensorLike


def matmul(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    output_type: DTypeLike | None = None,
    grad_a: bool = False,
    grad_b: bool = False,
    name: str | None = None,
) -> Tensor:
    """The product of matrices, whose leading axes broadcast. The sparse and grad flags are only hints."""
    return apply("matmul", a, b, transpose_a, transpose_b, adjoint_a, adjoint_b, output_type)


def einsum(equation: str, *inputs: TensorLike, optimize: str = "greedy", name: str | None = None) -> Tensor:
    """Einstein summation. Whatever `optimize` says, the operands are contracted in a cheap order."""
    return apply("einsum", equation, inputs)


def matvec(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    adjoint_a: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """[..., m, k] by [..., k] gives [..., m]."""
    return apply("matvec", a, b, transpose_a, adjoint_a)


def matrix_transpose(a: TensorLike, name: str | None = None, conjugate: bool = False) -> Tensor:
    """Swaps the last two axes."""
    return apply("matrix_transpose", a, conjugate)


def adjoint(matrix: TensorLike, name: str | None = None) -> Tensor:
    """The conjugate transpose of each matrix."""
    return apply("adjoint", matrix)


def cross(a: TensorLike, b: TensorLike, name: str | None = None) -> Tensor:
    """The cross products along a last axis of size 3."""
    return apply("cross", a, b)


def normalize(
    tensor: TensorLike, ord: str | float = "euclidean", axis: Axes | None = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The tensor divided by its norm, and that norm with its axes kept."""
    normalized, norm = apply_many("normalize", tensor, ord, axis)
    return normalized, norm


def tensordot(a: TensorLike, b: TensorLike, axes: Axes | Sequence[Axes], name: str | None = None) -> Tensor:
    """Sums products over pairs of axes: those of two lists, or the last n of `a` and the first n of `b`."""
    return apply("tensordot", a, b, axes)


def diag(
    diagonal: TensorLike,
    name: str | None = None,
    k: Axes = 0,
    num_rows: IntLike = -1,
    num_cols: IntLike = -1,
    padding_value: TensorLike | None = None,
    align: str = "RIGHT_LEFT",
) -> Tensor:
    """Matrices with these elements on diagonal k, or on a band of diagonals."""
    return apply("diag", diagonal, k, num_rows, num_cols, padding_value, align)


def diag_part(
    input: TensorLike,
    name: str | None = None,
    k: Axes = 0,
    padding_value: TensorLike | None = None,
    align: str = "RIGHT_LEFT",
) -> Tensor:
    """Diagonal k of each matrix, or a band of diagonals."""
    return apply("diag_part", input, k, padding_value, align)


def set_diag(
    input: TensorLike, diagonal: TensorLike, name: str | None = None, k: Axes = 0, align: str = "RIGHT_LEFT"
) -> Tensor:
    """Replaces diagonal k of each matrix, or a band of diagonals."""
    return apply("set_diag", input, diagonal, k, align)


def band_part(input: TensorLike, num_lower: IntLike, num_upper: IntLike, name: str | None = None) -> Tensor:
    """Keeps that many diagonals below and above the main one, or all for a negative count. The rest is 0."""
    return apply("band_part", input, num_lower, num_upper)


def tensor_diag(diagonal: TensorLike, name: str | None = None) -> Tensor:
    """A tensor of twice the rank, with these elements on its diagonal."""
    return apply("tensor_diag", diagonal)


def tensor_diag_part(input: TensorLike, name: str | None = None) -> Tensor:
    """The inverse of tensor_diag."""
    return apply("tensor_diag_part", input)


def trace(x: TensorLike, name: str | None = None) -> Tensor:
    """The sum of the diagonal of each matrix."""
    return apply("trace", x)


def cholesky(input: TensorLike, name: str | None = None) -> Tensor:
    """The lower factor L of L * adjoint(L). It is NaN for a matrix that is not positive definite."""
    return apply("cholesky", input)


def cholesky_solve(chol: TensorLike, rhs: TensorLike, name: str | None = None) -> Tensor:
    """Solves a system, given its Cholesky factor."""
    return apply("cholesky_solve", chol, rhs)


def triangular_solve(
    matrix: TensorLike, rhs: TensorLike, lower: bool = True, adjoint: bool = False, name: str | None = None
) -> Tensor:
    """Solves by substitution, reading one triangle. The leading axes broadcast."""
    return apply("triangular_solve", matrix, rhs, lower, adjoint)


def solve(matrix: TensorLike, rhs: TensorLike, adjoint: bool = False, name: str | None = None) -> Tensor:
    """Solves by LU with partial pivoting. A pivot of 0 is an error."""
    return apply("solve", matrix, rhs, adjoint)


def inv(input: TensorLike, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The inverse of each matrix. A pivot of 0 is an error."""
    return apply("inv", input, adjoint)


class Lu(NamedTuple):
    """The results of lu."""

    lu: Tensor
    p: Tensor


def lu(input: TensorLike, output_idx_type: DTypeLike = "int32", name: str | None = None) -> Lu:
    """L and U in one matrix, and the order of the rows. A pivot of 0 is an error."""
    return Lu(*apply_many("lu", input, output_idx_type))


def det(input: TensorLike, name: str | None = None) -> Tensor:
    """The determinant of each matrix."""
    return apply("det", input)


class LogMatrixDeterminant(NamedTuple):
    """The results of slogdet."""

    sign: Tensor
    log_abs_determinant: Tensor


def slogdet(input: TensorLike, name: str | None = None) -> LogMatrixDeterminant:
    """The sign of the determinant, and the logarithm of its magnitude."""
    return LogMatrixDeterminant(*apply_many("slogdet", input))


def logdet(matrix: TensorLike, name: str | None = None) -> Tensor:
    """The logarithm of the determinant of a positive definite matrix."""
    return apply("logdet", matrix)


class Qr(NamedTuple):
    """The results of qr."""

    q: Tensor
    r: Tensor


def qr(input: TensorLike, full_matrices: bool = False, name: str | None = None) -> Qr:
    """An orthonormal and an upper triangular factor, by Householder reflections."""
    return Qr(*apply_many("qr", input, full_matrices))


def eigh(tensor: TensorLike, name: str | None = None) -> tuple[Tensor, Tensor]:
    """Ascending eigenvalues of Hermitian matrices, and eigenvectors as columns. Reads the lower triangle."""
    values, vectors = apply_many("eigh", tensor)
    return values, vectors


def eigvalsh(tensor: TensorLike, name: str | None = None) -> Tensor:
    """The eigenvalues of eigh."""
    return apply("eigvalsh", tensor)


def pinv(
    a: TensorLike, rcond: TensorLike | None = None, validate_args: bool = False, name: str | None = None
) -> Tensor:
    """The pseudo-inverse, without the singular values up to `rcond` times the largest."""
    return apply("pinv", a, rcond)


def lstsq(
    matrix: TensorLike, rhs: TensorLike, l2_regularizer: float = 0.0, fast: bool = True, name: str | None = None
) -> Tensor:
    """The least-squares solution of least norm, by svd."""
    return apply("lstsq", matrix, rhs, l2_regularizer)


def matrix_rank(
    a: TensorLike, tol: TensorLike | None = None, validate_args: bool = False, name: str | None = None
) -> Tensor:
    """How many singular values exceed `tol`, as i32."""
    return apply("matrix_rank", a, tol)


def svd(
    tensor: TensorLike, full_matrices: bool = False, compute_uv: bool = True, name: str | None = None
) -> Tensor | tuple[Tensor, ...]:
    """Descending singular values s, and u and v such that the matrix is u * diag(s) * adjoint(v)."""
    results = apply_many("svd", tensor, full_matrices, compute_uv)
    return tuple(results) if compute_uv else results[0]
