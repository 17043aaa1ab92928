/* The reference evaluator, against answers from NumPy and mpmath, and from the table of primitives where it defines
 * what they do not. */
#include <stdio.h>

#include "ir/eval/eval.h"
#include "tests/ir/parsed.h"
#include "tests/support/allocators.h"
#include "tests/support/test.h"

static const int64_t symbols[] = {3}; /* n */

static const struct {
    const char *node, *operands[3], *want;
} cases[] = {
    {"neg %0", {"[-2.5, -0.0, 0.5, 1.5, inf] : f32[5]"}, "[2.5, 0.0, -0.5, -1.5, -inf] : f32[5]"},
    {"abs %0", {"[-2.5, -0.0, 0.5, 1.5, inf] : f32[5]"}, "[2.5, 0.0, 0.5, 1.5, inf] : f32[5]"},
    {"floor %0", {"[-2.5, -0.0, 0.5, 1.5, inf] : f32[5]"}, "[-3.0, -0.0, 0.0, 1.0, inf] : f32[5]"},
    {"ceil %0", {"[-2.5, -0.0, 0.5, 1.5, inf] : f32[5]"}, "[-2.0, -0.0, 1.0, 2.0, inf] : f32[5]"},
    {"round %0", {"[-2.5, -0.0, 0.5, 1.5, inf] : f32[5]"}, "[-2.0, -0.0, 0.0, 2.0, inf] : f32[5]"},
    {"sqrt %0", {"[0.1, 2.0, 7.5] : f32[3]"}, "[0.31622776, 1.4142135, 2.738613] : f32[3]"},
    {"exp %0", {"[0.1, 2.0, 7.5] : f32[3]"}, "[1.105171, 7.389056, 1808.0424] : f32[3]"},
    {"log %0", {"[0.1, 2.0, 7.5] : f32[3]"}, "[-2.3025851, 0.6931472, 2.014903] : f32[3]"},
    {"tanh %0", {"[0.1, 2.0, 7.5] : f32[3]"}, "[0.099667996, 0.9640276, 0.9999994] : f32[3]"},
    {"erf %0", {"[0.1, 2.0, 7.5] : f32[3]"}, "[0.112462915, 0.9953223, 1.0] : f32[3]"},
    {"sin %0", {"[0.1, 2.0, 7.5] : f32[3]"}, "[0.09983342, 0.9092974, 0.93799996] : f32[3]"},
    {"cos %0", {"[0.1, 2.0, 7.5] : f32[3]"}, "[0.9950042, -0.41614684, 0.3466353] : f32[3]"},
    {"add %0, %1", {"[0.1, -7.0, 3.0] : f32[3]", "[0.2, 3.0, -1e-08] : f32[3]"}, "[0.3, -4.0, 3.0] : f32[3]"},
    {"sub %0, %1", {"[0.1, -7.0, 3.0] : f32[3]", "[0.2, 3.0, -1e-08] : f32[3]"}, "[-0.1, -10.0, 3.0] : f32[3]"},
    {"mul %0, %1",
     {"[0.1, -7.0, 3.0] : f32[3]", "[0.2, 3.0, -1e-08] : f32[3]"},
     "[0.020000001, -21.0, -3e-08] : f32[3]"},
    {"div %0, %1", {"[0.1, -7.0, 3.0] : f32[3]", "[0.2, 3.0, -1e-08] : f32[3]"}, "[0.5, -2.3333333, -3e+08] : f32[3]"},
    {"rem %0, %1", {"[0.1, -7.0, 3.0] : f32[3]", "[0.2, 3.0, -1e-08] : f32[3]"}, "[0.1, -1.0, 8.232413e-09] : f32[3]"},
    {"pow %0, %1",
     {"[2.0, -2.0, nan, 0.0, -1.0] : f64[5]", "[-2.0, 3.0, 0.0, -1.0, 0.5] : f64[5]"},
     "[0.25, -8.0, 1.0, inf, nan] : f64[5]"},
    {"add %0, %1",
     {"[2.048e+03, 0.1, 6e+04] : f16[3]", "[1.0, 0.2, 6e+04] : f16[3]"},
     "[2.048e+03, 0.2998, inf] : f16[3]"},
    {"add %0, %1", {"[256, 258] : bf16[2]", "1 : bf16[]"}, "[256, 260] : bf16[2]"},
    {"min %0, %1", {"[1.0, nan, 2.0, 3.0] : f32[4]", "[2.0, 1.0, nan, 3.0] : f32[4]"}, "[1.0, nan, nan, 3.0] : f32[4]"},
    {"max %0, %1", {"[1.0, nan, 2.0, 3.0] : f32[4]", "[2.0, 1.0, nan, 3.0] : f32[4]"}, "[2.0, nan, nan, 3.0] : f32[4]"},
    {"eq %0, %1",
     {"[1.0, nan, 2.0, 3.0] : f32[4]", "[2.0, 1.0, nan, 3.0] : f32[4]"},
     "[false, false, false, true] : bool[4]"},
    {"ne %0, %1",
     {"[1.0, nan, 2.0, 3.0] : f32[4]", "[2.0, 1.0, nan, 3.0] : f32[4]"},
     "[true, true, true, false] : bool[4]"},
    {"lt %0, %1",
     {"[1.0, nan, 2.0, 3.0] : f32[4]", "[2.0, 1.0, nan, 3.0] : f32[4]"},
     "[true, false, false, false] : bool[4]"},
    {"le %0, %1",
     {"[1.0, nan, 2.0, 3.0] : f32[4]", "[2.0, 1.0, nan, 3.0] : f32[4]"},
     "[true, false, false, true] : bool[4]"},
    {"add %0, %1", {"[127, -128, -7] : i8[3]", "[2, -1, 2] : i8[3]"}, "[-127, 127, -5] : i8[3]"},
    {"sub %0, %1", {"[127, -128, -7] : i8[3]", "[2, -1, 2] : i8[3]"}, "[125, -127, -9] : i8[3]"},
    {"mul %0, %1", {"[127, -128, -7] : i8[3]", "[2, -1, 2] : i8[3]"}, "[-2, -128, -14] : i8[3]"},
    {"and %0, %1", {"[127, -128, -7] : i8[3]", "[2, -1, 2] : i8[3]"}, "[2, -128, 0] : i8[3]"},
    {"or %0, %1", {"[127, -128, -7] : i8[3]", "[2, -1, 2] : i8[3]"}, "[127, -1, -5] : i8[3]"},
    {"xor %0, %1", {"[127, -128, -7] : i8[3]", "[2, -1, 2] : i8[3]"}, "[125, 127, -5] : i8[3]"},
    {"neg %0", {"[127, -128, -7] : i8[3]"}, "[-127, -128, 7] : i8[3]"},
    {"abs %0", {"[127, -128, -7] : i8[3]"}, "[127, -128, 7] : i8[3]"},
    {"not %0", {"[127, -128, -7] : i8[3]"}, "[-128, 127, 6] : i8[3]"},
    {"not %0", {"[true, false] : bool[2]"}, "[false, true] : bool[2]"},
    {"div %0, %1",
     {"[-9223372036854775808, -7, 7, 5] : i64[4]", "[-1, 2, -2, 0] : i64[4]"},
     "[-9223372036854775808, -3, -3, 0] : i64[4]"},
    {"rem %0, %1", {"[-9223372036854775808, -7, 7, 5] : i64[4]", "[-1, 2, -2, 0] : i64[4]"}, "[0, -1, 1, 0] : i64[4]"},
    {"div %0, %1",
     {"[18446744073709551615, 3] : u64[2]", "[2, 18446744073709551615] : u64[2]"},
     "[9223372036854775807, 0] : u64[2]"},
    {"lt %0, %1",
     {"[18446744073709551615, 3] : u64[2]", "[2, 18446744073709551615] : u64[2]"},
     "[false, true] : bool[2]"},
    {"max %0, %1",
     {"[18446744073709551615, 3] : u64[2]", "[2, 18446744073709551615] : u64[2]"},
     "[18446744073709551615, 18446744073709551615] : u64[2]"},
    {"shl %0, %1", {"[1, 1, -3] : i8[3]", "[100, -1, 1] : i8[3]"}, "[-128, 1, -6] : i8[3]"},
    {"shr %0, %1", {"[-8, -8, 8] : i32[3]", "[1, 99, 99] : i32[3]"}, "[-4, -1, 0] : i32[3]"},
    {"shr %0, %1", {"[255, 255] : u8[2]", "[4, 200] : u8[2]"}, "[15, 1] : u8[2]"},
    {"cast %0 : i8[4]", {"[nan, 1e+09, -inf, -1.9] : f32[4]"}, "[0, 127, -128, -1] : i8[4]"},
    {"cast %0 : u8[2]", {"[-1, 258] : i32[2]"}, "[255, 2] : u8[2]"},
    {"cast %0 : bool[3]", {"[nan, -0.0, 0.1] : f32[3]"}, "[true, false, true] : bool[3]"},
    {"cast %0 : f16[1]", {"[1.0004882821813226] : f64[1]"}, "[1.0] : f16[1]"},
    {"bitcast %0 : i32[2]", {"[1.0, -0.0] : f32[2]"}, "[1065353216, -2147483648] : i32[2]"},
    {"select %0, %1, %2",
     {"[[true], [false]] : bool[2, 1]", "[1, 2] : i32[2]", "9 : i32[]"},
     "[[1, 2], [9, 9]] : i32[2, 2]"},
    {"sub %0, %1", {"[[10], [20]] : i32[2, 1]", "[1, 2, 3] : i32[3]"}, "[[9, 8, 7], [19, 18, 17]] : i32[2, 3]"},
    {"add %0, %1", {"[] : i32[0, 1]", "[1, 2, 3] : i32[3]"}, "[] : i32[0, 3]"},
    {"iota axis=1 : i64[2, n]", {NULL}, "[[0, 1, 2], [0, 1, 2]] : i64[2, 3]"},
    {"size values=[n/2, 2*n + 1] : i64[2]", {NULL}, "[1, 7] : i64[2]"},
    {"reshape %0 : i32[2, 3]", {"[[1, 2], [3, 4], [5, 6]] : i32[3, 2]"}, "[[1, 2, 3], [4, 5, 6]] : i32[2, 3]"},
    {"transpose %0 perm=[1, 2, 0]",
     {"[[[1, 2], [3, 4], [5, 6]], [[7, 8], [9, 10], [11, 12]]] : i32[2, 3, 2]"},
     "[[[1, 7], [2, 8]], [[3, 9], [4, 10]], [[5, 11], [6, 12]]] : i32[3, 2, 2]"},
    {"broadcast %0 : i32[2, n]", {"[[10], [20]] : i32[2, 1]"}, "[[10, 10, 10], [20, 20, 20]] : i32[2, 3]"},
    {"slice %0 steps=[-2, 1] starts=[2, 1] : i32[2, 1]",
     {"[[1, 2], [3, 4], [5, 6]] : i32[3, 2]"},
     "[[6], [2]] : i32[2, 1]"},
    {"slice %0 steps=[9223372036854775807, 1] starts=[1, 0] : i32[1, 2]",
     {"[[1, 2], [3, 4], [5, 6]] : i32[3, 2]"},
     "[[3, 4]] : i32[1, 2]"},
    {"window %0 axis_steps=[1, 2, 3] count_width=[2, 2]",
     {"[[1, 2, 3, 4, 5, 6], [7, 8, 9, 10, 11, 12]] : i32[2, 6]"},
     "[[[1, 4], [3, 6]], [[7, 10], [9, 12]]] : i32[2, 2, 2]"},
    {"pad %0, %1 before=[1, 0] : i32[3, 3]",
     {"[[10], [20]] : i32[2, 1]", "7 : i32[]"},
     "[[7, 7, 7], [10, 7, 7], [20, 7, 7]] : i32[3, 3]"},
    {"pad %0, %1 before=[1] : i32[2]", {"[] : i32[0]", "7 : i32[]"}, "[7, 7] : i32[2]"},
    {"concat %0, %1, %0 axis=1",
     {"[[1, 2], [3, 4], [5, 6]] : i32[3, 2]", "[] : i32[3, 0]"},
     "[[1, 2, 1, 2], [3, 4, 3, 4], [5, 6, 5, 6]] : i32[3, 4]"},
    {"gather %0, %1 axis_batch=[1, 0]",
     {"[[[1, 2], [3, 4], [5, 6]], [[7, 8], [9, 10], [11, 12]]] : i32[2, 3, 2]", "[[2], [0]] : i64[2, 1]"},
     "[[[[5, 6]], [[1, 2]]], [[[11, 12]], [[7, 8]]]] : i32[2, 2, 1, 2]"},
    {"gather %0, %1 axis_batch=[2, 1]",
     {"[[[1, 2], [3, 4], [5, 6]], [[7, 8], [9, 10], [11, 12]]] : i32[2, 3, 2]", "[1, 0] : i64[2]"},
     "[[2, 4, 6], [7, 9, 11]] : i32[2, 3]"},
    {"gather %0, %1 axis_batch=[0, 0]", {"[1, 2, 3] : i32[3]", "[-1, 3, 2] : i64[3]"}, "[0, 0, 3] : i32[3]"},
    {"gather %0, %1 axis_batch=[0, 0]", {"[] : i32[0]", "[0] : i64[1]"}, "[0] : i32[1]"},
    {"reduce_sum %0 axes=[0, 2]",
     {"[[[1, 2], [3, 4], [5, 6]], [[7, 8], [9, 10], [11, 12]]] : i32[2, 3, 2]"},
     "[18, 26, 34] : i32[3]"},
    {"reduce_prod %0 axes=[0, 2]",
     {"[[[1, 2], [3, 4], [5, 6]], [[7, 8], [9, 10], [11, 12]]] : i32[2, 3, 2]"},
     "[112, 1080, 3960] : i32[3]"},
    {"reduce_max %0 axes=[0, 2]",
     {"[[[1, 2], [3, 4], [5, 6]], [[7, 8], [9, 10], [11, 12]]] : i32[2, 3, 2]"},
     "[8, 10, 12] : i32[3]"},
    {"reduce_min %0 axes=[0, 2]",
     {"[[[1, 2], [3, 4], [5, 6]], [[7, 8], [9, 10], [11, 12]]] : i32[2, 3, 2]"},
     "[1, 3, 5] : i32[3]"},
    {"reduce_sum %0 axes=[0]", {"[] : f32[0, 2]"}, "[0.0, 0.0] : f32[2]"},
    {"reduce_prod %0 axes=[0]", {"[] : f32[0, 2]"}, "[1.0, 1.0] : f32[2]"},
    {"reduce_max %0 axes=[0]", {"[] : f32[0, 2]"}, "[-inf, -inf] : f32[2]"},
    {"reduce_min %0 axes=[0]", {"[] : f32[0, 2]"}, "[inf, inf] : f32[2]"},
    {"reduce_sum %0 axes=[0]", {"[1e+08, 1.0, -1e+08] : f32[3]"}, "1.0 : f32[]"},
    {"reduce_sum %0 axes=[0]", {"[200, 100] : u8[2]"}, "44 : u8[]"},
    {"reduce_max %0 axes=[1]",
     {"[[true, false], [true, true], [false, false]] : bool[3, 2]"},
     "[true, true, false] : bool[3]"},
    {"reduce_min %0 axes=[1]",
     {"[[true, false], [true, true], [false, false]] : bool[3, 2]"},
     "[false, true, false] : bool[3]"},
    {"reduce_max %0 axes=[1]", {"[[1.0, 3.0, 3.0, 1.0], [2.0, nan, inf, nan]] : f32[2, 4]"}, "[3.0, nan] : f32[2]"},
    {"argmax %0 axis=1", {"[[1.0, 3.0, 3.0, 1.0], [2.0, nan, inf, nan]] : f32[2, 4]"}, "[1, 1] : i64[2]"},
    {"argmin %0 axis=1", {"[[1.0, 3.0, 3.0, 1.0], [2.0, nan, inf, nan]] : f32[2, 4]"}, "[0, 1] : i64[2]"},
    {"contract %0, %1 batch=1",
     {"[[[1, 2], [3, 4], [5, 6]], [[7, 8], [9, 10], [11, 12]]] : i32[2, 3, 2]",
      "[[[1, 2], [3, 4]], [[7, 8], [9, 10]]] : i32[2, 2, 2]"},
     "[[[7, 10], [15, 22], [23, 34]], [[121, 136], [153, 172], [185, 208]]] : i32[2, 3, 2]"},
    {"contract %0, %1 batch=0",
     {"[[1, 2], [3, 4], [5, 6]] : i32[3, 2]", "[[[1, 2], [3, 4]], [[7, 8], [9, 10]]] : i32[2, 2, 2]"},
     "[[[15, 18], [21, 24]], [[31, 38], [45, 52]], [[47, 58], [69, 80]]] : i32[3, 2, 2]"},
    {"contract %0, %1 batch=0", {"[1e+08, 1.0, -1e+08] : f32[3]", "[1.0, 1.0, 1.0] : f32[3]"}, "1.0 : f32[]"},
    {"contract %0, %1 batch=0", {"[] : f32[2, 0]", "[] : f32[0, 1]"}, "[[0.0], [0.0]] : f32[2, 1]"},
    {"scatter add %0, %1, %2",
     {"[[1, 2], [3, 4]] : i32[2, 2]", "[1, -1, 1, 2] : i64[4]", "[[10, 20], [1, 1], [30, 40], [1, 1]] : i32[4, 2]"},
     "[[1, 2], [43, 64]] : i32[2, 2]"},
    {"scatter replace %0, %1, %2",
     {"[1, 2, 3] : f32[3]", "[2, 0, 2] : i64[3]", "[7, 8, 9] : f32[3]"},
     "[8, 2, 9] : f32[3]"},
    {"scatter min %0, %1, %2",
     {"[1, 2, 3] : f32[3]", "[2, 0, 0] : i64[3]", "[0, nan, -5] : f32[3]"},
     "[nan, 2, 0] : f32[3]"},
    {"search %0, %1 right=0",
     {"[[1, 3, 3], [0, 0, 9]] : i32[2, 3]", "[[3, 4], [0, 9]] : i32[2, 2]"},
     "[[1, 3], [0, 2]] : i64[2, 2]"},
    {"search %0, %1 right=1", {"[1, 3, 3] : f32[3]", "[0, 1, 3, nan] : f32[4]"}, "[0, 1, 3, 3] : i64[4]"},
    {"argsort %0 descending=0 count=[6]", {"[3, nan, 0.0, -0.0, 3, -inf] : f32[6]"}, "[5, 2, 3, 0, 4, 1] : i64[6]"},
    {"argsort %0 descending=1 count=[n]",
     {"[[3, nan, 1, 3], [0, 0, 0, 1]] : f16[2, 4]"},
     "[[1, 0, 3], [3, 0, 1]] : i64[2, 3]"},
    {"scan reduce_sum %0 axis=0", {"[2048, 1, 1] : f16[3]"}, "[2048, 2048, 2050] : f16[3]"},
    {"scan reduce_max %0 axis=0", {"[[1, 5], [3, 2], [2, 7]] : i8[3, 2]"}, "[[1, 5], [3, 5], [3, 7]] : i8[3, 2]"},
    {"segment_reduce reduce_sum %0, %1", {"[1, 2, 3] : i8[3]", "[0, 2, 2, 3] : i64[4]"}, "[3, 0, 3] : i8[3]"},
    {"segment_reduce reduce_max %0, %1",
     {"[[1, 4], [3, 2]] : i8[2, 2]", "[0, 0, 2] : i64[3]"},
     "[[-128, -128], [3, 4]] : i8[2, 2]"},
    {"expand %0, %1 length=3", {"[7, 8, 9] : i8[3]", "[0, 2, 2, 3] : i64[4]"}, "[7, 7, 9] : i8[3]"},
    {"segment_splits %0 count=5", {"[1, 1, 3] : i64[3]"}, "[0, 0, 2, 2, 3, 3] : i64[6]"},
    {"segment_scan reduce_prod %0, %1", {"[2, 3, 4, 5] : i32[4]", "[0, 2, 2, 4] : i64[4]"}, "[2, 6, 4, 20] : i32[4]"},
    {"scan reduce_prod %0, %1 axis=0 block=2", {"[2, 3, 4] : i32[3]", "[1, 10] : i32[2]"}, "[2, 6, 40] : i32[3]"},
};

