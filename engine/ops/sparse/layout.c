/* Sparse ops that move entries or choose among them, and never compute on their values. */
#include "engine/ops/gather.h"
#include "engine/ops/selection.h"
#include "engine/ops/shape.h"
#include "engine/ops/sparse/entries.h"
#include "engine/typed.h"

static tg_entries input_of(tg_builder *b, const tg_op_call *c) { return tg_entries_of(b, c->in[0].node, "'sp_input'"); }

static tg_node *in_order(tg_builder *b, const tg_entries *e) {
    tg_entries ordered = tg_ordered_entries(b, e);
    return tg_compose_sparse(b, &ordered);
}

static void expect_per_axis(tg_builder *b, const tg_entries *e, const char *what, int count) {
    if (count != e->shape.rank) tg_reject(b, "'%s' has %d entries for rank %d", what, count, e->shape.rank);
}

static tg_node *reorder(tg_builder *b, tg_op_call *c) {
    tg_entries e = input_of(b, c);
    return in_order(b, &e);
}

static tg_node *reshape(tg_builder *b, tg_op_call *c) {
    tg_entries e = input_of(b, c);
    tg_node *keys = tg_entry_keys(b, &e);
    e.shape = tg_reshaped(b, &(tg_type){e.values->type.dtype, e.shape}, c->in[1].count, c->in[1].sizes);
    tg_place_entries(b, &e, keys);
    return tg_compose_sparse(b, &e);
}

static tg_node *transpose(tg_builder *b, tg_op_call *c) {
    tg_entries e = input_of(b, c), turned = e;
    const tg_argument *perm = &c->in[1];
    int rank = e.shape.rank;
    if (perm->present) {
        expect_per_axis(b, &e, "perm", perm->count);
        tg_resolve_axes(b, rank, perm->integers, rank);
    }
    for (int axis = 0; axis < rank; axis++) {
        int from = perm->present ? tg_resolve_axis(b, perm->integers[axis], rank) : rank - 1 - axis;
        turned.columns[axis] = e.columns[from];
        turned.shape.dims[axis] = e.shape.dims[from];
    }
    return in_order(b, &turned);
}

static tg_node *expand_dims(tg_builder *b, tg_op_call *c) {
    tg_entries e = input_of(b, c);
    int added = tg_resolve_axis(b, c->in[1].integer, e.shape.rank + 1);
    tg_shape_append(&b->module->sizes, &e.shape, tg_fixed_size(b, 1));
    for (int axis = e.shape.rank - 1; axis > added; axis--) {
        e.columns[axis] = e.columns[axis - 1];
        e.shape.dims[axis] = e.shape.dims[axis - 1];
    }
    e.columns[added] = tg_compose_full(b, &e.values->type.shape, TG_I64, 0);
    e.shape.dims[added] = tg_fixed_size(b, 1);
    return tg_compose_sparse(b, &e);
}

/* Narrows an axis to `size` indices from `start`, and gives which entries lie there. */
static tg_node *narrow(tg_builder *b, tg_entries *e, int axis, tg_size start, tg_size size) {
    tg_node *places = sub(b, e->columns[axis], tg_build_size(b, start));
    e->columns[axis] = places;
    e->shape.dims[axis] = size;
    return both(b, above_k(b, places, -1), is_less(b, places, tg_build_size(b, size)));
}

static tg_node *keeping(tg_builder *b, const tg_entries *e, tg_node *mask) {
    tg_entries kept = tg_entries_where(b, e, mask);
    return tg_compose_sparse(b, &kept);
}

static tg_node *slice(tg_builder *b, tg_op_call *c) {
    tg_sizes *sizes = &b->module->sizes;
    tg_entries e = input_of(b, c);
    expect_per_axis(b, &e, "start", c->in[1].count);
    expect_per_axis(b, &e, "size", c->in[2].count);
    tg_shape most = tg_checked_shape(b, c->in[2].count, c->in[2].sizes);
    tg_node *is_inside = tg_compose_full(b, &e.values->type.shape, TG_BOOL, 1);
    for (int axis = 0; axis < e.shape.rank; axis++) {
        tg_size start = c->in[1].sizes[axis], rest = tg_size_sub(sizes, e.shape.dims[axis], start);
        tg_size size = tg_size_max(sizes, tg_size_min(sizes, most.dims[axis], rest), tg_fixed_size(b, 0));
        is_inside = both(b, is_inside, narrow(b, &e, axis, start, size));
    }
    return keeping(b, &e, is_inside);
}

