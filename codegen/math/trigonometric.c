/* sin, cos and atan2. An angle is reduced in double to within an eighth of a turn of a multiple of pi/2: by subtracting
 * parts of pi/2 (Cody and Waite), or if it is huge by multiplying with the bits of 2/pi (Payne and Hanek). */
#include <math.h>

#include "codegen/math/coefficients.h"
#include "codegen/math/math.h"
#include "codegen/math/real.h"

/* quadrant * pi/2 + rest. Only the two low bits of the quadrant count. */
typedef struct angle {
    LLVMValueRef quadrant, rest;
} angle;

/* Up to here, a quadrant times a 33-bit part of pi/2 is exact. */
static const double huge_angle = 0x1p20;

static angle reduce(tg_emitter *e, LLVMValueRef x) {
    LLVMValueRef wide = tg_real_widen(e, x);
    double rounder = tg_rounder(e, wide);
    LLVMValueRef sum = tg_add_product_k(e, tg_real_like(e, wide, rounder), wide, M_2_PI);
    LLVMValueRef n = tg_real_k(e, LLVMFSub, sum, rounder), quadrant = tg_to_bits(e, sum);
    LLVMValueRef rest = tg_add_product_k(e, wide, n, -0x1.921fb544p0);
    if (!tg_is_f64(e, x)) {
        rest = tg_real_narrow_like(e, x, tg_add_product_k(e, rest, n, -0x1.0b4611a626331p-34));
        return (angle){tg_emit_convert(e, LLVMTrunc, quadrant, e->i32), rest};
    }
    tg_pair second = tg_pair_sum(e, rest, tg_real_k(e, LLVMFMul, n, -0x1.0b4611a6p-34));
    tg_pair third = tg_pair_sum(e, second.high, tg_real_k(e, LLVMFMul, n, -0x1.3198a2ep-69));
    LLVMValueRef low = tg_add_product_k(e, tg_emit_add(e, second.low, third.low), n, -0x1.b839a252049c1p-104);
    return (angle){quadrant, tg_emit_add(e, third.high, low)};
}

/* floor(2^TABLE_BITS * 2/pi), least significant word first. */
enum { TABLE_BITS = 1216, WINDOW_BITS = 192 };
static const uint64_t two_over_pi[] = {0x56033046fc7b6bab, 0x6bfb5fb11f8d5d08, 0x3d0739f78a5292ea, 0x7527bac7ebe5f17b,
                                       0x4f463f669e5fea2d, 0x6d367ecf27cb09b7, 0xef2f118b5a0a6d1f, 0x1ff897ffde05980f,
                                       0x9c845f8bbdf9283b, 0x3991d639835339f4, 0xe99c7026b45f7e41, 0xe88235f52ebb4484,
                                       0xfe1deb1cb129a73e, 0x06492eea09d1921c, 0xb7246e3a424dd2e0, 0xfe5163abdebbc561,
                                       0xdb6295993c439041, 0xfc2757d1f534ddc0, 0xa2f9836e4e441529, 0x0000000000000000};

static LLVMValueRef two_over_pi_table(tg_emitter *e) {
    LLVMValueRef words[TG_COUNT(two_over_pi)];
    for (int i = 0; i < TG_COUNT(words); i++) words[i] = LLVMConstInt(e->i64, two_over_pi[i], false);
    LLVMValueRef contents = LLVMConstArray2(e->i64, words, TG_COUNT(words));
    LLVMValueRef table = LLVMAddGlobal(e->module, LLVMTypeOf(contents), "tg_two_over_pi");
    LLVMSetInitializer(table, contents);
    LLVMSetGlobalConstant(table, true);
    LLVMSetLinkage(table, LLVMPrivateLinkage);
    return table;
}

