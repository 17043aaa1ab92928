"""What the parts of Keras share: names, look-up by name, and ragged values."""

from __future__ import annotations

import collections
from collections.abc import Callable, Mapping
from typing import Any

import tengra as tf
from tengra._module import snake_case
from tengra._structured import as_value
from tengra.data._streams import fresh_seed

Activation = Callable[[Any], Any]
Logs = dict[str, Any]

EPSILON = 1e-7

name_counts: collections.Counter[str] = collections.Counter()


def unique_name(kind: str) -> str:
    """dense, dense_1, dense_2 and so on."""
    name = snake_case(kind)
    name_counts[name] += 1
    return name if name_counts[name] == 1 else f"{name}_{name_counts[name] - 1}"


def by_name(what: str, identifier: Any, table: Mapping[str, Any]) -> Any:
    """A callable as it is, or the table's entry for a name such as "GlorotUniform" or "glorot_uniform"."""
    found = table.get(snake_case(identifier)) if isinstance(identifier, str) else identifier
    if not callable(found):
        raise ValueError(f"{identifier!r} is no {what} that Tengra has. Pass a callable, or one of: {', '.join(table)}")
    return found() if isinstance(found, type) else found


def refuse(owner: str, **is_given: object) -> None:
    """Raises for the first of these arguments that was given."""
    for name, given in is_given.items():
        if given:
            raise NotImplementedError(f"Tengra's {owner} does not support this {name}")


def as_dtype(value: Any, dtype: Any) -> Any:
    """A tensor of any kind, of that dtype."""
    value = as_value(value)
    return value if value.dtype == dtype else tf.cast(value, dtype)


def on_values(function: Callable[[Any], Any], x: Any) -> Any:
    """The function of a dense tensor, or of a ragged one's flat values."""
    return x.with_flat_values(function(x.flat_values)) if isinstance(x, tf.RaggedTensor) else function(x)


def flat(x: Any) -> Any:
    return x.flat_values if isinstance(x, tf.RaggedTensor) else x


def same_rank(a: Any, b: Any) -> tuple[Any, Any]:
    """Matches [n] with [n, 1], which would otherwise broadcast to [n, n]."""
    if a.shape.rank + 1 == b.shape.rank and b.shape[-1] == 1:
        return (tf.expand_dims(a, -1), b) if a.shape.rank == 1 else (a, tf.squeeze(b, -1))
    if b.shape.rank + 1 == a.shape.rank and a.shape[-1] == 1:
        b, a = same_rank(b, a)
    return a, b


def weights_for(values: Any, sample_weight: Any) -> Any:
    """A weight for each of the values, from weights along their first axes."""
    weights = as_dtype(flat(sample_weight), values.dtype)
    if weights.shape.rank == values.shape.rank + 1:
        weights = tf.squeeze(weights, -1)
    while 0 < weights.shape.rank < values.shape.rank:
        weights = tf.expand_dims(weights, -1)
    return tf.broadcast_to(weights, tf.shape(values))


def new_generator(seed: int | None = None) -> tf.random.Generator:
    """With no seed, one that tf.random.set_seed() decides."""
    with tf.init_scope():
        return tf.random.Generator.from_seed([0, 0, fresh_seed() if seed is None else seed])