typedef struct evaluation {
    parsed graph;
    const tg_allocator *allocator;
    tg_tensor *outputs[2];
} evaluation;

/* A graph has one input, which only binds n. */
static void run_main(void *argument) {
    evaluation *e = argument;
    tg_arena *arena = &e->graph.module.arena;
    tg_error *error = &e->graph.trap.error;
    tg_tensor *input = tg_arena_own_tensor(arena, tg_tensor_create(TG_F32, 1, symbols, NULL, NULL, error));
    const tg_region *region = e->graph.module.main;
    int64_t *values = TG_NEW(arena, int64_t, e->graph.module.sizes.symbols.count + 1);
    values[0] = symbols[0];
    tg_eval_region(&(tg_evaluator){.trap = &e->graph.trap, .allocator = e->allocator, .symbols = values}, region,
                   &input, e->outputs);
    for (int i = 0; i < region->outputs.count; i++) tg_arena_own_tensor(arena, e->outputs[i]);
}

static tg_status evaluate(evaluation *e, const char *statements, const tg_allocator *allocator) {
    char text[2048];
    snprintf(text, sizeof text, "input x: f32[n]\n%s", statements);
    e->allocator = allocator;
    expect_parsed(&e->graph, text, (parse_settings){0});
    return tg_try(&e->graph.trap, run_main, e);
}

