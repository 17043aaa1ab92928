"""Measuring, cutting and hashing strings. Each takes ragged tensors too."""

from collections.abc import Sequence

from tengra._core import Tensor, apply
from tengra._typing import TensorLike


def length(input: TensorLike, unit: str = "BYTE", name: str | None = None) -> Tensor:
    """How long each string is, as int32."""
    return apply("string_length", input, unit)


def substr(input: TensorLike, pos: TensorLike, len: TensorLike, unit: str = "BYTE", name: str | None = None) -> Tensor:
    """Up to `len` of each string from `pos`, which counts from the end if it is negative."""
    return apply("substr", input, pos, len, unit)


def to_hash_bucket(input: TensorLike, num_buckets: int, name: str | None = None) -> Tensor:
    """Each string's MurmurHash64A modulo the number of buckets."""
    return apply("string_to_hash_bucket", input, num_buckets)


def to_hash_bucket_fast(input: TensorLike, num_buckets: int, name: str | None = None) -> Tensor:
    """Each string's FarmHash fingerprint modulo the number of buckets."""
    return apply("string_to_hash_bucket_fast", input, num_buckets)


def to_hash_bucket_strong(input: TensorLike, num_buckets: int, key: Sequence[int], name: str | None = None) -> Tensor:
    """Each string's SipHash-2-4, with a key of two integers, modulo the number of buckets."""
    return apply("string_to_hash_bucket_strong", input, num_buckets, key)
