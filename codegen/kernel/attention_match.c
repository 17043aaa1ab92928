/* Recognises a softmax between two contractions by its arithmetic, however it was spelled. Expressions are interned, so
 * "the same score" is one pointer. */
#include "codegen/kernel/kernel.h"

static bool is_op(tg_expr expr, tg_primitive op) { return expr->kind == TG_EXPR_OP && expr->op == op; }

static bool is_reduction(tg_expr expr, tg_primitive op) { return expr->kind == TG_EXPR_REDUCE && expr->op == op; }

static bool is_number(tg_expr expr, double value) { return expr->kind == TG_EXPR_NUMBER && expr->number.f == value; }

static bool fits_f32(tg_expr expr) { return expr->dtype == TG_F32 || tg_dtype_is_half(expr->dtype); }

static tg_expr before_casts(tg_expr expr) {
    while (is_op(expr, TG_OP_CAST) && fits_f32(expr->in[0])) expr = expr->in[0];
    return expr;
}

/* A half that has been widened for the maximum can be narrowed again with no loss. */
static bool is_highest_of(tg_expr expr, tg_expr score) {
    score = tg_before_widening(score);
    expr = tg_before_widening(expr);
    if (is_op(expr, TG_OP_CAST) && expr->dtype == score->dtype) expr = expr->in[0];
    return is_reduction(expr, TG_OP_REDUCE_MAX) && expr->dtype == TG_F32 && tg_before_widening(expr->in[0]) == score;
}

/* x, of select(x != x, 0, x) or select(x == x, x, 0); or NULL. */
static tg_expr before_dropping_nans(tg_expr expr) {
    if (!is_op(expr, TG_OP_SELECT) || !(is_op(expr->in[0], TG_OP_NE) || is_op(expr->in[0], TG_OP_EQ))) return NULL;
    tg_expr test = expr->in[0], kept = expr->in[1 + (test->op == TG_OP_NE)],
            fill = expr->in[2 - (test->op == TG_OP_NE)];
    return test->in[0] == kept && test->in[1] == kept && is_number(fill, 0) ? kept : NULL;
}

/* x, of x / divisor or x * (1 / divisor); or else `expr`. */
static tg_expr before_dividing(tg_attention *a, tg_expr expr) {
    if (is_op(expr, TG_OP_DIV)) {
        a->divisor = expr->in[1];
        return expr->in[0];
    }
    for (int i = 0; i < 2 && is_op(expr, TG_OP_MUL); i++) {
        tg_expr factor = before_casts(expr->in[i]);
        if (!is_op(factor, TG_OP_DIV) || !is_number(factor->in[0], 1)) continue;
        a->divisor = factor->in[1];
        return expr->in[!i];
    }
    return expr;
}

static bool match_weights(tg_attention *a, tg_expr expr) {
    a->weight_dtype = tg_before_widening(expr)->dtype;
    expr = before_casts(expr);
    tg_expr kept = before_dropping_nans(expr);
    a->drops_nans = kept;
    tg_expr weight = before_casts(before_dividing(a, kept ? before_casts(kept) : expr));
    if (!is_op(weight, TG_OP_EXP)) return false;
    tg_expr difference = before_casts(weight->in[0]);
    if (!is_op(difference, TG_OP_SUB) || !is_highest_of(difference->in[1], difference->in[0])) return false;
    a->highest = before_casts(difference->in[1]);
    a->score = a->highest->in[0];
    if (a->total && before_casts(a->total->in[0]) != weight) return false;
    return a->divisor ? before_casts(a->divisor) == a->total : !a->drops_nans;
}

/* There may be one of each. */
static bool find_reductions(tg_attention *a, const tg_kernel *kernel) {
    for (int i = 0; i < kernel->exprs.count; i++) {
        tg_expr expr = kernel->exprs.items[i], *place = NULL;
        if (expr->kind != TG_EXPR_REDUCE) continue;
        if (expr->op == TG_OP_CONTRACT) place = expr->index->value == tg_depth_axis(kernel) ? &a->product : &a->mixed;
        if (expr->op == TG_OP_REDUCE_MAX) place = &a->highest;
        if (expr->op == TG_OP_REDUCE_SUM) place = &a->total;
        if (!place || *place || expr->dtype != TG_F32) return false;
        *place = expr;
    }
    return a->product && a->mixed && a->highest;
}

static bool has_reduction(tg_arena *arena, tg_expr expr) {
    tg_expr_list all = tg_exprs_within(arena, expr);
    for (int i = 0; i < all.count; i++)
        if (all.items[i]->kind == TG_EXPR_REDUCE) return true;
    return false;
}

static bool match_operands(tg_attention *a, tg_arena *arena, const tg_kernel *kernel) {
    int keys = tg_sweep_axis(kernel), columns = keys - 1;
    int key = tg_varies_along(a->product->in[1]->axes, keys), value = tg_varies_along(a->mixed->in[1]->axes, columns);
    a->query = a->product->in[!key];
    a->key = a->product->in[key];
    a->value = a->mixed->in[value];
    if (!match_weights(a, a->mixed->in[!value])) return false;
    a->row_axis = columns - 1;
    while (a->row_axis >= 0 && tg_varies_along(a->key->axes | a->value->axes, a->row_axis)) a->row_axis--;
    return a->row_axis != TG_NO_AXIS && !tg_varies_along(a->query->axes, keys) &&
           !tg_varies_along(a->score->axes, columns) && has_reduction(arena, a->score) &&
           !has_reduction(arena, a->value);
}

tg_attention tg_match_attention(tg_arena *arena, const tg_kernel *kernel) {
    tg_attention a = {0};
    bool matches = kernel->parallel_count >= 2 && find_reductions(&a, kernel) && match_operands(&a, arena, kernel);
    return matches ? a : (tg_attention){0};
}
