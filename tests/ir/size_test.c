/* The size algebra: the forms that kernels rely on, its limits, and random expressions against plain arithmetic. */
#include <stdlib.h>

#include "ir/size.h"
#include "tests/support/test.h"

static tg_trap trap;
static tg_arena arena;
static tg_sizes sizes;
static tg_size m, n, i, j, h, k;

static tg_size c(int64_t value) { return tg_size_constant(&sizes, value); }
static tg_size add(tg_size a, tg_size b) { return tg_size_add(&sizes, a, b); }
static tg_size sub(tg_size a, tg_size b) { return tg_size_sub(&sizes, a, b); }
static tg_size mul(tg_size a, tg_size b) { return tg_size_mul(&sizes, a, b); }
static tg_size over(tg_size a, tg_size b) { return tg_size_div(&sizes, a, b); }
static tg_size mod(tg_size a, tg_size b) { return tg_size_mod(&sizes, a, b); }
static tg_size min(tg_size a, tg_size b) { return tg_size_min(&sizes, a, b); }
static tg_size max(tg_size a, tg_size b) { return tg_size_max(&sizes, a, b); }
static tg_size flat(tg_size outer, tg_size extent, tg_size inner) { return add(mul(outer, extent), inner); }
static bool at_most(tg_size a, tg_size b) { return tg_size_at_most(&sizes, a, b); }

#define assert_size(size, text) ck_assert_str_eq(tg_size_string(&arena, size), text)

static void set_up(void) {
    tg_arena_init(&arena, NULL, &trap);
    sizes = (tg_sizes){.arena = &arena};
    m = tg_size_symbol(&sizes, "m");
    n = tg_size_symbol(&sizes, "n");
    i = tg_size_axis(&sizes, 0, m);
    j = tg_size_axis(&sizes, 1, n);
    h = tg_size_axis(&sizes, 2, c(12));
    k = tg_size_axis(&sizes, 3, c(32));
}

static void tear_down(void) { tg_arena_deinit(&arena); }

START_TEST(equal_sizes_are_one_pointer) {
    ck_assert_ptr_eq(mul(add(m, n), sub(m, n)), sub(mul(m, m), mul(n, n)));
    ck_assert_ptr_eq(min(m, n), min(n, m));
    ck_assert_ptr_eq(tg_size_broadcast(&sizes, tg_size_broadcast(&sizes, m, n), m), tg_size_broadcast(&sizes, n, m));
    ck_assert_ptr_eq(tg_size_axis(&sizes, 5, c(1)), c(0));
    ck_assert_ptr_eq(tg_size_loaded(&sizes, &trap, 1, n), tg_size_loaded(&sizes, &trap, 1, n));
    ck_assert_ptr_ne(tg_size_loaded(&sizes, &trap, 1, n), tg_size_loaded(&sizes, &arena, 1, n));
}
END_TEST

START_TEST(sizes_print_in_a_fixed_order) {
    assert_size(add(sub(min(c(512), n), c(1)), mul(m, c(2))), "2*m + min(n, 512) - 1");
    assert_size(sub(c(3), over(n, c(2))), "-(n/2) + 3");
    assert_size(mul(n, over(m, n)), "(m/n)*n");
    assert_size(tg_size_symbol(&sizes, "batch size"), "\"batch size\"");
    tg_size_symbol(&sizes, "_0");
    assert_size(tg_size_symbol(&sizes, NULL), "_1");
}
END_TEST

START_TEST(divisions_cancel) {
    tg_size head = flat(flat(i, c(12), h), c(32), k), wide = add(n, c(1)), x = tg_size_axis(&sizes, 4, mul(m, n));
    assert_size(over(flat(i, n, j), n), "i0");
    assert_size(mod(flat(i, n, j), n), "i1");
    assert_size(over(flat(i, n, sub(sub(n, c(1)), j)), n), "i0");
    assert_size(over(flat(i, wide, j), wide), "i0");
    assert_size(over(head, c(32)), "12*i0 + i2");
    assert_size(mod(over(head, c(32)), c(12)), "i2");
    assert_size(over(flat(flat(i, n, j), c(32), k), mul(n, c(32))), "i0");
    assert_size(over(flat(i, c(32), k), mul(n, c(32))), "i0/n");
    assert_size(over(over(n, c(4)), c(3)), "n/12");
    assert_size(over(flat(i, c(4), tg_size_axis(&sizes, 4, c(4))), c(8)), "i0/2");
    assert_size(over(mul(mul(m, n), c(384)), mul(m, c(384))), "n");
    assert_size(over(over(x, n), m), "0");
    assert_size(over(mod(i, c(32)), c(64)), "0");
    ck_assert_ptr_eq(flat(over(x, n), n, mod(x, n)), x);
    assert_size(over(c(-7), c(2)), "-4");
}
END_TEST

