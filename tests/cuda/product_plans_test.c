/* Each way in which a GPU can plan a contraction: that the sizes lead to it, and that it is right. */
#include <stdio.h>

#include "tests/cuda/archs.h"
#include "tests/cuda/product_check.h"
#include "tests/support/test.h"

enum { SM_75, SM_80, SM_90 }; /* turns of gpu_options() */

#define PLAIN {"T[M,K]", "T[K,N]"}, "a @ b"
#define RIGHT_TURNED {"T[M,K]", "T[N,K]"}, "a @ transpose(b)"
#define LEFT_TURNED {"T[K,M]", "T[K,N]"}, "transpose(a) @ b"
#define BIASED {"T[M,K]", "T[K,N]", "T[N]"}, "relu(a @ b + c)"
#define RESIDUAL {"T[M,K]", "T[K,N]", "T[M,N]"}, "a @ b + c * 2"
#define BACKWARDS {"T[K,M]", "T[K,N]"}, "transpose(a[::-1]) @ b[::-1]"
#define SLIDING {"T[1,M,K]", "T[3,K,N]"}, "conv1d(a, b, 1, \"VALID\")"
#define ROW_BY_ROW \
    {"T[M,K]", "T[K,N]"}, "flat_values(ragged_from_row_lengths(a, [3, M - 3]) @ broadcast_to(b, [2, K, N]))"
#define CONVOLVED {"T[2,M,9,K]", "T[3,3,K,N]"}, "conv2d(a, b, 1, \"VALID\")"

