/* Integer arithmetic, logic, moves and selection. Common instructions have a vectorised handler for each type. */
#include "tests/cuda_standin/machine.h"

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

/* Defines one handler for both signs of 16 and 32 bits, whose low bits do not depend on the rest, and one for 64. */
#define MODULAR(name, formula)                                           \
    LANEWISE(name##_32, uint32_t, uint32_t, uint32_t, uint32_t, formula) \
    LANEWISE(name##_64, uint64_t, uint64_t, uint64_t, uint64_t, formula)
#define MODULAR_HANDLERS(name) {name##_32, name##_32, name##_64, name##_32, name##_32, name##_64}

MODULAR(add, a + b)
MODULAR(sub, a - b)
MODULAR(mul, (a * b))
MODULAR(mad, (a * b) + c)
MODULAR(neg, -a)
MODULAR(bit_and, (a & b))
MODULAR(bit_or, a | b)
MODULAR(bit_xor, a ^ b)
MODULAR(bit_not, ~a)
MODULAR(mov, a)
LANEWISE(selp_32, uint32_t, uint32_t, uint32_t, uint32_t, c & 1 ? a : b)
LANEWISE(selp_64, uint64_t, uint64_t, uint64_t, uint32_t, c & 1 ? a : b)
LANEWISE(shl_32, uint32_t, uint32_t, uint32_t, int, b < 32 ? a << b : 0)
LANEWISE(shl_64, uint64_t, uint64_t, uint32_t, int, b < 64 ? a << b : 0)

/* T is the type, U its unsigned form, and W twice as wide. Division by zero gives all ones, as on hardware. */
#define TYPED(suffix, T, U, W, BITS)                                                             \
    LANEWISE(min_##suffix, T, T, T, int, a < b ? a : b)                                          \
    LANEWISE(max_##suffix, T, T, T, int, a > b ? a : b)                                          \
    LANEWISE(abs_##suffix, U, T, int, int, a > 0 ? (U)a : -(U)a)                                 \
    LANEWISE(shr_##suffix, T, T, uint32_t, int, b < (BITS) ? a >> b : a >> ((BITS) - 1) >> 1)    \
    LANEWISE(high_##suffix, T, T, T, int, (W)a *b >> (BITS))                                     \
    LANEWISE(add_high_##suffix, U, T, T, U, (U)((W)a * b >> (BITS)) + c)                         \
    LANEWISE(div_##suffix, U, T, T, int, !b ? (U) - 1 : (W)b + 1 == 0 ? (U)(-(U)a) : (U)(a / b)) \
    LANEWISE(rem_##suffix, U, T, T, int, !b ? (U) - 1 : (W)b + 1 == 0 ? 0 : (U)(a % b))
#define TYPED_HANDLERS(name) {name##_u16, name##_u32, name##_u64, name##_s16, name##_s32, name##_s64}

TYPED(u16, uint16_t, uint16_t, uint32_t, 16)
TYPED(u32, uint32_t, uint32_t, uint64_t, 32)
TYPED(u64, uint64_t, uint64_t, uint128, 64)
TYPED(s16, int16_t, uint16_t, int32_t, 16)
TYPED(s32, int32_t, uint32_t, int64_t, 32)
TYPED(s64, int64_t, uint64_t, int128, 64)

#define WIDENING(suffix, T, W)                        \
    LANEWISE(wide_##suffix, W, T, T, int, (W)a *(W)b) \
    LANEWISE(add_wide_##suffix, W, T, T, W, (W)a *(W)b + c)
#define WIDENING_HANDLERS(name) {name##_u16, name##_u32, NULL, name##_s16, name##_s32, NULL}

WIDENING(u16, uint16_t, uint32_t)
WIDENING(u32, uint32_t, uint64_t)
WIDENING(s16, int16_t, uint32_t)
WIDENING(s32, int32_t, uint64_t)

static const struct {
    const char *name, *signature;
    handler *by_type[6];
} vectorised[] = {
    {"add", "ttt", MODULAR_HANDLERS(add)},        {"sub", "ttt", MODULAR_HANDLERS(sub)},
    {"mul.lo", "ttt", MODULAR_HANDLERS(mul)},     {"mul.hi", "ttt", TYPED_HANDLERS(high)},
    {"mul.wide", "wtt", WIDENING_HANDLERS(wide)}, {"mad.lo", "tttt", MODULAR_HANDLERS(mad)},
    {"mad.hi", "tttt", TYPED_HANDLERS(add_high)}, {"mad.wide", "wttw", WIDENING_HANDLERS(add_wide)},
    {"div", "ttt", TYPED_HANDLERS(div)},          {"rem", "ttt", TYPED_HANDLERS(rem)},
    {"neg", "tt", MODULAR_HANDLERS(neg)},         {"abs", "tt", TYPED_HANDLERS(abs)},
    {"min", "ttt", TYPED_HANDLERS(min)},          {"max", "ttt", TYPED_HANDLERS(max)},
    {"and", "ttt", MODULAR_HANDLERS(bit_and)},    {"or", "ttt", MODULAR_HANDLERS(bit_or)},
    {"xor", "ttt", MODULAR_HANDLERS(bit_xor)},    {"not", "tt", MODULAR_HANDLERS(bit_not)},
    {"shl", "ttu", MODULAR_HANDLERS(shl)},        {"shr", "ttu", TYPED_HANDLERS(shr)},
};

/* ---- Bit manipulation ---- */

static int at_most(uint64_t x, int limit) { return x < (uint64_t)limit ? (int)x : limit; }

static uint64_t extract_field(const instruction *i, const uint64_t *x) {
    int bits = i->type.bits, start = at_most(x[1] & 0xff, bits), length = at_most(x[2] & 0xff, bits - start);
    uint64_t field = length ? low_bits(x[0] >> start, length) : 0;
    bool negative = i->type.kind == SIGNED && (x[2] & 0xff) && x[0] >> (start + length - 1) & 1;
    return negative ? field | ~low_bits(UINT64_MAX, length) : field;
}

static uint64_t insert_field(const instruction *i, const uint64_t *x) {
    int start = (int)(x[2] & 0xff);
    if (start >= i->type.bits) return x[1];
    uint64_t mask = low_bits(UINT64_MAX, (int)(x[3] & 0xff)) << start;
    return (x[1] & ~mask) | (x[0] << start & mask);
}

static uint64_t permute_bytes(const instruction *i, const uint64_t *x) {
    (void)i;
    uint64_t bytes = x[1] << 32 | x[0], y = 0;
    for (int k = 0; k < 4; k++) {
        uint64_t selector = x[2] >> 4 * k, byte = bytes >> 8 * (selector & 7) & 0xff;
        y |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * k;
    }
    return y;
}

static uint64_t funnel_shift(const instruction *i, const uint64_t *x) {
    bool right = i->mode & 1, clamps = i->mode & 2;
    int distance = clamps ? at_most(x[2], 32) : (int)(x[2] & 31);
    return (x[1] << 32 | x[0]) >> (right ? distance : 32 - distance);
}

static uint64_t leading_zeros(const instruction *i, const uint64_t *x) {
    return *x ? __builtin_clzll(*x) - (64 - i->type.bits) : i->type.bits;
}

static uint64_t find_top_bit(const instruction *i, const uint64_t *x) {
    uint64_t y = extend(*x, i->type);
    if (i->type.kind == SIGNED && (int64_t)y < 0) y = ~y;
    return !y ? UINT32_MAX : i->mode == 0 ? leading_zeros(i, &y) : (uint64_t)(63 - __builtin_clzll(y));
}

static uint64_t count_ones(const instruction *i, const uint64_t *x) {
    return __builtin_popcountll(low_bits(*x, i->type.bits));
}

static uint64_t reverse_bits(const instruction *i, const uint64_t *x) {
    uint64_t y = 0;
    for (int k = 0; k < i->type.bits; k++) y = y << 1 | (*x >> k & 1);
    return y;
}

/* The mode is the number of the spelling. */
static const struct {
    const char *spellings, *signature;
    scalar_function *function;
} scalars[] = {
    {"bfe", "ttuu", extract_field},  {"bfi", "tttuu", insert_field},
    {"prmt", "tttt", permute_bytes}, {"shf.l.wrap shf.r.wrap shf.l.clamp shf.r.clamp", "tttu", funnel_shift},
    {"clz", "ut", leading_zeros},    {"bfind.shiftamt bfind", "ut", find_top_bit},
    {"popc", "ut", count_ones},      {"brev", "tt", reverse_bits},
};

/* ---- Carries ---- */

enum { SUBTRACTS = 1, WRITES_CARRY = 2, READS_CARRY = 4 };

static void add_with_carry(const instruction *i, warp *w, lanes active) {
    uint32_t *carries = (uint32_t *)(w->registers + w->block->launch->kernel->carry);
    EACH_LANE(lane, active) {
        uint128 a = get(i, w, 1, lane),
                b = (uint128)get(i, w, 2, lane) + (i->mode & READS_CARRY ? carries[lane] & 1 : 0);
        uint128 sum = i->mode & SUBTRACTS ? a - b : a + b;
        set(i, w, 0, lane, (uint64_t)sum);
        if (i->mode & WRITES_CARRY) carries[lane] = sum >> i->type.bits & 1;
    }
}

/* ---- What sm_90 adds: pairs of 16-bit integers, and min and max that stop at zero ---- */

static uint64_t combine_parts(const instruction *i, const uint64_t *x) {
    type part = {i->type.kind, i->type.paired ? 16 : 32, false};
    uint64_t whole = 0;
    for (int shift = 0; shift < 32; shift += part.bits) {
        int64_t a = (int64_t)extend(x[0] >> shift, part), b = (int64_t)extend(x[1] >> shift, part);
        const int64_t results[] = {a + b, a < b ? a : b, a > b ? a : b};
        if (!i->saturates || results[i->mode] > 0) whole |= low_bits(results[i->mode], part.bits) << shift;
    }
    return whole;
}

static bool decode_parts(opcode *o, instruction *i) {
    int which = accept_one(o, i->type.paired ? "add min max" : "add.relu min.relu max.relu");
    if (which < 0) return false;
    i->mode = which;
    i->saturates = !i->type.paired || accept(o, "relu");
    i->scalar = combine_parts;
    need_sm(o, 90);
    return (!i->saturates || (which && i->type.kind == SIGNED)) && decoded(o, i, run_scalar, "ttt");
}

bool decode_integer(opcode *o, instruction *i) {
    type t = i->type;
    if (!t.kind || is_float(t) || t.bits == 8) return false;
    if (t.bits == 32 && decode_parts(o, i)) return true;
    if (t.paired || o->accepted) return false;
    int carrying = t.bits >= 32 ? accept_one(o, "add.cc sub.cc addc subc") : -1;
    if (carrying >= 0) {
        i->mode = carrying + WRITES_CARRY;
        if (accept(o, "cc")) i->mode |= WRITES_CARRY;
        return decoded(o, i, add_with_carry, "ttt");
    }
    for (int row = 0; row < COUNT(vectorised); row++)
        if (accept(o, vectorised[row].name))
            return decoded(o, i, vectorised[row].by_type[3 * (t.kind == SIGNED) + t.bits / 32], "%s",
                           vectorised[row].signature);
    for (int row = 0; row < COUNT(scalars) && t.bits >= 32; row++) {
        int spelling = accept_one(o, scalars[row].spellings);
        if (spelling < 0) continue;
        i->mode = spelling;
        i->scalar = scalars[row].function;
        return decoded(o, i, run_scalar, "%s", scalars[row].signature);
    }
    return false;
}

/* ---- Moves ---- */

static uint64_t pack(const instruction *i, const uint64_t *parts) {
    int bits = i->type.bits / i->width;
    uint64_t whole = 0;
    for (int k = 0; k < i->width; k++) whole |= low_bits(parts[k], bits) << k * bits;
    return whole;
}

static void unpack(const instruction *i, warp *w, lanes active) {
    for (int k = 0; k < i->width; k++) {
        uint32_t parts[WARP];
        int shift = k * i->type.bits / i->width;
        for (int lane = 0; lane < WARP; lane++) parts[lane] = (uint32_t)(get(i, w, i->width, lane) >> shift);
        commit(operand(i, w, k), parts, sizeof *parts, active);
    }
}

bool decode_move(opcode *o, instruction *i) {
    bool wide = i->type.bits == 64;
    if (accept(o, "selp")) return decoded(o, i, wide ? selp_64 : selp_32, "tttp");
    if (!accept(o, "mov")) return false;
    i->width = o->widths[0] * o->widths[1];
    i->scalar = pack;
    i->copies = i->width == 1;
    if (i->copies) return decoded(o, i, wide ? mov_64 : mov_32, "tt");
    if (i->width != 2 && i->width != 4) return false;
    return o->widths[0] > 1 ? decoded(o, i, unpack, "%det", i->width) : decoded(o, i, run_scalar, "t%de", i->width);
}
