#include "tests/codegen/schedule_cases.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/support/allocators.h"
#include "tests/support/test.h"

enum { MOST_INPUTS = 3, TEXT_BYTES = 1024 };

/* An input of K splits of M rows: see fill_splits(). */
#define SPLITS "i64[ K ]"
#define SEGMENT_SOFTMAX                                                                  \
    "%0 = segment_reduce reduce_max a, b\n%1 = expand %0, b length=M\ne = exp(a - %1)\n" \
    "%2 = segment_reduce reduce_sum e, b\n%3 = expand %2, b length=M\ne / %3"

/* Inputs are a, b and c, and M, N and K stand for sizes. Statements may come before the formula, a line each. With
 * `constant_b`, b is a constant. The data are small integers (below 1000 in i64, to serve as indices), so sums are
 * exact and `tolerance` can be 0, unless the graph scales them. */
static const struct {
    const char *types[MOST_INPUTS], *formula;
    int m, n, k;
    bool constant_b;
    double tolerance;
} cases[] = {
    {{"f32[M,K]", "f32[K,N]"}, "a @ b", 131, 203, 67, false, 0},
    {{"f32[M,K]", "f32[K,N]"}, "a @ b", 11, 70, 1100, false, 0},
    {{"f32[M,K]", "f32[K,N]"}, "a @ b", 1039, 17, 9, false, 0},
    {{"f32[M,K]", "f32[K,N]"}, "a @ b", 3, 1100, 5, false, 0},
    {{"f32[M,K]", "f32[K,N]"}, "a @ b + 1", 7, 9, 0, false, 0},
    {{"f32[M,K]", "f32[K,N]"}, "(a * 0.1) @ (b * 0.3)", 100, 130, 600, false, 1e-4},
    {{"f32[M,K]", "f32[K,N]", "f32[N]"}, "relu(a @ b + c)", 29, 200, 530, true, 0},
    {{"f32[M,K]", "f32[N,K]"}, "a @ transpose(b)", 1, 301, 263, true, 0},
    {{"f32[M,K]", "f32[K,N]"}, "a @ b", 1, 301, 263, false, 0},
    /* A product of one row writes in place over a value that its tail, or even its operand, reads. */
    {{"f32[M,K]", "f32[K]", "f32[M,3]"}, "reduce_max(c, 1) + matvec(a, b)", 37, 0, 100, false, 0},
    {{"f32[K,N]", "f32[1,K]", "f32[N,3]"}, "s = reduce_max(c, 1)\nb @ (a * s) + s", 0, 37, 3, false, 0},
    {{"f32[M,K]", "f32[K,N]"}, "a @ b + b", 40, 40, 40, true, 0},
    {{"f32[5,5]", "f32[5,N]"}, "p = a @ b\n%0 = search b, p right=0\n%0", 0, 21, 0, true, 0},
    {{"f32[K,M]", "f32[N,K]"}, "transpose(a) @ transpose(b)", 37, 77, 531, false, 0},
    {{"f32[3,M,K]", "f32[3,K,N]"}, "transpose(a @ b, [1, 0, 2])", 35, 33, 34, false, 0},
    {{"f64[M,K]", "f64[N,K]"}, "a @ transpose(b)", 17, 45, 300, false, 0},
    {{"f64[M,K]", "f64[K,N]"}, "a @ b", 17, 45, 300, true, 0},
    {{"f16[M,K]", "f16[K,N]", "f16[N]"}, "a @ b + c", 150, 140, 70, true, 0},
    {{"bf16[M,K]", "bf16[K,N]"}, "a @ b", 136, 264, 104, false, 0},
    {{"bf16[K,M]", "bf16[N,K]"}, "transpose(a) @ transpose(b)", 67, 35, 49, false, 0},
    {{"i8[M,K]", "i8[K,N]"}, "a @ b", 19, 70, 600, false, 0},
    /* Narrow weights are widened in registers, and narrow integers multiply in pairs. */
    {{"u8[M,K]", "i8[K,N]"}, "cast(a, i32) @ cast(b, i32)", 23, 70, 801, true, 0},
    {{"i16[M,K]", "u8[N,K]"}, "cast(a, i32) @ transpose(cast(b, i32))", 1, 130, 33, true, 0},
    {{"u16[M,K]", "i8[K,N]"}, "cast(a, i32) @ cast(b, i32)", 7, 20, 19, true, 0},
    {{"i8[1,M,5,K]", "i8[3,3,K,N]"}, "conv2d(a, b, 1, \"SAME\")", 6, 20, 7, true, 0},
    {{"bf16[M,K]", "bf16[K,N]"}, "a @ b", 1, 130, 40, true, 0},
    {{"i64[M,K]", "i64[K,N]"}, "a @ b", 19, 37, 21, true, 0},
    /* A GPU takes its larger tiles only for many of them, and 16-byte accesses only for sizes that keep them aligned.
     */
    {{"f32[48,M,K]", "f32[48,K,N]"}, "a @ b", 68, 68, 20, false, 0},
    {{"f32[96,K,M]", "f32[96,N,K]"}, "transpose(a, [0, 2, 1]) @ transpose(b, [0, 2, 1])", 36, 36, 8, false, 0},
    {{"f64[96,M,K]", "f64[96,K,N]"}, "a @ b", 34, 34, 6, false, 0},
    {{"f32[M,K]", "f32[K,N]", "f32[M,N]"}, "a @ b + c", 548, 40, 196, false, 0},
    {{"f32[M,K]", "f32[K,N]"}, "(a + 1) @ b", 64, 32, 256, false, 0},
    {{"f32[M,K]", "f32[K,N]"},
     "pad(a, [[1, 0], [0, 4]], constant_values=3) @ pad(b, [[4, 0], [4, 0]], constant_values=1)",
     20,
     36,
     72,
     false,
     0},
    {{"f32[2,M,7,K]", "f32[3,3,K,N]", "f32[N]"}, "relu(conv2d(a, b, 1, \"SAME\") + c)", 6, 35, 50, true, 0},
    {{"f32[1,M,M,K]", "f32[5,5,K,N]"}, "conv2d(a, b, 2, \"SAME\")", 50, 17, 3, false, 0},
    {{"f16[2,K,M,6]", "f16[2,3,K,N]"}, "conv2d(a, b, [2, 1], \"VALID\", \"NCHW\", [1, 2])", 9, 20, 5, false, 0},
    {{"f64[2,M,5,6]", "f64[3,2,3,10]"}, "conv2d(a, b, 1, \"SAME\")", 9, 0, 0, false, 0},
    {{"f32[2,5,4,N]", "f32[3,3,K,N]"}, "conv2d_transpose(a, b, [2, 9, 8, K], 2)", 0, 19, 7, false, 0},
    {{"f32[5,M,9,K]", "f32[5,M,9,N]"}, "conv2d_backprop_filter(a, [3, 3, K, N], b, 1, \"SAME\")", 10, 18, 4, false, 0},
    {{"f32[2,M,7,K]", "f32[3,3,K,1]"}, "relu(depthwise_conv2d(a, b, 1, \"SAME\"))", 6, 0, 75, true, 0},
    {{"f32[1,M,9,K]", "f32[7,7,K,1]"}, "depthwise_conv2d(a, b, 1, \"SAME\")", 10, 0, 11, false, 0},
    {{"f32[2,M,N,K]"}, "max_pool2d(a + 1, 3, 2, \"SAME\")", 6, 9, 35, false, 0},
    {{"f32[2,K,M,N]"}, "avg_pool2d(a, 6, 1, \"SAME\", \"NCHW\")", 7, 21, 2, false, 1e-6},
    /* Elements that lie a few places apart, and tiny last axes. */
    {{"f32[M,3]", "f32[3]"}, "a * b + 1", 4133, 0, 0, false, 0},
    {{"i8[M,2]", "i8[M,1]"}, "a * b", 77, 0, 0, false, 0},
    {{"f64[K,M,4]", "f64[M,1]"}, "a - b", 37, 0, 3, false, 0},
    {{"f32[M,N,3]"}, "transpose(a, [2, 0, 1])", 16, 16, 0, false, 0},
    {{"f16[M,N,4]"}, "transpose(a, [2, 0, 1])", 9, 23, 0, false, 0},
    {{"f32[3,M,N]"}, "pad(transpose(a, [1, 2, 0]), [[1, 2], [3, 1], [0, 0]])", 5, 67, 0, false, 0},
    {{"f32[K,M,N]"}, "pad(transpose(a, [1, 2, 0]), [[1, 2], [3, 1], [0, 1]])", 5, 67, 19, false, 0},
    {{"f32[2,K,M,N]"}, "max_pool2d(a, 3, 2, \"SAME\", \"NCHW\")", 7, 131, 2, false, 0},
    {{"f32[M,K]", "f32[K,N]"}, "a @ b", 9, 97, 100, true, 0},
    /* Transposes sink through what lies between two convolutions. */
    {{"f32[2,K,M,5]", "f32[3,3,K,K]", "f32[K,1,1]"},
     "r = relu(conv2d(a, b, 1, \"SAME\", \"NCHW\") + c)\np = pad(r[:, :, 1:, ::2], [[0, 0], [0, 0], [0, 1], [2, 0]])\n"
     "s = concat([r, gather(p, [4, 0, 2], axis=3)], 3) - reduce_max(r, 2, keepdims=true)[:, :, :, :1]\n"
     "reduce_sum(conv2d(s, b, 1, \"SAME\", \"NCHW\"), [0, 3])",
     4,
     0,
     5,
     true,
     0},
    {{"f32[2,M,N,K]"},
     "t = reshape(relu(reshape(transpose(a, [0, 3, 1, 2]), [2, K, M * N])), [2, K, N, M])\ntranspose(t, [0, 2, 3, 1])",
     4,
     6,
     5,
     false,
     0},
    {{"f32[2,M,N,K]"}, "transpose(reshape(transpose(a, [0, 3, 1, 2]), [2, K * M, N]), [0, 2, 1])", 4, 6, 5, false, 0},
    /* The shorter exp of a softmax keeps subnormals, and reaches 0. */
    {{"f32[M,N]", "f32[M,1]"},
     "s = a * (b * 12 + 25)\nlog(exp(s - reduce_max(s, 1, keepdims=true)))",
     19,
     37,
     0,
     false,
     1e-4},
    {{"f64[M,N]", "f64[M,1]"},
     "s = a * (b * 90 + 183)\nlog(exp(s - reduce_max(s, 1, keepdims=true)))",
     19,
     37,
     0,
     false,
     1e-12},
    /* Positions beside a blocked sum, with rows that have no winner. */
    {{"f32[M,N]", "f32[M,1]"},
     "s = where(b > 0, a, -1 / 0.0)\nargmax(s, 1) + cast(reduce_sum(a, 1), i64)",
     9,
     4500,
     0,
     false,
     0},
    /* Chains. */
    {{"f32[3,M,20]", "f32[3,N,20]", "f32[3,N,12]"},
     "softmax(a @ transpose(b, [0, 2, 1]) * 0.1) @ c",
     59,
     403,
     0,
     false,
     1e-5},
    {{"f16[2,2,M,8]", "f16[2,1,N,8]", "f16[N]"},
     "transpose(relu(a @ transpose(b, [0, 1, 3, 2]) + c) @ b, [0, 2, 1, 3])",
     5,
     9,
     0,
     false,
     0},
    {{"f64[M,7]", "f64[7,600]", "f64[600,3]"},
     "s = a @ b\n(s - reduce_max(s, 1, keepdims=true)) @ c + 1",
     101,
     0,
     0,
     false,
     0},
    {{"f32[2,M,4]", "f32[2,4,N]", "f32[2,N,4]"},
     "r = (a @ b) @ c\ni = constant([1, 1], dtype=i64)\n%0 = scatter add r, i, a\n%0",
     7,
     9,
     0,
     false,
     0},
    {{"f32[2,M,4]", "f32[2,4,N]", "f32[2,N,4]"}, "softmax(a @ b) @ c", 3, 0, 0, false, 0},
    {{"f32[M,K]", "f32[K,N]"}, "a @ b", 0, 8, 8, false, 0},
    {{"bf16[96,M,K]", "bf16[96,K,N]"}, "a @ b", 72, 72, 24, false, 0},
    {{"f16[96,K,M]", "f16[96,N,K]"}, "transpose(a, [0, 2, 1]) @ transpose(b, [0, 2, 1])", 40, 40, 8, false, 0},
    {{"f16[K,M]", "f16[N,K]"}, "transpose(a) @ transpose(b)", 72, 40, 392, false, 0},
    {{"f16[M,K]", "f16[K,N]"}, "(a + 1) @ b", 72, 80, 104, false, 0},
    {{"f16[M,K]", "f16[K,N]"}, "a @ b", 64, 64, 128, false, 0},
    {{"f16[M,K]", "f16[K,N]"}, "a @ b + 1", 8, 16, 0, false, 0},
    {{"f32[M,N]", "f32[N]"}, "a * b + 1", 5, 5003, 0, false, 0},
    {{"f32[M,N]", "f32[N]"}, "a * b + 1", 70, 256, 0, false, 0},
    {{"f32[M,N]", "f32[N,M]"}, "a + transpose(b)", 131, 197, 0, false, 0},
    {{"u8[K,M,N]", "f64[N,K,M]"}, "cast(transpose(a, [2, 0, 1]), f64) - b", 70, 67, 3, false, 0},
    {{"f32[M,N]", "f32[N]"}, "softmax(a * 0.7 + b)", 9, 5003, 0, false, 1e-8},
    {{"f32[M,N]"}, "softmax(a)", 300, 132, 0, false, 1e-7},
    {{"f32[K,M,N]"}, "softmax(a, axis=1)", 200, 75, 2, false, 1e-7},
    {{"f32[M,N]"}, "reduce_sum(a * a, 0)", 1201, 70, 0, false, 0},
    {{"f32[M,N]"}, "reduce_sum(a)", 301, 299, 0, false, 0},
    {{"f32[N]"}, "reduce_mean(a * 0 + 0.1)", 0, 300007, 0, false, 1e-7},
    {{"bf16[M,N]"}, "reduce_max(a, 1)", 2, 70001, 0, false, 0},
    {{"f32[M,N]", "f32[M,N]"}, "argmax(a * 5 + b, 1)", 9, 2051, 0, false, 0},
    {{"i32[M,N]", "i32[M,N]"}, "argmin(a * 5 + b, 0)", 700, 45, 0, false, 0},
    {{"f32[M,N]", "i32[K]"}, "reduce_sum(gather(a, b + 2), 0)", 5, 70, 300, false, 0},
    {{"f32[M,N]"}, "cumsum(a, 1, exclusive=true, reverse=true)", 3, 77, 0, false, 0},
    {{"f32[N]"}, "%0 = scan reduce_sum a axis=0\n%0", 0, 140007, 0, false, 0},
    {{"f32[M,N]", "f32[N]"}, "x = a * b\n%0 = scan reduce_sum x axis=1\n%0 * b + a", 5, 2100, 0, false, 0},
    {{"f16[M,N]"}, "%0 = scan reduce_sum a axis=1\n%0", 70, 13, 0, false, 0},
    {{"i8[M,N]"}, "x = a * 2 + 1\n%0 = scan reduce_prod x axis=1\n%0", 300, 3, 0, false, 0},
    {{"i64[M,N]"}, "%0 = scan reduce_max a axis=0\n%0", 8300, 5, 0, false, 0},
    {{"f64[K,M,N]"}, "%0 = scan reduce_sum a axis=1\n%0 - a", 20, 555, 2, false, 0},
    {{"f32[M,N]"}, "%0 = scan reduce_min a axis=0\n%0", 0, 9, 0, false, 0},
    {{"f32[M,N]", "i64[K]", "f32[K,N]"}, "x = c * 0.37\n%0 = scatter add a, b, x\n%0", 900, 70, 500, false, 0},
    {{"f32[M,N]", "i64[K]", "f32[K,N]"},
     "i = b % 9\n%0 = scatter replace a, i, c\n%1 = scatter add %0, i, c\n%1",
     8,
     600,
     250,
     false,
     0},
    {{"f64[M,N]", "i64[K]", "f64[K,N]"}, "i = b % 2\n%0 = scatter add a, i, c\n%0", 2, 3, 2500, false, 0},
    {{"f32[M]", "i64[K]", "f32[K]"},
     "t = a * 0\nx = floor(exp(c))\n%0 = scatter add t, b, x\n%0",
     700,
     0,
     1003,
     false,
     0},
    {{"u8[M,N]", "i64[K]", "u8[K,N]"}, "i = b % 5\n%0 = scatter max a, i, c\n%0", 5, 37, 1, false, 0},
    {{"i32[M,N]", "i64[K]", "i32[K,N]"}, "%0 = scatter mul a, b, c\n%0", 5, 37, 0, false, 0},
    {{"i64[M,N]"}, "x = cast(a, f32) * 0.37 - 100\n%0 = argsort x descending=0 count=[N]\n%0", 2, 1500, 0, false, 0},
    {{"i64[M,N]"}, "x = a * 6364136223846793005\n%0 = argsort x descending=1 count=[N]\n%0", 3, 300, 0, false, 0},
    {{"i64[M,N]"}, "%0 = argsort a descending=1 count=[5]\n%0", 2, 3000, 0, false, 0},
    {{"i8[M,N]"}, "%0 = argsort a descending=0 count=[N]\n%0", 40, 19, 0, false, 0},
    {{"i64[M,N]", "i64[M,K]"},
     "x = abs(a) % 4\n%0 = scan reduce_sum x axis=1\n%1 = search %0, b right=1\n%1 * 2",
     3,
     600,
     211,
     false,
     0},
    {{"f32[N]", "f32[M,K]"}, "%0 = search a, b right=0\n%0", 3, 0, 11, false, 0},
    {{"f32[M]", SPLITS}, "%0 = segment_reduce reduce_sum a, b\n%0", 70001, 0, 400, false, 0},
    {{"f32[M]", SPLITS}, "x = a * 0.37\n%0 = segment_reduce reduce_sum x, b\n%0", 3001, 0, 330, false, 1e-4},
    {{"bool[M]", SPLITS}, "%0 = segment_reduce reduce_min a, b\n%0", 300, 0, 2000, false, 0},
    {{"f32[N,M]", SPLITS},
     "x = transpose(a)\n%0 = segment_reduce reduce_sum x, b\ntranspose(%0)",
     301,
     3,
     40,
     false,
     0},
    {{"f16[M,N]", SPLITS}, "%0 = segment_reduce reduce_max a, b\n%0 + 1", 4301, 19, 40, false, 0},
    {{"i32[M,N]", SPLITS}, "%0 = segment_reduce reduce_prod a, b\n%0", 0, 3, 5, false, 0},
    {{"i32[M,N]", SPLITS}, "%0 = segment_reduce reduce_sum a, b\n%0", 0, 3, 1, false, 0},
    {{"i32[M,N]", SPLITS}, "%0 = segment_reduce reduce_sum a, b\n%0", 70, 3, 2, false, 0},
    {{"f32[9,N]", SPLITS, "i32[M]"},
     "x = gather(a, c + 2) * cast(c, f32)[:, none]\n%0 = segment_reduce reduce_sum x, b\n%0",
     90,
     576,
     12,
     false,
     0},
    {{"f32[M]", SPLITS}, SEGMENT_SOFTMAX, 40003, 0, 150, false, 1e-6},
    {{"f32[M,N]", SPLITS}, SEGMENT_SOFTMAX, 4203, 4, 150, false, 1e-6},
    {{"f32[M]", SPLITS},
     "%0 = segment_reduce reduce_sum a, b\nx = %0 * 3\n%1 = expand x, b length=M\nd = a - %1\n%2 = segment_reduce "
     "reduce_max d, b\n%2 + x",
     35000,
     0,
     70,
     false,
     0},
    {{"f64[M,N]", SPLITS}, "%0 = segment_scan reduce_sum a, b\n%0 - a", 4301, 5, 30, false, 0},
    {{"f32[M]", SPLITS},
     "x = cast(b[1:], f32)\n%0 = expand x, b length=M\n%1 = segment_scan reduce_sum a, b\n%0 + %1",
     70001,
     0,
     90,
     false,
     0},
    {{"i16[M]", SPLITS}, "%0 = segment_scan reduce_min a, b\n%0", 1001, 0, 90, false, 0},
    {{"c64[K,N]", SPLITS, "c64[M,N]"},
     "x = a[1:]\n%0 = expand x, b length=M\nreal(reduce_sum(%0 * c, 1))",
     70,
     9,
     21,
     false,
     0},
    /* Ascending ids, of which some lie before the first segment and some beyond the last. */
    {{"i64[M]", "i8[K]"},
     "x = cumsum(a * a % 2 * (a % 3)) - 70\n%0 = segment_splits x count=[K]\n%0",
     700,
     0,
     40,
     false,
     0},
    /* Splits that are not valid. The values are unspecified, so none shows. */
    {{"f32[M]", "i64[K]"},
     "%0 = segment_reduce reduce_sum a, b\n%1 = expand %0, b length=M\nis_nan(%1)",
     700,
     0,
     90,
     false,
     0},
    {{"f32[M,N]", "i64[K]"},
     "s = b * 6364136223846793005\n%0 = segment_scan reduce_max a, s\nis_nan(%0)",
     70,
     9,
     20,
     false,
     0},
};

