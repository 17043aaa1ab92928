#include "ir/math/segments.h"

#include "ir/math/formula.h"

static tg_node *all_but_one(tg_builder *b, tg_node *splits, int64_t first) {
    tg_size count = tg_size_sub(&b->module->sizes, splits->type.shape.dims[0], tg_fixed_size(b, 1));
    return tg_build_take(b, splits, 0, tg_fixed_size(b, first), count, 1);
}

tg_node *tg_build_segment_starts(tg_builder *b, tg_node *splits) { return all_but_one(b, splits, 0); }
tg_node *tg_build_segment_ends(tg_builder *b, tg_node *splits) { return all_but_one(b, splits, 1); }

tg_node *tg_build_segment_lengths(tg_builder *b, tg_node *splits) {
    tg_node *starts = tg_build_segment_starts(b, splits);
    return sub(b, tg_build_segment_ends(b, splits), starts);
}

tg_node *tg_build_segment_ids(tg_builder *b, tg_node *splits, tg_size length) {
    return tg_build_search(b, tg_build_segment_ends(b, splits), tg_build_iota(b, &(tg_shape){1, {length}}, 0), true);
}

tg_node *tg_build_along(tg_builder *b, tg_node *vector, const tg_node *x, int axis) {
    tg_shape shape = vector->type.shape;
    for (int i = axis + 1; i < x->type.shape.rank; i++)
        shape.dims[shape.rank++] = tg_size_constant(&b->module->sizes, 1);
    return tg_build_reshape(b, vector, &shape);
}

tg_node *tg_build_doubling_scan(tg_builder *b, tg_primitive combiner, tg_node *x, int axis, tg_node *firsts) {
    tg_shape line = {1, {x->type.shape.dims[axis]}};
    tg_node *first_run = tg_build_scalar(b, TG_I64, 1);
    firsts = tg_build_binary(b, TG_OP_MAX, firsts, like(b, firsts, 0));
    tg_node *reaches = sub(b, tg_build_iota(b, &line, 0), firsts);
    tg_node *farthest = tg_build_reduce(b, TG_OP_REDUCE_MAX, reaches, 1);

    tg_builder *body = &(tg_builder){b->module, tg_region_create(b->module, b->region), b->origin};
    tg_node *totals = tg_build_input(body, NULL, &x->type), *run = tg_build_input(body, NULL, &first_run->type);
    tg_node *reach = tg_build_input(body, NULL, &reaches->type), *limit = tg_build_input(body, NULL, &farthest->type);
    tg_node *earlier = tg_build_gather(body, totals, sub(body, tg_build_iota(body, &line, 0), run), axis, 0);
    tg_node *next_run = add(body, run, run), *is_done = tg_build_along(body, is_less(body, reach, run), x, axis);
    tg_region_add_output(body, NULL, tg_build_binary(body, TG_OP_LE, next_run, limit));
    tg_region_add_output(body, NULL, pick(body, is_done, totals, tg_build_binary(body, combiner, earlier, totals)));
    tg_region_add_output(body, NULL, next_run);

    tg_node *operands[] = {tg_build_scalar(b, TG_BOOL, true), x, first_run, reaches, farthest};
    return tg_build_result(b, tg_build_while(b, TG_COUNT(operands), operands, 2, body->region), 0);
}
