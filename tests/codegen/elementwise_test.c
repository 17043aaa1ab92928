/* Every elementwise primitive, for every dtype that it takes, on edge values and against plain C. */
#include <float.h>
#include <math.h>

#include "tests/codegen/map_jit.h"
#include "tests/support/test.h"

/* These wrap into narrower types, where they meet more edges. */
static const int64_t integer_edges[] = {0, 1, -1, 2, -3, 7, 8, 15, 16, 31, 32, 63, 64, 100, INT8_MAX, INT8_MIN,
                                        UINT8_MAX, INT16_MAX, INT16_MIN, UINT16_MAX, 65519, 65520, 0x1010001, INT32_MAX,
                                        INT32_MAX - 1, INT32_MIN, UINT32_MAX, INT64_MAX, INT64_MIN,
                                        /* rounds wrongly to f32 by way of f64 */
                                        0x1000001000000001};

static const double float_edges[] = {0, -0.0, 1, -1, 0.5, -0.5, -0.75, 1.5, 2.5, -3, 0.1, 127.5, 128, -128.5, -129,
                                     255.5, 256, 32768, -32769, 65504, 65520, 65536, 0x1p31 - 128, 0x1p31 - 0.5, 0x1p31,
                                     -0x1p31 - 1, 0x1p32 - 0.5, 0x1p32, 0x1p63, -0x1p63, 0x1.8p63, 0x1p64, 0x1p-24,
                                     0x1p-25, FLT_TRUE_MIN, FLT_MAX, -DBL_MAX, INFINITY, -INFINITY, NAN,
                                     /* a tie for f16 once it is an f32 */
                                     1 + 0x1p-11 + 0x1p-40};

static bool is_float(tg_dtype dtype) { return tg_dtype_is(dtype, TG_FLOAT); }
static int edge_count(tg_dtype dtype) { return is_float(dtype) ? TG_COUNT(float_edges) : TG_COUNT(integer_edges); }

static tg_number edge(tg_dtype dtype, int index) {
    index %= edge_count(dtype);
    if (is_float(dtype)) return tg_number_cast((tg_number){.f = float_edges[index]}, TG_F64, dtype);
    return tg_number_cast((tg_number){.i = integer_edges[index]}, TG_I64, dtype);
}

static uint64_t integer_result(tg_primitive op, tg_dtype dtype, tg_number x, tg_number y) {
    bool is_signed = tg_dtype_is(dtype, TG_SIGNED), less = is_signed ? x.i < y.i : x.u < y.u;
    uint64_t last_bit = 8 * tg_dtype_size(dtype) - 1, count = y.u > last_bit ? last_bit : y.u;
    if (is_signed && y.i < 0) count = 0;
    switch (op) {
    case TG_OP_NEG: return -x.u;
    case TG_OP_ABS: return is_signed && x.i < 0 ? -x.u : x.u;
    case TG_OP_NOT: return dtype == TG_BOOL ? !x.u : ~x.u;
    case TG_OP_ADD: return x.u + y.u;
    case TG_OP_SUB: return x.u - y.u;
    case TG_OP_MUL: return x.u * y.u;
    case TG_OP_DIV: return !y.u ? 0 : !is_signed ? x.u / y.u : y.i == -1 ? -x.u : (uint64_t)(x.i / y.i);
    case TG_OP_REM: return !y.u ? 0 : !is_signed ? x.u % y.u : y.i == -1 ? 0 : (uint64_t)(x.i % y.i);
    case TG_OP_MIN: return less ? x.u : y.u;
    case TG_OP_MAX: return less ? y.u : x.u;
    case TG_OP_AND: return x.u & y.u;
    case TG_OP_OR: return x.u | y.u;
    case TG_OP_XOR: return x.u ^ y.u;
    case TG_OP_SHL: return x.u << count;
    case TG_OP_SHR: return is_signed ? (uint64_t)(x.i >> count) : x.u >> count;
    case TG_OP_EQ: return x.u == y.u;
    case TG_OP_NE: return x.u != y.u;
    case TG_OP_LT: return less;
    case TG_OP_LE: return less || x.u == y.u;
    default: ck_abort_msg("no reference for %s", tg_primitives[op].name);
    }
    return 0;
}

