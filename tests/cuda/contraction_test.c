/* What the schedule cases cannot show of contractions on a GPU: the instructions that they use, TF32, and infinities.
 */
#include <math.h>
#include <stdio.h>

#include "tests/cuda/archs.h"
#include "tests/support/test.h"

enum { SM_75, SM_80 }; /* turns of gpu_options() */
enum { TEXT_BYTES = 256 };

static tg_graph *make_graph(const char *a, const char *b, const char *formula) {
    char text[4 * TEXT_BYTES];
    snprintf(text, sizeof text, "input a: %s\ninput b: %s\noutput y = %s", a, b, formula);
    tg_graph *graph = tg_graph_create(NULL);
    tg_graph_parse(graph, "case.tg", text);
    return graph;
}

/* ---- Instructions ---- */

static const struct {
    const char *type, *formula, *arch;
    bool tf32;
    const char *present[3], *absent;
} listings[] = {
    {"f16[256,256]", "a @ b", "sm_75", false, {"m16n8k8.row.col.f32.f16.f16.f32", "x4.trans"}, "cp.async"},
    {"f16[256,256]", "a @ b", "sm_80", false, {"m16n8k16.row.col.f32.f16.f16.f32", "cp.async.cg"}, "ld.global"},
    {"f16[255,255]", "a @ b", "sm_80", false, {"mma.sync"}, "cp.async"},
    {"f16[256,256]", "abs(a) @ b", "sm_80", false, {"mma.sync", "cp.async.cg", "ld.global"}, "fma.rn"},
    {"bf16[4096,4096]", "a @ b", "sm_80", false, {"mma_128x128", "f32.bf16.bf16.f32", "cp.async.cg"}, "ld.global"},
    {"bf16[n,n]", "a @ transpose(b)", "sm_80", false, {"mma_128x128", "mma.sync", "cp.async.cg"}, ".trans"},
    {"bf16[256,256]", "a @ b", "sm_75", false, {"fma.rn.f32"}, "mma.sync"},
    {"f32[256,256]", "a @ b", "sm_80", true, {"f32.tf32.tf32.f32", "cvt.rna.tf32.f32", "cp.async.cg"}, "fma.rn"},
    {"f32[256,256]", "a @ b", "sm_80", false, {"fma.rn.f32", "cp.async.cg"}, "tf32"},
    {"f32[255,255]", "a @ b", "sm_80", false, {"fma.rn.f32", "cp.async.ca"}, "cp.async.cg"},
    {"f32[256,256]", "a @ b", "sm_75", true, {"fma.rn.f32"}, "tf32"},
    {"f64[256,256]", "a @ b", "sm_80", true, {"fma.rn.f64"}, "tf32"},
};

START_TEST(uses_the_fastest_instructions_that_it_may) {
    tg_graph *graph = make_graph(listings[_i].type, listings[_i].type, listings[_i].formula);
    const char *ptx =
        tg_dump(graph, "ptx",
                TG_OPTIONS(tg_dump_options, .compile = TG_OPTIONS(tg_compile_options, .arch = listings[_i].arch,
                                                                  .tf32 = listings[_i].tf32)));
    ck_assert_msg(ptx, "%s", tg_graph_error(graph));
    for (int i = 0; i < TG_COUNT(listings[_i].present) && listings[_i].present[i]; i++)
        ck_assert_msg(strstr(ptx, listings[_i].present[i]), "no %s", listings[_i].present[i]);
    ck_assert_msg(!strstr(ptx, listings[_i].absent), "found %s", listings[_i].absent);
    tg_graph_destroy(graph);
}
END_TEST

/* ---- Results ---- */

typedef struct product {
    int batch, m, n, k;
    bool turn_a, turn_b; /* the input is the operand's transpose */
} product;

static const product products[] = {
    {1, 40, 36, 200, false, false}, {1, 40, 36, 200, true, true},   {1, 67, 35, 49, false, false},
    {1, 67, 35, 49, true, true},    {96, 68, 68, 12, false, false}, {96, 36, 36, 12, true, true},
};

static int64_t place_in_a(const product *p, int64_t batch, int64_t i, int64_t k) {
    return batch * p->m * p->k + (p->turn_a ? k * p->m + i : i * p->k + k);
}

static int64_t place_in_b(const product *p, int64_t batch, int64_t k, int64_t j) {
    return batch * p->k * p->n + (p->turn_b ? j * p->k + k : k * p->n + j);
}

/* Of numbers in [1, 2) that use all their bits, so that truncating them would bias every sum. */
static tg_tensor *make_matrices(int batch, int rows, int columns, bool turned, uint64_t state) {
    const int64_t dims[] = {batch, turned ? columns : rows, turned ? rows : columns};
    tg_tensor *tensor = tg_tensor_create(TG_F32, TG_COUNT(dims), dims, NULL, NULL, NULL);
    for (int64_t i = 0; i < tg_tensor_element_count(tensor); i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        ((float *)tg_tensor_data(tensor))[i] = 1 + (float)(state >> 41) * 0x1p-23F;
    }
    return tensor;
}

