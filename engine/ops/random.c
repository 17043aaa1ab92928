/* Random ops. Each has two forms, which differ only in their second parameter: a variable that holds a counter and a
 * key, and moves on with each use, or a seed, which gives the same numbers every time. */
#include "engine/arguments.h"
#include "engine/ops/axes.h"
#include "engine/ops/sampling.h"
#include "engine/typed.h"
#include "ir/state.h"

enum { SOURCE = 1 };
enum { LOW, HIGH, KEY, STATE_SIZE };
enum { BLOCKS_PER_ELEMENT = 256 };

/* Gives the stream at the present counter, and adds `blocks`, an i64 scalar, to that. */
static tg_random_stream advance(tg_builder *b, tg_variable *variable, tg_node *blocks) {
    tg_node *state = tg_build_read(b, variable);
    if (state->type.dtype != TG_I64 || tg_rank_of(state) != 1 || !tg_size_is(state->type.shape.dims[0], STATE_SIZE))
        tg_fail(b, TG_INVALID_ARGUMENT, "'state' must be i64[3], not %s", tg_type_of(b, state));
    tg_node *parts[STATE_SIZE];
    for (int i = 0; i < STATE_SIZE; i++) parts[i] = tg_compose_at(b, state, 0, i);
    tg_random_stream stream = {parts[KEY], parts[LOW], parts[HIGH]};
    tg_node *before = tg_build_bitcast(b, stream.low, TG_U64);
    tg_node *after = tg_build_binary(b, TG_OP_ADD, before, tg_build_bitcast(b, blocks, TG_U64));
    parts[LOW] = tg_build_bitcast(b, after, TG_I64);
    parts[HIGH] = tg_build_binary(b, TG_OP_ADD, stream.high,
                                  tg_build_cast(b, tg_build_binary(b, TG_OP_LT, after, before), TG_I64));
    tg_build_assign(b, variable, tg_compose_stack(b, STATE_SIZE, parts, 0));
    return stream;
}

static void expect_i32_or_i64(tg_builder *b, tg_dtype dtype, const char *what) {
    if (dtype != TG_I32 && dtype != TG_I64)
        tg_fail(b, TG_INVALID_ARGUMENT, "%s must be i32 or i64, not %s", what, tg_dtype_name(dtype));
}

/* The seed is encrypted first, so that seeds that are alike give streams that are not. */
static tg_random_stream stream_of_seed(tg_builder *b, tg_node *seed) {
    expect_i32_or_i64(b, seed->type.dtype, "the seed");
    tg_require_shape(b, seed, "the seed", &(tg_shape){1, {tg_fixed_size(b, 2)}});
    seed = tg_build_cast(b, seed, TG_I64);
    tg_node *key = tg_build_number(b, TG_I64, (tg_number){.u = UINT64_C(0x02461e293ec8f720)});
    tg_node *low = tg_compose_at(b, seed, 0, 0), *high = tg_compose_at(b, seed, 0, 1), *halves[2];
    for (int i = 0; i < 2; i++)
        halves[i] =
            tg_build_bitcast(b, tg_build_philox(b, TG_U64, key, low, high, tg_build_scalar(b, TG_I64, 2 * i)), TG_I64);
    return (tg_random_stream){halves[0], tg_build_scalar(b, TG_I64, 0), halves[1]};
}

static tg_random_stream take_blocks(tg_builder *b, const tg_op_call *c, tg_size count) {
    const tg_argument *source = &c->in[SOURCE];
    return source->variable ? advance(b, source->variable, tg_build_size(b, count)) : stream_of_seed(b, source->node);
}

static tg_random_stream take_elements(tg_builder *b, const tg_op_call *c, const tg_shape *shape) {
    tg_sizes *sizes = &b->module->sizes;
    return take_blocks(b, c, tg_size_mul(sizes, tg_shape_elements(sizes, shape), tg_fixed_size(b, BLOCKS_PER_ELEMENT)));
}

/* ---- Ops of a shape, a source, two numbers and a dtype ---- */

