/* Distributions, drawn from a stream of Philox words in the order in which TensorFlow's CPU kernels draw them. */
#ifndef TG_ENGINE_OPS_SAMPLING_H
#define TG_ENGINE_OPS_SAMPLING_H

#include "engine/ops/ops.h"

/* A key and the halves of a counter, as i64 scalars. */
typedef struct tg_random_stream {
    tg_node *key, *low, *high;
} tg_random_stream;

/* Any integers of 32 or 64 bits. */
tg_node *tg_sample_bits(tg_builder *b, tg_random_stream stream, const tg_shape *shape, tg_dtype dtype);
/* In [0, 1). */
tg_node *tg_sample_uniform(tg_builder *b, tg_random_stream stream, const tg_shape *shape, tg_dtype dtype);
/* With mean 0 and deviation 1. The second has only values in (-2, 2). */
tg_node *tg_sample_normal(tg_builder *b, tg_random_stream stream, const tg_shape *shape, tg_dtype dtype);
tg_node *tg_sample_truncated_normal(tg_builder *b, tg_random_stream stream, const tg_shape *shape, tg_dtype dtype);
/* For logits [batch, classes], classes as i64 [batch, count]. */
tg_node *tg_sample_categorical(tg_builder *b, tg_random_stream stream, tg_node *logits, tg_size count);
/* As i64 [count]. */
tg_node *tg_sample_permutation(tg_builder *b, tg_random_stream stream, tg_size count);

#endif
