/* Short names for elementwise nodes, so that a composite reads like its formula. One that ends in _k takes its last
 * operand as a C constant. C leaves open the order of nested calls, which changes only how the nodes are numbered. */
#ifndef TG_IR_MATH_FORMULA_H
#define TG_IR_MATH_FORMULA_H

#include <math.h>

#include "ir/build.h"

/* A scalar of the dtype of `x`. */
static inline tg_node *like(tg_builder *b, const tg_node *x, double k) { return tg_build_scalar(b, x->type.dtype, k); }

static inline tg_node *add(tg_builder *b, tg_node *x, tg_node *y) { return tg_build_binary(b, TG_OP_ADD, x, y); }
static inline tg_node *sub(tg_builder *b, tg_node *x, tg_node *y) { return tg_build_binary(b, TG_OP_SUB, x, y); }
static inline tg_node *mul(tg_builder *b, tg_node *x, tg_node *y) { return tg_build_binary(b, TG_OP_MUL, x, y); }
static inline tg_node *over(tg_builder *b, tg_node *x, tg_node *y) { return tg_build_binary(b, TG_OP_DIV, x, y); }
static inline tg_node *add_k(tg_builder *b, tg_node *x, double k) { return add(b, x, like(b, x, k)); }
static inline tg_node *mul_k(tg_builder *b, tg_node *x, double k) { return mul(b, x, like(b, x, k)); }
static inline tg_node *one_minus(tg_builder *b, tg_node *x) { return sub(b, like(b, x, 1), x); }
static inline tg_node *one_over(tg_builder *b, tg_node *x) { return over(b, like(b, x, 1), x); }
static inline tg_node *negated(tg_builder *b, tg_node *x) { return tg_build_unary(b, TG_OP_NEG, x); }
static inline tg_node *squared(tg_builder *b, tg_node *x) { return mul(b, x, x); }

static inline tg_node *abs_of(tg_builder *b, tg_node *x) { return tg_build_unary(b, TG_OP_ABS, x); }
static inline tg_node *sqrt_of(tg_builder *b, tg_node *x) { return tg_build_unary(b, TG_OP_SQRT, x); }
static inline tg_node *exp_of(tg_builder *b, tg_node *x) { return tg_build_unary(b, TG_OP_EXP, x); }
static inline tg_node *log_of(tg_builder *b, tg_node *x) { return tg_build_unary(b, TG_OP_LOG, x); }
static inline tg_node *log1p_of(tg_builder *b, tg_node *x) { return tg_build_unary(b, TG_OP_LOG1P, x); }
static inline tg_node *sin_of(tg_builder *b, tg_node *x) { return tg_build_unary(b, TG_OP_SIN, x); }
static inline tg_node *cos_of(tg_builder *b, tg_node *x) { return tg_build_unary(b, TG_OP_COS, x); }
static inline tg_node *atan2_of(tg_builder *b, tg_node *y, tg_node *x) { return tg_build_binary(b, TG_OP_ATAN2, y, x); }

/* 1 or -1, by the sign bit. A product with it takes the magnitude and, unlike abs, has a slope at 0. */
static inline tg_node *polarity(tg_builder *b, tg_node *x) {
    return tg_build_binary(b, TG_OP_COPYSIGN, like(b, x, 1), x);
}

static inline tg_node *is_less(tg_builder *b, tg_node *x, tg_node *y) { return tg_build_binary(b, TG_OP_LT, x, y); }
static inline tg_node *is_equal(tg_builder *b, tg_node *x, tg_node *y) { return tg_build_binary(b, TG_OP_EQ, x, y); }
static inline tg_node *is_nan(tg_builder *b, tg_node *x) { return tg_build_binary(b, TG_OP_NE, x, x); }
static inline tg_node *below_k(tg_builder *b, tg_node *x, double k) { return is_less(b, x, like(b, x, k)); }
static inline tg_node *above_k(tg_builder *b, tg_node *x, double k) { return is_less(b, like(b, x, k), x); }
static inline tg_node *equals_k(tg_builder *b, tg_node *x, double k) { return is_equal(b, x, like(b, x, k)); }
static inline tg_node *both(tg_builder *b, tg_node *p, tg_node *q) { return tg_build_binary(b, TG_OP_AND, p, q); }
static inline tg_node *either(tg_builder *b, tg_node *p, tg_node *q) { return tg_build_binary(b, TG_OP_OR, p, q); }

static inline tg_node *pick(tg_builder *b, tg_node *p, tg_node *x, tg_node *y) { return tg_build_select(b, p, x, y); }
/* `x`, but `k` where `p` holds. */
static inline tg_node *unless_k(tg_builder *b, tg_node *x, tg_node *p, double k) {
    return pick(b, p, like(b, x, k), x);
}

#endif
