/* Steps whose sizes depend on data: binds, branches that differ in size, and loops. Each symbol that they make is given
 * its largest possible value in every trial, which is all that later steps need in order to bound their errors. */
#include "tests/codegen/random_steps.h"

enum { MOST_ROUNDS = 3, SYMBOLS_PER_STEP = 4 };

static bool has_room(generator *g, random_value x) {
    return rank_of(x) > 0 && sizes_of(g)->symbols.count + SYMBOLS_PER_STEP < MOST_SYMBOLS;
}

/* A number in [0, most] that only a run can tell. */
static tg_node *from_data(generator *g, int most) {
    tg_node *data = fresh(g, TG_U8, &(tg_shape){0}).node;
    return tg_build_cast(&g->b, tg_build_binary(&g->b, TG_OP_REM, data, tg_build_scalar(&g->b, TG_U8, most + 1)),
                         TG_I32);
}

/* Up to `count` rows from the start. */
static random_value first_rows(generator *g, random_value x, tg_size count) {
    tg_shape shape = shape_of(x);
    tg_size starts[TG_MAX_RANK];
    int64_t steps[TG_MAX_RANK];
    for (int axis = 0; axis < shape.rank; axis++) {
        starts[axis] = fixed(g, 0);
        steps[axis] = 1;
    }
    shape.dims[0] = tg_size_min(sizes_of(g), shape.dims[0], tg_size_max(sizes_of(g), count, fixed(g, 0)));
    return viewed(tg_build_slice(&g->b, x.node, starts, steps, &shape), x);
}

static void bound_by(generator *g, tg_size symbol, int64_t most) {
    for (int trial = 0; symbol->kind == TG_SIZE_SYMBOL && trial < g->graph->trial_count; trial++)
        if (tg_binder_of(g->b.region, symbol)->op != TG_OP_INPUT) g->graph->symbols[trial][symbol->value] = most;
}

static tg_node *join(generator *g, tg_node *x, tg_node *y) { return tg_build_concat(&g->b, 2, (tg_node *[]){x, y}, 0); }

random_value bind_step(generator *g, random_value x) {
    enum { MOST_ROWS = 6 };
    if (!has_room(g, x)) return x;
    tg_node *count = tg_build_binary(&g->b, TG_OP_SUB, from_data(g, MOST_ROWS + 1), tg_build_scalar(&g->b, TG_I32, 1));
    tg_size rows = one_in(g, 2) ? tg_build_bind(&g->b, count) : tg_build_bind_count(&g->b, count);
    if (!tg_size_is_constant(rows)) bound_by(g, rows, MOST_ROWS);
    return first_rows(g, x, rows);
}

static generator within(const generator *g) {
    generator inner = *g;
    inner.b.region = tg_region_create(g->b.module, g->b.region);
    return inner;
}

random_value uneven_cond_step(generator *g, random_value x) {
    if (!has_room(g, x)) return x;
    tg_node *flag = tg_build_cast(&g->b, from_data(g, 1), TG_BOOL);
    tg_region *regions[2];
    for (int i = 0; i < 2; i++) {
        generator inner = within(g);
        random_value y = viewed(tg_build_input(&inner.b, NULL, &x.node->type), x);
        if (one_in(g, 2)) y = first_rows(&inner, y, fixed(g, 2));
        tg_region_add_output(&inner.b, NULL, one_in(g, 3) ? join(&inner, y.node, y.node) : y.node);
        regions[i] = inner.b.region;
    }
    tg_node *cond = tg_build_cond(&g->b, 2, (tg_node *[]){flag, x.node}, regions[0], regions[1]);
    if (cond->binding_count) bound_by(g, cond->bindings[0].symbol, 2 * largest_size(g, shape_of(x).dims[0]));
    return viewed(tg_build_result(&g->b, cond, 0), x);
}

/* The next value has elements of the two last, so the bounds of the first hold for all. */
static tg_node *next_value(generator *g, tg_node *own, tg_node *other, tg_node *rounds_left) {
    random_value x = {.node = own};
    switch (random_below(g, 5)) {
    case 0: return own;
    case 1: return other;
    case 2: return join(g, own, first_rows(g, (random_value){.node = other}, fixed(g, 1)).node);
    case 3: return first_rows(g, x, tg_build_bind(&g->b, rounds_left)).node;
    default: return tg_build_unary(&g->b, dtype_of(x) == TG_BOOL ? TG_OP_NOT : TG_OP_NEG, own);
    }
}

/* Carries a counter and two values that start as `x`, and joins the first row of one in each round. */
random_value while_step(generator *g, random_value x) {
    if (sizes_of(g)->symbols.count + 2 * SYMBOLS_PER_STEP >= MOST_SYMBOLS || !rank_of(x)) return x;
    generator body = within(g);
    tg_node *rounds = from_data(g, MOST_ROUNDS), *values[2];
    tg_node *counter = tg_build_input(&body.b, NULL, &rounds->type);
    for (int i = 0; i < 2; i++) {
        tg_type type = x.node->type;
        type.shape.dims[0] = tg_size_symbol(sizes_of(g), NULL);
        values[i] = tg_build_input(&body.b, NULL, &type);
    }
    tg_node *left = tg_build_binary(&body.b, TG_OP_SUB, counter, tg_build_scalar(&body.b, TG_I32, 1));
    tg_region_add_output(&body.b, NULL, tg_build_cast(&body.b, left, TG_BOOL));
    tg_region_add_output(&body.b, NULL, left);
    for (int i = 0; i < 2; i++) tg_region_add_output(&body.b, NULL, next_value(&body, values[i], values[!i], left));
    tg_region_add_output(&body.b, NULL, first_rows(&body, (random_value){.node = values[0]}, fixed(g, 1)).node);

    tg_node *operands[] = {tg_build_cast(&g->b, rounds, TG_BOOL), rounds, x.node, x.node};
    tg_node *loop = tg_build_while(&g->b, TG_COUNT(operands), operands, 3, body.b.region);
    for (int i = 0; i < loop->binding_count; i++)
        bound_by(g, loop->bindings[i].symbol, largest_size(g, shape_of(x).dims[loop->bindings[i].axis]) + MOST_ROUNDS);
    random_value results[2];
    for (int i = 0; i < 2; i++) results[i] = viewed(tg_build_result(&g->b, loop, 1 + random_below(g, 3)), x);
    TG_PUSH(&g->graph->module.arena, &g->pool, results[0]);
    return results[1];
}