static double float_result(tg_primitive op, double x, double y) {
    switch (op) {
    case TG_OP_NEG: return -x;
    case TG_OP_ABS: return fabs(x);
    case TG_OP_FLOOR: return floor(x);
    case TG_OP_CEIL: return ceil(x);
    case TG_OP_ROUND: return nearbyint(x);
    case TG_OP_SQRT: return sqrt(x);
    case TG_OP_EXP: return exp(x);
    case TG_OP_EXPM1: return expm1(x);
    case TG_OP_LOG: return log(x);
    case TG_OP_LOG1P: return log1p(x);
    case TG_OP_TANH: return tanh(x);
    case TG_OP_ERF: return erf(x);
    case TG_OP_ERFC: return erfc(x);
    case TG_OP_LGAMMA: return lgamma_r(x, &(int){0});
    case TG_OP_SIN: return sin(x);
    case TG_OP_COS: return cos(x);
    case TG_OP_ADD: return x + y;
    case TG_OP_SUB: return x - y;
    case TG_OP_MUL: return x * y;
    case TG_OP_DIV: return x / y;
    case TG_OP_REM: return fmod(x, y);
    case TG_OP_POW: return pow(x, y);
    case TG_OP_ATAN2: return atan2(x, y);
    case TG_OP_COPYSIGN: return copysign(x, y);
    case TG_OP_MIN: return x < y || isnan(x) ? x : y;
    case TG_OP_MAX: return x > y || isnan(x) ? x : y;
    case TG_OP_EQ: return x == y;
    case TG_OP_NE: return x != y;
    case TG_OP_LT: return x < y;
    case TG_OP_LE: return x <= y;
    default: ck_abort_msg("no reference for %s", tg_primitives[op].name);
    }
    return 0;
}

typedef struct operands {
    int count;
    void *x, *y, *flags;
} operands;

static tg_number expected(map_spec spec, const operands *in, int i) {
    if (spec.op == TG_OP_BITCAST) return tg_number_load(spec.to, in->x, i);
    tg_number x = tg_number_load(spec.from, in->x, i);
    tg_number y = spec.constant ? *spec.constant : tg_number_load(spec.from, in->y, i);
    if (spec.op == TG_OP_CAST) return tg_number_cast(x, spec.from, spec.to);
    if (spec.op == TG_OP_SELECT) return ((const uint8_t *)in->flags)[i] ? x : y;
    if (is_float(spec.from)) return tg_number_cast((tg_number){.f = float_result(spec.op, x.f, y.f)}, TG_F64, spec.to);
    return tg_number_cast((tg_number){.u = integer_result(spec.op, spec.from, x, y)}, TG_U64, spec.to);
}

static bool is_approximate(tg_primitive op) {
    return op == TG_OP_POW || op == TG_OP_ATAN2 || (op >= TG_OP_EXP && op <= TG_OP_COS);
}

static bool agree(map_spec spec, tg_number got, tg_number want) {
    if (got.u == want.u) return true;
    if (!is_float(spec.to)) return false;
    if (isnan(want.f)) return isnan(got.f);
    /* An error within f32's bound can still tip the rounding to a neighbour. */
    double spacing = spec.to == TG_F16 ? 0x1p-10 : 0x1p-7;
    return is_approximate(spec.op) && fabs(got.f / want.f - 1) <= spacing;
}

static operands allocate_operands(tg_arena *arena, int count) {
    int padded = count + MOST_LANES;
    return (operands){count, TG_NEW(arena, double, padded), TG_NEW(arena, double, padded), TG_NEW(arena, char, padded)};
}

static operands every_pair_of_edges(tg_arena *arena, tg_dtype dtype) {
    int edges = edge_count(dtype);
    operands in = allocate_operands(arena, edges * edges);
    for (int i = 0; i < in.count; i++) {
        tg_number_store(dtype, in.x, i, edge(dtype, i));
        tg_number_store(dtype, in.y, i, edge(dtype, i / edges));
        ((uint8_t *)in.flags)[i] = i % 3 ? (uint8_t)i : 0; /* any byte but 0 is true */
    }
    return in;
}

static void check_map(tg_arena *parent, const tg_target *target, map_spec spec, const operands *in) {
    tg_arena *arena = tg_arena_child(parent);
    map_fn *map = compile_map(arena, target, spec);
    void *out = TG_NEW(arena, double, in->count + MOST_LANES);
    if (map && spec.op == TG_OP_SELECT) map(in->flags, in->x, in->y, out, in->count);
    if (map && spec.op != TG_OP_SELECT) map(in->x, in->y, NULL, out, in->count);
    for (int i = 0; map && i < in->count; i++) {
        tg_number got = tg_number_load(spec.to, out, i), want = expected(spec, in, i);
        if (agree(spec, got, want)) continue;
        char got_text[TG_NUMBER_TEXT_BYTES], want_text[TG_NUMBER_TEXT_BYTES];
        tg_number_format(spec.to, got, got_text);
        tg_number_format(spec.to, want, want_text);
        ck_abort_msg("%s from %s to %s on %s, %d lanes: element %d is %s, not %s", tg_primitives[spec.op].name,
                     tg_dtype_name(spec.from), tg_dtype_name(spec.to), target->name, spec.lanes, i, got_text,
                     want_text);
    }
    tg_arena_deinit(arena);
}