enum { SHAPE = 0, FIRST = 2, SECOND = 3, DTYPE = 4 };

static tg_node *number_or(tg_builder *b, const tg_op_call *c, int parameter, double fallback) {
    tg_dtype dtype = c->in[DTYPE].dtype;
    tg_node *number = c->in[parameter].present ? c->in[parameter].node : tg_build_scalar(b, dtype, fallback);
    if (number->type.dtype != dtype)
        tg_fail(b, TG_BAD_CONVERSION, "'%s' is %s, and the dtype is %s", c->op->parameters[parameter].name,
                tg_type_of(b, number), tg_dtype_name(dtype));
    return number;
}

static tg_node *rescale(tg_builder *b, tg_node *x, tg_node *scale, tg_node *offset) {
    return tg_build_binary(b, TG_OP_ADD, tg_build_binary(b, TG_OP_MUL, x, scale), offset);
}

static tg_node *uniform_integers(tg_builder *b, const tg_op_call *c, const tg_shape *shape) {
    tg_dtype dtype = c->in[DTYPE].dtype, bits = tg_dtype_size(dtype) == sizeof(uint64_t) ? TG_U64 : TG_U32;
    if (!tg_dtype_is(dtype, TG_INTEGER) || tg_dtype_size(dtype) < sizeof(uint32_t))
        tg_fail(b, TG_BAD_CONVERSION, "it gives floats, or integers of 32 or 64 bits, not %s", tg_dtype_name(dtype));
    if (!c->in[SECOND].present) {
        if (c->in[FIRST].present) tg_fail(b, TG_BAD_CONVERSION, "integers from 'minval' need a 'maxval'");
        return tg_sample_bits(b, take_elements(b, c, shape), shape, dtype);
    }
    tg_node *lowest = number_or(b, c, FIRST, 0), *limit = number_or(b, c, SECOND, 0);
    tg_expect_rank(b, lowest, "'minval'", 0);
    tg_expect_rank(b, limit, "'maxval'", 0);
    tg_node *is_empty =
        tg_compose_with_scalar(b, TG_OP_EQ, tg_build_size(b, tg_shape_elements(&b->module->sizes, shape)), 0);
    tg_build_check(b, tg_build_binary(b, TG_OP_OR, is_empty, tg_build_binary(b, TG_OP_LT, lowest, limit)), NULL,
                   "'minval' must be less than 'maxval'", 0, NULL);
    tg_node *range = tg_build_bitcast(b, tg_build_binary(b, TG_OP_SUB, limit, lowest), bits);
    tg_node *offsets = tg_build_binary(b, TG_OP_REM, tg_sample_bits(b, take_elements(b, c, shape), shape, bits), range);
    return tg_build_binary(b, TG_OP_ADD, tg_build_bitcast(b, offsets, dtype), lowest);
}

static tg_node *uniform(tg_builder *b, tg_op_call *c) {
    tg_shape shape = tg_checked_shape(b, c->in[SHAPE].count, c->in[SHAPE].sizes);
    if (!tg_dtype_is(c->in[DTYPE].dtype, TG_FLOAT)) return uniform_integers(b, c, &shape);
    tg_node *lowest = number_or(b, c, FIRST, 0),
            *range = tg_build_binary(b, TG_OP_SUB, number_or(b, c, SECOND, 1), lowest);
    return rescale(b, tg_sample_uniform(b, take_elements(b, c, &shape), &shape, c->in[DTYPE].dtype), range, lowest);
}

typedef tg_node *sampler(tg_builder *b, tg_random_stream stream, const tg_shape *shape, tg_dtype dtype);

static tg_node *around_mean(tg_builder *b, const tg_op_call *c, sampler *sample) {
    tg_shape shape = tg_checked_shape(b, c->in[SHAPE].count, c->in[SHAPE].sizes);
    tg_node *mean = number_or(b, c, FIRST, 0), *deviation = number_or(b, c, SECOND, 1);
    tg_expect_dtype(b, &mean->type, TG_FLOAT);
    return rescale(b, sample(b, take_elements(b, c, &shape), &shape, mean->type.dtype), deviation, mean);
}

