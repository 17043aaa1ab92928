/* Sequences, as lists of nodes for as long as that can be, and then packed. */
#include "engine/onnx/values.h"
#include "engine/ops/ragged.h"
#include "engine/ops/selection.h"
#include "ir/flow.h"

const tg_onnx_sequence *tg_onnx_list(tg_builder *b, tg_dtype dtype, tg_nodes items) {
    for (int i = 0; i < items.count; i++) tg_expect_exact_dtype(b, items.items[i], dtype);
    tg_onnx_sequence list = {.dtype = dtype, .items = items};
    return tg_arena_copy(&b->module->arena, &list, sizeof list);
}

const tg_onnx_sequence *tg_onnx_packed(tg_builder *b, tg_node *values, tg_node *shapes, tg_shape common) {
    tg_onnx_sequence packed = {.dtype = values->type.dtype, .values = values, .shapes = shapes, .common = common};
    return tg_arena_copy(&b->module->arena, &packed, sizeof packed);
}

static void keep_common(tg_builder *b, tg_shape *common, const tg_node *item) {
    if (tg_rank_of(item) != common->rank)
        tg_fail(b, TG_UNSUPPORTED,
                "a sequence can mix ranks %d and %d only while its length and positions are constant", common->rank,
                tg_rank_of(item));
    for (int axis = 0; axis < common->rank; axis++)
        if (common->dims[axis] && !tg_holds(b, common->dims[axis], TG_EQUAL, tg_dim_of(item, axis)))
            common->dims[axis] = NULL;
}

static tg_node *shapes_of(tg_builder *b, tg_nodes items, int rank) {
    tg_size *dims = TG_NEW(&b->module->arena, tg_size, items.count * rank);
    for (int i = 0; i < items.count * rank; i++) dims[i] = tg_dim_of(items.items[i / rank], i % rank);
    tg_shape shape = {2, {tg_fixed_size(b, items.count), tg_fixed_size(b, rank)}};
    return tg_build_reshape(b, tg_build_sizes(b, items.count * rank, dims), &shape);
}

const tg_onnx_sequence *tg_onnx_pack(tg_builder *b, const tg_onnx_sequence *s, int rank_if_empty) {
    if (s->values) return s;
    tg_shape common = s->items.count ? s->items.items[0]->type.shape : (tg_shape){.rank = rank_if_empty};
    tg_nodes flat = {0};
    for (int i = 0; i < s->items.count; i++) {
        keep_common(b, &common, s->items.items[i]);
        TG_PUSH(&b->module->arena, &flat, tg_compose_flatten(b, s->items.items[i]));
    }
    tg_node *values = flat.count ? tg_build_concat(b, flat.count, flat.items, 0)
                                 : tg_compose_full(b, &(tg_shape){1, {tg_fixed_size(b, 0)}}, s->dtype, 0);
    return tg_onnx_packed(b, values, shapes_of(b, s->items, common.rank), common);
}

tg_size tg_onnx_length(tg_builder *b, const tg_onnx_sequence *s) {
    return s->values ? tg_dim_of(s->shapes, 0) : tg_fixed_size(b, s->items.count);
}

static tg_node *rows_between(tg_builder *b, tg_node *x, tg_size begin, tg_size end) {
    return tg_build_take(b, x, 0, begin, tg_size_sub(&b->module->sizes, end, begin), 1);
}

tg_node *tg_onnx_sizes_along(tg_builder *b, const tg_onnx_sequence *s, int axis) {
    return tg_compose_at(b, s->shapes, 1, axis);
}

/* Where an element starts among the values. */
static tg_size offset_of(tg_builder *b, const tg_onnx_sequence *s, tg_size position) {
    if (tg_size_is(position, 0)) return position;
    if (position == tg_onnx_length(b, s)) return tg_dim_of(s->values, 0);
    bool are_alike = true;
    for (int axis = 0; axis < s->common.rank; axis++) are_alike &= s->common.dims[axis] != NULL;
    if (are_alike) return tg_size_mul(&b->module->sizes, position, tg_shape_elements(&b->module->sizes, &s->common));
    tg_node *earlier = rows_between(b, s->shapes, tg_fixed_size(b, 0), position);
    return tg_compose_total(b, tg_build_reduce(b, TG_OP_REDUCE_PROD, earlier, 1U << 1));
}

tg_node *tg_onnx_element(tg_builder *b, const tg_onnx_sequence *s, tg_size position) {
    if (tg_onnx_is_empty_list(s)) tg_fail(b, TG_UNSUPPORTED, "the sequence is empty, so its elements have no rank");
    if (!s->values && tg_size_is_constant(position)) return s->items.items[position->value];
    s = tg_onnx_pack(b, s, 0);
    tg_shape shape = s->common;
    for (int axis = 0; axis < shape.rank; axis++)
        if (!shape.dims[axis])
            shape.dims[axis] = tg_build_bind_count(
                b, tg_build_gather(b, tg_onnx_sizes_along(b, s, axis), tg_build_size(b, position), 0, 0));
    tg_size count = tg_shape_elements(&b->module->sizes, &shape);
    return tg_build_reshape(b, tg_build_take(b, s->values, 0, offset_of(b, s, position), count, 1), &shape);
}

