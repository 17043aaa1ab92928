#include "ir/index.h"

tg_index tg_index_identity(tg_sizes *sizes, const tg_shape *shape) {
    tg_index index = {0};
    for (int axis = 0; axis < shape->rank; axis++) index.at[axis] = tg_size_axis(sizes, axis, shape->dims[axis]);
    return index;
}

tg_axis_set tg_index_axes(const tg_index *index) {
    tg_axis_set axes = 0;
    for (int axis = 0; axis < TG_MAX_RANK && index->at[axis]; axis++) axes |= index->at[axis]->axes;
    return axes;
}

static tg_size join_axes(tg_sizes *sizes, const tg_index *index, const tg_shape *shape, int begin, int end) {
    tg_size offset = tg_size_constant(sizes, 0);
    for (int axis = begin; axis < end; axis++)
        offset = tg_size_add(sizes, tg_size_mul(sizes, offset, shape->dims[axis]), index->at[axis]);
    return offset;
}

tg_size tg_index_offset(tg_sizes *sizes, const tg_index *index, const tg_shape *shape) {
    return join_axes(sizes, index, shape, 0, shape->rank);
}

/* The inverse of join_axes(). Each axis is the difference of two quotients, so joining them again cancels exactly. */
static void split_axes(tg_sizes *sizes, tg_size offset, const tg_shape *shape, int begin, int end, tg_index *index) {
    tg_size zero = tg_size_constant(sizes, 0), outer = zero;
    for (int axis = begin; axis < end; axis++) {
        index->at[axis] = zero;
        if (tg_size_is(shape->dims[axis], 1) || tg_size_is(shape->dims[axis], 0)) continue;
        tg_size stride = tg_shape_product(sizes, shape, axis + 1, end);
        tg_size quotient = tg_size_is(stride, 0) ? zero : tg_size_div(sizes, offset, stride);
        index->at[axis] = tg_size_sub(sizes, quotient, tg_size_mul(sizes, outer, shape->dims[axis]));
        outer = quotient;
    }
}

/* Maps each run of axes onto the run that holds as many elements, so that axes which a reshape leaves alone stay
 * free of divisions. */
static tg_index reshape_index(tg_sizes *sizes, const tg_index *index, const tg_shape *from, const tg_shape *to) {
    tg_index result = {0};
    int from_end = from->rank, to_end = to->rank;
    while (from_end > 0 && to_end > 0 && from->dims[from_end - 1] == to->dims[to_end - 1])
        result.at[--to_end] = index->at[--from_end];

    int from_begin = 0, to_begin = 0;
    for (int from_cut = 1; from_cut < from_end; from_cut++) {
        tg_size elements = tg_shape_product(sizes, from, from_begin, from_cut);
        for (int to_cut = to_begin + 1; to_cut < to_end; to_cut++) {
            if (tg_shape_product(sizes, to, to_begin, to_cut) != elements) continue;
            split_axes(sizes, join_axes(sizes, index, from, from_begin, from_cut), to, to_begin, to_cut, &result);
            from_begin = from_cut;
            to_begin = to_cut;
            break;
        }
    }
    split_axes(sizes, join_axes(sizes, index, from, from_begin, from_end), to, to_begin, to_end, &result);
    return result;
}

/* A size that may turn out to be 1 gets a stride that is 0 or 1 at run time. */
static tg_index broadcast_index(tg_sizes *sizes, const tg_index *index, const tg_shape *from, const tg_shape *to) {
    tg_size zero = tg_size_constant(sizes, 0), one = tg_size_constant(sizes, 1);
    tg_index result = {0};
    for (int axis = 0, skipped = from->rank - to->rank; axis < to->rank; axis++) {
        tg_size dim = to->dims[axis];
        tg_size stride =
            dim == from->dims[skipped + axis] ? one : tg_size_select(sizes, tg_size_sub(sizes, dim, one), zero, one);
        result.at[axis] = tg_size_mul(sizes, index->at[skipped + axis], stride);
    }
    return result;
}

static void append_axes(tg_index *result, int *rank, const tg_index *index, int begin, int end) {
    for (int axis = begin; axis < end; axis++) result->at[(*rank)++] = index->at[axis];
}

