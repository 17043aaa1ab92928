/* Joining strings: elementwise, along axes, by segment, and into n-grams. */
#include "engine/ops/text.h"
#include "engine/typed.h"

tg_node *tg_compose_join(tg_builder *b, int count, tg_node *const *parts, tg_bytes separator) {
    tg_call_arguments call = {
        .routine = "join", .inputs = parts, .input_count = count, .strings = &separator, .string_count = 1};
    return tg_build_elementwise_call(b, call, TG_STRING);
}

static tg_node *join_broadcast(tg_builder *b, tg_op_call *c) {
    return tg_compose_join(b, c->in[0].count, c->in[0].nodes, tg_bytes_or(&c->in[1], ""));
}

static tg_node *string_join(tg_builder *b, tg_op_call *c) {
    const tg_node *first = NULL;
    for (int i = 0; i < c->in[0].count; i++) {
        const tg_node *x = c->in[0].nodes[i];
        if (first && tg_rank_of(x)) tg_require_shape(b, x, "an input that is not a scalar", &first->type.shape);
        if (!first && tg_rank_of(x)) first = x;
    }
    return join_broadcast(b, c);
}

static tg_node *ragged_join(tg_builder *b, tg_op_call *c) {
    tg_op broadcasting = *c->op;
    broadcasting.build = join_broadcast;
    tg_op_call call = *c;
    call.op = &broadcasting;
    return tg_ragged_elementwise(b, &call);
}

/* ---- Reductions ---- */

static tg_node *join_last_axis(tg_builder *b, tg_node *x, const tg_bytes *separator) {
    return tg_call_on_rows(b, (tg_call_arguments){.routine = "join_rows", .strings = separator, .string_count = 1}, x);
}

/* Joins the rows of `x` that have the same id, place by place, into `count` rows. */
static tg_node *join_by_id(tg_builder *b, tg_node *x, tg_node *ids, tg_size count, const tg_bytes *separator);

static tg_node *join_ragged_by_id(tg_builder *b, tg_node *x, tg_node *ids, tg_size count, const tg_bytes *separator) {
    tg_partition from = tg_partition_of(b, x), to;
    if (from.length) {
        to = tg_partition_uniform(b, count, from.length);
    } else {
        tg_node *none = tg_compose_full(b, &(tg_shape){1, {count}}, TG_I64, 0);
        to = tg_partition_from_lengths(b, tg_build_scatter(b, TG_OP_MAX, none, ids, tg_partition_lengths(b, from)));
    }
    tg_node *targets = tg_partition_runs(b, from, tg_build_gather(b, to.splits, ids, 0, 0), NULL);
    tg_node *joined = join_by_id(b, tg_compose_joined_rows(b, x), targets, to.total, separator);
    if (tg_is_ragged(x)) return tg_partition_values(b, to, joined);
    tg_shape shape = x->type.shape;
    shape.dims[0] = count;
    return tg_build_reshape(b, joined, &shape);
}

static tg_node *join_by_id(tg_builder *b, tg_node *x, tg_node *ids, tg_size count, const tg_bytes *separator) {
    if (tg_full_rank(x) > 1) return join_ragged_by_id(b, x, ids, count, separator);
    tg_node *order = tg_build_argsort(b, ids, false, tg_dim_of(ids, 0));
    tg_node *bounds = tg_compose_counting(b, tg_size_add(&b->module->sizes, count, tg_fixed_size(b, 1)));
    tg_node *splits = tg_build_search(b, tg_build_gather(b, ids, order, 0, 0), bounds, false);
    return join_last_axis(b, tg_build_ragged(b, tg_build_gather(b, x, order, 0, 0), splits, NULL), separator);
}

static tg_node *join_axis(tg_builder *b, tg_node *x, int axis, const tg_bytes *separator) {
    int last = tg_full_rank(x) - 1;
    if (axis == last) return join_last_axis(b, x, separator);
    if (!tg_is_ragged(x)) return join_last_axis(b, tg_compose_move_axis(b, x, axis, last), separator);
    tg_partition p = tg_partition_of(b, x);
    tg_node *values = x->in[TG_VALUES];
    if (axis > 1) return tg_partition_values(b, p, join_axis(b, values, axis - 1, separator));
    if (axis == 1) return join_by_id(b, values, tg_partition_row_ids(b, p), tg_partition_rows(b, p), separator);
    tg_node *zeros = tg_compose_full(b, &(tg_shape){1, {tg_partition_rows(b, p)}}, TG_I64, 0);
    return join_by_id(b, x, zeros, tg_fixed_size(b, 1), separator)->in[TG_VALUES];
}

