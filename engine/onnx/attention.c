/* Attention and rotary embeddings, on [batch, heads, tokens, features]. Attention is two plain products around a
 * softmax. Query heads that share a key head get an axis of their own, so keys and values are never repeated. */
#include "engine/onnx/network.h"

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, KEY_COUNTS };
enum { PRODUCTS, CAPPED, BIASED, WEIGHTS };
enum { HEAD_AXIS = 1, TOKEN_AXIS = 2, FEATURE_AXIS = 3 };

/* An input of rank 3 is [batch, tokens, heads * features], and the attribute counts its heads. */
static tg_node *by_head(tg_onnx_call *c, int index, const char *attribute) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, index);
    if (tg_rank_of(x) == 3) {
        tg_size heads = tg_fixed_size(b, tg_onnx_int(c, tg_onnx_required(c, attribute), 0));
        return tg_compose_move_axis(b, split_into(b, x, 2, heads), 2, HEAD_AXIS);
    }
    if (tg_rank_of(x) != 4) tg_reject(b, "input %d must have rank 3 or 4, and is %T", index, &x->type);
    int64_t heads = tg_onnx_int(c, attribute, 0);
    if (heads)
        tg_require(b, tg_dim_of(x, HEAD_AXIS), TG_EQUAL, tg_fixed_size(b, heads), "%T does not have the heads of '%s'",
                   &x->type, attribute);
    return x;
}

/* In the layout and the dtype of the first input. */
static tg_node *as_given(tg_onnx_call *c, tg_node *x) {
    const tg_node *given = tg_onnx_input(c, 0);
    x = tg_build_cast(c->b, x, given->type.dtype);
    return tg_rank_of(given) == 4 ? x : tg_compose_merge_axes(c->b, tg_compose_move_axis(c->b, x, HEAD_AXIS, 2), 2, 4);
}

/* The keys or values after those of the cache, which is also an output. */
static tg_node *with_past(tg_onnx_call *c, int index) {
    tg_node *x = by_head(c, index, "kv_num_heads"), *past = tg_onnx_optional_input(c, index - KEY + PAST_KEY);
    if (past) x = tg_build_concat(c->b, 2, (tg_node *[]){past, x}, TOKEN_AXIS);
    if (index < c->output_count) c->outputs[index] = x;
    return x;
}

/* ---- Masks ---- */

typedef struct masking {
    tg_node *bias; /* broadcasts to the scores, or is NULL */
    bool may_hide_all;
} masking;

/* From opset 24 on, a mask may stop short of the last keys, which it then hides. */
static tg_node *given_bias(tg_onnx_call *c, const tg_type *scores) {
    tg_builder *b = c->b;
    tg_node *mask = tg_onnx_optional_input(c, MASK), *hidden = tg_build_scalar(b, scores->dtype, -INFINITY);
    if (!mask) return NULL;
    mask =
        mask->type.dtype == TG_BOOL ? pick(b, mask, like(b, hidden, 0), hidden) : tg_build_cast(b, mask, scores->dtype);
    int last = tg_rank_of(mask) - 1;
    if (c->opset < 24 || last < 0) return mask;
    tg_size before[TG_MAX_RANK], after[TG_MAX_RANK];
    for (int axis = 0; axis <= last; axis++) before[axis] = after[axis] = tg_fixed_size(b, 0);
    tg_require(b, tg_dim_of(mask, last), TG_AT_MOST, scores->shape.dims[3], "the mask %T is longer than the %S keys",
               &mask->type, scores->shape.dims[3]);
    after[last] = tg_size_sub(c->sizes, scores->shape.dims[3], tg_dim_of(mask, last));
    return tg_compose_pad(b, mask, before, after, hidden);
}

static void show_only(tg_builder *b, masking *m, tg_dtype dtype, tg_node *is_seen) {
    m->bias = pick(b, is_seen, m->bias ? m->bias : tg_build_scalar(b, dtype, 0), tg_build_scalar(b, dtype, -INFINITY));
}

/* -1 for no bound. */
static int64_t window_size(tg_onnx_call *c, const char *attribute) {
    int64_t size = c->opset < 25 ? -1 : tg_onnx_int(c, attribute, -1);
    if (size < -1) tg_reject(c->b, "'%s' must be at least -1, not %L", attribute, size);
    return size;
}

