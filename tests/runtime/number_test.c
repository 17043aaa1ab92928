#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "tests/support/test.h"

START_TEST(dtypes_have_names_and_sizes) {
    tg_dtype dtype = (tg_dtype)_i, found;
    ck_assert(tg_dtype_from_name(tg_dtype_name(dtype), &found));
    ck_assert_int_eq(found, dtype);
    const char *bits = strpbrk(tg_dtype_name(dtype), "0123456789");
    ck_assert_uint_eq(tg_dtype_size(dtype), bits                 ? strtoul(bits, NULL, 10) / 8
                                            : dtype == TG_STRING ? sizeof(tg_string)
                                                                 : 1);
    ck_assert_int_eq(tg_dtype_is(dtype, TG_FLOAT), strchr(tg_dtype_name(dtype), 'f') != NULL);
    ck_assert_int_eq(tg_dtype_is(dtype, TG_UNSIGNED), *tg_dtype_name(dtype) == 'u');
}
END_TEST

START_TEST(other_values_are_no_dtype) {
    tg_dtype found;
    ck_assert_ptr_null(tg_dtype_name((tg_dtype)TG_DTYPE_COUNT));
    ck_assert_uint_eq(tg_dtype_size((tg_dtype)-1), 0);
    ck_assert(!tg_dtype_from_name("float", &found));
    ck_assert(!tg_dtype_from_name(NULL, &found));
}
END_TEST

static const struct {
    tg_dtype from;
    tg_number number;
    tg_dtype to;
    tg_number want;
} casts[] = {
    {TG_I32, {.i = 200}, TG_I8, {.i = -56}},
    {TG_I32, {.i = -1}, TG_U16, {.u = 65535}},
    {TG_I8, {.i = -1}, TG_U64, {.u = UINT64_MAX}},
    {TG_I32, {.i = 256}, TG_BOOL, {.i = 1}},
    {TG_F32, {.f = NAN}, TG_BOOL, {.i = 1}},
    {TG_F32, {.f = -0.0}, TG_BOOL, {.i = 0}},
    {TG_F32, {.f = NAN}, TG_I32, {.i = 0}},
    {TG_F32, {.f = -2.75}, TG_I8, {.i = -2}},
    {TG_F32, {.f = -2.75}, TG_U8, {.u = 0}},
    {TG_F32, {.f = 300}, TG_U8, {.u = 255}},
    {TG_F32, {.f = -INFINITY}, TG_I16, {.i = INT16_MIN}},
    {TG_F64, {.f = 0x1p63}, TG_I64, {.i = INT64_MAX}},
    {TG_F64, {.f = 0x1p63}, TG_U64, {.u = 1ULL << 63}},
    {TG_F64, {.f = 0x1p64}, TG_U64, {.u = UINT64_MAX}},
    {TG_BOOL, {.i = 1}, TG_F16, {.f = 1}},
    {TG_I64, {.i = INT64_MIN}, TG_F32, {.f = -0x1p63}},
    {TG_U64, {.u = UINT64_MAX}, TG_F64, {.f = 0x1p64}},
    {TG_I32, {.i = 65519}, TG_F16, {.f = 65504}},
    {TG_I32, {.i = 65520}, TG_F16, {.f = INFINITY}},
    {TG_F64, {.f = -1e300}, TG_BF16, {.f = -INFINITY}},
    {TG_F64, {.f = -1e-300}, TG_F16, {.f = -0.0}},
    /* Just past a tie, where rounding twice would go down. */
    {TG_I64, {.i = (1LL << 60) + (1LL << 36) + 1}, TG_F32, {.f = 0x1p60 + 0x1p37}},
    /* These do round twice, through f32. */
    {TG_U64, {.u = (1ULL << 63) + (1ULL << 55) + 1}, TG_BF16, {.f = 0x1p63}},
    {TG_F64, {.f = 1 + 0x1p-11 + 0x1p-40}, TG_F16, {.f = 1}},
};

START_TEST(casts_wrap_saturate_and_round) {
    ck_assert_uint_eq(tg_number_cast(casts[_i].number, casts[_i].from, casts[_i].to).u, casts[_i].want.u);
}
END_TEST

static const struct {
    tg_dtype dtype;
    uint16_t one, largest;
    double smallest_value, largest_value;
} halves[] = {{TG_F16, 0x3c00, 0x7bff, 0x1p-24, 65504}, {TG_BF16, 0x3f80, 0x7f7f, 0x1p-133, 0x1.fep127}};

