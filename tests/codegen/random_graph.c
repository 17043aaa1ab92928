/* Grows a graph a step at a time, each from a value in the pool. Elementwise steps and control flow are here. */
#include "tests/codegen/random_steps.h"

#include <math.h>

enum { MOST_STEPS = 14, MOST_LEAVES = 4 };

static random_value pick_any(generator *g) { return g->pool.items[random_below(g, g->pool.count)]; }
static random_value pick(generator *g) { return one_in(g, 3) ? pick_any(g) : g->pool.items[g->pool.count - 1]; }

static bool broadcasts_to(tg_shape from, tg_shape to) {
    for (int i = 1; i <= from.rank; i++) {
        tg_size dim = from.dims[from.rank - i];
        if (i > to.rank || (dim != to.dims[to.rank - i] && !tg_size_is(dim, 1))) return false;
    }
    return true;
}

/* A symbol that is the first of the graph's sizes in some trials, and 1 in the others. */
static tg_size first_or_one(generator *g) {
    tg_size symbol = tg_size_symbol(sizes_of(g), "a or 1");
    for (int trial = 0; trial < g->graph->trial_count; trial++)
        g->graph->symbols[trial][symbol->value] = trial % 2 ? 1 : g->graph->symbols[trial][g->dims[0]->value];
    return symbol;
}

/* A value of `dtype` that broadcasts to the shape of `x`: an old one if it can. */
static random_value partner(generator *g, random_value x, tg_dtype dtype, bool must_be_exact) {
    for (int attempt = 0; attempt < 2; attempt++) {
        random_value y = pick_any(g);
        bool may_cast = is_exact(y) || (!must_be_exact && tg_dtype_is(dtype, TG_FLOAT));
        if (y.node != x.node && may_cast && broadcasts_to(shape_of(y), shape_of(x))) return value_cast(g, y, dtype);
    }
    tg_shape shape = shape_of(x);
    while (shape.rank && one_in(g, 4)) remove_axis(&shape, 0);
    for (int axis = 0; axis < shape.rank; axis++)
        if (one_in(g, 4)) shape.dims[axis] = fixed(g, 1);
    return fresh(g, dtype, &shape);
}

/* ---- Elementwise steps ---- */

/* The bounds on errors do not cover these, which have poles, or jump with the sign of a zero. */
static bool is_unbounded(tg_primitive op) { return op == TG_OP_LGAMMA || op == TG_OP_ATAN2 || op == TG_OP_COPYSIGN; }

static tg_primitive random_elementwise(generator *g, int operand_count, tg_dtype dtype, bool compares) {
    for (;;) {
        tg_primitive op = (tg_primitive)random_below(g, TG_OP_COUNT);
        const tg_primitive_info *info = &tg_primitives[op];
        if ((info->flags & (TG_IS_ELEMENTWISE | TG_GIVEN_DTYPE)) == TG_IS_ELEMENTWISE && !is_unbounded(op) &&
            info->operand_count == operand_count && tg_dtype_is(dtype, info->dtypes) &&
            compares == ((info->flags & TG_COMPARES) != 0))
            return op;
    }
}

random_value unary_step(generator *g, random_value x) {
    tg_primitive op = random_elementwise(g, 1, dtype_of(x), false);
    if (op == TG_OP_NEG || op == TG_OP_ABS || op == TG_OP_NOT) return value_unary(g, op, x);
    if (op == TG_OP_FLOOR || op == TG_OP_CEIL || op == TG_OP_ROUND) return is_exact(x) ? value_unary(g, op, x) : x;
    return op == TG_OP_SQRT && is_exact(x) && one_in(g, 2) ? value_unary(g, op, x) : value_math(g, op, x);
}

static random_value binary_step(generator *g, random_value x) {
    tg_primitive op = random_elementwise(g, 2, dtype_of(x), false);
    bool needs_exact = op == TG_OP_REM || op == TG_OP_POW;
    if (needs_exact && !is_exact(x)) return x;
    random_value y =
        one_in(g, 6) ? value_scalar(g, dtype_of(x), random_below(g, 4) - 1) : partner(g, x, dtype_of(x), needs_exact);
    bool both_exact = is_exact(x) && is_exact(y);
    if (!both_exact && isinf(x.bound)) x = value_tame(g, x);
    if (!both_exact && isinf(y.bound)) y = value_tame(g, y);
    if (op == TG_OP_POW) return value_power(g, x, y);
    if (op == TG_OP_DIV && is_float(x) && (!both_exact || one_in(g, 2))) return value_ratio(g, x, y);
    return one_in(g, 2) ? value_binary(g, op, x, y) : value_binary(g, op, y, x);
}

static random_value compare_step(generator *g, random_value x) {
    if (!is_exact(x)) return x;
    tg_primitive op = random_elementwise(g, 2, dtype_of(x), true);
    return value_binary(g, op, x, partner(g, x, dtype_of(x), true));
}