/* x * 2/pi modulo 4, in fixed point. Bits of 2/pi above the window only add multiples of 4. */
static LLVMValueRef quarter_turns(tg_emitter *e, LLVMValueRef x) {
    LLVMTypeRef fixed = LLVMIntTypeInContext(e->context, WINDOW_BITS);
    LLVMTypeRef whole_words = LLVMIntTypeInContext(e->context, WINDOW_BITS + 64);
    tg_unpacked parts = tg_real_unpack(e, x);
    LLVMValueRef first_bit = tg_emit_sub(e, tg_i64(e, TABLE_BITS - (WINDOW_BITS - 2) + 1075), parts.exponent);
    LLVMValueRef address = tg_emit_address(e, e->i64, two_over_pi_table(e), tg_int_k(e, LLVMLShr, first_bit, 6));
    LLVMValueRef words = tg_emit_load(e, e->i64, WINDOW_BITS / 64 + 1, address, NULL);
    words = LLVMBuildBitCast(e->builder, words, whole_words, "");
    LLVMValueRef offset = tg_emit_convert(e, LLVMZExt, tg_int_k(e, LLVMAnd, first_bit, 63), whole_words);
    LLVMValueRef window = tg_emit_convert(e, LLVMTrunc, tg_emit_binary(e, LLVMLShr, words, offset), fixed);
    return tg_emit_mul(e, window, tg_emit_convert(e, LLVMZExt, parts.significand, fixed));
}

/* One of three pieces of the fraction of `turns`, each short enough for a double. The first holds the sign. */
static LLVMValueRef fraction_piece(tg_emitter *e, LLVMValueRef turns, int index) {
    enum { PIECE_BITS = 42 };
    LLVMValueRef top = tg_int_k(e, LLVMShl, turns, 2 + index * PIECE_BITS);
    LLVMValueRef piece = tg_int_k(e, index ? LLVMLShr : LLVMAShr, top, WINDOW_BITS - PIECE_BITS);
    piece = tg_emit_convert(e, LLVMSIToFP, tg_emit_convert(e, LLVMTrunc, piece, e->i64), e->f64);
    return tg_real_k(e, LLVMFMul, piece, ldexp(1, -(index + 1) * PIECE_BITS));
}

static angle reduce_huge(tg_emitter *e, LLVMValueRef x) {
    LLVMValueRef turns = quarter_turns(e, x);
    LLVMValueRef eighths = tg_emit_convert(e, LLVMTrunc, tg_int_k(e, LLVMLShr, turns, WINDOW_BITS - 3), e->i64);
    LLVMValueRef quadrant = tg_int_k(e, LLVMLShr, tg_int_k(e, LLVMAdd, eighths, 1), 1);

    tg_pair fraction = {fraction_piece(e, turns, 0), tg_real_like(e, x, 0)};
    for (int i = 1; i < 3; i++)
        fraction = tg_pair_sum(e, fraction.high, tg_emit_add(e, fraction.low, fraction_piece(e, turns, i)));
    tg_pair rest = tg_pair_product(e, fraction.high, tg_real_like(e, x, M_PI_2));
    rest.low = tg_add_product_k(e, rest.low, fraction.low, M_PI_2);
    rest.low = tg_add_product_k(e, rest.low, fraction.high, 0x1.1a62633145c07p-54); /* pi/2 - M_PI_2 */
    return (angle){quadrant, tg_emit_add(e, rest.high, rest.low)};
}

/* The sine of an angle that is `quadrants_ahead` of x. */
static LLVMValueRef sine_of(tg_emitter *e, angle x, int quadrants_ahead) {
    LLVMValueRef r = x.rest, z = tg_emit_mul(e, r, r), cube = tg_emit_mul(e, r, z);
    LLVMValueRef sine = tg_emit_mul_add(e, cube, tg_horner(e, TG_POLYNOMIAL_FOR(e, r, sin), z), r);
    LLVMValueRef cosine =
        tg_emit_mul_add(e, tg_horner(e, TG_POLYNOMIAL_FOR(e, r, cos), z), z, tg_real_like(e, r, -0.5));
    cosine = tg_emit_mul_add(e, cosine, z, tg_real_like(e, r, 1));

    LLVMValueRef quadrant = tg_int_k(e, LLVMAdd, x.quadrant, quadrants_ahead);
    LLVMValueRef result =
        tg_emit_select(e, tg_icmp_k(e, LLVMIntEQ, tg_int_k(e, LLVMAnd, quadrant, 1), 0), sine, cosine);
    LLVMValueRef sign = tg_int_k(e, LLVMShl, tg_int_k(e, LLVMAnd, quadrant, 2), tg_is_f64(e, r) ? 62 : 30);
    return tg_from_bits(e, tg_emit_binary(e, LLVMXor, tg_to_bits(e, result), sign));
}