static tg_node *normal(tg_builder *b, tg_op_call *c) { return around_mean(b, c, tg_sample_normal); }
static tg_node *truncated_normal(tg_builder *b, tg_op_call *c) { return around_mean(b, c, tg_sample_truncated_normal); }

/* ---- Ops of a tensor and a source ---- */

static tg_node *shuffle(tg_builder *b, tg_op_call *c) {
    tg_sizes *sizes = &b->module->sizes;
    tg_node *x = c->in[0].node;
    if (tg_rank_of(x) == 0) return x;
    tg_size count = x->type.shape.dims[0], zero = tg_fixed_size(b, 0);
    /* One word for each row but the last. */
    tg_size blocks = tg_size_div(sizes, tg_size_add(sizes, count, tg_fixed_size(b, 2)), tg_fixed_size(b, 4));
    tg_random_stream stream =
        take_blocks(b, c, tg_size_select(sizes, tg_shape_elements(sizes, &x->type.shape), zero, blocks));
    return tg_build_gather(b, x, tg_sample_permutation(b, stream, count), 0, 0);
}

static tg_node *categorical(tg_builder *b, tg_op_call *c) {
    tg_sizes *sizes = &b->module->sizes;
    tg_node *logits = c->in[0].node;
    tg_expect_rank(b, logits, "the logits", 2);
    expect_i32_or_i64(b, c->in[3].dtype, "the dtype");
    const tg_size *dims = logits->type.shape.dims;
    tg_require(b, tg_fixed_size(b, 1), TG_AT_MOST, dims[1], "the logits, %T, have no classes", &logits->type);
    tg_size count = tg_checked_shape(b, 1, &c->in[2].size).dims[0];
    tg_shape reserved = {3, {dims[0], tg_size_ceil_div(sizes, count, tg_fixed_size(b, 4)), tg_fixed_size(b, 8)}};
    return tg_build_cast(b, tg_sample_categorical(b, take_elements(b, c, &reserved), logits, count), c->in[3].dtype);
}

static tg_shape noise_shape_of(tg_builder *b, const tg_node *x, const tg_argument *given) {
    if (!given->present) return x->type.shape;
    tg_size *dims = TG_NEW(&b->module->arena, tg_size, given->count);
    for (int i = 0; i < given->count; i++)
        dims[i] =
            given->count == tg_rank_of(x) && tg_size_is(given->sizes[i], -1) ? x->type.shape.dims[i] : given->sizes[i];
    return tg_checked_shape(b, given->count, dims);
}

/* False unless the term is a plain number. */
static bool read_rate(tg_builder *b, const tg_term *term, double *out_rate) {
    if (term->kind == TG_TERM_FLOAT)
        *out_rate = term->real;
    else if (term->kind == TG_TERM_SIZE && tg_size_is_constant(term->size))
        *out_rate = (double)term->size->value;
    else
        return false;
    if (!(*out_rate >= 0 && *out_rate < 1))
        tg_fail(b, TG_BAD_CONVERSION, "'rate' must be in [0, 1), and is %g", *out_rate);
    return true;
}

static tg_node *dropout(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    tg_dtype dtype = x->type.dtype;
    double number;
    bool is_number = read_rate(b, c->in[2].term, &number);
    if (is_number && number == 0) return x;
    tg_node *rate = tg_term_to_tensor(b, "rate", c->in[2].term, &dtype);
    tg_expect_rank(b, rate, "'rate'", 0);
    tg_node *scaled =
        is_number ? tg_compose_with_scalar(b, TG_OP_MUL, x, 1 / (1 - number))
                  : tg_build_binary(b, TG_OP_DIV, x, tg_build_binary(b, TG_OP_SUB, tg_build_scalar(b, dtype, 1), rate));
    tg_shape shape = noise_shape_of(b, x, &c->in[3]);
    tg_node *is_kept =
        tg_build_binary(b, TG_OP_LE, rate, tg_sample_uniform(b, take_elements(b, c, &shape), &shape, dtype));
    if (c->in[3].present) is_kept = tg_build_broadcast(b, is_kept, &x->type.shape);
    return tg_build_select(b, is_kept, scaled, tg_build_scalar(b, dtype, 0));
}

