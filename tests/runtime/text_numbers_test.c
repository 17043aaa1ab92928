/* Parsing and formatting numbers, against the C library in the C locale. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/routines/text/decimal.h"
#include "runtime/routines/text/options.h"
#include "tests/support/test.h"

enum { ROUNDS = 20000, TEXT_BYTES = 2400 };

static uint64_t next_random(uint64_t *state) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (*state ^ *state >> 32) * UINT64_C(0x9E3779B97F4A7C15);
}

static int below(uint64_t *state, int limit) { return (int)((next_random(state) >> 33) % (uint64_t)limit); }

/* Every other one has few bits, which makes ties in decimal likely. */
static double random_double(uint64_t *state) {
    if (below(state, 2)) return ldexp(below(state, 200001) - 100000, below(state, 40) - 24);
    return (tg_number){.u = next_random(state)}.f;
}

/* The bits, for any dtype. */
static bool parse(const char *text, tg_dtype dtype, uint64_t *out_bits) {
    union {
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } element = {.u64 = 0};
    bool is_number =
        tg_parse_number((tg_string){text, (int64_t)strlen(text)}, &(tg_view){.data = &element, .dtype = dtype}, 0);
    *out_bits = element.u64;
    return is_number;
}

static void expect_as_strtod(const char *text) {
    union {
        float value;
        uint32_t bits;
    } single = {strtof(text, NULL)};
    uint64_t bits;
    if (!parse(text, TG_F64, &bits) || bits != (tg_number){.f = strtod(text, NULL)}.u) ck_abort_msg("f64 of %s", text);
    if (!parse(text, TG_F32, &bits) || bits != single.bits) ck_abort_msg("f32 of %s", text);
}

static const char *const hard[] = {"0",
                                   "-0.0e999999999999999999999999",
                                   "1e999999999999999999999999",
                                   "1e-999999999999999999999999",
                                   "1.",
                                   ".5",
                                   "+1E+5",
                                   " \t12\n",
                                   "inf",
                                   "-Infinity",
                                   "NaN",
                                   "-nan",
                                   "9007199254740993",
                                   "9007199254740993.0000000000000000000000001",
                                   "16777217",
                                   "16777217.000000000000000000000000000001",
                                   "1e23",
                                   "8.5e22",
                                   "2.2250738585072011e-308",
                                   "2.2250738585072014e-308",
                                   "4.9e-324",
                                   "2.4703282292062327e-324",
                                   "2.4703282292062328e-324",
                                   "1.7976931348623158e308",
                                   "1.7976931348623159e308",
                                   "3.4028235677973366e38",
                                   "3.4028235677973367e38",
                                   "7.006492321624085e-46",
                                   "7.006492321624086e-46",
                                   "7.038531e-26",
                                   "9999999999999999999",
                                   "18446744073709551616",
                                   "99999999999999999999999e-365",
                                   "0.000000000000000000000000000000000000001e39",
                                   "0000000000000000000000000",
                                   "0x1.8p1",
                                   "-0X.1P+4",
                                   "0x1p-1074",
                                   "0x1p-1075",
                                   "0x1.00000000000000000001p-1075",
                                   "0x1.fffffffffffff8p1023",
                                   "0x1.000001",
                                   "0x1.0000010000000000000001",
                                   "0x0",
                                   "0x1p99999999999999999999"};

START_TEST(parses_hard_floats) { expect_as_strtod(hard[_i]); }
END_TEST

START_TEST(parses_random_digits) {
    uint64_t state = 1;
    char text[TEXT_BYTES];
    for (int round = 0; round < 10 * ROUNDS; round++) {
        int length = 1 + below(&state, round % 2 ? 9 : 30), point = below(&state, length + 1), at = 0;
        for (int i = 0; i < length; i++) {
            if (i == point) text[at++] = '.';
            text[at++] = (char)('0' + below(&state, 10));
        }
        int reach = (int[]){12, 50, 350}[round % 3];
        snprintf(text + at, sizeof text - (size_t)at, "e%d", below(&state, 2 * reach) - reach);
        expect_as_strtod(text);
    }
}
END_TEST

/* The exact decimal, then just above it, and then cut short, which is at or below it. */
static void expect_around(long double midpoint, uint64_t *state) {
    char text[TEXT_BYTES];
    snprintf(text, sizeof text, "%.780Le", midpoint);
    expect_as_strtod(text);
    char *exponent = strchr(text, 'e');
    exponent[-1] = '1';
    expect_as_strtod(text);
    memmove(text + 12 + below(state, 20), exponent, strlen(exponent) + 1);
    expect_as_strtod(text);
}

START_TEST(parses_midpoints) {
    uint64_t state = 2;
    for (int round = 0; round < ROUNDS / 4; round++) {
        double x = ldexp((double)(next_random(&state) >> 11), below(&state, 2090) - 1125);
        float y = ldexpf((float)below(&state, 1 << 24), below(&state, 272) - 170);
        expect_around(((long double)x + nextafter(x, INFINITY)) / 2, &state);
        expect_around(((long double)y + nextafterf(y, INFINITY)) / 2, &state);
    }
}
END_TEST

/* Each half, and the midpoint above it: from below, exactly, and from above. */
START_TEST(parses_every_half) {
    tg_dtype dtype = _i ? TG_BF16 : TG_F16;
    char text[TEXT_BYTES];
    for (uint16_t low = 0, high = 1; !isinf(tg_number_load(dtype, &high, 0).f); low++, high++) {
        double midpoint = (tg_number_load(dtype, &low, 0).f + tg_number_load(dtype, &high, 0).f) / 2;
        double near[] = {nextafter(midpoint, 0), midpoint, nextafter(midpoint, INFINITY)};
        for (int i = 0; i < TG_COUNT(near); i++) {
            uint64_t bits, wanted = i == 0 || (i == 1 && low % 2 == 0) ? low : high;
            snprintf(text, sizeof text, "%.*e", i == 1 ? 110 : 16, near[i]);
            if (!parse(text, dtype, &bits) || bits != wanted) ck_abort_msg("%s of %s", tg_dtype_name(dtype), text);
        }
    }
}
END_TEST

