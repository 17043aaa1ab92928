/* Cutting a reduction into blocks keeps its value at every length, and the passes survive running out of memory. */
#include "ir/build.h"
#include "ir/eval/eval.h"
#include "ir/passes/passes.h"
#include "tests/support/allocators.h"
#include "tests/support/test.h"

static const tg_primitive ops[] = {TG_OP_REDUCE_SUM, TG_OP_REDUCE_PROD, TG_OP_REDUCE_MAX, TG_OP_REDUCE_MIN};

static const struct reduction {
    int64_t length, columns;
    int static_steps;
} reductions[] = {{0, 1, 1}, {1, 1, 1},  {16385, 1, 1}, {65537, 1, 2}, {81920, 1, 2},
                  {0, 3, 1}, {63, 3, 1}, {65, 3, 1},    {513, 3, 2},   {640, 3, 2}};

typedef struct trial {
    struct reduction reduction;
    tg_primitive op;
    bool is_symbolic;
    tg_trap trap;
    tg_module module;
} trial;

/* Reduces odd numbers, whose wrapping product never becomes 0. */
static void build(trial *t) {
    tg_builder b = {.module = &t->module, .region = t->module.main};
    tg_sizes *sizes = &t->module.sizes;
    tg_size length = t->is_symbolic ? tg_size_symbol(sizes, "n") : tg_size_constant(sizes, t->reduction.length);
    tg_build_input(&b, "carrier", &(tg_type){TG_U8, {2, {tg_size_constant(sizes, 0), length}}});
    tg_node *rows = tg_build_iota(&b, &(tg_shape){2, {length, tg_size_constant(sizes, t->reduction.columns)}}, 0);
    tg_node *odd = tg_build_binary(&b, TG_OP_OR, rows, tg_build_scalar(&b, TG_I64, 5));
    if (t->op == TG_OP_REDUCE_MAX) odd = tg_build_unary(&b, TG_OP_NEG, odd);
    tg_region_add_output(&b, "y", tg_build_reduce(&b, t->op, odd, 1));
}

static const tg_tensor *run(trial *t) {
    tg_tensor *result;
    tg_evaluator evaluator = {
        .trap = &t->trap, .allocator = &t->module.arena.allocator, .symbols = &t->reduction.length};
    tg_tensor *carrier = tg_tensor_create(TG_U8, 2, (int64_t[]){0, t->reduction.length}, NULL, NULL, NULL);
    tg_arena_own_tensor(&t->module.arena, carrier);
    tg_eval_region(&evaluator, t->module.main, &carrier, &result);
    return tg_arena_own_tensor(&t->module.arena, result);
}

static void compare(void *argument) {
    trial *t = argument;
    t->module.main = tg_region_create(&t->module, NULL);
    build(t);
    const tg_tensor *whole = run(t);
    tg_resolve_broadcasts(&t->module);
    tg_simplify(&t->module);
    tg_split_reductions(&t->module, 0);
    tg_verify(&t->module);
    ck_assert_mem_eq(tg_tensor_data(run(t)), tg_tensor_data(whole), tg_tensor_size_bytes(whole));
    int steps = 0;
    for (int id = 0; id < t->module.main->nodes.count; id++) steps += t->module.main->nodes.items[id]->op == t->op;
    if (t->is_symbolic || t->reduction.length > 1)
        ck_assert_int_eq(steps, t->is_symbolic ? 2 : t->reduction.static_steps);
}

static tg_status attempt(const tg_allocator *allocator, void *argument) {
    trial *t = argument;
    t->module = (tg_module){.sizes.arena = &t->module.arena};
    tg_arena_init(&t->module.arena, allocator, &t->trap);
    tg_status status = tg_try(&t->trap, compare, t);
    tg_module_deinit(&t->module);
    return status;
}

START_TEST(blocks_give_the_same_value) {
    for (int i = 0; i < 2 * TG_COUNT(ops); i++) {
        trial t = {.reduction = reductions[_i], .op = ops[i / 2], .is_symbolic = i % 2};
        ck_assert_msg(attempt(NULL, &t) == TG_OK, "%s", t.trap.error.message);
    }
}
END_TEST

START_TEST(passes_survive_failed_allocations) {
    fail_each_allocation(attempt, &(trial){.reduction = {65, 3, 1}, .op = TG_OP_REDUCE_SUM, .is_symbolic = true});
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, blocks_give_the_same_value, 0, TG_COUNT(reductions));
    tcase_add_test(tests, passes_survive_failed_allocations);
}