/* ---- Seeds and states ---- */

static tg_node *split_seed(tg_builder *b, tg_op_call *c) {
    tg_shape shape = tg_checked_shape(b, 2, (tg_size[]){c->in[1].size, tg_fixed_size(b, 2)});
    return tg_sample_bits(b, stream_of_seed(b, c->in[0].node), &shape, c->in[0].node->type.dtype);
}

static tg_node *fold_in(tg_builder *b, tg_op_call *c) {
    tg_node *data = c->in[1].node;
    expect_i32_or_i64(b, data->type.dtype, "the data");
    tg_expect_rank(b, data, "the data", 0);
    tg_node *drawn = tg_sample_bits(b, stream_of_seed(b, c->in[0].node), &data->type.shape, data->type.dtype);
    return tg_compose_stack(b, 2, (tg_node *[]){drawn, data}, 0);
}

/* A short seed goes at the end, where the key is. */
static tg_node *create_state(tg_builder *b, tg_op_call *c) {
    tg_sizes *sizes = &b->module->sizes;
    tg_node *seed = tg_compose_flatten(b, tg_build_cast(b, c->in[0].node, TG_I64));
    tg_size whole = tg_fixed_size(b, STATE_SIZE), kept = tg_size_min(sizes, seed->type.shape.dims[0], whole);
    seed = tg_build_slice(b, seed, (tg_size[]){tg_fixed_size(b, 0)}, (int64_t[]){1}, &(tg_shape){1, {kept}});
    tg_node *zero = tg_build_scalar(b, TG_I64, 0);
    return tg_build_pad(b, seed, zero, (tg_size[]){tg_size_sub(sizes, whole, kept)}, &(tg_shape){1, {whole}});
}

static tg_node *skip(tg_builder *b, tg_op_call *c) {
    tg_expect_rank(b, c->in[1].node, "'delta'", 0);
    tg_expect_dtype(b, &c->in[1].node->type, TG_INTEGER);
    tg_node *before = tg_build_read(b, c->in[0].variable), *delta = tg_build_cast(b, c->in[1].node, TG_I64);
    advance(b, c->in[0].variable, tg_compose_with_scalar(b, TG_OP_MUL, delta, BLOCKS_PER_ELEMENT));
    return before;
}

#define STATE TG_NEEDS("state", VARIABLE)
#define SEED TG_NEEDS("seed", TENSOR)
#define SHAPED(source, first, second)                                                                          \
    TG_PARAMETERS(TG_NEEDS("shape", SIZES), source, TG_MAY_TAKE(first, OPERAND), TG_MAY_TAKE(second, OPERAND), \
                  TG_DEFAULTS("dtype", OPERAND_DTYPE, TG_F32))
#define CATEGORICAL(source)                                                           \
    TG_PARAMETERS(TG_NEEDS("logits", OPERAND), source, TG_NEEDS("num_samples", SIZE), \
                  TG_DEFAULTS("dtype", DTYPE, TG_I64))
#define DROPOUT(source) \
    TG_PARAMETERS(TG_NEEDS("x", OPERAND), source, TG_NEEDS("rate", TERM), TG_MAY_TAKE("noise_shape", SIZES))