static double decode(tg_dtype dtype, unsigned bits) { return tg_number_load(dtype, &(uint16_t){(uint16_t)bits}, 0).f; }

static unsigned encode(tg_dtype dtype, double value) {
    uint16_t bits;
    tg_number_store(dtype, &bits, 0, (tg_number){.f = value});
    return bits;
}

START_TEST(every_half_rounds_to_nearest_even_and_reads_back) {
    tg_dtype dtype = halves[_i].dtype;
    ck_assert(decode(dtype, 1) == halves[_i].smallest_value && decode(dtype, halves[_i].one) == 1);
    ck_assert(decode(dtype, halves[_i].largest) == halves[_i].largest_value);
    ck_assert(isinf(decode(dtype, halves[_i].largest + 1U)) && isnan(decode(dtype, encode(dtype, NAN))));
    for (unsigned bits = 0; bits < halves[_i].largest; bits++) {
        double value = decode(dtype, bits), tie = (value + decode(dtype, bits + 1)) / 2;
        char text[TG_NUMBER_TEXT_BYTES];
        tg_number_format(dtype, (tg_number){.f = value}, text);
        if (encode(dtype, -value) != (bits | 0x8000) || encode(dtype, tie) != bits + bits % 2 ||
            encode(dtype, nextafter(tie, 0)) != bits || encode(dtype, nextafter(tie, INFINITY)) != bits + 1 ||
            encode(dtype, strtod(text, NULL)) != bits)
            ck_abort_msg("%s goes wrong at %#x (%s)", tg_dtype_name(dtype), bits, text);
    }
}
END_TEST

static const struct {
    tg_dtype dtype;
    tg_number number;
    const char *want;
} texts[] = {
    {TG_BOOL, {.i = 1}, "true"},
    {TG_I64, {.i = INT64_MIN}, "-9223372036854775808"},
    {TG_U64, {.u = UINT64_MAX}, "18446744073709551615"},
    {TG_F32, {.f = 0.1}, "0.1"},
    {TG_F32, {.f = 2}, "2.0"},
    {TG_F32, {.f = -0.0}, "-0.0"},
    {TG_F32, {.f = 1200}, "1200.0"},
    {TG_F32, {.f = 0.00025}, "0.00025"},
    {TG_F32, {.f = 1e-5}, "1e-05"},
    {TG_F32, {.f = FLT_MAX}, "3.4028235e+38"},
    {TG_F32, {.f = -INFINITY}, "-inf"},
    {TG_F16, {.f = NAN}, "nan"},
    {TG_F16, {.f = 0.3333}, "0.3333"},
    {TG_F64, {.f = 0.1 + 0.2}, "0.30000000000000004"},
    {TG_F64, {.f = -DBL_MIN}, "-2.2250738585072014e-308"},
    {TG_F64, {.f = 1e16}, "1e+16"},
};

START_TEST(numbers_print_briefly) {
    char text[TG_NUMBER_TEXT_BYTES];
    tg_number_format(texts[_i].dtype, texts[_i].number, text);
    ck_assert_str_eq(text, texts[_i].want);
}
END_TEST

START_TEST(each_order_has_ends) {
    ck_assert(tg_number_lowest(TG_BOOL).i == 0 && tg_number_highest(TG_BOOL).i == 1);
    ck_assert(tg_number_lowest(TG_I8).i == INT8_MIN && tg_number_highest(TG_I8).i == INT8_MAX);
    ck_assert(tg_number_lowest(TG_I64).i == INT64_MIN && tg_number_highest(TG_I64).i == INT64_MAX);
    ck_assert(tg_number_lowest(TG_U32).u == 0 && tg_number_highest(TG_U32).u == UINT32_MAX);
    ck_assert(tg_number_lowest(TG_F16).f == -INFINITY && tg_number_highest(TG_F64).f == INFINITY);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, dtypes_have_names_and_sizes, 0, TG_DTYPE_COUNT);
    tcase_add_test(tests, other_values_are_no_dtype);
    tcase_add_loop_test(tests, casts_wrap_saturate_and_round, 0, TG_COUNT(casts));
    tcase_add_loop_test(tests, every_half_rounds_to_nearest_even_and_reads_back, 0, TG_COUNT(halves));
    tcase_add_loop_test(tests, numbers_print_briefly, 0, TG_COUNT(texts));
    tcase_add_test(tests, each_order_has_ends);
}