/* The axis that is listed first varies fastest. */
static tg_node *join_dense_axes(tg_builder *b, tg_node *x, const tg_argument *axis, uint32_t axes,
                                const tg_bytes *separator) {
    int64_t perm[TG_MAX_RANK];
    int rank = tg_rank_of(x), kept = 0;
    for (int i = 0; i < rank; i++)
        if (!(axes >> i & 1)) perm[kept++] = i;
    for (int i = 0; i < axis->count; i++) perm[rank - 1 - i] = tg_resolve_axis(b, axis->integers[i], rank);
    return join_last_axis(b, tg_compose_merge_axes(b, tg_build_transpose(b, x, perm), kept, rank), separator);
}

static tg_node *reduce_join(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    const tg_argument *axis = &c->in[1];
    tg_bytes separator = tg_bytes_or(&c->in[3], "");
    int rank = tg_full_rank(x);
    uint32_t axes = axis->present ? tg_resolve_axes(b, axis->count, axis->integers, rank) : tg_all_axes(rank);
    if (!axes) return x;
    if (!axis->present)
        x = join_last_axis(b, tg_compose_flatten(b, tg_flat_values(x)), &separator);
    else if (!tg_is_ragged(x))
        x = join_dense_axes(b, x, axis, axes, &separator);
    else
        for (int i = rank - 1; i >= 0; i--) x = axes >> i & 1 ? join_axis(b, x, i, &separator) : x;
    for (int i = 0; c->in[2].boolean && i < rank; i++)
        if (axes >> i & 1) x = tg_compose_new_axis(b, x, i);
    return x;
}

static tg_node *unsorted_segment_join(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node, *ids = c->in[1].node;
    tg_size count = tg_checked_shape(b, 1, &c->in[2].size).dims[0];
    tg_expect_axes(b, x, "'inputs'", tg_rank_of(ids));
    tg_require_axes(b, x, "'inputs'", 0, &ids->type.shape);
    tg_bytes separator = tg_bytes_or(&c->in[3], "");
    x = tg_compose_merge_axes(b, x, 0, tg_rank_of(ids));
    ids = tg_checked_integers(b, ids, "'segment_ids'", tg_fixed_size(b, 0), count);
    return join_by_id(b, x, tg_compose_flatten(b, ids), count, &separator);
}

/* ---- N-grams ---- */

enum { DATA, WIDTHS, SEPARATOR, PAD_VALUES, PADDING_WIDTH, KEEPS_SHORT };

static tg_bytes pad_value(tg_builder *b, const tg_term *term, int side) {
    if (term->kind == TG_TERM_LIST && term->count == 2) term = &term->items[side];
    if (term->kind != TG_TERM_STRING) tg_reject(b, "'pad_values' takes a string, or a pair of them");
    return (tg_bytes){term->string, term->count};
}

/* The most pads on each side of a row. */
static int64_t padding_of(tg_builder *b, const tg_op_call *c, bool has_pads) {
    const tg_argument *widths = &c->in[WIDTHS], *given = &c->in[PADDING_WIDTH];
    int64_t widest = 1;
    for (int i = 0; i < widths->count; i++) {
        if (widths->integers[i] < 1 || widths->integers[i] > INT32_MAX)
            tg_reject(b, "%L is out of range for 'ngram_width'", widths->integers[i]);
        widest = tg_max(widest, widths->integers[i]);
    }
    if (!given->present) return has_pads ? widest - 1 : 0;
    if (!has_pads) tg_reject(b, "'padding_width' needs 'pad_values'");
    if (given->integer < 1 || given->integer > INT32_MAX)
        tg_reject(b, "%L is out of range for 'padding_width'", given->integer);
    return given->integer;
}

static tg_size ngrams_per_row(tg_builder *b, const tg_op_call *c, tg_size length, int64_t padding) {
    tg_sizes *sizes = &b->module->sizes;
    tg_size zero = tg_fixed_size(b, 0), count = zero;
    for (int i = 0; i < c->in[WIDTHS].count; i++) {
        int64_t width = c->in[WIDTHS].integers[i], gained = 2 * tg_min(padding, width - 1) - width + 1;
        count =
            tg_size_add(sizes, count, tg_size_max(sizes, tg_size_add(sizes, length, tg_fixed_size(b, gained)), zero));
    }
    return tg_size_select(sizes, length, zero, tg_size_max(sizes, count, tg_fixed_size(b, c->in[KEEPS_SHORT].boolean)));
}

