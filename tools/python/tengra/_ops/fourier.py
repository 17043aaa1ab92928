"""Discrete Fourier transforms."""

from tengra._core import Tensor, apply
from tengra._typing import ShapeLike, TensorLike


def fft(input: TensorLike, name: str | None = None) -> Tensor:
    """The discrete Fourier transform along the last axis."""
    return apply("fft", input)


def ifft(input: TensorLike, name: str | None = None) -> Tensor:
    """The inverse discrete Fourier transform along the last axis."""
    return apply("ifft", input)


def fft2d(input: TensorLike, name: str | None = None) -> Tensor:
    """The discrete Fourier transform along the last two axes."""
    return apply("fft2d", input)


def ifft2d(input: TensorLike, name: str | None = None) -> Tensor:
    """The inverse discrete Fourier transform along the last two axes."""
    return apply("ifft2d", input)


def fft3d(input: TensorLike, name: str | None = None) -> Tensor:
    """The discrete Fourier transform along the last three axes."""
    return apply("fft3d", input)


def ifft3d(input: TensorLike, name: str | None = None) -> Tensor:
    """The inverse discrete Fourier transform along the last three axes."""
    return apply("ifft3d", input)


def rfft(input_tensor: TensorLike, fft_length: ShapeLike | None = None, name: str | None = None) -> Tensor:
    """The transform of real numbers along the last axis, without the negative frequencies of the last."""
    return apply("rfft", input_tensor, fft_length)


def irfft(input_tensor: TensorLike, fft_length: ShapeLike | None = None, name: str | None = None) -> Tensor:
    """The real numbers that have this half spectrum along the last axis."""
    return apply("irfft", input_tensor, fft_length)


def rfft2d(input_tensor: TensorLike, fft_length: ShapeLike | None = None, name: str | None = None) -> Tensor:
    """The transform of real numbers along the last two axes, without the negative frequencies of the last."""
    return apply("rfft2d", input_tensor, fft_length)


def irfft2d(input_tensor: TensorLike, fft_length: ShapeLike | None = None, name: str | None = None) -> Tensor:
    """The real numbers that have this half spectrum along the last two axes."""
    return apply("irfft2d", input_tensor, fft_length)


def rfft3d(input_tensor: TensorLike, fft_length: ShapeLike | None = None, name: str | None = None) -> Tensor:
    """The transform of real numbers along the last three axes, without the negative frequencies of the last."""
    return apply("rfft3d", input_tensor, fft_length)


def irfft3d(input_tensor: TensorLike, fft_length: ShapeLike | None = None, name: str | None = None) -> Tensor:
    """The real numbers that have this half spectrum along the last three axes."""
    return apply("irfft3d", input_tensor, fft_length)