int schedule_case_count(void) { return 2 * TG_COUNT(cases); }

static int size_of(int row, char name) {
    return name == 'M' ? cases[row].m : name == 'N' ? cases[row].n : cases[row].k;
}

static void append_sized(char *text, int row, const char *pattern, bool symbolic) {
    for (; *pattern; pattern++) {
        size_t length = strlen(text);
        if (strchr("MNK", *pattern) && !isupper((unsigned char)pattern[1]) && !symbolic)
            snprintf(text + length, TEXT_BYTES - length, "%d", size_of(row, *pattern));
        else
            snprintf(text + length, TEXT_BYTES - length, "%c", *pattern);
    }
}

/* Half of the rows are in one segment. A quarter of the segments are empty, and the others differ in length. */
static void fill_splits(tg_tensor *tensor, int64_t rows) {
    int64_t *splits = tg_tensor_data(tensor), count = tg_tensor_element_count(tensor) - 1;
    splits[0] = 0;
    for (int64_t i = 0; i < count; i++) splits[i + 1] = splits[i] + (i % 4 == 1 ? 0 : i * i % 23 + 1);
    for (int64_t i = 1, total = splits[count]; i <= count; i++)
        splits[i] = splits[i] * (rows / 2) / total + (i > count / 3 ? rows - rows / 2 : 0);
}

