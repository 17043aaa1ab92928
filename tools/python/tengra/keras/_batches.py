"""Whatever fit(), evaluate() and predict() are given, as a Dataset of batches."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

import tengra as tf
from tengra import nest
from tengra._structured import any_batch, as_value
from tengra.data._dataset import Dataset
from tengra.data._rows import by_row, row_count, rows
from tengra.keras._common import as_dtype
from tengra.keras.utils import unpack_x_y_sample_weight

DEFAULT_BATCH_SIZE = 32


def _holds_arrays(items: Any) -> bool:
    return any(isinstance(item, Mapping) or getattr(item, "shape", ()) != () for item in items)


def to_tensors(value: Any, dtype: str) -> Any:
    """A list of arrays is several inputs, and a list of numbers is one. float64 becomes the model's dtype."""
    if isinstance(value, Mapping):
        return {key: to_tensors(part, dtype) for key, part in value.items()}
    if isinstance(value, tuple) or (isinstance(value, list) and _holds_arrays(value[:1])):
        return tuple(to_tensors(part, dtype) for part in value)
    if isinstance(value, Iterator):
        raise TypeError("a model takes arrays, tensors or a Dataset: wrap a generator in Dataset.from_generator()")
    if isinstance(value, np.ndarray) and value.dtype == np.float64:
        return tf.constant(value, dtype)
    value = as_value(value)
    return as_dtype(value, dtype) if value is not None and value.dtype == tf.float64 else value


def pack(x: Any, y: Any, sample_weight: Any, dtype: str) -> Any:
    """A batch as a step takes it."""
    parts = to_tensors((x, y, sample_weight), dtype)
    if sample_weight is not None:
        return parts
    if y is not None:
        return parts[:2]
    return parts[:1] if isinstance(parts[0], tuple) else parts[0]


def _between(data: Any, start: int, stop: int) -> Any:
    return nest.map_structure(lambda x: x if x is None else rows(by_row(x), np.arange(start, stop)), data)


def count_rows(data: Any) -> int:
    counts = {row_count(x) for x in nest.flatten(data) if x is not None}
    if len(counts) != 1:
        raise ValueError(f"x, y and sample_weight must have one number of samples, and have {sorted(counts)}")
    return counts.pop()


def split(data: Any, fraction: float) -> tuple[Any, Any]:
    """The samples to train on, and the last ones to validate on."""
    count = count_rows(data)
    kept = math.floor(count * (1 - fraction))
    if not 0 < kept < count:
        raise ValueError(f"validation_split={fraction} leaves one part of {count} samples empty")
    return _between(data, 0, kept), _between(data, kept, count)


def with_class_weights(data: Any, class_weight: Mapping[int, float]) -> Any:
    """The batch with sample weights. A class that is not named weighs 1."""
    x, y, sample_weight = unpack_x_y_sample_weight(data)
    if sample_weight is not None or y is None or nest.is_nested(y):
        raise ValueError("class_weight needs one tensor of labels, and no sample_weight")
    y_classes = y
    if y.shape.rank > 1:
        y_classes = tf.squeeze(y, -1) if y.shape[-1] == 1 else tf.argmax(y, -1)
    labels = tf.cast(tf.round(y_classes) if y_classes.dtype.is_floating else y_classes, tf.int64)
    table = [float(class_weight.get(label, 1)) for label in range(max(class_weight) + 2)]
    return x, y, tf.gather(table, tf.minimum(labels, len(table) - 1))


def from_tensors(data: Any, batch_size: int | None, shuffle: bool = False) -> Dataset:
    count = count_rows(data)
    samples = Dataset.from_tensor_slices(data)
    if shuffle:
        samples = samples.shuffle(max(count, 1), seed=0)  # each epoch sets the seed
    return samples.batch(DEFAULT_BATCH_SIZE if batch_size is None else batch_size)


def check_dataset(dataset: Dataset, **others: Any) -> Dataset:
    for name, value in others.items():
        if value is not None:
            raise ValueError(f"`{name}` cannot be given with a Dataset, whose elements are whole batches")
    if any(spec and spec.shape.rank == 0 for spec in nest.flatten(dataset.element_spec)):
        raise ValueError(f"the Dataset's elements must be batches, and are {dataset.element_spec}: call batch()")
    return dataset


def _share(batch: Any) -> Any:
    rank, size, count = tf.distribute.rank(), tf.distribute.size(), count_rows(batch)
    return batch if count < size else _between(batch, count * rank // size, count * (rank + 1) // size)


def sharded(batches: Dataset) -> Dataset:
    """This rank's part of each batch, whose order is the first rank's. A batch too small to divide goes to all."""
    if tf.distribute.size() == 1:
        return batches
    for shuffle in batches._shuffles:
        state = tf.Variable([shuffle.seed, shuffle.passes], dtype=tf.int64)
        tf.distribute.broadcast([state])
        shuffle.seed, shuffle.passes = state.numpy().tolist()
    specs = nest.map_structure(any_batch, batches.element_spec)
    return dataclasses.replace(batches, element_spec=specs, _stream=lambda: map(_share, batches), _sliced=None)


class Epochs:
    """Each is a pass over the batches, or the next `steps` of them. At the batches' end they start again."""

    def __init__(self, batches: Dataset, steps: int | None) -> None:
        if steps is None and batches._length == math.inf:
            raise ValueError("the Dataset has no end, so the number of steps must be given")
        if steps is not None and steps <= 0:
            raise ValueError(f"the number of steps must be positive, and is {steps}")
        self.batches, self._limit = batches, steps
        self.steps = steps or (None if batches._length is None else len(batches))
        self._rest: Iterator[Any] = iter(())

    def __iter__(self) -> Iterator[Any]:
        if not (first := list(itertools.islice(self._rest, 1))):
            self._rest = iter(self.batches)
            if not (first := list(itertools.islice(self._rest, 1))):
                raise ValueError("there are no samples")
        return itertools.islice(itertools.chain(first, self._rest), self._limit)