/* Where the size does not divide, the first parts are one longer. */
static tg_node *split(tg_builder *b, tg_op_call *c) {
    tg_sizes *sizes = &b->module->sizes;
    tg_entries e = input_of(b, c);
    int axis = tg_resolve_axis(b, c->in[2].integer, e.shape.rank);
    tg_size dim = e.shape.dims[axis], count = tg_fixed_size(b, c->in[1].integer), start = tg_fixed_size(b, 0);
    if (count->value == 0) tg_reject(b, "cannot make 0 parts");
    c->results = tg_room_for_parts(b, count->value);
    tg_require(b, count, TG_AT_MOST, dim, "cannot make %S parts of an axis of size %S", count, dim);
    for (int i = 0; i < count->value; i++) {
        tg_size done = tg_fixed_size(b, i + 1), longer = tg_size_min(sizes, done, tg_size_mod(sizes, dim, count));
        tg_size end = tg_size_add(sizes, tg_size_mul(sizes, done, tg_size_div(sizes, dim, count)), longer);
        tg_entries part = e;
        tg_node *is_inside = narrow(b, &part, axis, start, tg_size_sub(sizes, end, start));
        c->results.items[i] = keeping(b, &part, is_inside);
        start = end;
    }
    return NULL;
}

static tg_node *concat(tg_builder *b, tg_op_call *c) {
    tg_sizes *sizes = &b->module->sizes;
    int count = c->in[0].count;
    tg_entries *lists = TG_NEW(&b->module->arena, tg_entries, count);
    for (int i = 0; i < count; i++) lists[i] = tg_entries_of(b, c->in[0].nodes[i], "each of 'sp_inputs'");
    tg_shape *whole = &lists[0].shape;
    int along = tg_resolve_axis(b, c->in[1].integer, whole->rank);
    if (count == 1) return c->in[0].nodes[0];
    for (tg_entries *next = lists + 1; next < lists + count; next++) {
        tg_shape *shape = &next->shape;
        if (shape->rank != whole->rank) tg_reject(b, "the ranks %d and %d differ", whole->rank, shape->rank);
        next->columns[along] = add(b, next->columns[along], tg_build_size(b, whole->dims[along]));
        whole->dims[along] = shape->dims[along] = tg_size_add(sizes, whole->dims[along], shape->dims[along]);
        for (int axis = 0; c->in[2].boolean && axis < whole->rank; axis++)
            whole->dims[axis] = shape->dims[axis] = tg_size_max(sizes, whole->dims[axis], shape->dims[axis]);
        tg_require_same_dims(b, whole, shape);
    }
    tg_entries joined = tg_join_entries(b, count, lists);
    return in_order(b, &joined);
}

static tg_node *retain(tg_builder *b, tg_op_call *c) {
    tg_entries e = tg_unchecked_entries(b, c->in[0].node, "'sp_input'");
    tg_node *mask = tg_expect_dense(b, c->in[1].node, "'to_retain'");
    tg_require_shape(b, mask, "'to_retain'", &e.values->type.shape);
    return keeping(b, &e, tg_build_cast(b, mask, TG_BOOL));
}

static tg_node *reset_shape(tg_builder *b, tg_op_call *c) {
    tg_entries e = input_of(b, c);
    const tg_argument *given = &c->in[1];
    if (given->present) expect_per_axis(b, &e, "new_shape", given->count);
    tg_size dims[TG_MAX_RANK];
    for (int axis = 0; axis < e.shape.rank; axis++) {
        dims[axis] = given->present ? given->sizes[axis] : tg_compose_extent(b, e.columns[axis]);
        if (given->present)
            tg_require(b, e.shape.dims[axis], TG_AT_MOST, dims[axis], "axis %d cannot shrink from %S to %S", axis,
                       e.shape.dims[axis], dims[axis]);
    }
    return tg_build_sparse(b, c->in[0].node->in[TG_INDICES], e.values, tg_build_sizes(b, e.shape.rank, dims));
}