static masking read_masks(tg_onnx_call *c, const tg_type *scores) {
    tg_builder *b = c->b;
    tg_node *past = tg_onnx_optional_input(c, PAST_KEY), *counts = tg_onnx_optional_input(c, KEY_COUNTS);
    if (!past != !tg_onnx_optional_input(c, PAST_VALUE)) tg_reject(b, "past_key and past_value go together");
    if (past && counts) tg_reject(b, "nonpad_kv_seqlen does not go with past_key");
    int64_t left = window_size(c, "left_window_size"), right = window_size(c, "right_window_size");
    masking m = {given_bias(c, scores), false};
    m.may_hide_all = m.bias || counts || left >= 0;
    if (tg_onnx_flag(c, "is_causal", false)) right = 0;

    const tg_size *dims = scores->shape.dims;
    tg_node *keys = tg_compose_counting(b, dims[3]), *queries = counting_as(b, dims[TOKEN_AXIS], TG_I64, 1);
    if (past) queries = add(b, queries, tg_build_size(b, tg_dim_of(past, TOKEN_AXIS)));
    if (counts) {
        tg_require_shape(b, counts, "nonpad_kv_seqlen", &(tg_shape){1, {dims[0]}});
        counts = tg_compose_align_first(b, counts, 4);
        queries = add(b, queries, sub(b, counts, tg_build_size(b, dims[TOKEN_AXIS])));
        show_only(b, &m, scores->dtype, is_less(b, keys, counts));
    }
    if (left >= 0)
        show_only(b, &m, scores->dtype, tg_compose_with_scalar(b, TG_OP_LE, sub(b, queries, keys), (double)left));
    if (right >= 0)
        show_only(b, &m, scores->dtype, tg_compose_with_scalar(b, TG_OP_LE, sub(b, keys, queries), (double)right));
    return m;
}

/* ---- Attention ---- */

/* Which stage of the scores is output 3. Up to onnx 1.21, opsets 23 and 24 added the mask before the cap, and numbered
 * the stages so. Without a cap, only that reading gives stage 1 a purpose. */
static int reported_stage(tg_onnx_call *c, bool is_capped, bool is_biased) {
    int64_t stage = tg_onnx_int(c, "qk_matmul_output_mode", PRODUCTS);
    if (stage < PRODUCTS || stage > WEIGHTS) tg_reject(c->b, "'qk_matmul_output_mode' is 0 to 3, not %L", stage);
    if (c->opset >= 25 || c->output_count <= 3) return (int)stage;
    if (is_capped && (stage == CAPPED || (stage == BIASED && is_biased)))
        tg_fail(
            c->b, TG_UNSUPPORTED,
            "this qk_matmul_output_mode with a softcap is not supported before opset 25: ONNX's releases differ on it");
    return stage == CAPPED ? BIASED : (int)stage;
}

/* Gives what broadcasts to [batch, heads, ...] the shape of `grouped`, apart from its last size. */
static tg_node *spread(tg_builder *b, tg_node *x, const tg_shape *scores, const tg_node *grouped) {
    tg_shape shape = *scores, result = grouped->type.shape;
    shape.dims[3] = result.dims[result.rank - 1];
    return tg_build_reshape(b, tg_build_broadcast(b, x, &shape), &result);
}

static tg_node *softmax_weights(tg_onnx_call *c, tg_node *scores) {
    tg_dtype dtype = scores->type.dtype;
    if (tg_onnx_dtype_or(c, "softmax_precision", dtype) == TG_F64) scores = tg_build_cast(c->b, scores, TG_F64);
    return tg_build_cast(c->b, tg_compose_softmax(c->b, scores, 1U << (tg_rank_of(scores) - 1)), dtype);
}

/* A query that sees no key gives zeros. */
static tg_node *unless_hidden(tg_builder *b, tg_node *x, const masking *m, const tg_shape *scores) {
    if (!m->bias || !m->may_hide_all) return x;
    int rank = tg_rank_of(m->bias);
    tg_node *highest = tg_compose_reduce(b, TG_OP_REDUCE_MAX, m->bias, rank ? 1U << (rank - 1) : 0, true);
    return unless_k(b, x, spread(b, equals_k(b, highest, -INFINITY), scores, x), 0);
}

static tg_node *ungrouped(tg_builder *b, tg_node *x, const tg_shape *scores) {
    tg_shape shape = *scores;
    shape.dims[3] = dim_from_end(x, 1);
    return tg_build_reshape(b, x, &shape);
}

