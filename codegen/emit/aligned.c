#include "codegen/emit/aligned.h"

static void need_zero(tg_sizes *sizes, tg_conditions *conditions, tg_size size) {
    for (int i = 0; i < conditions->count; i++)
        if (conditions->items[i] == size) return;
    if (!tg_size_is(size, 0)) TG_PUSH(sizes->arena, conditions, size);
}

static void need_multiple(tg_sizes *sizes, tg_conditions *conditions, tg_size size, int64_t multiple) {
    need_zero(sizes, conditions, tg_size_mod(sizes, size, tg_size_constant(sizes, multiple)));
}

void tg_need_at_most(tg_sizes *sizes, tg_conditions *conditions, tg_size size, tg_size limit) {
    need_zero(sizes, conditions, tg_size_max(sizes, tg_size_sub(sizes, size, limit), tg_size_constant(sizes, 0)));
}

void tg_need_all(tg_sizes *sizes, tg_conditions *conditions, const tg_conditions *more) {
    for (int i = 0; i < more->count; i++) need_zero(sizes, conditions, more->items[i]);
}

static bool is_fixed(tg_size size) {
    for (int i = 0; i < size->count; i++)
        if (!is_fixed(size->args[i])) return false;
    return size->kind != TG_SIZE_AXIS && size->kind != TG_SIZE_LOADED;
}

/* What is left of a term without the factors that change from thread to thread. */
static tg_size fixed_factor(tg_sizes *sizes, tg_size term, int64_t scale) {
    bool is_product = term->kind == TG_SIZE_PRODUCT;
    tg_size factor = tg_size_constant(sizes, scale);
    for (int i = 0; i < (is_product ? term->count : 1); i++) {
        tg_size atom = is_product ? term->args[i] : term;
        if (is_fixed(atom)) factor = tg_size_mul(sizes, factor, atom);
    }
    return factor;
}

/* The terms that do not change must add up to a multiple, and each other one, unless it has one of the `spared` axes,
 * must be a multiple by itself. */
static void need_multiples(tg_sizes *sizes, tg_conditions *conditions, tg_size offset, tg_axis_set spared, int lanes) {
    bool is_sum = offset->kind == TG_SIZE_SUM;
    tg_size start = tg_size_constant(sizes, is_sum ? offset->value : 0);
    for (int i = 0; i < (is_sum ? offset->count : 1); i++) {
        tg_size term = is_sum ? offset->args[i] : offset;
        tg_size factor = fixed_factor(sizes, term, is_sum ? offset->scales[i] : 1);
        if (is_fixed(term))
            start = tg_size_add(sizes, start, factor);
        else if (!(term->axes & spared))
            need_multiple(sizes, conditions, factor, lanes);
    }
    need_multiple(sizes, conditions, start, lanes);
}

bool tg_need_aligned(tg_sizes *sizes, tg_conditions *conditions, tg_size offset, int axis, int lanes) {
    tg_size stride = tg_size_stride(sizes, offset, axis);
    if (!stride || stride->lowest < 0 || stride->highest != 1) return false;
    tg_conditions needed = {0};
    need_multiples(sizes, &needed, offset, tg_axis_bit(axis), lanes);
    if (!tg_could_hold(&needed)) return false;
    if (conditions) tg_need_all(sizes, conditions, &needed);
    return true;
}

typedef struct run {
    tg_sizes *sizes;
    tg_conditions needed;
    tg_size counter;
    int lanes;
} run;

static bool counts_within(run *r, tg_size offset);

/* Whether it is the same throughout a vector. */
static bool is_steady(run *r, tg_size size) {
    if (!(size->axes & r->counter->axes)) return true;
    if (size->kind == TG_SIZE_AXIS || size->kind == TG_SIZE_LOADED) return false;
    if (size->kind == TG_SIZE_DIV && is_fixed(size->args[1]) && !is_steady(r, size->args[0])) {
        need_multiple(r->sizes, &r->needed, size->args[1], r->lanes);
        return counts_within(r, size->args[0]);
    }
    for (int i = 0; i < size->count; i++)
        if (!is_steady(r, size->args[i])) return false;
    return true;
}

/* Whether it counts up through a vector, from a multiple of the lanes. */
static bool counts_within(run *r, tg_size offset) {
    tg_size rest = tg_size_sub(r->sizes, offset, r->counter);
    need_multiples(r->sizes, &r->needed, rest, 0, r->lanes);
    return is_steady(r, rest);
}

bool tg_need_runs(tg_sizes *sizes, tg_conditions *conditions, const tg_kernel *kernel, tg_size offset, int axis,
                  int lanes) {
    run r = {sizes, .counter = tg_size_axis(sizes, axis, kernel->extents[axis]), lanes};
    need_multiple(sizes, &r.needed, kernel->extents[axis], lanes);
    if (!counts_within(&r, offset) || !tg_could_hold(&r.needed)) return false;
    tg_need_all(sizes, conditions, &r.needed);
    return true;
}

bool tg_could_hold(const tg_conditions *conditions) {
    for (int i = 0; i < conditions->count; i++)
        if (conditions->items[i]->lowest > 0 || conditions->items[i]->highest < 0) return false;
    return true;
}

static void need_aligned_all(tg_sizes *sizes, tg_conditions *conditions, const tg_expr_list *exprs, int axis,
                             int lanes) {
    for (int i = 0; i < exprs->count; i++)
        if (exprs->items[i]->kind == TG_EXPR_LOAD)
            tg_need_aligned(sizes, conditions, exprs->items[i]->index, axis, lanes);
}

void tg_need_aligned_loads(tg_sizes *sizes, tg_conditions *conditions, const tg_kernel *kernel, tg_expr expr, int axis,
                           int lanes) {
    tg_expr_list all = tg_exprs_within(sizes->arena, expr);
    need_multiple(sizes, conditions, kernel->extents[axis], lanes);
    need_aligned_all(sizes, conditions, &all, axis, lanes);
}

void tg_need_aligned_kernel(tg_sizes *sizes, tg_conditions *conditions, const tg_kernel *kernel, int axis, int lanes) {
    need_multiple(sizes, conditions, kernel->extents[axis], lanes);
    need_aligned_all(sizes, conditions, &kernel->exprs, axis, lanes);
    for (int i = 0; i < kernel->stores.count; i++)
        tg_need_aligned(sizes, conditions, kernel->stores.items[i].offset, axis, lanes);
}
