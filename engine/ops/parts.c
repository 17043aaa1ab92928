/* Ragged and sparse values from their parts, and back. */
#include "engine/ops/ragged.h"
#include "engine/typed.h"

static tg_node *ragged_from_row_splits(tg_builder *b, tg_op_call *c) {
    tg_node *values = c->in[0].node, *splits = tg_ragged_integers(b, c->in[1].node, "the row splits");
    tg_node *ragged = tg_build_ragged(b, values, splits, NULL);
    if (c->in[2].boolean) tg_check_row_splits(b, splits, tg_row_count(b, values));
    return ragged;
}

static tg_node *sparse_tensor(tg_builder *b, tg_op_call *c) {
    tg_node *indices = tg_ragged_integers(b, c->in[0].node, "the indices");
    int rank;
    const tg_size *dims = tg_known_elements(b, c->in[2].node, "'dense_shape'", &rank);
    tg_shape shape = tg_checked_shape(b, rank, dims);
    if (c->in[2].node->type.shape.rank != 1)
        tg_reject(b, "'dense_shape' must be a vector, not %T", &c->in[2].node->type);
    return tg_build_sparse(b, indices, c->in[1].node, tg_build_sizes(b, rank, shape.dims));
}

static tg_node *part(tg_builder *b, const tg_op_call *c, tg_layout layout, int index) {
    const tg_node *x = c->in[0].node;
    if (tg_layout_of(x) == TG_DENSE || (layout != TG_DENSE && tg_layout_of(x) != layout))
        tg_reject(b, "%T has no such part", &x->type);
    return x->in[index];
}

static tg_node *get_values(tg_builder *b, tg_op_call *c) { return part(b, c, TG_DENSE, TG_VALUES); }
static tg_node *get_row_splits(tg_builder *b, tg_op_call *c) { return part(b, c, TG_RAGGED, TG_ROW_SPLITS); }
static tg_node *get_indices(tg_builder *b, tg_op_call *c) { return part(b, c, TG_SPARSE, TG_INDICES); }
static tg_node *get_dense_shape(tg_builder *b, tg_op_call *c) { return part(b, c, TG_SPARSE, TG_DENSE_SHAPE); }

static tg_node *flat_values(tg_builder *b, tg_op_call *c) {
    (void)b;
    return tg_flat_values(c->in[0].node);
}

static tg_node *with_flat_values(tg_builder *b, tg_op_call *c) {
    return tg_replace_flat_values(b, c->in[0].node, c->in[1].node);
}

static const tg_parameter whole[] = {TG_NEEDS("x", TENSOR), {0}};

const tg_op tg_parts_ops[] = {
    {"ragged_from_row_splits", ragged_from_row_splits,
     TG_PARAMETERS(TG_NEEDS("values", TENSOR), TG_NEEDS("row_splits", TENSOR), TG_DEFAULTS("validate", BOOL, true)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"sparse_tensor", sparse_tensor,
     TG_PARAMETERS(TG_NEEDS("indices", TENSOR), TG_NEEDS("values", TENSOR), TG_NEEDS("dense_shape", TENSOR)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"values", get_values, whole, TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"row_splits", get_row_splits, whole, TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"indices", get_indices, whole, TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"dense_shape", get_dense_shape, whole, TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"flat_values", flat_values, whole, TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {"with_flat_values", with_flat_values, TG_PARAMETERS(TG_NEEDS("x", TENSOR), TG_NEEDS("new_values", TENSOR)),
     TG_ANY_DTYPE, TG_NO_PRIMITIVE},
    {0},
};

const tg_overload tg_parts_overloads[] = {
    {"ragged_from_row_splits", TG_RAGGED, NULL},
    {"values", TG_RAGGED, NULL},
    {"values", TG_SPARSE, NULL},
    {"row_splits", TG_RAGGED, NULL},
    {"indices", TG_SPARSE, NULL},
    {"dense_shape", TG_SPARSE, NULL},
    {"flat_values", TG_RAGGED, NULL},
    {"flat_values", TG_SPARSE, NULL},
    {"with_flat_values", TG_RAGGED, NULL},
    {"with_flat_values", TG_SPARSE, NULL},
    {"identity", TG_RAGGED, NULL},
    {"identity", TG_SPARSE, NULL},
    {"convert_to_tensor", TG_RAGGED, NULL},
    {"convert_to_tensor", TG_SPARSE, NULL},
    {"while_loop", TG_RAGGED, NULL},
    {"while_loop", TG_SPARSE, NULL},
    {0},
};

tg_value tg_ragged_from_row_splits_at(tg_loc where, tg_graph *graph, tg_value values, tg_value row_splits) {
    return TG_APPLY(where, graph, "ragged_from_row_splits", tg_give(values), tg_give(row_splits));
}

tg_value tg_sparse_tensor_at(tg_loc where, tg_graph *graph, tg_value indices, tg_value values, tg_value dense_shape) {
    return TG_APPLY(where, graph, "sparse_tensor", tg_give(indices), tg_give(values), tg_give(dense_shape));
}

tg_value tg_with_flat_values_at(tg_loc where, tg_graph *graph, tg_value x, tg_value new_values) {
    return TG_APPLY(where, graph, "with_flat_values", tg_give(x), tg_give(new_values));
}

tg_value tg_values_of_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "values", tg_give(x));
}

tg_value tg_flat_values_of_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "flat_values", tg_give(x));
}

tg_value tg_row_splits_of_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "row_splits", tg_give(x));
}

tg_value tg_indices_of_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "indices", tg_give(x));
}

tg_value tg_dense_shape_of_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "dense_shape", tg_give(x));
}