static const struct {
    product_case product;
    int arch;
    const char *expected;
    int launches;
} plans[] = {
    /* Without experiments: windows are copied 16 bytes at a time, and awkward weights are packed when compiling. */
    {{"bf16", CONVOLVED, 7, 40, 16, "", "none"}, SM_80, "cp.async.cg", 1},
    {{"f32",
      {"T[2,M,9,K]", "T[N,K,3,3]"},
      "conv2d(a, transpose(b, [2, 3, 1, 0]), 2, \"VALID\")",
      7,
      21,
      8,
      "b",
      "none"},
     SM_80,
     "cp.async.cg",
     1},
    {{"f16", PLAIN, 33, 35, 77, "b", "none"}, SM_80, "cp.async.cg", 1},
    {{"f16", PLAIN, 33, 35, 77, "b", "none"}, SM_75, "mma_64x64", 1},
    {{"f32", {"T[M,K]", "i8[K,N]"}, "a @ cast(b, f32)", 33, 35, 77, "b", "none"}, SM_80, "fma_32x32", 1},
    /* But not for a loop whose rounds are one launch. */
    {{"f32", ROW_BY_ROW, 40, 35, 13, "b", "attention"}, SM_80, "of_contraction", 4},

    {{"bf16", PLAIN, 136, 200, 328, "", "hopper"}, SM_90, "wgmma_64x64", 1},
    {{"f16", RIGHT_TURNED, 70, 75, 1000, "", "hopper"}, SM_90, "m64n64k16.f32.f16.f16", 1},
    {{"bf16", LEFT_TURNED, 136, 72, 75, "", "hopper"}, SM_90, "wgmma_64x64", 1},
    {{"bf16", BIASED, 1400, 3000, 72, "", "hopper"}, SM_90, "wgmma_128x256", 1},
    {{"f16", RESIDUAL, 1400, 2104, 136, "", "hopper"}, SM_90, "wgmma_128x192", 1},
    {{"bf16", BIASED, 3100, 264, 72, "M", "hopper"}, SM_90, "wgmma_128x", 1},
    {{"bf16", BIASED, 0, 264, 72, "M", "hopper"}, SM_90, "wgmma_128x", 0},
    {{"bf16", PLAIN, 72, 80, 0, "K", "hopper"}, SM_90, "wgmma_64x64", 1},
    {{"bf16", BACKWARDS, 72, 80, 0, "K", "hopper"}, SM_90, "wgmma_64x64", 1},
    {{"bf16", SLIDING, 70, 72, 16, "K", "hopper"}, SM_90, "fence.proxy.async", 1},
    {{"bf16",
      {"T[3,M,4,K]", "T[3,N,4,K]"},
      "transpose(a, [0, 2, 1, 3]) @ transpose(b, [0, 2, 3, 1])",
      70,
      66,
      40,
      "",
      "hopper"},
     SM_90,
     "tensor.4d",
     1},
    {{"bf16", {"T[3,M,K]", "T[3,K,N]"}, "a[:, 1:, 8:] @ b[::-1, 8:]", 70, 72, 80, "", "hopper"}, SM_90, "tensor.4d", 1},
    {{"bf16", CONVOLVED, 30, 72, 24, "", "hopper"}, SM_90, "fence.proxy.async", 1},
    {{"bf16",
      {"T[2,M,9,K]", "T[2,6,7,N]", "T[3,3,K,N]"},
      "gradients(reduce_sum(conv2d(a, c, 1, \"VALID\") * b), [c])",
      8,
      72,
      24,
      "",
      "hopper"},
     SM_90,
     "fence.proxy.async",
     1},
    {{"tf32", RIGHT_TURNED, 136, 200, 100, "", "hopper"}, SM_90, "m64n64k8.f32.tf32", 1},
    {{"tf32", RESIDUAL, 3000, 1400, 36, "", "hopper"}, SM_90, "wgmma_256x128", 1},
    {{"tf32", CONVOLVED, 30, 72, 12, "b", "hopper"}, SM_90, "cvt.rna.tf32", 1},
    {{"tf32", LEFT_TURNED, 136, 72, 75, "", "hopper"}, SM_90, "_mma_", 1},

    {{"f32", BIASED, 1400, 1500, 20, "", "tiles"}, SM_80, "fma_128x128", 1},
    {{"f32", RIGHT_TURNED, 700, 760, 20, "", "tiles"}, SM_80, "cp.async.ca", 1},
    {{"f32", PLAIN, 7, 8000, 100, "", "tiles"}, SM_75, "fma_8x64", 1},
    {{"bf16", RESIDUAL, 1400, 760, 72, "", "tiles"}, SM_80, "mma_128x64", 1},
    {{"bf16", LEFT_TURNED, 16, 8000, 200, "", "tiles"}, SM_80, "mma_16x64", 1},

    {{"f32", RESIDUAL, 35, 37, 4001, "", "split-k"}, SM_75, "_finish", 2},
    {{"i32", PLAIN, 35, 36, 4000, "MNK", "split-k"}, SM_80, "_finish", 2},
    {{"f32", PLAIN, 35, 36, 400, "MNK", "split-k"}, SM_80, "_finish", 1},
    {{"f32", PLAIN, 35, 36, 0, "MNK", "split-k"}, SM_80, "_finish", 1},
    {{"f32", PLAIN, 1, 200, 4000, "", "split-k,tiles"}, SM_80, "column_0_fma_8x64_finish", 2},
    {{"bf16", BIASED, 5, 200, 4104, "", "split-k,hopper"}, SM_90, "wgmma_64x64_finish", 2},
    {{"tf32", BIASED, 1, 200, 2052, "", "split-k,hopper"}, SM_90, "wgmma_64x64_finish", 2},

    {{"bf16", PLAIN, 513, 515, 131, "", "pack"}, SM_80, "packed_left", 3},
    {{"bf16", LEFT_TURNED, 513, 520, 131, "MNK", "pack,hopper"}, SM_90, "wgmma_128x256_packed", 3},
    {{"f16", {"T[2,M,K]", "T[2,K,N]"}, "abs(a) @ b", 260, 384, 133, "", "pack,hopper"}, SM_90, "packed_left", 2},
    {{"bf16", PLAIN, 67, 35, 131, "MNK", "pack"}, SM_80, "packed_left", 1},
};

