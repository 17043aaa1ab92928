/* Scalar expressions: what a kernel computes for one setting of its loop counters. They are interned, so equal ones
 * are one pointer, within a kernel and between kernels. */
#ifndef TG_CODEGEN_KERNEL_EXPR_H
#define TG_CODEGEN_KERNEL_EXPR_H

#include "ir/graph.h"

typedef enum tg_expr_kind {
    TG_EXPR_NUMBER, /* number */
    TG_EXPR_INDEX,  /* index, as i64 */
    TG_EXPR_LOAD,   /* buffer[index]. If there is an in[0] and it is false, 0, and no memory is touched. */
    TG_EXPR_OP,     /* an elementwise op of in[] */
    /* A reduction of in[0] along the loop counter `index`; for contract, the sum of in[0] * in[1]. For that of a
     * segment, in[1] is the segment's number. For argsort, the position that comes to place in[1].
     * A contraction whose operands no option may round has number.i set. */
    TG_EXPR_REDUCE,
    TG_EXPR_EXPAND, /* in[0], which is a segment's, for the row that the loop counter `index` has reached */
    /* The running reduction of in[0] along the loop counter `index`. If there is an in[1], each block of number.i steps
     * starts from it. */
    TG_EXPR_SCAN,
    /* The search for in[0] in the in[1] elements from buffer[index], where `op`, lt or le, tells that an element is
     * before the value. If there is an in[2] and it is false, no memory is touched. */
    TG_EXPR_SEARCH,
    /* A scatter's whole store: `op` of buffer[index] and in[0], unless row in[1] is not one of the first in[2]. */
    TG_EXPR_UPDATE,
} tg_expr_kind;

typedef const struct tg_expr_node *tg_expr;
struct tg_expr_node {
    tg_expr_kind kind;
    tg_primitive op;
    tg_dtype dtype;
    int buffer;
    tg_number number;
    tg_size index;
    tg_expr in[TG_MOST_ELEMENTWISE_OPERANDS];

    /* These follow from the fields above. */
    tg_axis_set axes;       /* the loop counters that its value depends on */
    TG_LIST(tg_expr) needs; /* in[], and the sources of the loaded indices within `index` */
};

static inline bool tg_reads_buffer(tg_expr expr, int buffer) {
    return (expr->kind == TG_EXPR_LOAD || expr->kind == TG_EXPR_SEARCH) && expr->buffer == buffer;
}

/* Start one as {.sizes = sizes}. */
typedef struct tg_exprs {
    tg_sizes *sizes;
    tg_map interned;
} tg_exprs;

tg_expr tg_expr_intern(tg_exprs *exprs, const struct tg_expr_node *proto);

tg_expr tg_expr_number(tg_exprs *exprs, tg_dtype dtype, tg_number number);
tg_expr tg_expr_index(tg_exprs *exprs, tg_size index);
tg_expr tg_expr_cast(tg_exprs *exprs, tg_expr x, tg_dtype dtype);
tg_expr tg_expr_binary(tg_exprs *exprs, tg_primitive op, tg_expr x, tg_expr y);

/* A condition may be NULL, which means "always". */
tg_expr tg_expr_and(tg_exprs *exprs, tg_expr x, tg_expr y);
tg_expr tg_expr_select(tg_exprs *exprs, tg_expr condition, tg_expr x, tg_expr y);
tg_expr tg_expr_less(tg_exprs *exprs, tg_size a, tg_size b);

#endif
