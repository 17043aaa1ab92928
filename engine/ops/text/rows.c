/* Between values of any rank and routines that see only vectors and splits. */
#include <string.h>

#include "engine/ops/text.h"
#include "ir/flow.h"

const tg_size *tg_fixed_sizes(tg_builder *b, int count, const int64_t *values) {
    tg_size *sizes = TG_NEW(&b->module->arena, tg_size, count);
    for (int i = 0; i < count; i++) sizes[i] = tg_fixed_size(b, values[i]);
    return sizes;
}

tg_bytes tg_bytes_or(const tg_argument *argument, const char *fallback) {
    return argument->present ? (tg_bytes){argument->string, argument->count}
                             : (tg_bytes){fallback, (int64_t)strlen(fallback)};
}

tg_node *tg_compose_literal(tg_builder *b, const char *text) { return tg_build_string(b, text, (int64_t)strlen(text)); }

/* `values` in place of the flat values of `like`, even if they are ragged. */
static tg_node *partition_like(tg_builder *b, const tg_node *like, tg_node *values) {
    if (!tg_is_ragged(like)) return values;
    return tg_build_ragged(b, partition_like(b, like->in[TG_VALUES], values), like->in[TG_ROW_SPLITS],
                           tg_row_length(like));
}

static tg_node *rows_like(tg_builder *b, tg_node *like, tg_node *values, tg_node *splits) {
    tg_shape shape = tg_flat_values(like)->type.shape;
    if (shape.rank == 0) return values;
    tg_node *rows = tg_build_ragged(b, values, splits, NULL);
    while (shape.rank > 1) {
        tg_size length = shape.dims[--shape.rank];
        rows = tg_build_uniform_rows(b, rows, tg_shape_elements(&b->module->sizes, &shape), length);
    }
    return partition_like(b, like, rows);
}

tg_node *tg_call_for_rows(tg_builder *b, tg_call_arguments call, tg_node *like, tg_dtype dtype, tg_node **out_offsets) {
    tg_sizes *sizes = &b->module->sizes;
    tg_size rows = tg_shape_elements(sizes, &tg_flat_values(like)->type.shape);
    tg_shape total = {1, {tg_size_symbol(sizes, NULL)}};
    tg_type results[] = {{dtype, total}, {TG_I64, total}, {0}};
    int last = out_offsets ? 2 : 1;
    results[last] = (tg_type){TG_I64, {1, {tg_size_add(sizes, rows, tg_fixed_size(b, 1))}}};
    call.results = results;
    call.result_count = last + 1;
    tg_node **parts = tg_build_call(b, &call);
    if (out_offsets) *out_offsets = rows_like(b, like, parts[1], parts[last]);
    return rows_like(b, like, parts[0], parts[last]);
}

static tg_node *without_last_partition(tg_builder *b, tg_node *x, tg_node *stand_in) {
    if (!tg_is_ragged(x->in[TG_VALUES])) return stand_in;
    return tg_build_ragged(b, without_last_partition(b, x->in[TG_VALUES], stand_in), x->in[TG_ROW_SPLITS],
                           tg_row_length(x));
}

tg_last_axis tg_last_axis_of(tg_builder *b, tg_node *x) {
    tg_expect_rows(b, x, "the input", 1);
    tg_node *flat = tg_flat_values(x), *innermost = x;
    tg_shape shape = flat->type.shape;
    tg_last_axis last = {.values = tg_compose_flatten(b, flat)};
    if (tg_is_ragged(x) && shape.rank == 1) {
        while (tg_is_ragged(innermost->in[TG_VALUES])) innermost = innermost->in[TG_VALUES];
        last.splits = innermost->in[TG_ROW_SPLITS];
        last.outer = without_last_partition(b, x, tg_compose_counting(b, tg_row_count(b, innermost)));
    } else {
        tg_size length = shape.dims[--shape.rank];
        last.splits = tg_partition_uniform(b, tg_shape_elements(&b->module->sizes, &shape), length).splits;
        last.outer = partition_like(b, x, tg_compose_full(b, &shape, TG_BOOL, 0));
    }
    return last;
}

tg_node *tg_call_on_rows(tg_builder *b, tg_call_arguments call, tg_node *x) {
    tg_last_axis last = tg_last_axis_of(b, x);
    tg_nodes inputs = TG_NODES(b, last.values, last.splits);
    for (int i = 0; i < call.input_count; i++) TG_PUSH(&b->module->arena, &inputs, call.inputs[i]);
    call.inputs = inputs.items;
    call.input_count = inputs.count;
    call.results = &(tg_type){TG_STRING, tg_flat_values(last.outer)->type.shape};
    call.result_count = 1;
    return partition_like(b, last.outer, tg_build_call(b, &call)[0]);
}
