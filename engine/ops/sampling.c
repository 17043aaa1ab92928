/* Each element is a function of its position in the stream, so sampling fuses like any elementwise op. */
#include "engine/ops/sampling.h"

#include <math.h>

#include "engine/ops/axes.h"

static int words_of(tg_dtype dtype) { return tg_dtype_size(dtype) == sizeof(uint64_t) ? 2 : 1; }

static tg_node *with_bits(tg_builder *b, tg_primitive op, tg_node *x, uint64_t bits) {
    return tg_build_binary(b, op, x, tg_build_number(b, x->type.dtype, (tg_number){.u = bits}));
}

static tg_node *draw(tg_builder *b, tg_random_stream stream, tg_dtype dtype, tg_node *positions) {
    return tg_build_philox(b, dtype, stream.key, stream.low, stream.high, positions);
}

static tg_node *count_up(tg_builder *b, tg_size count, int step) {
    tg_node *numbers = tg_build_iota(b, &(tg_shape){1, {count}}, 0);
    return step == 1 ? numbers : with_bits(b, TG_OP_MUL, numbers, (uint64_t)step);
}

/* Where each element starts, if all take the words of the dtype. */
static tg_node *positions_of(tg_builder *b, const tg_shape *shape, tg_dtype dtype) {
    return tg_build_reshape(b, count_up(b, tg_shape_elements(&b->module->sizes, shape), words_of(dtype)), shape);
}

tg_node *tg_sample_bits(tg_builder *b, tg_random_stream stream, const tg_shape *shape, tg_dtype dtype) {
    tg_node *bits = draw(b, stream, words_of(dtype) == 2 ? TG_U64 : TG_U32, positions_of(b, shape, dtype));
    return tg_build_bitcast(b, bits, dtype);
}

/* The low bits become the mantissa of a number in [1, 2). Of a pair of words, the first is the higher. */
static tg_node *to_unit_interval(tg_builder *b, tg_node *bits, tg_dtype dtype) {
    int width = 8 * (int)tg_dtype_size(dtype);
    int mantissa_bits = dtype == TG_F64 ? 52 : dtype == TG_F32 ? 23 : dtype == TG_F16 ? 10 : 7;
    if (dtype == TG_F64) {
        tg_node *first = with_bits(b, TG_OP_SHL, bits, 32);
        bits = tg_build_binary(b, TG_OP_OR, first, with_bits(b, TG_OP_SHR, bits, 32));
    }
    uint64_t mantissa = (UINT64_C(1) << mantissa_bits) - 1, one = ((UINT64_C(1) << (width - 2)) - 1) & ~mantissa;
    bits = with_bits(b, TG_OP_OR, with_bits(b, TG_OP_AND, bits, mantissa), one);
    if (tg_dtype_is_half(dtype)) bits = tg_build_cast(b, bits, TG_U16);
    return tg_compose_with_scalar(b, TG_OP_SUB, tg_build_bitcast(b, bits, dtype), 1);
}

tg_node *tg_sample_uniform(tg_builder *b, tg_random_stream stream, const tg_shape *shape, tg_dtype dtype) {
    return to_unit_interval(b, tg_sample_bits(b, stream, shape, dtype == TG_F64 ? TG_U64 : TG_U32), dtype);
}

/* Box and Muller's transform, as f32 or f64. Two neighbours share a radius and an angle. */
static tg_node *normal_at(tg_builder *b, tg_random_stream stream, tg_node *positions, bool is_wide) {
    tg_node *first, *second;
    if (is_wide) {
        first = draw(b, stream, TG_U64, with_bits(b, TG_OP_AND, positions, ~UINT64_C(2)));
        second = draw(b, stream, TG_U64, with_bits(b, TG_OP_OR, positions, 2));
    } else {
        tg_node *pair = draw(b, stream, TG_U64, positions);
        first = tg_build_cast(b, pair, TG_U32);
        second = tg_build_cast(b, with_bits(b, TG_OP_SHR, pair, 32), TG_U32);
    }
    tg_dtype dtype = is_wide ? TG_F64 : TG_F32;
    tg_node *level = tg_compose_with_scalar(b, TG_OP_MAX, to_unit_interval(b, first, dtype), 1e-7);
    tg_node *square = tg_compose_with_scalar(b, TG_OP_MUL, tg_build_unary(b, TG_OP_LOG, level), -2);
    tg_node *radius = tg_build_unary(b, TG_OP_SQRT, square);
    tg_node *turn = tg_build_cast(b, to_unit_interval(b, second, dtype), TG_F64);
    tg_node *angle = tg_build_cast(b, tg_compose_with_scalar(b, TG_OP_MUL, turn, 2 * M_PI), dtype);
    tg_node *is_second = with_bits(b, TG_OP_NE, with_bits(b, TG_OP_AND, positions, (uint64_t)words_of(dtype)), 0);
    tg_node *cosine = tg_build_unary(b, TG_OP_COS, angle), *sine = tg_build_unary(b, TG_OP_SIN, angle);
    return tg_build_binary(b, TG_OP_MUL, tg_build_select(b, is_second, cosine, sine), radius);
}

