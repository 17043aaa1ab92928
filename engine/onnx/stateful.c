/* The layers of language models that carry a state of a fixed size from one chunk of tokens to the next. */
#include "engine/onnx/network.h"
#include "ir/flow.h"

static tg_node *causal_conv(tg_onnx_call *c) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, 0), *filter = tg_onnx_input(c, 1), *bias = tg_onnx_optional_input(c, 2);
    tg_node *past = tg_onnx_optional_input(c, 3);
    tg_expect_rank(b, x, "input", 3);
    tg_expect_rank(b, filter, "weight", 3);
    tg_size one = tg_fixed_size(b, 1), channels = tg_dim_of(x, CHANNEL_AXIS), length = tg_dim_of(x, 2);
    tg_require_shape(b, filter, "weight", &(tg_shape){3, {channels, one, tg_dim_of(filter, 2)}});
    tg_window w = {.width = tg_dim_of(filter, 2), .stride = 1, .dilation = tg_onnx_int(c, "dilation", 1)};
    tg_shape history = x->type.shape;
    history.dims[2] = tg_size_sub(c->sizes, tg_onnx_covered_length(b, &w, one), one);
    if (!past) past = tg_compose_full(b, &history, x->type.dtype, 0);
    tg_require_shape(b, past, "past_state", &history);
    tg_node *samples = tg_build_concat(b, 2, (tg_node *[]){past, x}, 2);
    if (c->output_count > 1) c->outputs[1] = tg_build_take(b, samples, 2, length, history.dims[2], 1);

    tg_node *taps = tg_compose_widen(b, tg_build_window(b, samples, 2, length, w.width, 1, w.dilation));
    tg_node *sums = tg_build_reduce(b, TG_OP_REDUCE_SUM, mul(b, taps, tg_compose_widen(b, filter)), 1U << 3);
    if (bias) {
        tg_require_shape(b, bias, "bias", &(tg_shape){1, {channels}});
        sums = add(b, sums, tg_compose_align_first(b, tg_compose_widen(b, bias), 2));
    }
    if (tg_onnx_choice(c, "activation", (const char *[]){"none", "silu", "swish", NULL}))
        sums = mul(b, sums, tg_compose_sigmoid(b, sums));
    return tg_build_cast(b, sums, x->type.dtype);
}

/* ---- Linear attention ----
 * All operands are f32 [batch, tokens, key heads, repeats, key features, value features], with sizes of 1 where they
 * do not vary. The repeats are those of the queries, or else of the values. */

enum { TOKEN_AXIS = 1, KEY_FEATURE_AXIS = 4 };
enum { QUERY, KEY, VALUE, PAST_STATE, DECAY, RATE };

typedef struct recurrence {
    tg_node *operands[RATE + 1]; /* the last two may be NULL */
    bool keeps_states;
} recurrence;

static tg_nodes goes_on(tg_builder *b, void *user, tg_node *const *values) {
    tg_size tokens = tg_dim_of(((const recurrence *)user)->operands[QUERY], TOKEN_AXIS);
    tg_node *result = is_less(b, values[0], tg_build_size(b, tokens));
    return TG_NODES(b, result);
}

static tg_node *at_token(tg_builder *b, const recurrence *r, int index, tg_node *token) {
    return tg_build_gather(b, r->operands[index], tg_compose_expand_dims(b, token, 1), TOKEN_AXIS, 0);
}

static tg_node *recalled(tg_builder *b, tg_node *state, tg_node *key) {
    return tg_compose_reduce(b, TG_OP_REDUCE_SUM, mul(b, state, key), 1U << KEY_FEATURE_AXIS, true);
}

static tg_nodes take_token(tg_builder *b, void *user, tg_node *const *values) {
    const recurrence *r = user;
    tg_node *token = values[0], *state = values[1], *key = at_token(b, r, KEY, token);
    tg_node *update = at_token(b, r, VALUE, token);
    if (r->operands[DECAY]) state = mul(b, state, at_token(b, r, DECAY, token));
    if (r->operands[RATE]) update = mul(b, at_token(b, r, RATE, token), sub(b, update, recalled(b, state, key)));
    state = tg_build_reshape(b, add(b, state, mul(b, key, update)), &values[1]->type.shape);
    tg_node *output = tg_compose_move_axis(b, recalled(b, state, at_token(b, r, QUERY, token)), TOKEN_AXIS, 0);
    tg_node *later = add_k(b, token, 1);
    tg_nodes next = TG_NODES(b, later, state, output);
    if (r->keeps_states) TG_PUSH(&b->module->arena, &next, tg_compose_move_axis(b, state, TOKEN_AXIS, 0));
    return next;
}

/* An input of [batch, tokens, heads * repeats * features]. */
static tg_node *packed(tg_onnx_call *c, int index, tg_size heads, tg_size repeats) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, index);
    tg_expect_dtype(b, &x->type, TG_FLOAT);
    tg_expect_rank(b, x, "each sequence", 3);
    require_same_leading(b, tg_onnx_input(c, QUERY), x, 2);
    x = split_into(b, split_into(b, tg_build_cast(b, x, TG_F32), 2, heads), 3, repeats);
    return tg_compose_expand_dims(b, x, 1U << (index == VALUE ? KEY_FEATURE_AXIS : KEY_FEATURE_AXIS + 1));
}