/* The text tells any two values apart but NaNs. */
static void expect_equal_outputs(const char *statements) {
    evaluation e;
    ck_assert_msg(evaluate(&e, statements, &guarded_allocator) == TG_OK, "%s", e.graph.trap.error.message);
    char got[1024], want[1024];
    tg_tensor_format(e.outputs[0], 0, got, sizeof got);
    tg_tensor_format(e.outputs[1], 0, want, sizeof want);
    ck_assert_msg(strcmp(got, want) == 0, "%s\ngives %s, not %s", statements, got, want);
    tg_module_deinit(&e.graph.module);
}

START_TEST(primitive_gives_the_known_answer) {
    char text[1024];
    int length = 0;
    for (int i = 0; i < TG_COUNT(cases[_i].operands) && cases[_i].operands[i]; i++)
        length += snprintf(text + length, sizeof text - length, "%%%d = constant %s\n", i, cases[_i].operands[i]);
    snprintf(text + length, sizeof text - length,
             "%%got = %s\n%%want = constant %s\noutput \"got\" %%got\noutput \"want\" %%want", cases[_i].node,
             cases[_i].want);
    expect_equal_outputs(text);
}
END_TEST

START_TEST(contraction_over_several_tiles_is_a_sum_of_products) {
    expect_equal_outputs("%i = iota axis=0 : i64[350]\n"
                         "%j = iota axis=0 : i64[1330]\n"
                         "%x = reshape %i : i64[2, 35, 5]\n"
                         "%y = reshape %j : i64[2, 5, 133]\n"
                         "%xs = reshape %i : i64[2, 35, 5, 1]\n"
                         "%ys = reshape %j : i64[2, 1, 5, 133]\n"
                         "%products = mul %xs, %ys\n"
                         "%sums = reduce_sum %products axes=[2]\n"
                         "%product = contract %x, %y batch=1\n"
                         "%same = eq %sums, %product\n"
                         "%all = reduce_min %same axes=[0, 1, 2]\n"
                         "const yes: bool[] = true\n"
                         "output \"all\" %all\noutput yes");
}
END_TEST