static void print_type(char *text, const tg_tensor *tensor) {
    const int64_t *dims = tg_tensor_dims(tensor);
    snprintf(text, TEXT_BYTES, "f32[%d,%d,%d]", (int)dims[0], (int)dims[1], (int)dims[2]);
}

static tg_tensor *multiply(const product *p, const char *dtype, tg_tensor *a, tg_tensor *b,
                           const tg_compile_options *options) {
    char a_type[TEXT_BYTES], b_type[TEXT_BYTES], formula[TEXT_BYTES];
    print_type(a_type, a);
    print_type(b_type, b);
    snprintf(formula, sizeof formula, "cast(%s, %s) @ cast(%s, %s)", p->turn_a ? "transpose(a, [0, 2, 1])" : "a", dtype,
             p->turn_b ? "transpose(b, [0, 2, 1])" : "b", dtype);
    tg_graph *graph = make_graph(a_type, b_type, formula);
    tg_program *program = tg_compile(graph, options);
    ck_assert_msg(program, "%s", tg_graph_error(graph));
    tg_context *context = tg_context_create(program, NULL, NULL);
    tg_context_set_input(context, "a", a);
    tg_context_set_input(context, "b", b);
    ck_assert_msg(tg_context_run(context) == TG_OK, "%s", tg_context_error(context));
    tg_tensor *y = tg_tensor_retain(tg_context_output(context, "y"));
    tg_context_destroy(context);
    tg_program_release(program);
    tg_graph_destroy(graph);
    return y;
}

static double keep_bits(double x, int fraction_bits) { return ldexp(round(ldexp(x, fraction_bits)), -fraction_bits); }

/* The largest relative distance of y from the exact product of the operands, once those are rounded. */
static double worst_error(const product *p, const tg_tensor *a, const tg_tensor *b, const tg_tensor *y,
                          int fraction_bits) {
    double worst = 0;
    for (int64_t at = 0; at < tg_tensor_element_count(y); at++) {
        int64_t batch = at / p->n / p->m, i = at / p->n % p->m, j = at % p->n;
        double exact = 0;
        for (int k = 0; k < p->k; k++)
            exact += keep_bits(tg_tensor_get(a, place_in_a(p, batch, i, k)), fraction_bits) *
                     keep_bits(tg_tensor_get(b, place_in_b(p, batch, k, j)), fraction_bits);
        double error = fabs(tg_tensor_get(y, at) / exact - 1);
        worst = isnan(error) ? INFINITY : fmax(worst, error);
    }
    return worst;
}

START_TEST(rounds_to_tf32_only_when_allowed) {
    enum { F32_BITS = 23, TF32_BITS = 10 };
    const double summing_error = 4e-6, stated_error = 0x1p-10;
    const product *p = &products[_i / 2];
    tg_compile_options options = gpu_options(SM_80);
    if (_i % 2) options.tf32 = true;
    bool rounds = options.tf32 && strcmp(options.arch, "sm_75") != 0;
    tg_tensor *a = make_matrices(p->batch, p->m, p->k, p->turn_a, 1);
    tg_tensor *b = make_matrices(p->batch, p->k, p->n, p->turn_b, 2);
    tg_tensor *y = multiply(p, "f32", a, b, &options);
    ck_assert_double_le(worst_error(p, a, b, y, rounds ? TF32_BITS : F32_BITS), summing_error);
    if (rounds) ck_assert_double_le(worst_error(p, a, b, y, F32_BITS), stated_error);
    tg_tensor_release(a);
    tg_tensor_release(b);
    tg_tensor_release(y);
}
END_TEST

/* The depth's last elements are those that a tile's padding would repeat, and an infinity times its zeros is NaN. */
START_TEST(an_infinity_reaches_only_its_row_and_column) {
    const product *p = &products[_i / 4];
    tg_compile_options options = gpu_options(_i % 2 ? SM_80 : SM_75);
    tg_tensor *a = make_matrices(1, p->m, p->k, p->turn_a, 1), *b = make_matrices(1, p->k, p->n, p->turn_b, 2);
    ((float *)tg_tensor_data(a))[place_in_a(p, 0, p->m - 1, p->k - 1)] = INFINITY;
    ((float *)tg_tensor_data(b))[place_in_b(p, 0, p->k - 1, 0)] = INFINITY;
    tg_tensor *y = multiply(p, _i / 2 % 2 ? "f16" : "f32", a, b, &options);
    for (int at = 0; at < p->m * p->n; at++) {
        double value = tg_tensor_get(y, at);
        if (at / p->n == p->m - 1 || at % p->n == 0 ? value != INFINITY : !isfinite(value))
            ck_abort_msg("element %d is %g", at, value);
    }
    tg_tensor_release(a);
    tg_tensor_release(b);
    tg_tensor_release(y);
}
END_TEST

void add_tests(TCase *tests) {
    enum { UNBATCHED_PRODUCTS = 4 };
    tcase_add_loop_test(tests, uses_the_fastest_instructions_that_it_may, 0, TG_COUNT(listings));
    tcase_add_loop_test(tests, rounds_to_tf32_only_when_allowed, 0, 2 * TG_COUNT(products));
    tcase_add_loop_test(tests, an_infinity_reaches_only_its_row_and_column, 0, 4 * UNBATCHED_PRODUCTS);
}