static random_value select_step(generator *g, random_value x) {
    random_value flag = is_exact(x) && one_in(g, 2) ? compare_step(g, x) : partner(g, x, TG_BOOL, true);
    random_value y = partner(g, x, dtype_of(x), false);
    return value_among(tg_build_select(&g->b, flag.node, x.node, y.node), x, y);
}

static random_value cast_step(generator *g, random_value x) {
    tg_dtype dtype = random_dtype(g);
    return is_exact(x) || tg_dtype_is(dtype, TG_FLOAT) ? value_cast(g, x, dtype) : x;
}

static random_value bitcast_step(generator *g, random_value x) {
    if (dtype_of(x) == TG_BOOL || !is_exact(x)) return x;
    if (is_float(x)) x = value_unary(g, TG_OP_ABS, value_tame(g, x));
    tg_dtype dtype = TG_BOOL;
    while (dtype == TG_BOOL || tg_dtype_size(dtype) != tg_dtype_size(dtype_of(x))) dtype = random_dtype(g);
    return (random_value){tg_build_bitcast(&g->b, x.node, dtype), .bound = INFINITY};
}

/* Adds an index, or a size. */
static random_value position_step(generator *g, random_value x) {
    if (!rank_of(x) || dtype_of(x) == TG_BOOL) return x;
    tg_shape shape = shape_of(x);
    int axis = random_below(g, shape.rank);
    tg_node *node = one_in(g, 4) ? tg_build_size(&g->b, shape.dims[axis]) : tg_build_iota(&g->b, &shape, axis);
    double bound = 2 * (double)largest_size(g, shape.dims[axis]); /* however it is rounded */
    return value_binary(g, TG_OP_ADD, x, (random_value){tg_build_cast(&g->b, node, dtype_of(x)), bound, 1, 0});
}

/* An operand that only the run shows to be broadcast. */
static random_value late_broadcast_step(generator *g, random_value x) {
    tg_type type = x.node->type;
    int axis = 0;
    while (axis < type.shape.rank && type.shape.dims[axis] != g->dims[0]) axis++;
    if (axis == type.shape.rank || tg_size_is_constant(g->dims[0])) return x;
    type.shape.dims[axis] = first_or_one(g);
    random_value y = value_input(g, type.dtype, &type.shape, DATA_COARSE);
    if (one_in(g, 3)) y = viewed(tg_build_broadcast(&g->b, y.node, &x.node->type.shape), y);
    return value_binary(g, type.dtype == TG_BOOL ? TG_OP_XOR : TG_OP_SUB, x, y);
}

/* ---- Control ---- */

static random_value check_step(generator *g, random_value x) {
    if (!is_exact(x)) return x;
    tg_node *values = tg_build_cast(&g->b, x.node, TG_I32);
    tg_node *banned = tg_build_scalar(&g->b, TG_I32, one_in(g, 4) ? 1 : 12345);
    tg_node *ok = tg_build_binary(&g->b, TG_OP_NE, values, banned);
    const char *message =
        tg_arena_printf(&g->graph->module.arena, "element {} is {}, in {} at node %d", g->b.region->nodes.count);
    tg_build_check(&g->b, ok, values, message, 1, g->dims);
    return x;
}

static random_value take_step(generator *g, step_fn *step, random_value x) {
    random_value y = step(g, x);
    if (y.node == x.node || !is_testable(y)) return x;
    TG_PUSH(&g->graph->module.arena, &g->pool, y);
    return y;
}

/* Returns the region's output, which has the type of the second operand. */
static random_value make_branch(const generator *outer, tg_region *region, const random_value operands[2]) {
    static step_fn *const steps[] = {unary_step, binary_step, binary_step, select_step, row_step, check_step};
    generator g = {.graph = outer->graph, .b = {outer->b.module, region, outer->b.origin}};
    for (int i = 0; i < TG_COUNT(g.dims); i++) g.dims[i] = outer->dims[i];
    random_value x = {0};
    for (int i = 0; i < 2; i++) {
        x = viewed(tg_build_input(&g.b, NULL, &operands[i].node->type), operands[i]);
        TG_PUSH(&g.graph->module.arena, &g.pool, x);
    }
    for (int count = random_below(&g, 4); count > 0; count--) x = take_step(&g, RANDOM_ITEM(&g, steps), x);
    tg_region_add_output(&g.b, NULL, x.node);
    return x;
}

static random_value cond_step(generator *g, random_value x) {
    random_value flag = partner(g, x, TG_BOOL, true);
    if (rank_of(flag)) flag = reduce_over(g, flag, (1U << rank_of(flag)) - 1);
    random_value operands[] = {partner(g, x, dtype_of(x), false), x}, results[2];
    tg_region *regions[2];
    for (int i = 0; i < 2; i++) {
        regions[i] = tg_region_create(g->b.module, g->b.region);
        results[i] = make_branch(g, regions[i], operands);
    }
    tg_node *cond = tg_build_cond(&g->b, 3, (tg_node *[]){flag.node, operands[0].node, x.node}, regions[0], regions[1]);
    return value_among(tg_build_result(&g->b, cond, 0), results[0], results[1]);
}

