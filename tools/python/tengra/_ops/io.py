"""Reading files and decoding images."""

from tengra import dtypes
from tengra._core import Tensor, apply
from tengra._typing import DTypeLike, TensorLike


def read_file(filename: TensorLike, name: str | None = None) -> Tensor:
    """The bytes of a file, as a string scalar."""
    return apply("read_file", filename)


def decode_image(
    contents: TensorLike,
    channels: int | None = None,
    dtype: DTypeLike = dtypes.uint8,
    name: str | None = None,
    expand_animations: bool = True,
) -> Tensor:
    """A PNG or a JPEG as [height, width, channels]. Neither is an animation."""
    return apply("decode_image", contents, channels, dtype)


def decode_png(
    contents: TensorLike, channels: int = 0, dtype: DTypeLike = dtypes.uint8, name: str | None = None
) -> Tensor:
    """A PNG as [height, width, channels]."""
    return apply("decode_png", contents, channels, dtype)


def decode_jpeg(
    contents: TensorLike,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1,
    dct_method: str = "",
    name: str | None = None,
) -> Tensor:
    """A JPEG as [height, width, channels], shrunk by `ratio`."""
    if try_recover_truncated or acceptable_fraction != 1:
        raise NotImplementedError("decode_jpeg does not recover truncated images")
    return apply("decode_jpeg", contents, channels, ratio, fancy_upscaling, dct_method or None)