static void read_gates(tg_onnx_call *c, recurrence *r, const tg_shape *state) {
    enum { GATED_DELTA, GATED, DELTA, LINEAR };
    tg_builder *b = c->b;
    int rule = tg_onnx_choice(c, "update_rule", (const char *[]){"gated_delta", "gated", "delta", "linear", NULL});
    tg_shape shape = *state;
    shape.dims[TOKEN_AXIS] = tg_dim_of(r->operands[QUERY], TOKEN_AXIS);
    shape.dims[KEY_FEATURE_AXIS + 1] = tg_fixed_size(b, 1);
    if (rule == GATED_DELTA || rule == GATED)
        r->operands[DECAY] = tg_build_broadcast(b, exp_of(b, packed(c, DECAY, shape.dims[2], shape.dims[3])), &shape);
    if (rule == GATED || rule == LINEAR) return;
    tg_size one = tg_fixed_size(b, 1);
    tg_shape rates = {3, {shape.dims[0], shape.dims[TOKEN_AXIS], tg_size_mul(c->sizes, shape.dims[2], shape.dims[3])}};
    shape.dims[KEY_FEATURE_AXIS] = one;
    r->operands[RATE] =
        tg_build_reshape(b, tg_build_broadcast(b, tg_build_cast(b, tg_onnx_input(c, RATE), TG_F32), &rates), &shape);
}

/* The joined pieces of the loop as [batch, tokens, rest...]. */
static tg_node *by_token(tg_builder *b, tg_node *pieces, tg_size tokens, tg_dtype dtype) {
    tg_shape shape = pieces->type.shape;
    shape.dims[0] = tokens;
    return tg_build_cast(b, tg_compose_move_axis(b, tg_build_reshape(b, pieces, &shape), 0, TOKEN_AXIS), dtype);
}

static tg_node *linear_attention(tg_onnx_call *c) {
    tg_builder *b = c->b;
    int64_t query_heads = tg_onnx_int(c, tg_onnx_required(c, "q_num_heads"), 0);
    int64_t key_heads = tg_onnx_int(c, tg_onnx_required(c, "kv_num_heads"), 0);
    int64_t value_heads = tg_onnx_int(c, "v_num_heads", 0);
    if (key_heads < 1 || query_heads % key_heads || value_heads % key_heads ||
        (value_heads && query_heads != key_heads))
        tg_reject(b, "%L query, %L key and %L value heads do not fit together", query_heads, key_heads, value_heads);
    tg_onnx_int(c, "chunk_size", 0); /* a hint */
    tg_size one = tg_fixed_size(b, 1), heads = tg_fixed_size(b, key_heads);
    tg_node *queries = packed(c, QUERY, heads, tg_fixed_size(b, query_heads / key_heads));
    tg_node *keys = packed(c, KEY, heads, one);
    tg_node *values = packed(c, VALUE, heads, value_heads ? tg_fixed_size(b, value_heads / key_heads) : one);
    tg_shape shape = values->type.shape;
    tg_size tokens = shape.dims[TOKEN_AXIS], features = tg_dim_of(keys, KEY_FEATURE_AXIS);
    tg_require(b, tg_dim_of(queries, KEY_FEATURE_AXIS), TG_EQUAL, features,
               "the heads of queries and keys differ in size");
    shape.dims[TOKEN_AXIS] = one;
    shape.dims[KEY_FEATURE_AXIS] = features;
    double scale = tg_onnx_float(c, "scale", 0);
    queries = scale != 0 ? mul_k(b, queries, scale) : over(b, queries, sqrt_of(b, size_as(b, features, TG_F32)));
    recurrence r = {{queries, keys, values}, c->output_count > 2};
    read_gates(c, &r, &shape);

    tg_dtype dtype = tg_onnx_input(c, QUERY)->type.dtype;
    tg_shape stored = {4, {shape.dims[0], tg_size_mul(c->sizes, heads, shape.dims[3]), features, shape.dims[5]}};
    tg_node *past = tg_onnx_optional_input(c, PAST_STATE), *first = tg_build_scalar(b, TG_I64, 0);
    if (!past) past = tg_compose_full(b, &stored, dtype, 0);
    tg_require_shape(b, past, "past_state", &stored);
    tg_node *state = tg_build_reshape(b, tg_build_cast(b, past, TG_F32), &shape);
    tg_nodes results = tg_flow_while(
        b, &(tg_flow_loop){.initial = TG_NODES(b, first, state), .condition = goes_on, .body = take_token, .user = &r});
    if (c->output_count > 1)
        c->outputs[1] = tg_build_reshape(b, tg_build_cast(b, results.items[1], past->type.dtype), &stored);
    if (r.keeps_states)
        c->outputs[2] = tg_compose_merge_axes(b, by_token(b, results.items[3], tokens, past->type.dtype), 2, 4);
    return tg_compose_merge_axes(b, by_token(b, results.items[2], tokens, dtype), 2, 6);
}

const tg_onnx_op tg_onnx_stateful_ops[] = {
    {"CausalConvWithState", 27, TG_FLOAT, causal_conv, 0},
    {"LinearAttention", 27, TG_FLOAT, linear_attention, 0},
    {0},
};
