"""What a Dataset does to a stream of items, which are its elements or only their positions."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import tengra as tf

Stream = Callable[[], Iterator[Any]]

_DRAWN_AT_ONCE = 256


def fresh_seed() -> int:
    """One that tf.random.set_seed() decides."""
    with tf.init_scope():
        return int(tf.random.uniform([], 0, 2**62, tf.int64))


def chunks(items: Iterator[Any], size: int, drop_remainder: bool = False) -> Iterator[list[Any]]:
    while chunk := list(itertools.islice(items, size)):
        if len(chunk) == size or not drop_remainder:
            yield chunk


def repeated(stream: Stream, count: int | None) -> Iterator[Any]:
    def passes() -> Iterator[Iterator[Any]]:
        for _ in itertools.count() if count is None else range(count):
            items = stream()
            if not (first := list(itertools.islice(items, 1))):
                return
            yield itertools.chain(first, items)

    return itertools.chain.from_iterable(passes())


class Shuffle:
    """Each item is drawn from a buffer, in which the next one takes its place."""

    def __init__(self, stream: Stream, buffer_size: int, seed: int, reshuffle: bool) -> None:
        self.seed = seed
        self.passes = 0
        self._stream, self._buffer_size, self._reshuffle = stream, buffer_size, reshuffle

    def __call__(self) -> Iterator[Any]:
        random = np.random.default_rng([self.seed % 2**64, self.passes])
        self.passes += self._reshuffle
        return itertools.chain.from_iterable(self._runs(random))

    def _runs(self, random: np.random.Generator) -> Iterator[list[Any]]:
        items = self._stream()
        buffer = list(itertools.islice(items, self._buffer_size))
        for run in chunks(items, min(_DRAWN_AT_ONCE, self._buffer_size)):
            for i, slot in enumerate(random.integers(len(buffer), size=len(run)).tolist()):
                run[i], buffer[slot] = buffer[slot], run[i]
            yield run
        yield [buffer[slot] for slot in random.permutation(len(buffer)).tolist()]


class Cache:
    """Keeps the first pass that reaches its end."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._kept: list[Any] | None = None

    def __call__(self) -> Iterator[Any]:
        return self._record() if self._kept is None else iter(self._kept)

    def _record(self) -> Iterator[Any]:
        seen = []
        for item in self._stream():
            seen.append(item)
            yield item
        self._kept = seen