/* ---- The graph ---- */

static int64_t random_extent(generator *g, int dim) {
    static const int choices[] = {TG_COUNT(edge_sizes), 12, 6}; /* so that the three multiply to little */
    if (dim == 0 && one_in(g, 8)) return 100 + random_below(g, 350);
    int64_t extent = edge_sizes[random_below(g, choices[dim])];
    return extent || one_in(g, 2) ? extent : 3;
}

static void choose_sizes(generator *g) {
    static const char *const names[] = {"a", "b", "c"};
    bool has_symbols = one_in(g, 2);
    g->graph->trial_count = has_symbols ? MOST_TRIALS : 1;
    for (int i = 0; i < TG_COUNT(g->dims); i++) {
        bool is_symbol = has_symbols && !one_in(g, 3);
        g->dims[i] = is_symbol ? tg_size_symbol(sizes_of(g), names[i]) : fixed(g, random_extent(g, i));
        for (int trial = 0; is_symbol && trial < MOST_TRIALS; trial++)
            g->graph->symbols[trial][g->dims[i]->value] = random_extent(g, i);
    }
}

/* Every symbol is bound by the first input, or by one of its own. */
static void add_first_inputs(generator *g) {
    tg_shape shape = {0};
    for (int i = 0; i < TG_COUNT(g->dims); i++) {
        if (i == 0 || !one_in(g, 4))
            insert_axis(&shape, random_below(g, shape.rank + 1), g->dims[i]);
        else if (!tg_size_is_constant(g->dims[i]))
            TG_PUSH(&g->graph->module.arena, &g->pool, value_input(g, TG_F32, &(tg_shape){1, {g->dims[i]}}, DATA_FINE));
    }
    tg_dtype dtype = random_dtype(g);
    TG_PUSH(&g->graph->module.arena, &g->pool, value_input(g, dtype, &shape, random_kind(g)));
}

static void add_output(generator *g, random_value x) {
    tg_arena *arena = &g->graph->module.arena;
    tg_region_add_output(&g->b, tg_arena_printf(arena, "y%d", g->graph->tolerances.count), x.node);
    TG_PUSH(arena, &g->graph->tolerances, x.error);
}

/* The last values that nothing uses; and now and then one that is used, an input, a constant or a second copy. */
static void add_outputs(generator *g) {
    const tg_region *region = g->b.region;
    bool *is_used = TG_NEW(&g->graph->module.arena, bool, region->nodes.count);
    for (int id = 0; id < region->nodes.count; id++)
        for (int i = 0; i < region->nodes.items[id]->in_count; i++) is_used[region->nodes.items[id]->in[i]->id] = true;
    for (int i = g->pool.count - 1; i >= 0 && region->outputs.count < MOST_LEAVES; i--)
        if (i == g->pool.count - 1 || !is_used[g->pool.items[i].node->id]) add_output(g, g->pool.items[i]);
    while (one_in(g, 3)) add_output(g, pick_any(g));
    if (one_in(g, 8)) add_output(g, fresh(g, random_dtype(g), &(tg_shape){1, {g->dims[1]}}));
}

void random_graph_make(random_graph *graph, uint64_t seed, const tg_allocator *allocator, tg_trap *trap) {
    static step_fn *const steps[] = {unary_step,
                                     unary_step,
                                     binary_step,
                                     binary_step,
                                     binary_step,
                                     binary_step,
                                     compare_step,
                                     select_step,
                                     cast_step,
                                     cast_step,
                                     bitcast_step,
                                     position_step,
                                     transpose_step,
                                     transpose_step,
                                     reshape_step,
                                     reshape_step,
                                     broadcast_step,
                                     slice_step,
                                     pad_step,
                                     window_step,
                                     concat_step,
                                     gather_step,
                                     reduce_step,
                                     reduce_step,
                                     arg_reduce_step,
                                     segments_step,
                                     row_step,
                                     row_step,
                                     contract_step,
                                     contract_step,
                                     contract_step,
                                     check_step,
                                     cond_step,
                                     late_broadcast_step,
                                     late_broadcast_step,

                                     scatter_step,
                                     scan_step,
                                     segments_step,
                                     argsort_step,
                                     search_step,
                                     bind_step,
                                     bind_step,
                                     uneven_cond_step,
                                     while_step,
                                     while_step};
    *graph = (random_graph){.state = seed};
    tg_module_init(&graph->module, allocator, trap);
    generator g = {.graph = graph, .b = {.module = &graph->module, .region = graph->module.main}};
    choose_sizes(&g);
    add_first_inputs(&g);
    for (int count = 2 + random_below(&g, MOST_STEPS); count > 0; count--) {
        random_value x = pick(&g);
        take_step(&g, RANDOM_ITEM(&g, steps), x);
    }
    add_outputs(&g);
}