static tg_node *splice_rows(tg_builder *b, tg_node *x, tg_size begin, tg_size end, tg_node *inserted) {
    tg_nodes parts = TG_NODES(b, rows_between(b, x, tg_fixed_size(b, 0), begin));
    if (inserted) TG_PUSH(&b->module->arena, &parts, inserted);
    if (end != tg_dim_of(x, 0)) TG_PUSH(&b->module->arena, &parts, rows_between(b, x, end, tg_dim_of(x, 0)));
    return tg_build_concat(b, parts.count, parts.items, 0);
}

const tg_onnx_sequence *tg_onnx_splice(tg_builder *b, const tg_onnx_sequence *s, tg_size begin, tg_size end,
                                       tg_node *inserted) {
    if (tg_onnx_is_empty_list(s)) return tg_onnx_list(b, s->dtype, inserted ? TG_NODES(b, inserted) : s->items);
    if (!s->values && s->items.count < TG_ONNX_LONGEST_LIST && tg_size_is_constant(begin)) {
        tg_nodes items = tg_nodes_of(b, (int)begin->value, s->items.items);
        if (inserted) TG_PUSH(&b->module->arena, &items, inserted);
        for (int64_t i = end->value; i < s->items.count; i++) TG_PUSH(&b->module->arena, &items, s->items.items[i]);
        return tg_onnx_list(b, s->dtype, items);
    }
    s = tg_onnx_pack(b, s, 0);
    tg_shape common = s->common;
    if (inserted) keep_common(b, &common, inserted);
    tg_size first = offset_of(b, s, begin), last = begin == end ? first : offset_of(b, s, end);
    tg_node *values = splice_rows(b, s->values, first, last, inserted ? tg_compose_flatten(b, inserted) : NULL);
    tg_node *shape = inserted ? shapes_of(b, TG_NODES(b, inserted), common.rank) : NULL;
    return tg_onnx_packed(b, values, splice_rows(b, s->shapes, begin, end, shape), common);
}

/* The one length that `inner` gives all the rows of each element. `outer` becomes the elements' rows a level down. */
static tg_node *length_within(tg_builder *b, tg_partition *outer, tg_partition inner, int axis) {
    tg_partition joined = tg_partition_join(b, *outer, inner);
    tg_node *rows = tg_compose_with_scalar(b, TG_OP_MAX, tg_partition_lengths(b, *outer), 1);
    tg_node *length = tg_compose_quotient(b, tg_partition_lengths(b, joined), rows, TG_DOWN);
    tg_node *actual = tg_partition_lengths(b, inner);
    tg_size number = tg_fixed_size(b, axis);
    tg_build_check(b, tg_build_binary(b, TG_OP_EQ, actual, tg_partition_spread(b, *outer, length)), actual,
                   "row {} has length {} along axis {}, unlike others of its element, which must be a dense tensor", 1,
                   &number);
    *outer = joined;
    return length;
}

const tg_onnx_sequence *tg_onnx_from_rows(tg_builder *b, tg_node *rows) {
    tg_expect_rows(b, rows, "a sequence", 1);
    tg_form form = tg_form_of(&b->module->sizes, rows);
    tg_size count = tg_row_count(b, rows);
    tg_shape common = {.rank = form.type.shape.rank - 1};
    tg_node *columns[TG_MAX_RANK];
    tg_partition elements = {0};
    for (int axis = 0; axis < common.rank; axis++) {
        tg_size dim = common.dims[axis] = form.type.shape.dims[axis + 1];
        if (axis >= form.ragged_rank) {
            columns[axis] = tg_build_broadcast(b, tg_build_size(b, dim), &(tg_shape){1, {count}});
            continue;
        }
        tg_partition level = tg_partition_of(b, rows);
        columns[axis] = axis ? length_within(b, &elements, level, axis) : tg_partition_lengths(b, elements = level);
        rows = rows->in[TG_VALUES];
    }
    tg_node *shapes = common.rank ? tg_compose_stack(b, common.rank, columns, 1)
                                  : tg_compose_full(b, &(tg_shape){2, {count, tg_fixed_size(b, 0)}}, TG_I64, 0);
    return tg_onnx_packed(b, tg_compose_flatten(b, rows), shapes, common);
}

tg_node *tg_onnx_to_rows(tg_builder *b, const tg_onnx_sequence *s) {
    s = tg_onnx_pack(b, s, 0);
    int rank = s->common.rank, ragged_rank = rank;
    if (rank == 0) return s->values;
    while (ragged_rank > 1 && s->common.dims[ragged_rank - 1]) ragged_rank--;
    tg_partition levels[TG_MAX_RANK] = {0}, elements = {0};
    for (int axis = 0; axis < ragged_rank; axis++) {
        tg_node *lengths = tg_onnx_sizes_along(b, s, axis);
        levels[axis] = tg_partition_from_lengths(b, axis ? tg_partition_spread(b, elements, lengths) : lengths);
        elements = axis ? tg_partition_join(b, elements, levels[axis]) : levels[axis];
    }
    tg_shape flat = {1, {elements.total}};
    tg_append_dims(b, &flat, &s->common, ragged_rank, rank);
    tg_node *rows = tg_build_reshape(b, s->values, &flat);
    for (int axis = ragged_rank - 1; axis >= 0; axis--) rows = tg_partition_values(b, levels[axis], rows);
    return rows;
}