static LLVMValueRef huge_sin(tg_emitter *e, const LLVMValueRef *x) { return sine_of(e, reduce_huge(e, *x), 0); }
static LLVMValueRef huge_cos(tg_emitter *e, const LLVMValueRef *x) { return sine_of(e, reduce_huge(e, *x), 1); }

static LLVMValueRef sine_of_magnitude(tg_emitter *e, LLVMValueRef x, int quadrants_ahead) {
    static const tg_slow_path huge[] = {{"tg_huge_sin", 1, huge_sin}, {"tg_huge_cos", 1, huge_cos}};
    LLVMValueRef a = tg_fabs(e, x), result = sine_of(e, reduce(e, a), quadrants_ahead);
    LLVMValueRef rare = tg_fcmp_k(e, LLVMRealOGT, a, huge_angle);
    rare = tg_emit_binary(e, LLVMAnd, rare, tg_fcmp_k(e, LLVMRealOLT, a, INFINITY));
    return tg_redo_lanes(e, result, rare, &huge[quadrants_ahead], &a);
}

LLVMValueRef tg_math_sin(tg_emitter *e, LLVMValueRef x) {
    LLVMValueRef bits = tg_to_bits(e, sine_of_magnitude(e, x, 0));
    LLVMValueRef sign = tg_emit_binary(e, LLVMAnd, tg_to_bits(e, x), tg_to_bits(e, tg_real_like(e, x, -0.0)));
    return tg_from_bits(e, tg_emit_binary(e, LLVMXor, bits, sign));
}

LLVMValueRef tg_math_cos(tg_emitter *e, LLVMValueRef x) { return sine_of_magnitude(e, x, 1); }

LLVMValueRef tg_math_sin_pi(tg_emitter *e, LLVMValueRef x) {
    return sine_of(e, reduce(e, tg_real_k(e, LLVMFMul, x, M_PI)), 0);
}

/* quarters * pi/2 - x, with the part of pi/2 that a float lacks. */
static LLVMValueRef reflected(tg_emitter *e, LLVMValueRef x, int quarters) {
    double high = tg_is_f64(e, x) ? M_PI_2 : (float)M_PI_2, low = M_PI_2 - high + 0x1.1a62633145c07p-54;
    return tg_real_k(e, LLVMFAdd, tg_emit_sub(e, tg_real_like(e, x, quarters * low), x), quarters * high);
}

/* The angle within the first octant, reflected into the right one. */
LLVMValueRef tg_math_atan2(tg_emitter *e, LLVMValueRef y, LLVMValueRef x) {
    LLVMValueRef rise = tg_fabs(e, y), run = tg_fabs(e, x), is_steep = tg_emit_fcmp(e, LLVMRealOGT, rise, run);
    LLVMValueRef less = tg_emit_select(e, is_steep, run, rise), more = tg_emit_select(e, is_steep, rise, run);
    LLVMValueRef r = tg_emit_binary(e, LLVMFDiv, less, more);
    LLVMValueRef of_equals = tg_emit_convert(e, LLVMUIToFP, tg_fcmp_k(e, LLVMRealONE, run, 0), tg_element_type_of(x));
    r = tg_emit_select(e, tg_emit_fcmp(e, LLVMRealOEQ, rise, run), of_equals, r); /* also for two 0s or infinities */
    LLVMValueRef z = tg_emit_mul(e, r, r), cube = tg_emit_mul(e, r, z);
    LLVMValueRef result = tg_emit_mul_add(e, cube, tg_horner(e, TG_POLYNOMIAL_FOR(e, r, atan), z), r);
    result = tg_emit_select(e, is_steep, reflected(e, result, 1), result);
    LLVMValueRef is_left = tg_icmp_k(e, LLVMIntSLT, tg_to_bits(e, x), 0);
    return tg_real_copysign(e, tg_emit_select(e, is_left, reflected(e, result, 2), result), y);
}
