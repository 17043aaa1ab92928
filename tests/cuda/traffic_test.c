/* The dense schedules give the reference's answers while asking little of the memory system. */
#include <math.h>
#include <stdio.h>

#include "ir/graph.h"
#include "tests/cuda/archs.h"
#include "tests/cuda/counters.h"
#include "tests/support/test.h"

enum { SM_80 = 1, SECTOR_BYTES = 32, WARP = 32, TEXT_BYTES = 512 };

#define NORM "c = a - reduce_mean(a, [1], keepdims=true)\ny = c * rsqrt(reduce_mean(c * c, [1], keepdims=true)) * b"

/* Inputs a and b have these types, where a name stands for the next of `sizes`. The bounds are for each element of a,
 * and `width` is the bytes that a thread loads at once, on average, or 0 for no bounds. */
static const struct {
    const char *types[2], *formula;
    int64_t sizes[4];
    struct {
        double loaded_bytes, width, sector_use, instructions;
    } bounds;
} cases[] = {
    {{"f32[16,4096]", "f32[4096]"}, "y = gelu(a + b)", {0}, {8, 16, 1, 45}},
    {{"f32[m,n]", "f32[m,n]"}, "y = a + b", {31, 1023, 31, 1023}, {8.1, 3.9, 0.99, 20}},
    {{"f32[8,4096]"}, "y = softmax(a)", {0}, {4, 16, 1, 45}},
    {{"f32[4,8192]"}, "y = softmax(a)", {0}, {4, 16, 1, 40}},
    {{"f32[5,4093]"}, "y = softmax(a)", {0}, {4.1, 3.9, 0.8, 50}},
    {{"f32[m,n]"}, "y = softmax(a)", {9, 2045}, {4.1, 3.9, 0.8, 85}},
    {{"f32[m,n]", "f32[n]"}, NORM, {6, 4096, 4096}, {8, 16, 1, 32}},
    {{"f32[m,n]", "f32[n]"}, NORM, {5, 4100, 4100}, {16, 15, 0.95, 42}},
    {{"f32[128,512]"}, "y = reduce_sum(a, [0])", {0}, {4, 16, 1, 8}},
    {{"f32[128,256]", "f32[256,128]"}, "y = transpose(a) + b", {0}, {8, 16, 1, 22}},
    {{"bf16[128,256]", "bf16[256,128]"}, "y = transpose(a) + b", {0}, {4, 16, 1, 36}},
    {{"f32[m,n]", "f32[n,m]"}, "y = transpose(a) + b", {124, 252, 252, 124}, {8.1, 15, 0.85, 28}},
    {{"f16[m,n]", "f16[n,m]"}, "y = transpose(a) + b", {127, 255, 255, 127}, {4.1, 1.9, 0.65, 45}},
    {{"f32[1,28,28,128]"}, "y = max_pool2d(a, 3, 2, \"SAME\")", {0}, {9, 15, 0.99, 17}},
    {{"f32[1,16,16,128]", "f32[3,3,128,1]"}, "y = depthwise_conv2d(a, b, 1, \"SAME\")", {0}, {72, 16, 1, 60}},
    /* These write over an intermediate, which threads beyond the edge must not read. */
    {{"f32[m,n]", "f32[n,n]"},
     "p = reduce_sum(a, [0]) * b\nq = p @ b\ny = (q * reduce_max(q)) @ b",
     {3, 37, 37, 37},
     {.width = 0}},
    {{"f32[36,36]", "f32[36,36]"}, "q = a @ b\ny = (q * reduce_max(q) + transpose(b)) @ b", {0}, {.width = 0}},
    /* A guard, two turned loads of different widths, and a map that is too heavy to unroll. */
    {{"u8[32,64]", "f32[40,64]"},
     "y = sin(tanh(transpose(b))) + cast(transpose(pad(a, [[8, 0], [0, 0]])), f32)",
     {0},
     {.width = 0}},
};

