#include "ir/blank.h"

#include "ir/build.h"

tg_node *tg_build_blank(tg_builder *b, tg_dtype dtype, tg_size row_count) {
    tg_shape shape = {1, {row_count}};
    while (shape.rank < TG_MAX_RANK) shape.dims[shape.rank++] = tg_size_constant(&b->module->sizes, 0);
    return tg_build_zeros(b, &(tg_type){dtype, shape});
}

bool tg_is_blank(const tg_node *node) {
    const tg_shape *shape = &node->type.shape;
    for (int axis = 1; axis < shape->rank; axis++)
        if (!tg_size_is(shape->dims[axis], 0)) return false;
    return shape->rank == TG_MAX_RANK;
}

tg_node *tg_build_zero_rows(tg_builder *b, const tg_node *rows, tg_shape shape) {
    shape.dims[0] = rows->type.shape.dims[0];
    return tg_build_zeros(b, &(tg_type){rows->type.dtype, shape});
}