static tg_node *ngrams(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[DATA].node;
    bool has_pads = c->in[PAD_VALUES].present;
    tg_bytes strings[] = {tg_bytes_or(&c->in[SEPARATOR], " "), {"", 0}, {"", 0}};
    for (int side = 0; has_pads && side < 2; side++) strings[1 + side] = pad_value(b, c->in[PAD_VALUES].term, side);
    int count = 2 + c->in[WIDTHS].count;
    int64_t *options = TG_NEW(&b->module->arena, int64_t, count), padding = padding_of(b, c, has_pads);
    options[0] = padding;
    options[1] = c->in[KEEPS_SHORT].boolean;
    for (int i = 2; i < count; i++) options[i] = c->in[WIDTHS].integers[i - 2];

    tg_last_axis last = tg_last_axis_of(b, x);
    tg_call_arguments call = {.routine = "ngrams",
                              TG_CALL_INPUTS(last.values, last.splits),
                              .integers = tg_fixed_sizes(b, count, options),
                              .integer_count = count,
                              .strings = strings,
                              .string_count = TG_COUNT(strings)};
    tg_node *rows = tg_call_for_rows(b, call, last.outer, TG_STRING, NULL);
    if (tg_is_ragged(x)) return rows;
    tg_shape shape = x->type.shape;
    shape.dims[shape.rank - 1] = ngrams_per_row(b, c, shape.dims[shape.rank - 1], padding);
    return tg_build_reshape(b, tg_flat_values(rows), &shape);
}

#define BETWEEN TG_MAY_TAKE("separator", STRING)

const tg_op tg_text_join_ops[] = {
    {"string_join", string_join, TG_PARAMETERS(TG_NEEDS("inputs", OPERANDS), BETWEEN), TG_TEXT, TG_NO_PRIMITIVE},
    {"reduce_join", reduce_join,
     TG_PARAMETERS(TG_NEEDS("inputs", OPERAND), TG_MAY_TAKE("axis", INTS), TG_DEFAULTS("keepdims", BOOL, false),
                   BETWEEN),
     TG_TEXT, TG_NO_PRIMITIVE},
    {"unsorted_segment_join", unsorted_segment_join,
     TG_PARAMETERS(TG_NEEDS("inputs", OPERAND), TG_NEEDS("segment_ids", TENSOR), TG_NEEDS("num_segments", SIZE),
                   BETWEEN),
     TG_TEXT, TG_NO_PRIMITIVE},
    {"ngrams", ngrams,
     TG_PARAMETERS(TG_NEEDS("data", OPERAND), TG_NEEDS("ngram_width", INTS), BETWEEN, TG_MAY_TAKE("pad_values", TERM),
                   TG_MAY_TAKE("padding_width", INT), TG_DEFAULTS("preserve_short_sequences", BOOL, false)),
     TG_TEXT, TG_NO_PRIMITIVE},
    {0},
};

const tg_overload tg_text_join_overloads[] = {
    {"string_join", TG_RAGGED, ragged_join},
    {"reduce_join", TG_RAGGED, NULL},
    {"ngrams", TG_RAGGED, NULL},
    {0},
};

tg_value tg_string_join_at(tg_loc where, tg_graph *graph, int count, const tg_value *inputs, const char *separator) {
    return TG_APPLY(where, graph, "string_join", tg_give_values(count, inputs), tg_give_string(separator));
}

tg_value tg_reduce_join_at(tg_loc where, tg_graph *graph, tg_value inputs, tg_ints axis, bool keepdims,
                           const char *separator) {
    return TG_APPLY(where, graph, "reduce_join", tg_give(inputs), tg_give_ints(axis), tg_give_bool(keepdims),
                    tg_give_string(separator));
}

tg_value tg_unsorted_segment_join_at(tg_loc where, tg_graph *graph, tg_value inputs, tg_value segment_ids,
                                     tg_ints num_segments, const char *separator) {
    return TG_APPLY(where, graph, "unsorted_segment_join", tg_give(inputs), tg_give(segment_ids),
                    tg_give_ints(num_segments), tg_give_string(separator));
}

tg_value tg_ngrams_at(tg_loc where, tg_graph *graph, tg_value data, tg_ints ngram_width, const char *separator,
                      const char *pad_values) {
    return TG_APPLY(where, graph, "ngrams", tg_give(data), tg_give_ints(ngram_width), tg_give_string(separator),
                    tg_give_string(pad_values));
}
