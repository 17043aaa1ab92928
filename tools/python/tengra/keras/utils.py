"""tf.keras.utils."""

from __future__ import annotations

import random
from typing import Any

import numpy as np

import tengra as tf


def set_random_seed(seed: int) -> None:
    """Seeds Python, NumPy and Tengra, and so the first weights, dropout and shuffling."""
    if not isinstance(seed, int):
        raise ValueError(f"a seed is an integer, not {seed!r}")
    random.seed(seed)
    np.random.seed(seed)
    tf.random.set_seed(seed)


def to_categorical(x: Any, num_classes: int | None = None) -> np.ndarray[Any, Any]:
    """One-hot rows for the labels. A last axis of size 1 is dropped."""
    labels = np.asarray(x).astype(np.int64)
    if labels.ndim > 1 and labels.shape[-1] == 1:
        labels = labels[..., 0]
    count = num_classes or int(labels.max()) + 1
    if labels.size and not 0 <= labels.min() <= labels.max() < count:
        raise IndexError(f"the labels run from {labels.min()} to {labels.max()}, and there are {count} classes")
    return (labels[..., None] == np.arange(count)).astype(np.float64)


def unpack_x_y_sample_weight(data: Any) -> tuple[Any, Any, Any]:
    """The parts of a batch, which is x, (x,), (x, y) or (x, y, sample_weight)."""
    if not isinstance(data, tuple | list):
        return data, None, None
    if not 1 <= len(data) <= 3:
        raise ValueError(f"a batch is x, (x, y) or (x, y, sample_weight), and this one has {len(data)} parts")
    x, y, sample_weight = (*data, None, None)[:3]
    return x, y, sample_weight