static tg_tensor *make_input(int row, int input) {
    char text[TEXT_BYTES] = "";
    append_sized(text, row, cases[row].types[input], false);
    tg_graph *graph = tg_graph_create(NULL);
    tg_value declared = tg_input(graph, "x", text);
    int64_t dims[TG_MAX_RANK];
    for (int axis = 0; axis < tg_value_rank(declared); axis++) dims[axis] = tg_value_dim(declared, axis);
    tg_dtype dtype = tg_value_dtype(declared);
    tg_tensor *tensor = tg_tensor_create(dtype, tg_value_rank(declared), dims, NULL, &guarded_allocator, NULL);
    tg_graph_destroy(graph);
    uint64_t state = (uint64_t)row * MOST_INPUTS + (uint64_t)input;
    for (int64_t i = 0; i < tg_tensor_element_count(tensor); i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        tg_number value = {.i = (int64_t)(state >> 33) % (dtype == TG_I64 ? 1000 : 5) - 2};
        tg_number_store(dtype, tg_tensor_data(tensor), i, tg_number_cast(value, TG_I64, dtype));
    }
    if (strcmp(cases[row].types[input], SPLITS) == 0) fill_splits(tensor, cases[row].m);
    return tensor;
}

/* Text takes constants from files. */
static void constant_path(char *path, int index) {
    snprintf(path, TEXT_BYTES, "%s/schedule_%d_%d.safetensors", binary_folder(), (int)getpid(), index);
}

