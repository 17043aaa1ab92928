"""A classifier from raw strings to probabilities, as one compiled function: lower, split, look up, average, score.

With an argument such as out/classifier, it also writes the library that ../text_classifier/main.c calls."""

import sys

import numpy as np

import tengra as tf

# An embedding says how good and how bad a word is. The last is for all other words.
WORDS = ["good", "great", "génial", "bad", "awful"]
embeddings = tf.constant([[1, 0], [2, 0], [2, 0], [0, 1], [0, 2], [0, 0]], tf.float32)
weights = tf.constant([[-1, 1], [1, -1]], tf.float32)
vocabulary = tf.lookup.StaticVocabularyTable(
    tf.lookup.KeyValueTensorInitializer(WORDS, tf.range(len(WORDS), dtype=tf.int64)), num_oov_buckets=1
)


@tf.function(input_signature=[tf.TensorSpec([None], tf.string, name="texts")])
def classify(texts: tf.Tensor) -> tf.Tensor:
    ids = vocabulary.lookup(tf.strings.split(tf.strings.lower(texts, "utf-8")))
    total = tf.reduce_sum(tf.nn.embedding_lookup(embeddings, ids), axis=1)
    mean = tf.math.divide_no_nan(total, tf.cast(ids.row_lengths(), tf.float32)[:, None])
    return tf.nn.softmax(mean @ weights)


if __name__ == "__main__":
    goodness = {"A GREAT film": 2 / 3, "bad  and awful\tacting": -3 / 4, "": 0, "GÉNIAL": 2}
    positive = classify(list(goodness)).numpy()[:, 1]
    for text, probability in zip(goodness, positive, strict=True):
        print(f"{probability:.3f}  {text!r}")
    np.testing.assert_allclose(positive, 1 / (1 + np.exp(-2 * np.array(list(goodness.values())))), atol=1e-6)
    if len(sys.argv) > 1:
        classify.export(sys.argv[1])
