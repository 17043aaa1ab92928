/* Random tensors, with the numbers that TensorFlow gives. Each op has two forms. One takes a state, a variable of
 * i64[3] that moves on with each use: see tengra/seeds.h. The other takes a seed, i32[2] or i64[2], and depends on
 * nothing else. A bound, a mean or a deviation may be NULL, for its default. */
#ifndef TENGRA_OPS_RANDOM_H
#define TENGRA_OPS_RANDOM_H

#include <tengra/apply.h>

/* In [minval, maxval), by default [0, 1). Integers with neither bound take any value. */
TG_API tg_value tg_random_uniform_at(tg_loc where, tg_graph *graph, tg_ints shape, tg_variable *state, tg_value minval,
                                     tg_value maxval, tg_dtype dtype);
TG_API tg_value tg_stateless_uniform_at(tg_loc where, tg_graph *graph, tg_ints shape, tg_value seed, tg_value minval,
                                        tg_value maxval, tg_dtype dtype);
#define tg_random_uniform(...) tg_random_uniform_at(TG_HERE, __VA_ARGS__)
#define tg_stateless_uniform(...) tg_stateless_uniform_at(TG_HERE, __VA_ARGS__)

/* By default with mean 0 and deviation 1. A truncated one is within two deviations of the mean. */
TG_API tg_value tg_random_normal_at(tg_loc where, tg_graph *graph, tg_ints shape, tg_variable *state, tg_value mean,
                                    tg_value stddev, tg_dtype dtype);
TG_API tg_value tg_stateless_normal_at(tg_loc where, tg_graph *graph, tg_ints shape, tg_value seed, tg_value mean,
                                       tg_value stddev, tg_dtype dtype);
TG_API tg_value tg_random_truncated_normal_at(tg_loc where, tg_graph *graph, tg_ints shape, tg_variable *state,
                                              tg_value mean, tg_value stddev, tg_dtype dtype);
TG_API tg_value tg_stateless_truncated_normal_at(tg_loc where, tg_graph *graph, tg_ints shape, tg_value seed,
                                                 tg_value mean, tg_value stddev, tg_dtype dtype);
#define tg_random_normal(...) tg_random_normal_at(TG_HERE, __VA_ARGS__)
#define tg_stateless_normal(...) tg_stateless_normal_at(TG_HERE, __VA_ARGS__)
#define tg_random_truncated_normal(...) tg_random_truncated_normal_at(TG_HERE, __VA_ARGS__)
#define tg_stateless_truncated_normal(...) tg_stateless_truncated_normal_at(TG_HERE, __VA_ARGS__)

/* The rows, in a random order. */
TG_API tg_value tg_random_shuffle_at(tg_loc where, tg_graph *graph, tg_value value, tg_variable *state);
TG_API tg_value tg_stateless_shuffle_at(tg_loc where, tg_graph *graph, tg_value value, tg_value seed);
#define tg_random_shuffle(...) tg_random_shuffle_at(TG_HERE, __VA_ARGS__)
#define tg_stateless_shuffle(...) tg_stateless_shuffle_at(TG_HERE, __VA_ARGS__)

/* For logits [batch, classes], classes as [batch, num_samples], of i32 or i64. */
TG_API tg_value tg_random_categorical_at(tg_loc where, tg_graph *graph, tg_value logits, tg_variable *state,
                                         int64_t num_samples, tg_dtype dtype);
TG_API tg_value tg_stateless_categorical_at(tg_loc where, tg_graph *graph, tg_value logits, tg_value seed,
                                            int64_t num_samples, tg_dtype dtype);
#define tg_random_categorical(...) tg_random_categorical_at(TG_HERE, __VA_ARGS__)
#define tg_stateless_categorical(...) tg_stateless_categorical_at(TG_HERE, __VA_ARGS__)

/* Zeroes each element with probability `rate`, and scales the rest to keep the mean. The mask has `noise_shape`, which
 * may be TG_DEFAULT_INTS, and is broadcast. */
TG_API tg_value tg_dropout_at(tg_loc where, tg_graph *graph, tg_value x, tg_variable *state, double rate,
                              tg_ints noise_shape);
TG_API tg_value tg_stateless_dropout_at(tg_loc where, tg_graph *graph, tg_value x, tg_value seed, double rate,
                                        tg_ints noise_shape);
#define tg_dropout(...) tg_dropout_at(TG_HERE, __VA_ARGS__)
#define tg_stateless_dropout(...) tg_stateless_dropout_at(TG_HERE, __VA_ARGS__)

/* New seeds from one: as [num, 2], and one that also depends on an integer scalar. */
TG_API tg_value tg_stateless_split_at(tg_loc where, tg_graph *graph, tg_value seed, int64_t num);
TG_API tg_value tg_stateless_fold_in_at(tg_loc where, tg_graph *graph, tg_value seed, tg_value data);
#define tg_stateless_split(...) tg_stateless_split_at(TG_HERE, __VA_ARGS__)
#define tg_stateless_fold_in(...) tg_stateless_fold_in_at(TG_HERE, __VA_ARGS__)

/* What a state holds for a seed of up to three integers, the last of which is the key. */
TG_API tg_value tg_create_rng_state_at(tg_loc where, tg_graph *graph, tg_value seed);
#define tg_create_rng_state(...) tg_create_rng_state_at(TG_HERE, __VA_ARGS__)

/* Moves on as drawing `delta` elements would, and gives what the state held. */
TG_API tg_value tg_rng_skip_at(tg_loc where, tg_graph *graph, tg_variable *state, tg_value delta);
#define tg_rng_skip(...) tg_rng_skip_at(TG_HERE, __VA_ARGS__)

#endif