static tg_node *fill_empty_rows(tg_builder *b, tg_op_call *c) {
    tg_entries e = input_of(b, c), added = e;
    if (e.shape.rank == 0) tg_reject(b, "'sp_input' has no axes");
    tg_node *fill = tg_expect_dense(b, c->in[1].node, "'default_value'");
    tg_expect_scalar(b, fill, "default_value");
    tg_entries marks = {tg_compose_full(b, &e.values->type.shape, TG_BOOL, 0), {e.columns[0]}, {1, {e.shape.dims[0]}}};
    tg_node *is_empty = tg_compose_filled(b, &marks, like(b, marks.values, 1));
    added.columns[0] = tg_compose_true_positions(b, is_empty);
    const tg_shape *shape = &added.columns[0]->type.shape;
    added.values = tg_build_broadcast(b, fill, shape);
    for (int axis = 1; axis < e.shape.rank; axis++) added.columns[axis] = tg_compose_full(b, shape, TG_I64, 0);
    tg_entries joined = tg_join_entries(b, 2, (tg_entries[]){e, added});
    tg_entries filled = tg_entries_at(b, &joined, tg_compose_order(b, joined.columns[0]));
    TG_PUSH(&b->module->arena, &c->results, tg_compose_sparse(b, &filled));
    TG_PUSH(&b->module->arena, &c->results, is_empty);
    return NULL;
}

static tg_node *mask_rows(tg_builder *b, tg_op_call *c) {
    tg_node *indices = c->in[1].node;
    tg_expect_rank(b, indices, "'indices'", 1);
    tg_expect_integers(b, indices, "'indices'");
    tg_node *rows = tg_build_cast(b, indices, TG_I64);
    tg_node *masked = tg_compose_flatten(b, tg_build_cast(b, c->in[2].node, TG_I64));
    masked = tg_build_gather(b, masked, tg_build_argsort(b, masked, false, tg_dim_of(masked, 0)), 0, 0);
    tg_node *below = tg_build_search(b, masked, rows, false);
    tg_node *stays = is_equal(b, below, tg_build_search(b, masked, rows, true));
    tg_require_axes(b, c->in[0].node, "'values'", 0, &indices->type.shape);
    tg_node *positions = tg_compose_true_positions(b, stays);
    for (int i = 0; i < 2; i++)
        TG_PUSH(&b->module->arena, &c->results, tg_build_gather(b, c->in[i].node, positions, 0, 0));
    return NULL;
}

/* shape, size and rank read nothing but their operand's type. */
static tg_node *measure(tg_builder *b, tg_op_call *c) {
    tg_node *x = c->in[0].node;
    c->in[0].node = TG_NEW(&b->module->arena, tg_node, 1);
    c->in[0].node->type = (tg_type){x->type.dtype, tg_sparse_shape(b, x, "'input'")};
    return c->op->build(b, c);
}

#define INPUT TG_NEEDS("sp_input", OPERAND)