tg_node *tg_sample_normal(tg_builder *b, tg_random_stream stream, const tg_shape *shape, tg_dtype dtype) {
    return tg_build_cast(b, normal_at(b, stream, positions_of(b, shape, dtype), dtype == TG_F64), dtype);
}

/* Each group of results has a part of the stream to itself, and takes the first normals there that are in range. With
 * this many to spare, fewer than one group in 10^14 runs out, and it then gets zeros. */
enum { WORDS_PER_RESULT = 256, SPARE_CANDIDATES = 12 };

tg_node *tg_sample_truncated_normal(tg_builder *b, tg_random_stream stream, const tg_shape *shape, tg_dtype dtype) {
    tg_sizes *sizes = &b->module->sizes;
    int group = 4 / words_of(dtype);
    tg_size count = tg_shape_elements(sizes, shape), groups = tg_size_ceil_div(sizes, count, tg_fixed_size(b, group));
    tg_node *starts = tg_compose_expand_dims(b, count_up(b, groups, group * WORDS_PER_RESULT), 2);
    tg_node *offsets = count_up(b, tg_fixed_size(b, group + SPARE_CANDIDATES), words_of(dtype));
    tg_node *candidates = normal_at(b, stream, tg_build_binary(b, TG_OP_ADD, starts, offsets), dtype == TG_F64);
    tg_node *is_taken = tg_compose_with_scalar(b, TG_OP_LT, tg_build_unary(b, TG_OP_ABS, candidates), 2);
    tg_node *taken_so_far = tg_build_scan(b, TG_OP_REDUCE_SUM, tg_build_cast(b, is_taken, TG_I32), 1);
    tg_node *wanted = tg_build_cast(b, tg_build_iota(b, &(tg_shape){2, {groups, tg_fixed_size(b, group)}}, 1), TG_I32);
    tg_node *picked = tg_build_gather(b, candidates, tg_build_search(b, taken_so_far, wanted, true), 1, 1);
    tg_node *flat = tg_build_slice(b, tg_compose_flatten(b, picked), (tg_size[]){tg_fixed_size(b, 0)}, (int64_t[]){1},
                                   &(tg_shape){1, {count}});
    return tg_build_cast(b, tg_build_reshape(b, flat, shape), dtype);
}

/* A logit that is not finite is never chosen. */
tg_node *tg_sample_categorical(tg_builder *b, tg_random_stream stream, tg_node *logits, tg_size count) {
    logits = tg_build_cast(b, logits, TG_F64);
    tg_node *is_finite = tg_compose_with_scalar(b, TG_OP_LT, tg_build_unary(b, TG_OP_ABS, logits), INFINITY);
    tg_node *finite = tg_build_select(b, is_finite, logits, tg_build_scalar(b, TG_F64, -INFINITY));
    tg_node *shifted = tg_build_binary(b, TG_OP_SUB, finite, tg_compose_reduce(b, TG_OP_REDUCE_MAX, finite, 2, true));
    tg_node *weights = tg_build_unary(b, TG_OP_EXP, shifted);
    weights = tg_build_select(b, is_finite, weights, tg_build_scalar(b, TG_F64, 0));
    tg_node *sums = tg_build_scan(b, TG_OP_REDUCE_SUM, weights, 1);
    tg_node *levels = tg_sample_uniform(b, stream, &(tg_shape){2, {logits->type.shape.dims[0], count}}, TG_F64);
    levels = tg_build_binary(b, TG_OP_MUL, levels, tg_compose_reduce(b, TG_OP_REDUCE_MAX, sums, 2, true));
    return tg_build_search(b, sums, levels, true);
}

tg_node *tg_sample_permutation(tg_builder *b, tg_random_stream stream, tg_size count) {
    tg_type order = {TG_I64, {1, {count}}};
    tg_node *words = tg_sample_bits(b, stream, &order.shape, TG_U32);
    return tg_build_call(
        b, &(tg_call_arguments){"permute", &words, .input_count = 1, .results = &order, .result_count = 1})[0];
}