static const char branches[] = "const p: bool[] = false\n"
                               "const position: i64[] = 0\n"
                               "%one = constant 1 : f32[]\n"
                               "%y = add x, %one\n"
                               "a, unused = if p {\n"
                               "    check position \"the branch was not taken\"\n"
                               "    yield x, x\n"
                               "} else {\n"
                               "    %z = add %y, %y\n"
                               "    yield %z, %y\n"
                               "}\n"
                               "const want: f32[3] = 2\n"
                               "output a\noutput want";

START_TEST(cond_runs_one_branch) { expect_equal_outputs(branches); }
END_TEST

static const struct {
    const char *statements, *message;
} failures[] = {
    {"require \"n is {}\" relation=equal sizes=[n, 4, n]", "n is 3"},
    {"require \"{} > {}\" relation=at_most sizes=[n, 2, n, 2]", "3 > 2"},
    {"require \"fine\" relation=broadcasts_to sizes=[n - 2, 7]\n"
     "require \"{{no}\" relation=broadcasts_to sizes=[n, 7]",
     "{no}"},
    {"const at: i64[] = 1\nconst v: i8[2] = [5, -6]\n%0 = neg x\n"
     "check at, v \"{} holds {} of {}\" sizes=[n]\ncheck at \"second\"\noutput \"y\" %0",
     "1 holds -6 of 3"},
    {"const at: i64[] = 9223372036854775807\ncheck at \"fine\"\n"
     "const far: i64[] = 9\ncheck far, at \"{} is outside: {}\"",
     "9 is outside: 0"},
    {"%0 = size values=[4611686018427387904*n] : i64[]\noutput \"y\" %0", "test.tg:2:6: size: a size overflows"},
};

START_TEST(failure_says_why_and_frees_all) {
    allocation_counts counts = {0};
    tg_allocator allocator = counting_allocator(&counts);
    evaluation e;
    ck_assert_int_eq(evaluate(&e, failures[_i].statements, &allocator), TG_INVALID_ARGUMENT);
    ck_assert_str_eq(e.graph.trap.error.message, failures[_i].message);
    ck_assert_uint_eq(counts.live_bytes, 0);
    tg_module_deinit(&e.graph.module);
}
END_TEST

static tg_status attempt_branches(const tg_allocator *allocator, void *user) {
    (void)user;
    evaluation e;
    tg_status status = evaluate(&e, branches, allocator);
    tg_module_deinit(&e.graph.module);
    return status;
}

START_TEST(any_allocation_may_fail) { fail_each_allocation(attempt_branches, NULL); }
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, primitive_gives_the_known_answer, 0, TG_COUNT(cases));
    tcase_add_test(tests, contraction_over_several_tiles_is_a_sum_of_products);
    tcase_add_test(tests, cond_runs_one_branch);
    tcase_add_loop_test(tests, failure_says_why_and_frees_all, 0, TG_COUNT(failures));
    tcase_add_test(tests, any_allocation_may_fail);
}