/* Axes [0, kept), then `inner` unless it is NULL, then axes [begin, end). */
static tg_index splice(const tg_index *index, int kept, tg_size inner, int begin, int end) {
    tg_index result = {0};
    int rank = 0;
    append_axes(&result, &rank, index, 0, kept);
    if (inner) result.at[rank++] = inner;
    append_axes(&result, &rank, index, begin, end);
    return result;
}

static tg_index gather_index(const tg_node *node, int operand, const tg_index *index, tg_size inner) {
    int axis = (int)node->ints[0], batch_rank = (int)node->ints[1];
    int indexed_end = axis + node->in[1]->type.shape.rank - batch_rank;
    if (operand == 1) return splice(index, batch_rank, NULL, axis, indexed_end);
    return splice(index, axis, inner, indexed_end, node->type.shape.rank);
}

static tg_index contract_index(const tg_node *node, int operand, const tg_index *index, tg_size inner) {
    int rows_end = node->in[0]->type.shape.rank - 1;
    if (operand == 0) return splice(index, rows_end, inner, 0, 0);
    return splice(index, (int)node->ints[0], inner, rows_end, node->type.shape.rank);
}

static tg_index window_index(tg_sizes *sizes, const tg_node *node, const tg_index *index) {
    int axis = (int)node->ints[0];
    tg_size start = tg_size_mul(sizes, index->at[axis], tg_size_constant(sizes, node->ints[1]));
    tg_size offset = tg_size_mul(sizes, index->at[axis + 1], tg_size_constant(sizes, node->ints[2]));
    return splice(index, axis, tg_size_add(sizes, start, offset), axis + 2, node->type.shape.rank);
}

tg_index tg_operand_index(tg_sizes *sizes, const tg_node *node, int operand, const tg_index *index, tg_size inner) {
    const tg_shape *shape = &node->type.shape, *operand_shape = &node->in[operand]->type.shape;
    if (tg_node_is(node, TG_REDUCTION))
        return splice(index, (int)node->ints[0], inner, (int)node->ints[0], shape->rank);

    if (tg_node_is(node, TG_SEGMENTED)) return splice(index, 0, inner, 1, shape->rank);

    tg_index result = {0};
    switch (node->op) {
    case TG_OP_RESHAPE: return reshape_index(sizes, index, shape, operand_shape);
    case TG_OP_GATHER: return gather_index(node, operand, index, inner);
    case TG_OP_CONTRACT: return contract_index(node, operand, index, inner);
    case TG_OP_SCATTER: return operand == 1 ? splice(index, 1, NULL, 0, 0) : *index;
    case TG_OP_SEARCH: return operand == 0 ? splice(index, operand_shape->rank - 1, inner, 0, 0) : *index;
    case TG_OP_ARGSORT: return splice(index, shape->rank - 1, inner, 0, 0);
    case TG_OP_SCAN:
        result = *index;
        if (operand == 1) result.at[node->ints[1]] = tg_size_div(sizes, index->at[node->ints[1]], node->sizes[0]);
        return result;
    case TG_OP_WINDOW: return window_index(sizes, node, index);
    case TG_OP_TRANSPOSE:
        for (int axis = 0; axis < shape->rank; axis++) result.at[node->ints[axis]] = index->at[axis];
        return result;
    case TG_OP_SLICE:
        for (int axis = 0; axis < shape->rank; axis++) {
            tg_size moved = tg_size_mul(sizes, index->at[axis], tg_size_constant(sizes, node->ints[axis]));
            result.at[axis] = tg_size_add(sizes, node->sizes[axis], moved);
        }
        return result;
    case TG_OP_PAD:
        for (int axis = 0; axis < operand_shape->rank; axis++)
            result.at[axis] = tg_size_sub(sizes, index->at[axis], node->sizes[axis]);
        return result;
    case TG_OP_CONCAT:
        result = *index;
        for (int part = 0, axis = (int)node->ints[0]; part < operand; part++)
            result.at[axis] = tg_size_sub(sizes, result.at[axis], node->in[part]->type.shape.dims[axis]);
        return result;
    default: return broadcast_index(sizes, index, shape, operand_shape);
    }
}

tg_size tg_inner_extent(const tg_node *node) {
    const tg_shape *shape = &node->in[0]->type.shape;
    if (tg_node_is(node, TG_SEGMENTED)) return shape->dims[0];
    return shape->dims[node->op == TG_OP_CONTRACT || node->op == TG_OP_ARGSORT ? shape->rank - 1 : node->ints[0]];
}
