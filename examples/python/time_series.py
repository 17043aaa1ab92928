"""Sensors that each report a different number of readings. One compiled function scores every reading and sums up
each sensor, with no padding, and NumPy checks what it gives."""

from typing import Any

import numpy as np

import tengra as tf

FEATURES, HIDDEN = 4, 8

random = np.random.default_rng(0)
weights = random.standard_normal((FEATURES, HIDDEN), np.float32)
metric = np.diag(random.random(HIDDEN, np.float32))


def quadratic_form(hidden: tf.Tensor) -> tf.Tensor:
    return tf.einsum("ni,ij,nj->n", hidden, metric, hidden)


@tf.function(input_signature=[tf.RaggedTensorSpec([None, None, FEATURES], tf.float32, ragged_rank=1)])
def summarise(series: tf.RaggedTensor) -> dict[str, Any]:
    hidden = tf.tanh(tf.ragged.map_flat_values(tf.matmul, series, weights))
    scores = tf.ragged.map_flat_values(quadratic_form, hidden)
    return {
        "scores": scores,
        "mean": tf.reduce_mean(scores, axis=1),
        "std": tf.math.reduce_std(scores, axis=1),
        "peak": tf.reduce_max(scores, axis=1),
    }


def check(lengths: list[int]) -> None:
    readings = random.standard_normal((sum(lengths), FEATURES), np.float32)
    summary = summarise(tf.RaggedTensor.from_row_lengths(readings, lengths))
    for sensor, own in enumerate(np.split(readings, np.cumsum(lengths)[:-1])):
        found = [float(summary[name][sensor]) for name in ("mean", "std", "peak")]
        if not len(own):
            assert np.isnan(found[0])
            continue
        print(f"{len(own):6} readings: mean {found[0]:.3f}, std {found[1]:.3f}, peak {found[2]:.3f}")
        hidden = np.tanh(own.astype(np.float64) @ weights)
        scores = ((hidden @ metric) * hidden).sum(axis=1)
        np.testing.assert_allclose(summary["scores"][sensor], scores, atol=1e-4)
        np.testing.assert_allclose(found, [scores.mean(), scores.std(), scores.max()], atol=1e-4)


if __name__ == "__main__":
    check([3, 1, 0, 5])
    check([2, 20_000, 0, 0, 17])  # the same compiled code
