/* The interval of each size, from those of its parts. Arithmetic saturates, and an end that has no bound keeps none. */
#include "ir/size/algebra.h"

typedef struct range {
    int64_t lowest, highest;
} range;

static range range_of(tg_size size) { return (range){size->lowest, size->highest}; }
static range hull(range a, range b) { return (range){tg_min(a.lowest, b.lowest), tg_max(a.highest, b.highest)}; }
static bool is_unbounded(int64_t end) { return end == INT64_MIN || end == INT64_MAX; }

static int64_t add_ends(int64_t a, int64_t b, int64_t no_bound) {
    int64_t sum;
    if (a == no_bound || b == no_bound) return no_bound;
    if (__builtin_add_overflow(a, b, &sum)) return a < 0 ? INT64_MIN : INT64_MAX;
    return sum;
}

static int64_t multiply_ends(int64_t a, int64_t b) {
    int64_t product;
    if (a == 0 || b == 0) return 0;
    if (is_unbounded(a) || is_unbounded(b) || __builtin_mul_overflow(a, b, &product))
        return (a < 0) != (b < 0) ? INT64_MIN : INT64_MAX;
    return product;
}

static range scale(range a, int64_t by) {
    int64_t one_end = multiply_ends(a.lowest, by), other_end = multiply_ends(a.highest, by);
    /* -INT64_MAX saturates to INT64_MIN, which is a sound lower bound but not an upper one. */
    return (range){tg_min(one_end, other_end), tg_max(tg_max(one_end, other_end), -INT64_MAX)};
}

static range sum_range(tg_size sum) {
    range total = {sum->value, sum->value};
    for (int i = 0; i < sum->count; i++) {
        range term = scale(range_of(sum->args[i]), sum->scales[i]);
        total.lowest = add_ends(total.lowest, term.lowest, INT64_MIN);
        total.highest = add_ends(total.highest, term.highest, INT64_MAX);
    }
    return total;
}

static range product_range(tg_size product) {
    range total = range_of(product->args[0]);
    for (int i = 1; i < product->count; i++)
        total = hull(scale(total, product->args[i]->lowest), scale(total, product->args[i]->highest));
    return total;
}

static range quotient_range(range a, range b) {
    if (b.lowest < 0) return (range){INT64_MIN, INT64_MAX};
    int64_t least = tg_max(b.lowest, 1), most = tg_max(b.highest, 1);
    range quotient = {tg_floor_div(a.lowest, a.lowest < 0 ? least : most),
                      tg_floor_div(a.highest, a.highest < 0 ? most : least)};
    if (a.lowest == INT64_MIN) quotient.lowest = INT64_MIN;
    if (a.highest == INT64_MAX) quotient.highest = INT64_MAX;
    if (b.highest == INT64_MAX) quotient = hull(quotient, (range){a.lowest < 0 ? -1 : 0, a.highest < 0 ? -1 : 0});
    return b.lowest == 0 ? hull(quotient, (range){0, 0}) : quotient;
}

static range hull_of_args(tg_size size, int first) {
    range total = range_of(size->args[first]);
    for (int i = first + 1; i < size->count; i++) total = hull(total, range_of(size->args[i]));
    return total;
}

static range infer(tg_size size) {
    const tg_size *args = size->args;
    switch (size->kind) {
    case TG_SIZE_CONSTANT: return (range){size->value, size->value};
    case TG_SIZE_SUM: return sum_range(size);
    case TG_SIZE_PRODUCT: return product_range(size);
    case TG_SIZE_SYMBOL: break;
    case TG_SIZE_AXIS: /* the counter of a loop that may not run at all must not fold into a constant */
        if (args[0]->highest <= 1) return (range){0, !tg_size_is(args[0], 1)};
        /* fall through */
    case TG_SIZE_LOADED: return (range){0, args[0]->highest == INT64_MAX ? INT64_MAX : tg_max(args[0]->highest, 1) - 1};
    case TG_SIZE_DIV: return quotient_range(range_of(args[0]), range_of(args[1]));
    case TG_SIZE_MIN:
        return (range){tg_min(args[0]->lowest, args[1]->lowest), tg_min(args[0]->highest, args[1]->highest)};
    case TG_SIZE_MAX:
        return (range){tg_max(args[0]->lowest, args[1]->lowest), tg_max(args[0]->highest, args[1]->highest)};
    case TG_SIZE_SELECT: return hull_of_args(size, 1);
    case TG_SIZE_BROADCAST: return hull_of_args(size, 0);
    }
    return (range){size->lowest, INT64_MAX};
}

void tg_size_set_range(struct tg_size_node *node) {
    range inferred = infer(node);
    node->lowest = inferred.lowest;
    node->highest = inferred.highest;
}