static tg_graph *make_graph(int index, tg_tensor *const *inputs) {
    int row = index / 2;
    char text[TEXT_BYTES] = "", path[TEXT_BYTES];
    constant_path(path, index);
    for (int i = 0; i < MOST_INPUTS && inputs[i]; i++) {
        size_t length = strlen(text);
        if (i == 1 && cases[row].constant_b) {
            ck_assert_int_eq(tg_tensor_save(path, inputs[i], NULL, NULL), TG_OK);
            snprintf(text + length, TEXT_BYTES - length, "\nconst b = load(\"%.500s\")", path);
            continue;
        }
        snprintf(text + length, TEXT_BYTES - length, "\ninput %c: ", 'a' + i);
        append_sized(text, row, cases[row].types[i], index % 2);
    }
    char lines[TEXT_BYTES] = "\n";
    append_sized(lines, row, cases[row].formula, index % 2);
    const char *last = strrchr(lines, '\n');
    snprintf(text + strlen(text), TEXT_BYTES - strlen(text), "%.*s\noutput y = %s", (int)(last - lines), lines,
             last + 1);
    tg_graph *graph = tg_graph_create(NULL);
    tg_graph_parse(graph, "case.tg", text);
    remove(path);
    return graph;
}

static tg_tensor *run(tg_program *program, tg_tensor *const *inputs, int threads) {
    tg_context *context = tg_context_create(
        program, TG_OPTIONS(tg_context_options, .threads = threads, .allocator = &guarded_allocator), NULL);
    for (int i = 0; i < tg_program_input_count(program); i++) {
        const char *name = tg_program_input(program, i)->name;
        tg_context_set_input(context, name, inputs[name[0] - 'a']);
    }
    ck_assert_msg(tg_context_run(context) == TG_OK, "%s", tg_context_error(context));
    tg_tensor *output = tg_tensor_retain(tg_context_output(context, "y"));
    tg_context_destroy(context);
    return output;
}

