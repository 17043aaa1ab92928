/* cvt, with each of its roundings and saturations. The common forms have handlers of their own. */
#include "tests/cuda_standin/floats.h"

typedef struct {
    int exponent_bits, fraction_bits, padding_bits;
} format;

static format format_of(type t) {
    if (t.kind == TENSOR_FLOAT) return (format){8, 10, 13};
    if (t.kind == BRAIN_FLOAT) return (format){8, 7, 0};
    return is_half(t) ? (format){5, 10, 0} : t.bits == 32 ? (format){8, 23, 0} : (format){11, 52, 0};
}

static double flushed(double x, type t) {
    double least_normal = ldexp(1, 2 - (1 << (format_of(t).exponent_bits - 1)));
    return fabs(x) < least_normal ? copysign(0, x) : x;
}

double float_value(uint64_t bits, type t, bool flushes) {
    double x = t.kind == BRAIN_FLOAT ? f32_of((uint32_t)bits << 16)
               : is_half(t)          ? f32_of_f16((uint32_t)bits)
               : t.bits == 32        ? f32_of((uint32_t)bits)
                                     : REINTERPRET(double, uint64_t, bits);
    return flushes ? flushed(x, t) : x;
}

/* `rest` is what was cut off, as a fraction of 2^64. */
static bool rounds_away(rounding_mode rounding, bool negative, bool odd, uint64_t rest) {
    const uint64_t half = UINT64_C(1) << 63;
    switch (rounding) {
    case NEAREST_EVEN: return rest > half || (rest == half && odd);
    case NEAREST_AWAY: return rest >= half;
    case DOWNWARD: return rest && negative;
    case UPWARD: return rest && !negative;
    case TOWARD_ZERO: break;
    }
    return false;
}

static uint64_t infinity_of(format f) { return low_bits(UINT64_MAX, f.exponent_bits) << f.fraction_bits; }

static uint64_t with_sign(format f, bool negative, uint64_t magnitude) {
    return ((uint64_t)negative << (f.exponent_bits + f.fraction_bits) | magnitude) << f.padding_bits;
}

/* Rounds significand * 2^exponent once. */
static uint64_t encode(format f, rounding_mode rounding, bool negative, uint64_t significand, int exponent) {
    if (!significand) return with_sign(f, negative, 0);
    int least = 2 - (1 << (f.exponent_bits - 1)), top = 63 - __builtin_clzll(significand) + exponent;
    if (top < least) top = least;
    int shift = top - f.fraction_bits - exponent;
    uint64_t kept = shift <= 0 ? significand << -shift : shift < 64 ? significand >> shift : 0;
    uint64_t rest = shift <= 0 ? 0 : shift <= 64 ? significand << (64 - shift) : 1;
    uint64_t bits =
        ((uint64_t)(top - least) << f.fraction_bits) + kept + rounds_away(rounding, negative, kept & 1, rest);
    if (bits >= infinity_of(f)) bits = infinity_of(f) - !rounds_away(rounding, negative, true, UINT64_MAX);
    return with_sign(f, negative, bits);
}

uint64_t float_bits(double x, type t, rounding_mode rounding, bool flushes) {
    format f = format_of(t);
    uint64_t bits = REINTERPRET(uint64_t, double, x);
    if (t.bits == 64) return bits;
    if (isnan(x)) return with_sign(f, false, low_bits(UINT64_MAX, f.exponent_bits + f.fraction_bits));
    if (isinf(x)) return with_sign(f, x < 0, infinity_of(f));
    int biased = (int)(bits >> 52 & 0x7ff);
    uint64_t significand = low_bits(bits, 52) | (uint64_t)(biased != 0) << 52;
    uint64_t rounded = encode(f, rounding, bits >> 63, significand, biased + !biased - 1075);
    return flushes && float_value(rounded, t, true) == 0 ? with_sign(f, bits >> 63, 0) : rounded;
}

static double integral(double x, rounding_mode rounding) {
    return rounding == NEAREST_EVEN  ? rint(x)
           : rounding == TOWARD_ZERO ? trunc(x)
           : rounding == UPWARD      ? ceil(x)
                                     : floor(x);
}

static uint64_t largest(type t) { return low_bits(UINT64_MAX, t.bits - (t.kind == SIGNED)); }
static int64_t smallest(type t) { return t.kind == SIGNED ? (int64_t)~largest(t) : 0; }
static bool flushes(const instruction *i, type t) { return i->flushes && t.bits == 32 && !t.paired; }

static uint64_t float_to_integer(const instruction *i, const uint64_t *sources) {
    type t = i->type;
    double x = integral(float_value(*sources, i->source, flushes(i, i->source)), i->rounding);
    if (isnan(x)) return t.bits == 64 || i->source.bits == 64 ? extend(UINT64_C(1) << (t.bits - 1), t) : 0;
    if (x >= (double)largest(t)) return largest(t);
    if (x <= (double)smallest(t)) return smallest(t);
    return x < 0 ? (uint64_t)(int64_t)x : (uint64_t)x;
}