START_TEST(choices_fold) {
    assert_size(min(n, c(INT64_MAX)), "n");
    assert_size(max(n, c(INT64_MIN)), "n");
    assert_size(min(min(n, c(512)), c(256)), "min(n, 256)");
    assert_size(max(sub(max(sub(n, c(1)), c(0)), c(1)), c(0)), "max(n - 2, 0)");
    assert_size(tg_size_select(&sizes, n, c(0), n), "n");
    assert_size(tg_size_select(&sizes, n, m, m), "m");
    assert_size(tg_size_select(&sizes, add(n, c(1)), c(1), m), "m");
    assert_size(tg_size_broadcast(&sizes, n, c(5)), "5");
}
END_TEST

START_TEST(bounds_are_proved) {
    ck_assert(at_most(flat(i, n, j), sub(mul(m, n), c(1))));
    ck_assert(at_most(tg_size_loaded(&sizes, &trap, 1, n), sub(n, c(1))));
    ck_assert(at_most(min(m, n), m) && at_most(m, max(m, n)));
    ck_assert(at_most(n, mul(c(64), tg_size_ceil_div(&sizes, n, c(64)))));
    ck_assert(!at_most(i, n) && !at_most(c(1), n) && !at_most(c(INT64_MAX), n));
}
END_TEST

START_TEST(strides_exist_where_linear) {
    tg_size index = add(flat(i, n, j), over(k, c(2)));
    ck_assert_ptr_eq(tg_size_stride(&sizes, index, 0), n);
    ck_assert_ptr_eq(tg_size_stride(&sizes, index, 1), c(1));
    ck_assert_ptr_eq(tg_size_stride(&sizes, index, 2), c(0));
    ck_assert_ptr_null(tg_size_stride(&sizes, index, 3));
    ck_assert_ptr_null(tg_size_stride(&sizes, mul(i, i), 0));
    ck_assert_ptr_null(tg_size_stride(&sizes, tg_size_loaded(&sizes, &trap, 1, n), 0));
    ck_assert_ptr_null(tg_size_stride(&sizes, tg_size_axis(&sizes, 4, i), 0));
}
END_TEST

static void square_forever(void *start) {
    for (tg_size size = *(tg_size *)start;;) size = mul(size, size);
}

static void nest_forever(void *start) {
    for (tg_size size = *(tg_size *)start;;) size = over(size, add(size, m));
}

START_TEST(limits_are_errors) {
    tg_size three = c(3);
    ck_assert_int_eq(tg_try(&trap, square_forever, &three), TG_INVALID_ARGUMENT);
    assert_contains(trap.error.message, "overflows");
    ck_assert_int_eq(tg_try(&trap, square_forever, &n), TG_UNSUPPORTED);
    ck_assert_int_eq(tg_try(&trap, nest_forever, &n), TG_UNSUPPORTED);
    int64_t value;
    ck_assert(!tg_size_evaluate(mul(m, n), (int64_t[]){INT64_MAX, 2}, &value));
}
END_TEST

enum { POINTS = 12, LEAVES = 6, STEPS = 14 };

/* A size, and what plain arithmetic gives for it at some points. */
typedef struct sample {
    tg_size size;
    int64_t values[POINTS];
} sample;

static int64_t draw(uint64_t *state, int64_t limit) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (int64_t)(*state >> 33) % limit;
}

static int64_t floor_div(int64_t a, int64_t b) { return (a - ((a % b) + b) % b) / b; }

enum { ADD, SUB, MUL, DIV, MOD, MIN, MAX, SELECT, OPERATIONS };

static tg_size combine_sizes(int64_t operation, tg_size a, tg_size b, tg_size other) {
    static tg_size (*const binary[])(tg_size, tg_size) = {add, sub, mul, over, mod, min, max};
    return operation == SELECT ? tg_size_select(&sizes, a, b, other) : binary[operation](a, b);
}

static int64_t combine_values(int64_t operation, int64_t a, int64_t b, int64_t other) {
    int64_t quotient = b ? floor_div(a, b) : 0;
    return (int64_t[]){
        a + b, a - b, a * b, quotient, a - b * quotient, tg_min(a, b), tg_max(a, b), a ? other : b}[operation];
}