/* The full run takes every width on every CPU. The quick one takes one width on each, a different one for each op. */
static void check_everywhere(tg_arena *arena, map_spec spec, const operands *in) {
    for (int cpu = 0; cpu < CPU_COUNT; cpu++) {
        const tg_target *target = tg_target_create_cpu(arena, cpu_names[cpu]);
        int widths[] = {0, target->vector_bytes / 4, target->vector_bytes / 8, target->vector_bytes};
        for (int i = 0; i < TG_COUNT(widths); i++) {
            spec.lanes = widths[i];
            if (testing_in_full() || i == (cpu + (int)(spec.op + spec.from + spec.to)) % 2)
                check_map(arena, target, spec, in);
        }
    }
}

static bool is_tested_here(tg_primitive op, tg_dtype from, tg_dtype to) {
    const tg_primitive_info *info = &tg_primitives[op];
    if (op < TG_OP_NEG || op == TG_OP_PAIR || !tg_dtype_is(from, info->dtypes)) return false;
    if (op == TG_OP_PHILOX) return false;                            /* see engine/variable_cases.c */
    if (is_approximate(op) && !tg_dtype_is_half(from)) return false; /* see math_test.c */
    if (op == TG_OP_CAST) return true;
    if (op == TG_OP_BITCAST) return to != TG_BOOL && tg_dtype_size(from) == tg_dtype_size(to);
    return to == (info->flags & TG_COMPARES ? TG_BOOL : from);
}

static void check_dtype(tg_arena *arena, int from) {
    operands in = every_pair_of_edges(arena, from);
    for (int op = 0; op < TG_OP_COUNT; op++)
        for (int to = 0; to <= TG_F64; to++)
            if (is_tested_here(op, from, to)) check_everywhere(arena, (map_spec){op, from, to, 0, NULL}, &in);
}

START_TEST(matches_c_on_edge_values) { with_arena(check_dtype, _i); }
END_TEST

/* These take another path when the second operand is known. */
static const struct {
    tg_primitive op;
    tg_dtype dtype;
    tg_number constant;
} constant_cases[] = {
    {TG_OP_DIV, TG_I32, {.i = -1}}, {TG_OP_DIV, TG_I32, {.i = 0}},    {TG_OP_DIV, TG_U8, {.u = 255}},
    {TG_OP_REM, TG_I16, {.i = -7}}, {TG_OP_REM, TG_I64, {.i = -1}},   {TG_OP_MAX, TG_F32, {.f = 0}},
    {TG_OP_MIN, TG_F64, {.f = 6}},  {TG_OP_MIN, TG_F32, {.f = -0.0}}, {TG_OP_MAX, TG_F16, {.f = NAN}},
    {TG_OP_REM, TG_F32, {.f = 3}},  {TG_OP_POW, TG_BF16, {.f = 3}},
};

static void check_constant(tg_arena *arena, int row) {
    tg_dtype dtype = constant_cases[row].dtype;
    operands in = every_pair_of_edges(arena, dtype);
    check_everywhere(arena, (map_spec){constant_cases[row].op, dtype, dtype, 0, &constant_cases[row].constant}, &in);
}

START_TEST(takes_a_constant_operand) { with_arena(check_constant, _i); }
END_TEST

static void check_every_half(tg_arena *arena, int dtype) {
    enum { PATTERNS = 1 << 16 };
    operands halves = allocate_operands(arena, PATTERNS), floats = allocate_operands(arena, 4 * PATTERNS);
    for (int i = 0; i < PATTERNS; i++) ((uint16_t *)halves.x)[i] = (uint16_t)i;
    check_everywhere(arena, (map_spec){TG_OP_CAST, dtype, TG_F32, 0, NULL}, &halves);
    check_everywhere(arena, (map_spec){TG_OP_CAST, dtype, dtype, 0, NULL}, &halves);
    check_everywhere(arena, (map_spec){TG_OP_BITCAST, dtype, TG_U16, 0, NULL}, &halves);

    /* Each value, the tie between it and the next, and the floats on either side of that tie. */
    for (int i = 0; i < PATTERNS; i++) {
        double value = tg_number_load(dtype, halves.x, i).f, next = tg_number_load(dtype, halves.x, i + 1).f;
        if (isinf(next)) next = 2 * value - tg_number_load(dtype, halves.x, i - 1).f;
        float tie = (float)((value + next) / 2);
        float four[] = {(float)value, tie, nextafterf(tie, -INFINITY), nextafterf(tie, INFINITY)};
        memcpy((float *)floats.x + 4 * i, four, sizeof four);
    }
    const uint32_t nan_with_only_a_low_bit = 0x7f800001;
    memcpy((float *)floats.x + floats.count - 1, &nan_with_only_a_low_bit, sizeof(float));
    check_everywhere(arena, (map_spec){TG_OP_CAST, TG_F32, dtype, 0, NULL}, &floats);
}

START_TEST(every_half_round_trips) { with_arena(check_every_half, _i); }
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, matches_c_on_edge_values, 0, TG_F64 + 1);
    tcase_add_loop_test(tests, takes_a_constant_operand, 0, TG_COUNT(constant_cases));
    tcase_add_loop_test(tests, every_half_round_trips, TG_F16, TG_BF16 + 1);
}