START_TEST(takes_the_plan_and_is_right) {
    char arch[sizeof "sm_90"];
    snprintf(arch, sizeof arch, "%s", (const char *[]){"sm_75", "sm_80", "sm_90"}[plans[_i].arch]);
    bool card_has_arch = strcmp(gpu_options(plans[_i].arch).arch, arch) == 0;
    int64_t launches = check_product(&plans[_i].product, plans[_i].arch, card_has_arch ? plans[_i].expected : NULL);
    if (launches >= 0) ck_assert_int_eq(launches, plans[_i].launches);
}
END_TEST

/* ---- At random ---- */

static int pick(uint64_t *state, int count) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (int)((*state >> 33) % (uint64_t)count);
}

/* Near the edges of chunks, steps and tiles. */
static int pick_size(uint64_t *state, int most) {
    static const int units[] = {1, 4, 8, 8, 8, 64, 128};
    int unit = units[pick(state, TG_COUNT(units))], size = 1 + pick(state, pick(state, 4) ? most : 1 + most / 16);
    return (size + unit - 1) / unit * unit;
}

static void pick_sizes(product_case *c, uint64_t *state) {
    static const int most[][3] = {{150, 150, 300}, {150, 150, 300},  {40, 200, 6000},
                                  {900, 900, 200}, {2400, 2400, 40}, {20, 9000, 150}};
    const int *bounds = most[pick(state, testing_in_full() ? TG_COUNT(most) : 3)];
    c->m = pick_size(state, bounds[0]);
    c->n = pick_size(state, bounds[1]);
    c->k = pick_size(state, bounds[2]);
}

START_TEST(any_product_is_right) {
    static const product_case forms[] = {
        {"", PLAIN, .m = 0},
        {"", RIGHT_TURNED, .m = 0},
        {"", LEFT_TURNED, .m = 0},
        {"", BIASED, .m = 0},
        {"", RESIDUAL, .m = 0},
        {"", {"T[K,M]", "T[N,K]", "T[M,1]"}, "transpose(a) @ transpose(b) * c", .m = 0},
        {"", {"T[2,M,K]", "T[2,K,N]"}, "abs(a) @ b", .m = 0},
        {"", {"T[2,1,M,K]", "T[1,2,N,K]"}, "a @ transpose(b, [0, 1, 3, 2])", .m = 0},
        {"", {"T[M,K]", "T[K,N]", "T[M,N]"}, "cast(a @ b, f32) + cast(c, f32)", .m = 0},
        {"", {"T[M,K]", "T[K,N]"}, "a @ b + a[:, :1]", .m = 0},
    };
    static const char *const dtypes[] = {"bf16", "bf16", "f16", "tf32", "tf32", "f32"};
    static const char *const symbols[] = {"", "", "b", "M", "Mb", "K", "MN", "MNK"};
    static const char *const experiments[] = {"all", "all", "hopper", "tiles,split-k,pack", "split-k,pack", "none"};
    uint64_t state = (uint64_t)_i * 0x9e3779b97f4a7c15U;
    product_case c = forms[pick(&state, TG_COUNT(forms))];
    c.dtype = dtypes[pick(&state, TG_COUNT(dtypes))];
    c.symbols = symbols[pick(&state, TG_COUNT(symbols))];
    c.experimental = experiments[pick(&state, TG_COUNT(experiments))];
    pick_sizes(&c, &state);
    check_product(&c, pick(&state, 4) ? SM_90 : pick(&state, 2), NULL);
}
END_TEST

void add_tests(TCase *tests) {
    add_compiling_loop_test(tests, takes_the_plan_and_is_right, 0, TG_COUNT(plans));
    add_compiling_loop_test(tests, any_product_is_right, 0, testing_in_full() ? 400 : 8);
}
