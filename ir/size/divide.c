/* Floor division of sizes. A reshape takes a flat index apart by dividing, so whether a kernel sees a plain stride or
 * a division depends on what cancels here. */
#include "ir/size/algebra.h"

/* True if 0 <= size < limit can be proved. */
static bool is_below(tg_sizes *sizes, tg_size size, tg_size limit) {
    tg_size last = tg_size_try_offset(sizes, limit, -1);
    return size && last && tg_size_at_most(sizes, tg_size_constant(sizes, 0), size) &&
           tg_size_at_most(sizes, size, last);
}

/* Leaves the rest with a constant in [0, divisor). */
static tg_size_split take_constant_multiples(tg_sizes *sizes, tg_size a, int64_t divisor) {
    tg_size_split split = tg_size_split_by(sizes, a, (tg_size_term){.scale = divisor});
    if (!split.rest || (split.rest->kind != TG_SIZE_SUM && !tg_size_is_constant(split.rest))) return split;
    int64_t whole = tg_floor_div(split.rest->value, divisor);
    split.quotient = tg_size_try_offset(sizes, split.quotient, whole);
    split.rest = tg_size_try_add(sizes, split.rest, -whole, tg_size_constant(sizes, divisor));
    return split;
}

/* Long division by a sum, taking only the steps that shorten the rest. */
static tg_size_split take_multiples_of_sum(tg_sizes *sizes, tg_size a, tg_size b) {
    tg_size_term leading = tg_size_term_at(b, 0);
    for (int i = 1; i < b->count; i++)
        if (tg_size_term_at(b, i).degree > leading.degree) leading = tg_size_term_at(b, i);
    tg_size_split split = {tg_size_constant(sizes, 0), a};
    for (int i = 0; i < tg_size_term_count(split.rest); i++) {
        tg_size step = tg_size_term_quotient(sizes, tg_size_term_at(split.rest, i), leading);
        tg_size rest = tg_size_try_add(sizes, split.rest, -1, tg_size_try_mul(sizes, step, b));
        if (!rest || tg_size_term_count(rest) >= tg_size_term_count(split.rest)) continue;
        split = (tg_size_split){tg_size_try_add(sizes, split.quotient, 1, step), rest};
        i = -1;
    }
    return split;
}

/* a = b * quotient + rest, for a `b` that is not 0, nor a negative constant. */
static tg_size_split take_multiples(tg_sizes *sizes, tg_size a, tg_size b) {
    if (tg_size_is_constant(b)) return take_constant_multiples(sizes, a, b->value);
    if (tg_size_term_count(b) == 1) return tg_size_split_by(sizes, a, tg_size_term_at(b, 0));
    return take_multiples_of_sum(sizes, a, b);
}

/* (f*x + y) / (f*z) is x / z if y lies in [0, f). */
static tg_size cancel(tg_sizes *sizes, tg_size a, tg_size b, tg_size factor) {
    if (!factor || tg_size_is(factor, 1) || factor == b) return NULL;
    tg_size_split split = take_multiples(sizes, a, factor);
    if (!split.rest || !(tg_size_is(split.rest, 0) || is_below(sizes, split.rest, factor))) return NULL;
    return tg_size_try_div(sizes, split.quotient, take_multiples(sizes, b, factor).quotient);
}

/* Tries what `b` shares with each term of `a`, and then what it shares with all of those. */
static tg_size cancel_some_factor(tg_sizes *sizes, tg_size a, tg_size b) {
    tg_size shared = b;
    for (int i = 0; i < tg_size_term_count(a); i++) {
        tg_size_term term = tg_size_term_at(a, i);
        if (!term.product && !tg_size_is_constant(a)) continue;
        tg_size factor = tg_size_common_factor(sizes, b, tg_size_from_term(sizes, term));
        if (!factor || tg_size_is(factor, 1)) continue;
        tg_size quotient = cancel(sizes, a, b, factor);
        if (quotient) return quotient;
        shared = tg_size_common_factor(sizes, shared, factor);
    }
    return cancel(sizes, a, b, shared);
}

