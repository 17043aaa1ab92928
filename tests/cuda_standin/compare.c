/* setp. A comparison is the set of the four possible orderings that make it true. */
#include "tests/cuda_standin/floats.h"

enum { BELOW = 1, EQUAL = 2, ABOVE = 4, UNORDERED = 8 };
enum { ALONE, AND, OR, XOR };

#define ORDERING(a, b) ((a) < (b) ? BELOW : (a) == (b) ? EQUAL : (a) > (b) ? ABOVE : UNORDERED)
#define COMPARISON(name, T) LANEWISE(name, uint32_t, T, T, int, (ORDERING(a, b) & i->mode) != 0)

COMPARISON(compare_u16, uint16_t)
COMPARISON(compare_u32, uint32_t)
COMPARISON(compare_u64, uint64_t)
COMPARISON(compare_s16, int16_t)
COMPARISON(compare_s32, int32_t)
COMPARISON(compare_s64, int64_t)
COMPARISON(compare_f32, float)
COMPARISON(compare_f64, double)

static bool holds(const instruction *i, uint64_t a, uint64_t b) {
    type t = i->type;
    if (is_float(t)) {
        double x = float_value(a, t, i->flushes), y = float_value(b, t, i->flushes);
        return ORDERING(x, y) & i->mode;
    }
    uint64_t bias = (uint64_t)(t.kind == SIGNED) << 63, x = extend(a, t) + bias, y = extend(b, t) + bias;
    return ORDERING(x, y) & i->mode;
}

static bool combined(const instruction *i, bool p, bool c) {
    return i->combiner == AND ? p && c : i->combiner == OR ? p || c : i->combiner == XOR ? p != c : p;
}

/* The second result is the opposite of the first, or for a pair that of the upper halves. */
static void compare_fully(const instruction *i, warp *w, lanes active) {
    uint32_t *second = (uint32_t *)(w->registers + i->second_result);
    EACH_LANE(lane, active) {
        uint64_t a = get(i, w, 1, lane), b = get(i, w, 2, lane);
        bool p = holds(i, a, b), q = i->type.paired ? holds(i, a >> 16, b >> 16) : !p;
        bool c = (get(i, w, 3, lane) ^ i->negated >> 3) & 1;
        set(i, w, 0, lane, combined(i, p, c));
        second[lane] = combined(i, q, c);
    }
}

bool decode_comparison(opcode *o, instruction *i) {
    static handler *const handlers[][3] = {{compare_u16, compare_u32, compare_u64},
                                           {compare_s16, compare_s32, compare_s64},
                                           {NULL, compare_f32, compare_f64}};
    static const uint8_t unsigned_orderings[] = {BELOW, BELOW | EQUAL, ABOVE, ABOVE | EQUAL};
    type t = i->type;
    if (!accept(o, "setp") || t.bits < 16) return false;
    /* In this order, a comparison's number is its set of orderings. */
    i->mode =
        accept_one(o, is_float(t) ? "lt eq le gt ne ge num nan ltu equ leu gtu neu geu" : "lt eq le gt ne ge") + 1;
    int as_unsigned = t.kind == UNSIGNED && !i->mode ? accept_one(o, "lo ls hi hs") : -1;
    if (as_unsigned >= 0) i->mode = unsigned_orderings[as_unsigned];
    i->combiner = accept_one(o, "and or xor") + 1;
    i->flushes = is_float(t) && accept(o, "ftz");
    if (t.kind == BRAIN_FLOAT) need_sm(o, 90);
    bool plain = !i->combiner && !i->flushes && !i->second_result && !is_half(t);
    handler *run = plain ? handlers[is_float(t) ? 2 : t.kind == SIGNED][t.bits / 32] : compare_fully;
    return i->mode && decoded(o, i, run, i->combiner ? "pttp" : "ptt");
}
