/* Proves that a size is not negative, by replacing its atoms with their bounds, outermost first, until its interval
 * shows it. Unlike intervals alone, this lets the parts cancel: n - 1 - i is not negative for a counter i below n. */
#include "ir/size/algebra.h"

enum { STEPS_PER_PROOF = 48 };

typedef struct prover {
    tg_sizes *sizes;
    int steps_left;
} prover;

/* The size in question, as rest + times * atom. It is least where the atom is least if `rises`, else greatest. */
typedef struct goal {
    tg_size rest, times, atom;
    bool rises;
} goal;

static bool is_nonnegative(prover *p, tg_size size);

static bool holds_at(prover *p, const goal *g, tg_size atom) {
    return is_nonnegative(p, tg_size_try_add(p->sizes, g->rest, 1, tg_size_try_mul(p->sizes, g->times, atom)));
}

static bool holds_at_each_arg(prover *p, const goal *g, int first) {
    for (int i = first; i < g->atom->count; i++)
        if (!holds_at(p, g, g->atom->args[i])) return false;
    return true;
}

/* d * (x / d) lies in (x - d, x]. */
static bool holds_for_quotient(prover *p, const goal *g) {
    tg_sizes *sizes = p->sizes;
    tg_size x = g->atom->args[0], d = g->atom->args[1], slack = tg_size_try_offset(sizes, d, -1);
    if (d->lowest < (x->axes ? 0 : 1)) return false;
    tg_size bound = g->rises ? tg_size_try_add(sizes, x, -1, slack) : x;
    if (tg_size_term_count(d) == 1) {
        tg_size_split split = tg_size_split_by(sizes, g->times, tg_size_term_at(d, 0));
        if (split.rest && tg_size_is(split.rest, 0))
            return holds_at(p, &(goal){.rest = g->rest, .times = split.quotient}, bound);
    }
    /* An integer is not negative if d times it exceeds -d. */
    tg_size scaled_rest = tg_size_try_add(sizes, slack, 1, tg_size_try_mul(sizes, d, g->rest));
    return holds_at(p, &(goal){.rest = scaled_rest, .times = g->times}, bound);
}

static bool holds_by_definition(prover *p, const goal *g) {
    const tg_size *args = g->atom->args;
    switch (g->atom->kind) {
    case TG_SIZE_AXIS:
    case TG_SIZE_LOADED: return !g->rises && holds_at(p, g, tg_size_try_offset(p->sizes, args[0], -1));
    case TG_SIZE_DIV: return holds_for_quotient(p, g);
    case TG_SIZE_MIN:
    case TG_SIZE_MAX:
        if (g->rises == (g->atom->kind == TG_SIZE_MIN)) return holds_at_each_arg(p, g, 0);
        return holds_at(p, g, args[0]) || holds_at(p, g, args[1]);
    case TG_SIZE_SELECT: return holds_at_each_arg(p, g, 1);
    case TG_SIZE_BROADCAST: return holds_at_each_arg(p, g, 0);
    default: return false;
    }
}

static bool holds_by_range(prover *p, const goal *g) {
    int64_t bound = g->rises ? g->atom->lowest : g->atom->highest;
    return bound != INT64_MIN && bound != INT64_MAX && holds_at(p, g, tg_size_constant(p->sizes, bound));
}

/* NULL if there are only symbols. */
static tg_size outermost_atom(tg_size size) {
    tg_size outermost = NULL;
    for (int i = 0; i < tg_size_term_count(size); i++) {
        tg_size_term term = tg_size_term_at(size, i);
        for (int j = 0; j < term.degree; j++) {
            tg_size atom = tg_size_factor(term, j);
            if (atom->depth > (outermost ? outermost->depth : 0)) outermost = atom;
        }
    }
    return outermost;
}

static bool is_nonnegative(prover *p, tg_size size) {
    if (!size || size->highest < 0) return false;
    if (size->lowest >= 0) return true;
    tg_size atom = outermost_atom(size);
    if (!atom || p->steps_left-- <= 0) return false;
    tg_size_split split = tg_size_split_by(p->sizes, size, tg_size_term_at(atom, 0));
    if (!split.quotient || (split.quotient->lowest < 0 && split.quotient->highest > 0)) return false;
    goal g = {split.rest, split.quotient, atom, split.quotient->lowest >= 0};
    return holds_by_definition(p, &g) || holds_by_range(p, &g);
}

bool tg_size_at_most(tg_sizes *sizes, tg_size a, tg_size b) {
    if (a == b || a->highest <= b->lowest) return true;
    if (a->lowest > b->highest) return false;
    return is_nonnegative(&(prover){sizes, STEPS_PER_PROOF}, tg_size_try_add(sizes, b, -1, a));
}

/* 2*n + 1 is never 0. */
static bool is_never_zero_by_parity(tg_sizes *sizes, tg_size size) {
    if (size->kind != TG_SIZE_SUM) return false;
    tg_size variable = tg_size_try_add(sizes, size, -1, tg_size_constant(sizes, size->value));
    tg_size factor = tg_size_common_factor(sizes, variable, variable);
    return factor && size->value % tg_size_term_at(factor, 0).scale != 0;
}

bool tg_size_is_never(tg_sizes *sizes, tg_size size, int64_t value) {
    if (value < size->lowest || value > size->highest) return true;
    tg_size excess = tg_size_try_add(sizes, size, -1, tg_size_constant(sizes, value));
    if (!excess) return false;
    return is_never_zero_by_parity(sizes, excess) || tg_size_at_most(sizes, tg_size_constant(sizes, 1), excess) ||
           tg_size_at_most(sizes, excess, tg_size_constant(sizes, -1));
}