/* (x/c + k) / b is (x + k*c) / (c*b). */
static tg_size join_divisions(tg_sizes *sizes, tg_size a, tg_size b) {
    bool has_offset = a->kind == TG_SIZE_SUM && a->count == 1 && a->scales[0] == 1;
    tg_size inner = has_offset ? a->args[0] : a;
    if (inner->kind != TG_SIZE_DIV || inner->args[1]->lowest < (has_offset ? 1 : 0)) return NULL;
    tg_size dividend = tg_size_try_add(sizes, inner->args[0], has_offset ? a->value : 0, inner->args[1]);
    return tg_size_try_div(sizes, dividend, tg_size_try_mul(sizes, inner->args[1], b));
}

/* For an `a` that holds no multiple of `b`. */
static tg_size divide_rest(tg_sizes *sizes, tg_size a, tg_size b) {
    if (tg_size_is(a, 0) || is_below(sizes, a, b)) return tg_size_constant(sizes, 0);
    if (is_below(sizes, tg_size_try_add(sizes, a, 1, b), b)) return tg_size_constant(sizes, -1);
    tg_size simpler = b->lowest >= 0 ? cancel_some_factor(sizes, a, b) : NULL;
    if (!simpler && b->lowest >= 0) simpler = join_divisions(sizes, a, b);
    if (simpler) return simpler;
    return tg_size_intern(sizes, &(struct tg_size_node){.kind = TG_SIZE_DIV, .count = 2, .args = (tg_size[]){a, b}});
}

tg_size tg_size_try_div(tg_sizes *sizes, tg_size a, tg_size b) {
    if (!a || !b) return NULL;
    if (tg_size_is(b, 0)) return b;
    if (tg_size_is(b, 1)) return a;
    if (tg_size_is(b, -1)) return tg_size_try_negate(sizes, a);
    if (tg_size_is_constant(a) && tg_size_is_constant(b))
        return tg_size_constant(sizes, tg_floor_div(a->value, b->value));
    if (tg_size_is_constant(b) && b->value < 0) {
        tg_size negated = tg_size_try_negate(sizes, a);
        return tg_size_try_div(sizes, negated, tg_size_try_negate(sizes, b));
    }
    tg_size_split split = take_multiples(sizes, a, b);
    return split.rest ? tg_size_try_add(sizes, split.quotient, 1, divide_rest(sizes, split.rest, b)) : NULL;
}

tg_size tg_size_div(tg_sizes *sizes, tg_size a, tg_size b) {
    return tg_size_checked(sizes, tg_size_try_div(sizes, a, b));
}

tg_size tg_size_round_up(tg_sizes *sizes, tg_size a, int64_t multiple) {
    tg_size unit = tg_size_constant(sizes, multiple);
    return tg_size_mul(sizes, tg_size_ceil_div(sizes, a, unit), unit);
}

tg_size tg_size_ceil_div(tg_sizes *sizes, tg_size a, tg_size b) {
    /* The usual form comes to hold a + b - 1, which overflows for a slice's step of INT64_MAX. */
    if (b->lowest > INT32_MAX) {
        tg_size negated = tg_size_try_negate(sizes, a);
        return tg_size_checked(sizes, tg_size_try_negate(sizes, tg_size_try_div(sizes, negated, b)));
    }
    tg_size quotient = tg_size_try_div(sizes, tg_size_try_offset(sizes, a, -1), b);
    return tg_size_checked(sizes, tg_size_try_offset(sizes, quotient, 1));
}

tg_size tg_size_mod(tg_sizes *sizes, tg_size a, tg_size b) {
    return tg_size_sub(sizes, a, tg_size_mul(sizes, b, tg_size_div(sizes, a, b)));
}