static tg_tensor *make_input(tg_value declared, const int64_t **sizes) {
    int64_t dims[TG_MAX_RANK];
    for (int axis = 0; axis < tg_value_rank(declared); axis++)
        dims[axis] = tg_value_dim(declared, axis) < 0 ? *(*sizes)++ : tg_value_dim(declared, axis);
    tg_dtype dtype = tg_value_dtype(declared);
    tg_tensor *tensor = tg_tensor_create(dtype, tg_value_rank(declared), dims, NULL, NULL, NULL);
    for (int64_t i = 0; i < tg_tensor_element_count(tensor); i++) {
        tg_number value = {.i = (int64_t)((uint64_t)(i + dims[0]) * 0x9e3779b97f4a7c15 >> 40) % 5};
        tg_number_store(dtype, tg_tensor_data(tensor), i, tg_number_cast(value, TG_I64, dtype));
    }
    return tensor;
}

static tg_tensor *compute(tg_graph *graph, const tg_compile_options *options, tg_tensor **inputs) {
    tg_program *program = tg_compile(graph, options);
    ck_assert_msg(program, "%s", tg_graph_error(graph));
    tg_context *context = tg_context_create(program, NULL, NULL);
    for (int i = 0; i < 2 && inputs[i]; i++) tg_context_set_input(context, i ? "b" : "a", inputs[i]);
    ck_assert_msg(tg_context_run(context) == TG_OK, "%s", tg_context_error(context));
    tg_tensor *output = tg_tensor_retain(tg_context_output(context, "result"));
    tg_context_destroy(context);
    tg_program_release(program);
    return output;
}

static void expect_frugal(int row, tg_standin_traffic t, double elements) {
    ck_assert_int_eq(t.wavefronts, t.ideal_wavefronts);
    ck_assert_int_eq(t.local_accesses, 0);
    ck_assert_double_le((double)t.loads.bytes / elements, cases[row].bounds.loaded_bytes);
    ck_assert_double_ge((double)t.loads.bytes / (double)(t.loads.requests * WARP), cases[row].bounds.width);
    ck_assert_double_ge((double)t.loads.bytes / (double)(t.loads.sectors * SECTOR_BYTES), cases[row].bounds.sector_use);
    ck_assert_double_ge((double)t.stores.bytes / (double)(t.stores.sectors * SECTOR_BYTES),
                        cases[row].bounds.sector_use);
    ck_assert_double_le((double)(t.instructions * WARP) / elements, cases[row].bounds.instructions);
}

START_TEST(dense_kernels_are_right_and_frugal) {
    tg_compile_options options = gpu_options(SM_80);
    char text[TEXT_BYTES];
    int length = 0;
    const int64_t *sizes = cases[_i].sizes;
    tg_tensor *inputs[2] = {0};
    for (int i = 0; i < 2 && cases[_i].types[i]; i++) {
        length += snprintf(text + length, sizeof text - length, "input %c: %s\n", 'a' + i, cases[_i].types[i]);
        tg_graph *alone = tg_graph_create(NULL);
        inputs[i] = make_input(tg_input(alone, "x", cases[_i].types[i]), &sizes);
        tg_graph_destroy(alone);
    }
    snprintf(text + length, sizeof text - length, "%s\noutput result = y", cases[_i].formula);
    tg_graph *graph = tg_graph_create(NULL);
    tg_graph_parse(graph, "case.tg", text);
    tg_tensor *want = compute(graph, TG_OPTIONS(tg_compile_options, .eager = true), inputs);
    tg_tensor *got = compute(graph, &options, inputs);
    for (int64_t i = 0; i < tg_tensor_element_count(want); i++) {
        double x = tg_tensor_get(got, i), y = tg_tensor_get(want, i);
        if (!(fabs(x - y) <= 1e-5 * fabs(y) + 1e-6)) ck_abort_msg("element %d is %.9g, not %.9g", (int)i, x, y);
    }
    if (has_standin() && cases[_i].bounds.width)
        expect_frugal(_i, counters().traffic, (double)tg_tensor_element_count(inputs[0]));
    tg_graph_destroy(graph);
    for (tg_tensor **t = (tg_tensor *[]){want, got, inputs[0], inputs[1], NULL}; *t; t++) tg_tensor_release(*t);
}
END_TEST

void add_tests(TCase *tests) { add_compiling_loop_test(tests, dense_kernels_are_right_and_frugal, 0, TG_COUNT(cases)); }
