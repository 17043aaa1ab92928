/* Sums and products of many complex numbers. A sum is taken part by part. A product has no such form, so it is a loop
 * that doubles the length of the runs that it has multiplied. */
#include "ir/math/complex.h"
#include "ir/math/formula.h"
#include "ir/shape/shape.h"

static tg_node *running_product(tg_builder *b, tg_node *z, int axis) {
    tg_shape row = {1, {z->type.shape.dims[axis]}}, along = {0};
    for (int i = axis; i < z->type.shape.rank; i++)
        along.dims[along.rank++] = i == axis ? row.dims[0] : tg_size_constant(&b->module->sizes, 1);
    tg_node *first_run = tg_build_scalar(b, TG_I64, 1);

    tg_builder *body = &(tg_builder){b->module, tg_region_create(b->module, b->region), b->origin};
    tg_node *products = tg_build_input(body, NULL, &z->type), *run = tg_build_input(body, NULL, &first_run->type);
    tg_node *earlier = sub(body, tg_build_iota(body, &row, 0), run), *next_run = add(body, run, run);
    tg_node *longer = mul(body, tg_build_gather(body, products, earlier, axis, 0), products);
    tg_region_add_output(body, NULL, is_less(body, next_run, tg_build_size(body, row.dims[0])));
    tg_node *is_done = tg_build_reshape(body, below_k(body, earlier, 0), &along);
    tg_region_add_output(body, NULL, pick(body, is_done, products, longer));
    tg_region_add_output(body, NULL, next_run);

    tg_node *operands[] = {tg_build_scalar(b, TG_BOOL, true), z, first_run};
    return tg_build_result(b, tg_build_while(b, TG_COUNT(operands), operands, 2, body->region), 0);
}

/* A 1 goes in front, so that an empty axis has a last product too. */
static tg_node *product_along(tg_builder *b, tg_node *z, int axis) {
    tg_sizes *sizes = &b->module->sizes;
    tg_shape longer = z->type.shape;
    tg_size length = longer.dims[axis], before[TG_MAX_RANK];
    for (int i = 0; i < longer.rank; i++) before[i] = tg_size_constant(sizes, i == axis);
    longer.dims[axis] = tg_size_add(sizes, length, before[axis]);
    tg_node *products = running_product(b, tg_build_pad(b, z, like(b, z, 1), before, &longer), axis);
    return tg_build_gather(b, products, tg_build_size(b, length), axis, 0);
}

static void expect_sum_or_product(tg_builder *b, tg_primitive op, const tg_node *z) {
    if (op != TG_OP_REDUCE_SUM && op != TG_OP_REDUCE_PROD) tg_expect_dtype(b, &z->type, TG_NUMBER);
}

tg_node *tg_complex_reduce(tg_builder *b, tg_primitive op, tg_node *z, uint32_t axes) {
    expect_sum_or_product(b, op, z);
    if (op == TG_OP_REDUCE_PROD) {
        for (int axis = z->type.shape.rank - 1; axis >= 0; axis--)
            if (axes >> axis & 1) z = product_along(b, z, axis);
        return z;
    }
    tg_node *re = tg_build_reduce(b, op, tg_build_first(b, z), axes);
    return tg_build_complex(b, re, tg_build_reduce(b, op, tg_build_second(b, z), axes));
}

tg_node *tg_complex_scan(tg_builder *b, tg_primitive reduction, tg_node *z, int axis) {
    expect_sum_or_product(b, reduction, z);
    if (reduction == TG_OP_REDUCE_PROD) return running_product(b, z, axis);
    tg_node *re = tg_build_scan(b, reduction, tg_build_first(b, z), axis);
    return tg_build_complex(b, re, tg_build_scan(b, reduction, tg_build_second(b, z), axis));
}

tg_node *tg_complex_contract(tg_builder *b, tg_node *z, tg_node *w, int batch_rank) {
    tg_expect_same_dtype(b, &z->type, &w->type);
    tg_node *x = tg_build_first(b, z), *y = tg_build_second(b, z), *u = tg_build_first(b, w),
            *v = tg_build_second(b, w);
    tg_node *re = sub(b, tg_build_contract(b, x, u, batch_rank), tg_build_contract(b, y, v, batch_rank));
    tg_node *im = add(b, tg_build_contract(b, x, v, batch_rank), tg_build_contract(b, y, u, batch_rank));
    return tg_build_complex(b, re, im);
}

tg_node *tg_complex_scatter_add(tg_builder *b, tg_node *target, tg_node *indices, tg_node *updates) {
    tg_expect_same_dtype(b, &target->type, &updates->type);
    tg_node *re = tg_build_scatter(b, TG_OP_ADD, tg_build_first(b, target), indices, tg_build_first(b, updates));
    tg_node *im = tg_build_scatter(b, TG_OP_ADD, tg_build_second(b, target), indices, tg_build_second(b, updates));
    return tg_build_complex(b, re, im);
}