/* Kept small, and clear of dividing by 0, which the algebra may assume away. */
static bool can_combine(int64_t operation, const sample *a, const sample *b) {
    for (int p = 0; p < POINTS; p++)
        if (llabs(a->values[p]) > 9999 || llabs(b->values[p]) > 9999 ||
            ((operation == DIV || operation == MOD) && b->values[p] == 0))
            return false;
    return a->size->weight + b->size->weight < 60;
}

static tg_size leaf_value(void *values, tg_size leaf) {
    return c(((int64_t *)values)[leaf->value + (leaf->kind == TG_SIZE_AXIS ? 2 : 0)]);
}

static void check_sample(const sample *pool, int newest, int64_t points[POINTS][LEAVES]) {
    const sample *s = &pool[newest];
    for (int p = 0; p < POINTS; p++) {
        int64_t want = s->values[p], got = tg_size_substitute(&sizes, s->size, leaf_value, points[p])->value;
        if (!s->size->axes && got == want && !tg_size_evaluate(s->size, points[p], &got)) got = ~want;
        if (got != want || want < s->size->lowest || want > s->size->highest)
            ck_abort_msg("%s is %lld, not %lld", tg_size_string(&arena, s->size), (long long)got, (long long)want);
    }
    for (int pair = 0; pair < 2 * newest; pair++) {
        const sample *a = pair % 2 ? s : &pool[pair / 2], *b = pair % 2 ? &pool[pair / 2] : s;
        for (int p = at_most(a->size, b->size) ? 0 : POINTS; p < POINTS; p++)
            if (a->values[p] > b->values[p])
                ck_abort_msg("%s exceeds %s", tg_size_string(&arena, a->size), tg_size_string(&arena, b->size));
    }
}

static void check_random_expressions(uint64_t state) {
    int64_t points[POINTS][LEAVES], least = draw(&state, 2);
    tg_size leaves[LEAVES] = {m, n, least ? i : m, least ? j : n, h, k};
    sample pool[LEAVES + STEPS];
    for (int p = 0; p < POINTS; p++) {
        int64_t *point = points[p];
        for (int s = 0; s < 2; s++) point[s] = least + draw(&state, 7);
        for (int s = 0; s < 2; s++) point[2 + s] = least ? draw(&state, point[s]) : point[s];
        point[4] = draw(&state, 12);
        point[5] = draw(&state, 32);
        for (int leaf = 0; leaf < LEAVES; leaf++) pool[leaf].values[p] = point[leaf];
    }
    for (int leaf = 0; leaf < LEAVES; leaf++) pool[leaf].size = leaves[leaf];
    for (int count = LEAVES; count < TG_COUNT(pool);) {
        static const int64_t constants[] = {-3, -1, 0, 1, 2, 3, 4, 6, 8, 12, 32, 64};
        sample constant = {.size = c(constants[draw(&state, TG_COUNT(constants))])};
        for (int p = 0; p < POINTS; p++) constant.values[p] = constant.size->value;
        const sample *a = &pool[draw(&state, 2) ? count - 1 : draw(&state, count)];
        const sample *b = draw(&state, 2) ? &constant : &pool[draw(&state, count)];
        const sample *other = &pool[draw(&state, count)];
        int64_t operation = draw(&state, OPERATIONS);
        if (!can_combine(operation, a, b)) continue;
        pool[count].size = combine_sizes(operation, a->size, b->size, other->size);
        for (int p = 0; p < POINTS; p++)
            pool[count].values[p] = combine_values(operation, a->values[p], b->values[p], other->values[p]);
        check_sample(pool, count++, points);
    }
}

START_TEST(algebra_agrees_with_arithmetic) {
    for (int seed = 0; seed < (testing_in_full() ? 20000 : 1000); seed++) {
        check_random_expressions((uint64_t)seed);
        tear_down();
        set_up();
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, equal_sizes_are_one_pointer);
    tcase_add_test(tests, sizes_print_in_a_fixed_order);
    tcase_add_test(tests, divisions_cancel);
    tcase_add_test(tests, choices_fold);
    tcase_add_test(tests, bounds_are_proved);
    tcase_add_test(tests, strides_exist_where_linear);
    tcase_add_test(tests, limits_are_errors);
    tcase_add_test(tests, algebra_agrees_with_arithmetic);
}