const tg_op tg_random_ops[] = {
    {"random_uniform", uniform, SHAPED(STATE, "minval", "maxval"), TG_NUMBER, TG_NO_PRIMITIVE},
    {"stateless_uniform", uniform, SHAPED(SEED, "minval", "maxval"), TG_NUMBER, TG_NO_PRIMITIVE},
    {"random_normal", normal, SHAPED(STATE, "mean", "stddev"), TG_FLOAT, TG_NO_PRIMITIVE},
    {"stateless_normal", normal, SHAPED(SEED, "mean", "stddev"), TG_FLOAT, TG_NO_PRIMITIVE},
    {"random_truncated_normal", truncated_normal, SHAPED(STATE, "mean", "stddev"), TG_FLOAT, TG_NO_PRIMITIVE},
    {"stateless_truncated_normal", truncated_normal, SHAPED(SEED, "mean", "stddev"), TG_FLOAT, TG_NO_PRIMITIVE},
    {"random_shuffle", shuffle, TG_PARAMETERS(TG_NEEDS("value", OPERAND), STATE), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"stateless_shuffle", shuffle, TG_PARAMETERS(TG_NEEDS("value", OPERAND), SEED), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"random_categorical", categorical, CATEGORICAL(STATE), TG_FLOAT, TG_NO_PRIMITIVE},
    {"stateless_categorical", categorical, CATEGORICAL(SEED), TG_FLOAT, TG_NO_PRIMITIVE},
    {"dropout", dropout, DROPOUT(STATE), TG_FLOAT, TG_NO_PRIMITIVE},
    {"stateless_dropout", dropout, DROPOUT(SEED), TG_FLOAT, TG_NO_PRIMITIVE},
    {"stateless_split", split_seed, TG_PARAMETERS(SEED, TG_DEFAULTS("num", SIZE, 2)), TG_INTEGER, TG_NO_PRIMITIVE},
    {"stateless_fold_in", fold_in, TG_PARAMETERS(SEED, TG_NEEDS("data", TENSOR)), TG_INTEGER, TG_NO_PRIMITIVE},
    {"create_rng_state", create_state, TG_PARAMETERS(TG_NEEDS("seed", OPERAND)), TG_INTEGER, TG_NO_PRIMITIVE},
    {"rng_skip", skip, TG_PARAMETERS(STATE, TG_NEEDS("delta", TENSOR)), TG_INTEGER, TG_NO_PRIMITIVE},
    {0},
};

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

tg_value tg_random_shuffle_at(tg_loc where, tg_graph *graph, tg_value value, tg_variable *state) {
    return TG_APPLY(where, graph, "random_shuffle", tg_give(value), tg_give_variable(state));
}

tg_value tg_stateless_shuffle_at(tg_loc where, tg_graph *graph, tg_value value, tg_value seed) {
    return TG_APPLY(where, graph, "stateless_shuffle", tg_give(value), tg_give(seed));
}

tg_value tg_random_categorical_at(tg_loc where, tg_graph *graph, tg_value logits, tg_variable *state,
                                  int64_t num_samples, tg_dtype dtype) {
    return TG_APPLY(where, graph, "random_categorical", tg_give(logits), tg_give_variable(state),
                    tg_give_int(num_samples), tg_give_dtype(dtype));
}

tg_value tg_stateless_categorical_at(tg_loc where, tg_graph *graph, tg_value logits, tg_value seed, int64_t num_samples,
                                     tg_dtype dtype) {
    return TG_APPLY(where, graph, "stateless_categorical", tg_give(logits), tg_give(seed), tg_give_int(num_samples),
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

tg_value tg_stateless_split_at(tg_loc where, tg_graph *graph, tg_value seed, int64_t num) {
    return TG_APPLY(where, graph, "stateless_split", tg_give(seed), tg_give_int(num));
}

tg_value tg_stateless_fold_in_at(tg_loc where, tg_graph *graph, tg_value seed, tg_value data) {
    return TG_APPLY(where, graph, "stateless_fold_in", tg_give(seed), tg_give(data));
}

tg_value tg_create_rng_state_at(tg_loc where, tg_graph *graph, tg_value seed) {
    return TG_APPLY(where, graph, "create_rng_state", tg_give(seed));
}

tg_value tg_rng_skip_at(tg_loc where, tg_graph *graph, tg_variable *state, tg_value delta) {
    return TG_APPLY(where, graph, "rng_skip", tg_give_variable(state), tg_give(delta));
}