static uint64_t integer_to_float(const instruction *i, const uint64_t *sources) {
    uint64_t x = extend(*sources, i->source);
    bool negative = i->source.kind == SIGNED && (int64_t)x < 0;
    if (i->saturates) return float_bits(x && !negative, i->type, NEAREST_EVEN, false);
    return encode(format_of(i->type), i->rounding, negative, negative ? -x : x, 0);
}

/* The mode says to round to an integer. */
static uint64_t float_to_float(const instruction *i, const uint64_t *sources) {
    double x = float_value(*sources, i->source, flushes(i, i->source));
    if (i->mode) x = integral(x, i->rounding);
    return float_bits(i->saturates ? saturated(x) : x, i->type, i->rounding, flushes(i, i->type));
}

static uint64_t floats_to_pair(const instruction *i, const uint64_t *sources) {
    return float_to_float(i, sources) << 16 | float_to_float(i, sources + 1);
}

static uint64_t clamp_integer(const instruction *i, const uint64_t *sources) {
    uint64_t x = extend(*sources, i->source);
    if (i->source.kind == SIGNED && (int64_t)x < 0)
        return (int64_t)x < smallest(i->type) ? (uint64_t)smallest(i->type) : x;
    return x > largest(i->type) ? largest(i->type) : x;
}

static void resize_integer(const instruction *i, warp *w, lanes active) {
    uint64_t wide[WARP];
    uint32_t narrow[WARP];
    for (int lane = 0; lane < WARP; lane++) wide[lane] = get(i, w, 1, lane);
    const type steps[] = {i->source, i->type};
    for (int s = 0; s < COUNT(steps); s++) {
        uint64_t mask = low_bits(UINT64_MAX, steps[s].bits), sign = -(uint64_t)smallest(steps[s]);
        for (int lane = 0; lane < WARP; lane++) wide[lane] = ((wide[lane] & mask) ^ sign) - sign;
    }
    if (i->bits[0] == 64) {
        commit(operand(i, w, 0), wide, sizeof *wide, active);
        return;
    }
    for (int lane = 0; lane < WARP; lane++) narrow[lane] = (uint32_t)wide[lane];
    commit(operand(i, w, 0), narrow, sizeof *narrow, active);
}

LANEWISE(widen_f16, uint32_t, uint32_t, int, int, f32_result(f32_of_f16(a)))
LANEWISE(widen_f32, double, float, int, int, a)
LANEWISE(narrow_f64, uint32_t, double, int, int, f32_result((float)a))
LANEWISE(nearest_f32, uint32_t, float, int, int, f32_result(rintf(a)))

static inline uint32_t nearest_bf16(uint32_t x) {
    return (x & INT32_MAX) > 0x7f800000 ? 0x7fff : (x + 0x7fff + (x >> 16 & 1)) >> 16;
}
LANEWISE(nearest_bf16_pair, uint32_t, uint32_t, uint32_t, int, nearest_bf16(a) << 16 | nearest_bf16(b))

static handler *quick_conversion(const instruction *i) {
    if (i->type.kind == BRAIN_FLOAT && i->type.paired && is_f32(i->source) && !i->flushes && !i->saturates &&
        !i->rounding)
        return nearest_bf16_pair;
    if (i->type.kind != FLOAT || i->source.kind != FLOAT || i->flushes || i->saturates || i->rounding) return NULL;
    int to = i->type.bits, from = i->source.bits;
    if (to == 32 && !i->type.paired)
        return from == 16 ? widen_f16 : from == 64 ? narrow_f64 : i->mode ? nearest_f32 : NULL;
    return to == 64 && from == 32 ? widen_f32 : NULL;
}

static int conversion_sm(type to, type from) {
    bool with_f32 = (to.kind == FLOAT && to.bits == 32) || (from.kind == FLOAT && from.bits == 32);
    if (to.kind == BRAIN_FLOAT || from.kind == BRAIN_FLOAT) return with_f32 ? 80 : 90;
    return to.kind == TENSOR_FLOAT || to.paired ? 80 : 0;
}

bool decode_conversion(opcode *o, instruction *i) {
    if (!accept(o, "cvt") || o->type_count != 2) return false;
    type to = i->type, from = i->source;
    int to_float = accept_one(o, "rn rz rm rp rna"), to_integer = accept_one(o, "rni rzi rmi rpi");
    i->rounding = to_float >= 0 ? to_float : to_integer >= 0 ? to_integer : NEAREST_EVEN;
    i->mode = to_integer >= 0;
    i->flushes = accept(o, "ftz");
    i->saturates = accept(o, "sat");
    need_sm(o, conversion_sm(to, from));
    if (!is_float(to)) {
        i->scalar = is_float(from) ? float_to_integer : clamp_integer;
        return i->mode == is_float(from) && decoded(o, i, i->mode || i->saturates ? run_scalar : resize_integer, "Ts");
    }
    if (to_float < 0 && (!is_float(from) || to.bits < from.bits)) return false;
    i->scalar = to.paired ? floats_to_pair : is_float(from) ? float_to_float : integer_to_float;
    handler *quick = quick_conversion(i);
    return decoded(o, i, quick ? quick : run_scalar, to.paired ? "tss" : "ts");
}