static const struct {
    const char *text;
    tg_dtype dtype;
    uint64_t bits;
} exact[] = {{" +007 ", TG_I32, 7},
             {"-128", TG_I8, 0x80},
             {"255", TG_U8, 255},
             {"-1", TG_I16, 0xFFFF},
             {"-9223372036854775808", TG_I64, UINT64_C(1) << 63},
             {"18446744073709551615", TG_U64, UINT64_MAX},
             {"65520", TG_F16, 0x7C00},
             {"nan(a_1)", TG_F32, 0x7FC00000}};

START_TEST(parses_to_the_ends_of_a_dtype) {
    uint64_t bits;
    ck_assert(parse(exact[_i].text, exact[_i].dtype, &bits));
    ck_assert_uint_eq(bits, exact[_i].bits);
}
END_TEST

static const struct {
    const char *text;
    tg_dtype dtype;
} refused[] = {{"", TG_F32},
               {" ", TG_I32},
               {".", TG_F32},
               {"-", TG_F64},
               {"1e", TG_F32},
               {"1e+", TG_F32},
               {"e5", TG_F32},
               {"1,5", TG_F32},
               {"1 2", TG_F32},
               {"+-1", TG_F32},
               {"1.2.3", TG_F64},
               {"0x", TG_F64},
               {"0x1p", TG_F64},
               {"infinit", TG_F32},
               {"nan(", TG_F32},
               {"1.0", TG_I32},
               {"0x10", TG_I32},
               {"+", TG_I32},
               {"128", TG_I8},
               {"-129", TG_I8},
               {"-0", TG_U32},
               {"9223372036854775808", TG_I64},
               {"18446744073709551616", TG_U64}};

START_TEST(refuses_what_is_no_number) {
    uint64_t bits;
    ck_assert(!parse(refused[_i].text, refused[_i].dtype, &bits));
}
END_TEST

/* ---- Formatting ---- */

typedef struct caller {
    tg_routine_call call;
    char text[TEXT_BYTES];
} caller;

static char *take_text(tg_routine_call *call, int64_t size_bytes) {
    return ((caller *)call)->text + TEXT_BYTES - size_bytes;
}

static bool run_here(tg_routine_call *call, tg_task *task, const void *argument, int64_t items, int64_t item_cycles,
                     int64_t scratch_bytes) {
    (void)call, (void)item_cycles, (void)scratch_bytes;
    task(argument, 0, items, NULL);
    return true;
}

static void expect_as_printf(tg_dtype dtype, tg_number number, const int64_t *options) {
    tg_string got;
    caller c;
    c.call = (tg_routine_call){.inputs = &(tg_view){.data = &number, .count = 1, .dtype = dtype},
                               .outputs = &(tg_view){.data = &got, .count = 1, .dtype = TG_STRING},
                               .integers = options,
                               .text = take_text,
                               .parallel = run_here};
    char format[16], wanted[TEXT_BYTES], flag[] = {(char)options[TG_FLAG], 0},
                                         notation[] = {(char)options[TG_NOTATION], 0};
    int width = (int)options[TG_WIDTH], precision = (int)options[TG_PRECISION];
    snprintf(format, sizeof format, "%%%s*.*%s", flag, dtype == TG_F64 ? notation : "lld");
    if (dtype == TG_F64)
        snprintf(wanted, sizeof wanted, format, width, precision, number.f);
    else
        snprintf(wanted, sizeof wanted, format, width, -1, (long long)number.i);
    if (!tg_routine_as_string(&c.call) || !tg_same_string(got, (tg_string){wanted, (int64_t)strlen(wanted)}))
        ck_abort_msg("%s gives \"%.*s\", not \"%s\"", format, (int)got.length, got.data, wanted);
}

START_TEST(formats_as_printf) {
    static const double special[] = {0,   -0.0, INFINITY, -INFINITY, NAN,  DBL_MAX,    DBL_MIN, DBL_TRUE_MIN,
                                     0.5, 9.5,  0.05,     1e-4,      1e-5, 0.99999999, 1e100};
    uint64_t state = 3 + (uint64_t)_i;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t precision = round % 64 ? below(&state, 20) - 1 : below(&state, 1100);
        int64_t options[] = {[TG_NOTATION] = "feg"[_i],
                             [TG_FLAG] = " +-0#"[below(&state, 6)],
                             [TG_PRECISION] = precision,
                             [TG_WIDTH] = below(&state, 24)};
        double x = round % 4 ? random_double(&state) : special[below(&state, TG_COUNT(special))];
        expect_as_printf(TG_F64, (tg_number){.f = x}, options);
        uint64_t bits = round ? next_random(&state) >> below(&state, 64) : UINT64_C(1) << 63;
        if (options[TG_FLAG] != '#') expect_as_printf(TG_I64, (tg_number){.u = round % 2 ? bits : 0 - bits}, options);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, parses_hard_floats, 0, TG_COUNT(hard));
    tcase_add_test(tests, parses_random_digits);
    tcase_add_test(tests, parses_midpoints);
    tcase_add_loop_test(tests, parses_every_half, 0, 2);
    tcase_add_loop_test(tests, parses_to_the_ends_of_a_dtype, 0, TG_COUNT(exact));
    tcase_add_loop_test(tests, refuses_what_is_no_number, 0, TG_COUNT(refused));
    tcase_add_loop_test(tests, formats_as_printf, 0, 3);
}
