/* Sums and products of many complex numbers. A sum is taken part by part. A product has no such form, so it is a loop
 * that doubles the length of the runs that it has multiplied. */
#include "ir/math/complex.h"
#include "ir/math/formula.h"
#include "ir/math/segments.h"
#include "ir/shape/shape.h"

static tg_node *running_product(tg_builder *b, tg_node *z, int axis) {
    return tg_build_doubling_scan(b, TG_OP_MUL, z, axis, tg_build_scalar(b, TG_I64, 0));
}

/* A 1 goes in front, so that an empty axis has a last product too. */
static tg_node *product_along(tg_builder *b, tg_node *z, int axis) {
    tg_size one = tg_fixed_size(b, 1), length = z->type.shape.dims[axis];
    tg_size longer = tg_size_add(&b->module->sizes, length, one);
    tg_number identity = tg_reduction_identity(TG_OP_REDUCE_PROD, z->type.dtype);
    tg_node *products = running_product(b, tg_build_pad_axis(b, z, identity, axis, one, longer), axis);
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

static tg_node *segment_sum(tg_builder *b, tg_primitive op, tg_node *part, tg_node *splits) {
    return (op == TG_OP_SEGMENT_SCAN ? tg_build_segment_scan : tg_build_segment_reduce)(b, TG_OP_REDUCE_SUM, part,
                                                                                        splits);
}

tg_node *tg_complex_segments(tg_builder *b, tg_primitive op, tg_primitive reduction, tg_node *z, tg_node *splits) {
    expect_sum_or_product(b, reduction, z);
    if (reduction == TG_OP_REDUCE_SUM) {
        tg_node *re = segment_sum(b, op, tg_build_first(b, z), splits);
        return tg_build_complex(b, re, segment_sum(b, op, tg_build_second(b, z), splits));
    }
    tg_node *starts = tg_build_segment_starts(b, splits), *ends = tg_build_segment_ends(b, splits);
    tg_node *firsts = tg_build_expand(b, starts, splits, z->type.shape.dims[0]);
    tg_node *products = tg_build_doubling_scan(b, TG_OP_MUL, z, 0, firsts);
    if (op == TG_OP_SEGMENT_SCAN) return products;
    tg_node *lasts = tg_build_gather(b, products, add_k(b, ends, -1), 0, 0);
    return unless_k(b, lasts, tg_build_along(b, is_equal(b, starts, ends), z, 0), 1);
}

tg_node *tg_complex_contract(tg_builder *b, tg_node *z, tg_node *w, int batch_rank) {
    tg_expect_same_dtype(b, &z->type, &w->type);
    tg_node *x = tg_build_first(b, z), *y = tg_build_second(b, z), *u = tg_build_first(b, w),
            *v = tg_build_second(b, w);
    tg_node *re = sub(b, tg_build_exact_contract(b, x, u, batch_rank), tg_build_exact_contract(b, y, v, batch_rank));
    tg_node *im = add(b, tg_build_exact_contract(b, x, v, batch_rank), tg_build_exact_contract(b, y, u, batch_rank));
    return tg_build_complex(b, re, im);
}

tg_node *tg_complex_scatter_add(tg_builder *b, tg_node *target, tg_node *indices, tg_node *updates) {
    tg_expect_same_dtype(b, &target->type, &updates->type);
    tg_node *re = tg_build_scatter(b, TG_OP_ADD, tg_build_first(b, target), indices, tg_build_first(b, updates));
    tg_node *im = tg_build_scatter(b, TG_OP_ADD, tg_build_second(b, target), indices, tg_build_second(b, updates));
    return tg_build_complex(b, re, im);
}
