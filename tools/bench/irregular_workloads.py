"""Ragged, sparse and string workloads, spelled once for each contender.

Tengra and TensorFlow share one plain spelling, and each other peer has its best usual one. A spelling takes the
contender's module and the NumPy operands by name, and returns the call to time. This file runs in each contender's own
Python, so it imports only NumPy.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
Call = Callable[[], Any]
Spelling = Callable[..., Call]
Random = np.random.Generator
DENSE = "dense"


@dataclass(frozen=True)
class Workload:
    name: str
    data: Callable[[Random], Arrays]
    numpy: Callable[..., Array]  # the reference, which gets its floats in float64
    tf: Spelling
    peers: dict[str, Spelling] = field(default_factory=dict)
    dense: "Workload | None" = None  # as many elements in rows of the mean length, which Tengra runs in turn with it

    def spelling(self, contender: str) -> Spelling | None:
        if contender == DENSE:
            return self.dense.tf if self.dense else None
        return self.tf if contender in ("tengra", "tensorflow") else self.peers.get(contender)


def normal(random: Random, *shape: int) -> Array:
    return random.standard_normal(shape, dtype=np.float32)


def splits_of(lengths: Array) -> Array:
    return np.concatenate([[0], np.cumsum(lengths)])


def random_splits(random: Random, rows: int, mean: int) -> Array:
    """No row is empty, since the peers differ on the mean of one."""
    return splits_of(random.integers(1, 2 * mean, rows))


def row_ids(splits: Array) -> Array:
    return np.repeat(np.arange(len(splits) - 1), np.diff(splits))


def traced(tf: Any, function: Callable[..., Any], *operands: Any) -> Call:
    return partial(tf.function(function), *operands)


def jitted(jax: Any, function: Callable[..., Any], *operands: Array) -> Call:
    compiled, on_device = jax.jit(function), jax.device_put(operands)
    if jax.default_backend() == "gpu":  # where a batch of calls is waited for
        return partial(compiled, *on_device)
    return lambda: compiled(*on_device).block_until_ready()


def embedding_mean(rows: int, vocabulary: int, width: int) -> Workload:
    def data(random: Random) -> Arrays:
        splits = random_splits(random, rows, 32)
        ids = random.integers(vocabulary, size=splits[-1])
        return {"table": normal(random, vocabulary, width), "ids": ids, "splits": splits}

    def in_numpy(table: Array, ids: Array, splits: Array) -> Array:
        return np.add.reduceat(table[ids], splits[:-1]) / np.diff(splits)[:, None]

    def in_tf(tf: Any, table: Array, ids: Array, splits: Array) -> Call:
        bags = tf.RaggedTensor.from_row_splits(ids, splits)
        return traced(tf, lambda table, bags: tf.reduce_mean(tf.gather(table, bags), axis=1), tf.constant(table), bags)

    def in_torch(torch: Any, table: Array, ids: Array, splits: Array) -> Call:
        return partial(torch.nn.functional.embedding_bag, *map(torch.tensor, (ids, table, splits[:-1])), mode="mean")

    def in_jax(jax: Any, table: Array, ids: Array, splits: Array) -> Call:
        def mean(table: Any, ids: Any, owners: Any, lengths: Any) -> Any:
            return jax.ops.segment_sum(table[ids], owners, rows, indices_are_sorted=True) / lengths[:, None]

        return jitted(jax, mean, table, ids, row_ids(splits), np.diff(splits))

    name = f"embedding mean, {rows} bags from {vocabulary}x{width}"
    return Workload(name, data, in_numpy, in_tf, {"torch": in_torch, "jax": in_jax})


def ragged_softmax(title: str, draw_splits: Callable[[Random], Array], dense: Workload | None = None) -> Workload:
    def data(random: Random) -> Arrays:
        splits = draw_splits(random)
        return {"values": normal(random, splits[-1]), "splits": splits}

    def in_numpy(values: Array, splits: Array) -> Array:
        owners = row_ids(splits)
        return np.exp(values) / np.bincount(owners, np.exp(values))[owners]

    def in_tf(tf: Any, values: Array, splits: Array) -> Call:
        return traced(tf, lambda x: tf.nn.softmax(x).values, tf.RaggedTensor.from_row_splits(values, splits))

    def in_torch(torch: Any, values: Array, splits: Array) -> Call:
        x, offsets, owners = map(torch.tensor, (values, splits, row_ids(splits)))

        def softmax() -> Any:
            powers = (x - torch.segment_reduce(x, "max", offsets=offsets).index_select(0, owners)).exp_()
            return powers / torch.segment_reduce(powers, "sum", offsets=offsets).index_select(0, owners)

        return softmax

    def in_jax(jax: Any, values: Array, splits: Array) -> Call:
        rows = {"num_segments": len(splits) - 1, "indices_are_sorted": True}

        def softmax(x: Any, owners: Any) -> Any:
            powers = jax.numpy.exp(x - jax.ops.segment_max(x, owners, **rows)[owners])
            return powers / jax.ops.segment_sum(powers, owners, **rows)[owners]

        return jitted(jax, softmax, values, row_ids(splits))

    return Workload(f"ragged softmax, {title}", data, in_numpy, in_tf, {"torch": in_torch, "jax": in_jax}, dense)


def dense_softmax(rows: int, length: int) -> Workload:
    return Workload(
        f"dense softmax, {rows} rows of {length}",
        lambda random: {"x": normal(random, rows, length)},
        lambda x: np.exp(x) / np.exp(x).sum(-1, keepdims=True),
        lambda tf, x: traced(tf, tf.nn.softmax, tf.constant(x)),
    )


def sparse_matmul(side: int, entries: int, width: int) -> Workload:
    splits = np.arange(side + 1) * entries

    def data(random: Random) -> Arrays:
        columns = np.concatenate([np.sort(random.choice(side, entries, replace=False)) for _ in range(side)])
        return {"values": normal(random, side * entries), "columns": columns, "dense": normal(random, side, width)}

    def in_numpy(values: Array, columns: Array, dense: Array) -> Array:
        return np.add.reduceat(values[:, None] * dense[columns], splits[:-1])

    def in_tf(tf: Any, values: Array, columns: Array, dense: Array) -> Call:
        matrix = tf.SparseTensor(np.stack([row_ids(splits), columns], 1), values, [side, side])
        return traced(tf, tf.sparse.sparse_dense_matmul, matrix, tf.constant(dense))

    def in_torch(torch: Any, values: Array, columns: Array, dense: Array) -> Call:
        parts = map(torch.tensor, (splits.astype(np.int32), columns.astype(np.int32), values))
        return partial(torch.matmul, torch.sparse_csr_tensor(*parts, (side, side)), torch.tensor(dense))

    def in_scipy(scipy: Any, values: Array, columns: Array, dense: Array) -> Call:
        return partial(scipy.sparse.csr_array((values, columns, splits), (side, side)).dot, dense)

    def in_jax(jax: Any, values: Array, columns: Array, dense: Array) -> Call:
        def product(values: Any, columns: Any, dense: Any, owners: Any) -> Any:
            return jax.ops.segment_sum(values[:, None] * dense[columns], owners, side, indices_are_sorted=True)

        return jitted(jax, product, values, columns, dense, row_ids(splits))

    name = f"sparse {side}x{side}, {entries} a row, by {side}x{width}"
    return Workload(name, data, in_numpy, in_tf, {"torch": in_torch, "jax": in_jax, "scipy": in_scipy})


def parse_lines(count: int) -> Workload:
    def data(random: Random) -> Arrays:
        rows = (100 * normal(random, length) for length in random.integers(1, 32, count))
        return {"lines": np.array([b" ".join(b"%.4f" % x for x in row) for row in rows], object)}

    def in_numpy(lines: Array) -> Array:
        return np.array([float(word) for line in lines for word in line.split()])

    def in_tf(tf: Any, lines: Array) -> Call:
        return traced(tf, lambda lines: tf.strings.to_number(tf.strings.split(lines)).values, tf.constant(lines))

    return Workload(f"split and parse {count} lines of numbers", data, in_numpy, in_tf)


def ragged_attention(rows: int, mean: int, depth: int, by_matmuls: bool) -> Workload:
    """TensorFlow has only the spelling by matmuls."""

    def data(random: Random) -> Arrays:
        splits = random_splits(random, rows, mean)
        return {name: normal(random, splits[-1], depth) for name in "qkv"} | {"splits": splits}

    def in_numpy(q: Array, k: Array, v: Array, splits: Array) -> Array:
        spans = list(map(slice, splits[:-1], splits[1:]))
        weights = (np.exp(q[span] @ k[span].T * depth**-0.5) for span in spans)
        return np.concatenate([w @ v[span] / w.sum(1, keepdims=True) for w, span in zip(weights, spans, strict=True)])

    def in_tf(tf: Any, splits: Array, **qkv: Array) -> Call:
        def spelled(q: Any, k: Any, v: Any) -> Any:
            return tf.matmul(tf.nn.softmax(tf.matmul(q, k, transpose_b=True) * depth**-0.5), v)

        attend = spelled if by_matmuls or tf.__name__ == "tensorflow" else tf.ragged.attention
        operands = (tf.RaggedTensor.from_row_splits(x, splits) for x in qkv.values())
        return traced(tf, lambda q, k, v: attend(q, k, v).values, *operands)

    def in_torch(torch: Any, splits: Array, **qkv: Array) -> Call:
        lengths = np.diff(splits)
        mask = torch.tensor(np.arange(lengths.max()) < lengths[:, None])
        split = (torch.tensor(x).split(lengths.tolist()) for x in qkv.values())
        padded = [torch.nn.utils.rnn.pad_sequence(x, batch_first=True)[:, None] for x in split]
        return lambda: torch.nn.functional.scaled_dot_product_attention(*padded, mask[:, None, None])[:, 0][mask]

    name = f"ragged attention{' by matmuls' * by_matmuls}, {rows} rows of about {mean}x{depth}"
    return Workload(name, data, in_numpy, in_tf, {"torch": in_torch})


def all_workloads(quick: bool) -> list[Workload]:
    divisor = 256 if quick else 1
    rows = 32768 // divisor
    one_long_row = np.zeros(32 * rows, np.int64)
    one_long_row[rows] = 32 * rows
    return [
        embedding_mean(8192 // divisor, 50000 // divisor, 64),
        sparse_matmul(16384 // divisor, 16, 64),
        ragged_attention(max(128 // divisor, 2), 128, 64, by_matmuls=False),
        ragged_attention(max(128 // divisor, 2), 128, 64, by_matmuls=True),
        ragged_attention(2048 // divisor, 16, 64, by_matmuls=False),
        ragged_softmax(
            f"{rows} rows of about 32", lambda random: random_splits(random, rows, 32), dense_softmax(rows, 32)
        ),
        ragged_softmax(
            f"{8 * rows} rows of about 4", lambda random: random_splits(random, 8 * rows, 4), dense_softmax(8 * rows, 4)
        ),
        ragged_softmax(f"one row among {32 * rows} empty", lambda _: splits_of(one_long_row)),
        parse_lines(20000 // divisor),
    ]
