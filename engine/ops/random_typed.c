/* The typed functions of random.c's ops. */
#include "engine/typed.h"

tg_value tg_random_uniform_at(tg_loc where, tg_graph *graph, tg_ints shape, tg_variable *state, tg_value minval,
                              tg_value maxval, tg_dtype dtype) {
    return TG_APPLY(where, graph, "random_uniform", tg_give_ints(shape), tg_give_variable(state),
                    tg_give_optional(minval), tg_give_optional(maxval), tg_give_dtype(dtype));
}

tg_value tg_stateless_uniform_at(tg_loc where, tg_graph *graph, tg_ints shape, tg_value seed, tg_value minval,
                                 tg_value maxval, tg_dtype dtype) {
    return TG_APPLY(where, graph, "stateless_uniform", tg_give_ints(shape), tg_give(seed), tg_give_optional(minval),
                    tg_give_optional(maxval), tg_give_dtype(dtype));
}

tg_value tg_random_normal_at(tg_loc where, tg_graph *graph, tg_ints shape, tg_variable *state, tg_value mean,
                             tg_value stddev, tg_dtype dtype) {
    return TG_APPLY(where, graph, "random_normal", tg_give_ints(shape), tg_give_variable(state), tg_give_optional(mean),
                    tg_give_optional(stddev), tg_give_dtype(dtype));
}

tg_value tg_stateless_normal_at(tg_loc where, tg_graph *graph, tg_ints shape, tg_value seed, tg_value mean,
                                tg_value stddev, tg_dtype dtype) {
    return TG_APPLY(where, graph, "stateless_normal", tg_give_ints(shape), tg_give(seed), tg_give_optional(mean),
                    tg_give_optional(stddev), tg_give_dtype(dtype));
}

tg_value tg_random_truncated_normal_at(tg_loc where, tg_graph *graph, tg_ints shape, tg_variable *state, tg_value mean,
                                       tg_value stddev, tg_dtype dtype) {
    return TG_APPLY(where, graph, "random_truncated_normal", tg_give_ints(shape), tg_give_variable(state),
                    tg_give_optional(mean), tg_give_optional(stddev), tg_give_dtype(dtype));
}

tg_value tg_stateless_truncated_normal_at(tg_loc where, tg_graph *graph, tg_ints shape, tg_value seed, tg_value mean,
                                          tg_value stddev, tg_dtype dtype) {
    return TG_APPLY(where, graph, "stateless_truncated_normal", tg_give_ints(shape), tg_give(seed),
                    tg_give_optional(mean), tg_give_optional(stddev), tg_give_dtype(dtype));
}

tg_value tg_random_shuffle_at(tg_loc where, tg_graph *graph, tg_value x, tg_variable *state) {
    return TG_APPLY(where, graph, "random_shuffle", tg_give(x), tg_give_variable(state));
}

tg_value tg_stateless_shuffle_at(tg_loc where, tg_graph *graph, tg_value x, tg_value seed) {
    return TG_APPLY(where, graph, "stateless_shuffle", tg_give(x), tg_give(seed));
}

tg_value tg_random_categorical_at(tg_loc where, tg_graph *graph, tg_value logits, tg_variable *state, int64_t count,
                                  tg_dtype dtype) {
    return TG_APPLY(where, graph, "random_categorical", tg_give(logits), tg_give_variable(state), tg_give_int(count),
                    tg_give_dtype(dtype));
}

tg_value tg_stateless_categorical_at(tg_loc where, tg_graph *graph, tg_value logits, tg_value seed, int64_t count,
                                     tg_dtype dtype) {
    return TG_APPLY(where, graph, "stateless_categorical", tg_give(logits), tg_give(seed), tg_give_int(count),
                    tg_give_dtype(dtype));
}

tg_value tg_dropout_at(tg_loc where, tg_graph *graph, tg_value x, tg_variable *state, double rate,
                       tg_ints noise_shape) {
    return TG_APPLY(where, graph, "dropout", tg_give(x), tg_give_variable(state), tg_give_float(rate),
                    tg_give_ints(noise_shape));
}

tg_value tg_stateless_dropout_at(tg_loc where, tg_graph *graph, tg_value x, tg_value seed, double rate,
                                 tg_ints noise_shape) {
    return TG_APPLY(where, graph, "stateless_dropout", tg_give(x), tg_give(seed), tg_give_float(rate),
                    tg_give_ints(noise_shape));
}

tg_value tg_stateless_split_at(tg_loc where, tg_graph *graph, tg_value seed, int64_t count) {
    return TG_APPLY(where, graph, "stateless_split", tg_give(seed), tg_give_int(count));
}

tg_value tg_stateless_fold_in_at(tg_loc where, tg_graph *graph, tg_value seed, tg_value data) {
    return TG_APPLY(where, graph, "stateless_fold_in", tg_give(seed), tg_give(data));
}

tg_value tg_create_rng_state_at(tg_loc where, tg_graph *graph, tg_value seed) {
    return TG_APPLY(where, graph, "create_rng_state", tg_give(seed));
}

tg_value tg_rng_skip_at(tg_loc where, tg_graph *graph, tg_variable *state, tg_value count) {
    return TG_APPLY(where, graph, "rng_skip", tg_give_variable(state), tg_give(count));
}
