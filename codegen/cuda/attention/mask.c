/* Finds a mask's conditions, and learns what they do by evaluating the score for each way that they can turn out. */
#include "codegen/cuda/attention/mask.h"

#include <math.h>

#include "ir/eval/scalar.h"

typedef struct finder {
    tg_arena *arena;
    const tg_kernel *kernel;
    tg_expr_list exprs; /* of the score, operands first */
    tg_map of_data, seen;
    tg_mask mask;
} finder;

static bool has(const tg_map *set, tg_expr expr) { return tg_map_get(set, &expr, sizeof expr); }

static void add(finder *f, tg_map *set, tg_expr expr) { *tg_map_at(f->arena, set, &expr, sizeof expr) = f; }

/* Marks what depends on data that differs from score to score. */
static void mark_data(finder *f) {
    tg_axis_set tiled = tg_axis_bit(f->kernel->attention.row_axis) | tg_axis_bit(tg_sweep_axis(f->kernel));
    for (int i = 0; i < f->exprs.count; i++) {
        tg_expr expr = f->exprs.items[i];
        bool is_data = expr->kind != TG_EXPR_OP && expr->kind != TG_EXPR_INDEX && expr->axes & tiled;
        for (int j = 0; j < expr->needs.count; j++) is_data |= has(&f->of_data, expr->needs.items[j]);
        if (is_data) add(f, &f->of_data, expr);
    }
}

static void find_conditions(finder *f, tg_expr expr) {
    if (expr->kind != TG_EXPR_OP || !tg_varies_along(expr->axes, tg_sweep_axis(f->kernel)) || has(&f->seen, expr))
        return;
    add(f, &f->seen, expr);
    if (expr->dtype != TG_BOOL || has(&f->of_data, expr))
        for (int i = 0; i < expr->needs.count; i++) find_conditions(f, expr->needs.items[i]);
    else if (f->mask.count < TG_MOST_MASK_CONDITIONS)
        f->mask.conditions[f->mask.count++] = expr;
}

/* Bit i of `outcomes` is condition i. Every load and index is `data`. */
typedef struct trial {
    unsigned outcomes;
    double product, data;
} trial;

static tg_number evaluate_one(const finder *f, const trial *t, tg_expr expr, const tg_number *in) {
    for (int i = 0; i < f->mask.count; i++)
        if (f->mask.conditions[i] == expr) return (tg_number){.i = t->outcomes >> i & 1};
    if (expr == f->kernel->attention.product) return (tg_number){.f = t->product};
    if (expr->kind == TG_EXPR_NUMBER) return expr->number;
    if (expr->kind != TG_EXPR_OP || expr->op == TG_OP_PHILOX || expr->op == TG_OP_BITCAST)
        return tg_number_cast((tg_number){.f = t->data}, TG_F64, expr->dtype);
    if (expr->op == TG_OP_SELECT) return in[0].i ? in[1] : in[2];
    if (expr->op == TG_OP_CAST) return tg_number_cast(in[0], expr->in[0]->dtype, expr->dtype);
    return tg_number_cast(tg_eval_scalar(expr->op, expr->in[0]->dtype, in[0], in[1]), expr->dtype, expr->dtype);
}

static double evaluate(const finder *f, trial t) {
    tg_number *values = TG_NEW(f->arena, tg_number, f->exprs.count);
    tg_map places = {0};
    for (int i = 0; i < f->exprs.count; i++) {
        tg_expr expr = f->exprs.items[i];
        tg_number in[TG_COUNT(expr->in)] = {0};
        for (int j = 0; j < TG_COUNT(in) && expr->in[j]; j++)
            in[j] = *(const tg_number *)tg_map_get(&places, &expr->in[j], sizeof expr);
        values[i] = evaluate_one(f, &t, expr, in);
        *tg_map_at(f->arena, &places, &expr, sizeof expr) = &values[i];
    }
    return values[f->exprs.count - 1].f;
}

static void try_outcomes(finder *f, double data) {
    trial best = {.data = data}, worst = best;
    for (trial t = best; t.outcomes < 1U << f->mask.count; t.outcomes++) {
        if (evaluate(f, t) > evaluate(f, best)) best = t;
        if (evaluate(f, t) < evaluate(f, worst)) worst = t;
    }
    for (int i = 0; i < f->mask.count; i++) f->mask.when_clear[i] = best.outcomes >> i & 1;
    f->mask.may_hide = evaluate(f, best) - evaluate(f, worst) > TG_VANISHING_GAP;
    worst.product = NAN;
    f->mask.needs_products = evaluate(f, worst) != -INFINITY;
}

tg_mask tg_find_mask(tg_arena *arena, const tg_kernel *kernel) {
    finder f = {.arena = arena, .kernel = kernel, .exprs = tg_exprs_within(arena, kernel->attention.score)};
    mark_data(&f);
    find_conditions(&f, kernel->attention.score);
    /* A further mask, of data, may hide everything at either value. */
    for (int data = 0; data < 2 && f.mask.count && !f.mask.may_hide; data++) try_outcomes(&f, data);
    return f.mask;
}