static tg_node *attention(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *queries = tg_compose_widen(b, by_head(c, QUERY, "q_num_heads"));
    tg_dtype dtype = queries->type.dtype;
    tg_node *keys = tg_compose_widen(b, with_past(c, KEY)), *values = tg_build_cast(b, with_past(c, VALUE), dtype);
    require_same_leading(b, keys, values, 3);
    tg_type scores = queries->type;
    scores.shape.dims[3] = tg_dim_of(keys, TOKEN_AXIS);
    masking m = read_masks(c, &scores);
    double cap = tg_onnx_float(c, "softcap", 0);
    int reported = reported_stage(c, cap > 0, m.bias != NULL);
    tg_node *scale = tg_onnx_has(c, "scale")
                         ? like(b, keys, tg_onnx_float(c, "scale", 0))
                         : one_over(b, sqrt_of(b, size_as(b, tg_dim_of(keys, FEATURE_AXIS), dtype)));
    if (!tg_holds(b, tg_dim_of(queries, HEAD_AXIS), TG_EQUAL, tg_dim_of(keys, HEAD_AXIS)))
        queries = split_into(b, queries, HEAD_AXIS, tg_dim_of(keys, HEAD_AXIS));

    tg_node *stages[WEIGHTS + 1];
    tg_node *x = tg_build_contract(b, queries, tg_compose_move_axis(b, keys, FEATURE_AXIS, TOKEN_AXIS), 2);
    stages[PRODUCTS] = x = mul(b, x, scale);
    stages[CAPPED] = x = cap > 0 ? mul_k(b, tg_build_unary(b, TG_OP_TANH, mul_k(b, x, 1 / cap)), cap) : x;
    stages[BIASED] = x = m.bias ? add(b, x, spread(b, m.bias, &scores.shape, x)) : x;
    stages[WEIGHTS] = x = softmax_weights(c, x);
    if (c->output_count > 3) {
        tg_node *stage = reported == WEIGHTS ? unless_hidden(b, x, &m, &scores.shape) : stages[reported];
        c->outputs[3] = tg_build_cast(b, ungrouped(b, stage, &scores.shape), tg_onnx_input(c, QUERY)->type.dtype);
    }
    x = unless_hidden(b, tg_build_contract(b, x, values, 2), &m, &scores.shape);
    return as_given(c, ungrouped(b, x, &scores.shape));
}

/* ---- Rotary embeddings ---- */

/* The cosines or sines of each token, as [batch, 1, tokens, pairs]. */
static tg_node *angles(tg_onnx_call *c, int index, tg_shape shape) {
    tg_builder *b = c->b;
    tg_node *cache = tg_onnx_input(c, index), *positions = tg_onnx_optional_input(c, 3);
    const char *name = index == 1 ? "cos_cache" : "sin_cache";
    tg_expect_rank(b, cache, name, positions ? 2 : 3);
    tg_require_axes(b, cache, name, tg_rank_of(cache) - 1, &(tg_shape){1, {shape.dims[FEATURE_AXIS]}});
    if (positions) {
        tg_expect_rank(b, positions, "position_ids", 2);
        cache = tg_compose_gather(b, cache, positions, 0, 0, false);
    }
    shape.dims[HEAD_AXIS] = tg_fixed_size(b, 1);
    return tg_build_broadcast(b, tg_compose_expand_dims(b, tg_compose_widen(b, cache), 1U << HEAD_AXIS), &shape);
}

static tg_node *rotary_embedding(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_compose_widen(b, by_head(c, 0, "num_heads"));
    bool interleaves = tg_onnx_flag(c, "interleaved", false);
    int64_t wanted = tg_onnx_int(c, "rotary_embedding_dim", 0);
    tg_size zero = tg_fixed_size(b, 0), features = tg_dim_of(x, FEATURE_AXIS);
    tg_size turned = wanted ? tg_fixed_size(b, wanted) : features;
    tg_size pairs = tg_size_div(c->sizes, turned, tg_fixed_size(b, 2));
    tg_require(b, tg_size_add(c->sizes, pairs, pairs), TG_EQUAL, turned, "%S features do not make pairs", turned);
    tg_require(b, turned, TG_AT_MOST, features, "'rotary_embedding_dim' exceeds the %S features of a head", features);

    tg_node *re = tg_build_take(b, x, FEATURE_AXIS, zero, pairs, 1 + interleaves);
    tg_node *im = tg_build_take(b, x, FEATURE_AXIS, interleaves ? tg_fixed_size(b, 1) : pairs, pairs, 1 + interleaves);
    tg_node *cosine = angles(c, 1, re->type.shape), *sine = angles(c, 2, re->type.shape);
    tg_node *parts[] = {sub(b, mul(b, re, cosine), mul(b, im, sine)), add(b, mul(b, re, sine), mul(b, im, cosine))};
    parts[0] = interleaves ? tg_compose_merge_axes(b, tg_compose_stack(b, 2, parts, -1), FEATURE_AXIS, FEATURE_AXIS + 2)
                           : tg_build_concat(b, 2, parts, FEATURE_AXIS);
    parts[1] = tg_build_take(b, x, FEATURE_AXIS, turned, tg_size_sub(c->sizes, features, turned), 1);
    tg_node *result = turned == features ? parts[0] : tg_build_concat(b, 2, parts, FEATURE_AXIS);
    return as_given(c, tg_build_reshape(b, result, &x->type.shape));
}

const tg_onnx_op tg_onnx_attention_ops[] = {
    {"Attention", 23, TG_FLOAT, attention, 0},
    {"RotaryEmbedding", 23, TG_FLOAT, rotary_embedding, 0},
    {0},
};