const tg_op tg_sparse_layout_ops[] = {
    {"sparse_reorder", reorder, TG_PARAMETERS(INPUT), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"sparse_reshape", reshape, TG_PARAMETERS(INPUT, TG_NEEDS("shape", SIZES)), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"sparse_transpose", transpose, TG_PARAMETERS(INPUT, TG_MAY_TAKE("perm", INTS)), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"sparse_expand_dims", expand_dims, TG_PARAMETERS(INPUT, TG_DEFAULTS("axis", INT, -1)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"sparse_slice", slice, TG_PARAMETERS(INPUT, TG_NEEDS("start", SIZES), TG_NEEDS("size", SIZES)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"sparse_split", split, TG_PARAMETERS(INPUT, TG_NEEDS("num_split", INT), TG_NEEDS("axis", INT)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"sparse_concat", concat,
     TG_PARAMETERS(TG_NEEDS("sp_inputs", OPERANDS), TG_NEEDS("axis", INT),
                   TG_DEFAULTS("expand_nonconcat_dims", BOOL, false)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"sparse_retain", retain, TG_PARAMETERS(INPUT, TG_NEEDS("to_retain", TENSOR)), TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"sparse_reset_shape", reset_shape, TG_PARAMETERS(INPUT, TG_MAY_TAKE("new_shape", SIZES)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"sparse_fill_empty_rows", fill_empty_rows, TG_PARAMETERS(INPUT, TG_NEEDS("default_value", OPERAND)), TG_ANY_DTYPE,
     TG_NO_PRIMITIVE},
    {"sparse_mask", mask_rows,
     TG_PARAMETERS(TG_NEEDS("values", OPERAND), TG_NEEDS("indices", TENSOR), TG_NEEDS("mask_indices", TENSOR)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {0},
};

const tg_overload tg_sparse_layout_overloads[] = {
    {"sparse_reorder", TG_SPARSE, NULL},
    {"sparse_reshape", TG_SPARSE, NULL},
    {"sparse_transpose", TG_SPARSE, NULL},
    {"sparse_expand_dims", TG_SPARSE, NULL},
    {"sparse_slice", TG_SPARSE, NULL},
    {"sparse_split", TG_SPARSE, NULL},
    {"sparse_concat", TG_SPARSE, NULL},
    {"sparse_retain", TG_SPARSE, NULL},
    {"sparse_reset_shape", TG_SPARSE, NULL},
    {"sparse_fill_empty_rows", TG_SPARSE, NULL},
    {"shape", TG_SPARSE, measure},
    {"size", TG_SPARSE, measure},
    {"rank", TG_SPARSE, measure},
    {0},
};

tg_value tg_sparse_reorder_at(tg_loc where, tg_graph *graph, tg_value sp_input) {
    return TG_APPLY(where, graph, "sparse_reorder", tg_give(sp_input));
}

tg_value tg_sparse_reshape_at(tg_loc where, tg_graph *graph, tg_value sp_input, tg_ints shape) {
    return TG_APPLY(where, graph, "sparse_reshape", tg_give(sp_input), tg_give_ints(shape));
}

tg_value tg_sparse_transpose_at(tg_loc where, tg_graph *graph, tg_value sp_input, tg_ints perm) {
    return TG_APPLY(where, graph, "sparse_transpose", tg_give(sp_input), tg_give_ints(perm));
}

tg_value tg_sparse_expand_dims_at(tg_loc where, tg_graph *graph, tg_value sp_input, int axis) {
    return TG_APPLY(where, graph, "sparse_expand_dims", tg_give(sp_input), tg_give_int(axis));
}

tg_value tg_sparse_concat_at(tg_loc where, tg_graph *graph, int count, const tg_value *sp_inputs, int axis,
                             bool expand_nonconcat_dims) {
    return TG_APPLY(where, graph, "sparse_concat", tg_give_values(count, sp_inputs), tg_give_int(axis),
                    tg_give_bool(expand_nonconcat_dims));
}

tg_value tg_sparse_slice_at(tg_loc where, tg_graph *graph, tg_value sp_input, tg_ints start, tg_ints size) {
    return TG_APPLY(where, graph, "sparse_slice", tg_give(sp_input), tg_give_ints(start), tg_give_ints(size));
}

void tg_sparse_split_at(tg_loc where, tg_graph *graph, tg_value sp_input, int num_split, int axis,
                        tg_value *out_results) {
    tg_graph_apply_several(where, graph, "sparse_split",
                           TG_ARGS(tg_give(sp_input), tg_give_int(num_split), tg_give_int(axis)), num_split,
                           out_results);
}

tg_value tg_sparse_retain_at(tg_loc where, tg_graph *graph, tg_value sp_input, tg_value to_retain) {
    return TG_APPLY(where, graph, "sparse_retain", tg_give(sp_input), tg_give(to_retain));
}

tg_value tg_sparse_reset_shape_at(tg_loc where, tg_graph *graph, tg_value sp_input, tg_ints new_shape) {
    return TG_APPLY(where, graph, "sparse_reset_shape", tg_give(sp_input), tg_give_ints(new_shape));
}

void tg_sparse_fill_empty_rows_at(tg_loc where, tg_graph *graph, tg_value sp_input, tg_value default_value,
                                  tg_value out_results[2]) {
    tg_graph_apply_several(where, graph, "sparse_fill_empty_rows", TG_ARGS(tg_give(sp_input), tg_give(default_value)),
                           2, out_results);
}

void tg_sparse_mask_at(tg_loc where, tg_graph *graph, tg_value values, tg_value indices, tg_value mask_indices,
                       tg_value out_results[2]) {
    tg_graph_apply_several(where, graph, "sparse_mask",
                           TG_ARGS(tg_give(values), tg_give(indices), tg_give(mask_indices)), 2, out_results);
}
