"""Scaling images."""

from tengra._core import Tensor, apply
from tengra._typing import ShapeLike, TensorLike


class ResizeMethod:
    """The methods that `resize` has."""

    BILINEAR = "bilinear"
    NEAREST_NEIGHBOR = "nearest"
    BICUBIC = "bicubic"


def resize(
    images: TensorLike,
    size: ShapeLike,
    method: str = ResizeMethod.BILINEAR,
    preserve_aspect_ratio: bool = False,
    antialias: bool = False,
    name: str | None = None,
) -> Tensor:
    """Scales NHWC or HWC images to a height and a width. The result is float32, except for the nearest neighbour."""
    return apply("resize", images, size, method, preserve_aspect_ratio, antialias)
