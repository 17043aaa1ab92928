/* Adding gradients up: over the uses of a value, and over the axes along which it was broadcast. */
#include "ir/gradient/rules.h"
#include "ir/shape/shape.h"

tg_type tg_source_type(tg_builder *b, tg_source source) {
    const tg_variable *v = source.variable;
    return v ? (tg_type){tg_variable_dtype(v),
                         tg_shape_from_dims(&b->module->sizes, tg_variable_rank(v), tg_variable_dims(v))}
             : source.node->type;
}

bool tg_gradient_has_rows(const tg_node *gradient, tg_node **out_indices, tg_node **out_rows) {
    if (gradient->op != TG_OP_SCATTER || gradient->ints[0] != TG_OP_ADD || gradient->in[0]->op != TG_OP_BROADCAST)
        return false;
    const tg_node *fill = gradient->in[0]->in[0];
    if (fill->op != TG_OP_CONSTANT || fill->type.shape.rank || !tg_dtype_is(fill->type.dtype, TG_FLOAT) ||
        tg_tensor_get(fill->tensor, 0) != 0)
        return false;
    *out_indices = gradient->in[1];
    *out_rows = gradient->in[2];
    return true;
}

tg_node *tg_accumulate(tg_builder *b, tg_node *sum, tg_node *addend) {
    if (!sum || !addend) return sum ? sum : addend;
    tg_node *indices[2], *rows[2];
    bool sum_has_rows = tg_gradient_has_rows(sum, &indices[0], &rows[0]);
    if (!tg_gradient_has_rows(addend, &indices[1], &rows[1]))
        return sum_has_rows ? tg_build_scatter(b, TG_OP_ADD, addend, indices[0], rows[0])
                            : tg_build_binary(b, TG_OP_ADD, sum, addend);
    if (!sum_has_rows) return tg_build_scatter(b, TG_OP_ADD, sum, indices[1], rows[1]);
    tg_node *all_indices = tg_build_concat(b, 2, indices, 0);
    return tg_build_scatter(b, TG_OP_ADD, sum->in[0], all_indices, tg_build_concat(b, 2, rows, 0));
}

/* The axis, of size n, came from one of size `size`, which is n or 1 as each run decides. */
static tg_node *sum_if_broadcast(tg_builder *b, tg_node *gradient, int axis, tg_size size) {
    tg_sizes *sizes = &b->module->sizes;
    const tg_shape *shape = &gradient->type.shape;
    tg_size n = shape->dims[axis];
    tg_shape split = {0};
    tg_append_dims(b, &split, shape, 0, axis);
    tg_shape_append(sizes, &split, tg_size_select(sizes, tg_size_sub(sizes, size, n), tg_fixed_size(b, 1), n));
    tg_shape_append(sizes, &split, size);
    tg_append_dims(b, &split, shape, axis + 1, shape->rank);
    return tg_build_reduce(b, TG_OP_REDUCE_SUM, tg_build_reshape(b, gradient, &split), 1U << axis);
}

tg_node *tg_unbroadcast(tg_builder *b, tg_node *gradient, const tg_shape *shape) {
    if (tg_shape_equal(&gradient->type.shape, shape)) return gradient;
    int added = gradient->type.shape.rank - shape->rank;
    uint32_t summed = (1U << added) - 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        tg_size size = tg_merged_size(b, shape->dims[axis]);
        if (tg_holds(b, size, TG_EQUAL, gradient->type.shape.dims[added + axis])) continue;
        if (tg_size_is(size, 1))
            summed |= 1U << (added + axis);
        else if (size->lowest <= 1)
            gradient = sum_if_broadcast(b, gradient, added + axis, size);
    }
    return tg_build_reshape(b, summed ? tg_build_reduce(b, TG_OP_REDUCE_SUM, gradient, summed) : gradient, shape);
}