static void expect_close(int row, const tg_tensor *actual, const tg_tensor *expected) {
    ck_assert_int_eq(tg_tensor_element_count(actual), tg_tensor_element_count(expected));
    for (int64_t i = 0; i < tg_tensor_element_count(expected); i++) {
        double found = tg_tensor_get(actual, i), wanted = tg_tensor_get(expected, i);
        if (found != wanted && !(fabs(found - wanted) <= cases[row].tolerance))
            ck_abort_msg("%s: element %d is %.9g, not %.9g", cases[row].formula, (int)i, found, wanted);
    }
}

void check_schedule_case(int index, const tg_compile_options *options) {
    static const int thread_counts[] = {2, 7};
    int row = index / 2;
    tg_tensor *inputs[MOST_INPUTS] = {0};
    for (int i = 0; i < MOST_INPUTS && cases[row].types[i]; i++) inputs[i] = make_input(row, i);
    tg_graph *graph = make_graph(index, inputs);
    tg_program *eager = tg_compile(graph, TG_OPTIONS(tg_compile_options, .eager = true));
    tg_program *compiled = tg_compile(graph, options);
    ck_assert_msg(compiled, "%s", tg_graph_error(graph));
    tg_graph_destroy(graph);

    tg_tensor *expected = run(eager, inputs, 1), *actual = run(compiled, inputs, 1);
    expect_close(row, actual, expected);
    for (int i = 0; i < TG_COUNT(thread_counts); i++) {
        tg_tensor *again = run(compiled, inputs, thread_counts[i]);
        ck_assert(memcmp(tg_tensor_data(again), tg_tensor_data(actual), tg_tensor_size_bytes(actual)) == 0);
        tg_tensor_release(again);
    }
    tg_tensor_release(expected);
    tg_tensor_release(actual);
    for (int i = 0; i < MOST_INPUTS; i++) tg_tensor_release(inputs[i]);
    tg_program_release(eager);
    tg_program_release(compiled);
}
