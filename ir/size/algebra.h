/* The inside of the size algebra. Nothing here throws on overflow or on growth beyond the limits: the result is NULL,
 * and a NULL operand gives NULL again, so a proof or a guess can be attempted and tested once. */
#ifndef TG_IR_SIZE_ALGEBRA_H
#define TG_IR_SIZE_ALGEBRA_H

#include "ir/size.h"

enum { TG_SIZE_MAX_ARGS = 512, TG_SIZE_MAX_DEGREE = 64, TG_SIZE_MAX_DEPTH = 200, TG_SIZE_MAX_WEIGHT = 1 << 20 };

/* The one node with the kind, value, args, scales, source and axes of `proto`, which must be in normal form. */
tg_size tg_size_intern(tg_sizes *sizes, const struct tg_size_node *proto);
/* Notes why, and returns NULL. */
tg_size tg_size_give_up(tg_sizes *sizes, bool too_complex);
/* Throws if `size` is NULL. */
tg_size tg_size_checked(tg_sizes *sizes, tg_size size) __attribute__((returns_nonnull));
/* Sets `lowest` and `highest` from those of the args. */
void tg_size_set_range(struct tg_size_node *node);

/* Any size can be read as a sum of terms, none of them 0. The constant comes last, and has no factors. */
typedef struct tg_size_term {
    int64_t scale;
    int degree;
    tg_size product; /* a product or an atom; NULL in the constant */
} tg_size_term;

int tg_size_term_count(tg_size size);
tg_size_term tg_size_term_at(tg_size size, int index);
static inline tg_size tg_size_factor(tg_size_term term, int index) {
    return term.degree == 1 ? term.product : term.product->args[index];
}
tg_size tg_size_from_term(tg_sizes *sizes, tg_size_term term);
/* The exact quotient of two terms, or NULL if there is none. */
tg_size tg_size_term_quotient(tg_sizes *sizes, tg_size_term a, tg_size_term b);
/* Writes `size` as factor * quotient + rest, where the rest has the terms that `factor` does not divide. */
typedef struct tg_size_split {
    tg_size quotient, rest;
} tg_size_split;
tg_size_split tg_size_split_by(tg_sizes *sizes, tg_size size, tg_size_term factor);
/* The largest positive term that divides all the terms of both. */
tg_size tg_size_common_factor(tg_sizes *sizes, tg_size a, tg_size b);

/* a + scale * b */
tg_size tg_size_try_add(tg_sizes *sizes, tg_size a, int64_t scale, tg_size b);
tg_size tg_size_try_offset(tg_sizes *sizes, tg_size a, int64_t offset);
tg_size tg_size_try_negate(tg_sizes *sizes, tg_size a);
tg_size tg_size_try_mul(tg_sizes *sizes, tg_size a, tg_size b);
tg_size tg_size_try_div(tg_sizes *sizes, tg_size a, tg_size b);
/* `kind` is TG_SIZE_MIN or TG_SIZE_MAX. */
tg_size tg_size_try_extreme(tg_sizes *sizes, tg_size_kind kind, tg_size a, tg_size b);
tg_size tg_size_try_select(tg_sizes *sizes, tg_size test, tg_size if_zero, tg_size otherwise);

/* True if `size` provably never has this value. */
bool tg_size_is_never(tg_sizes *sizes, tg_size size, int64_t value);

/* Rounds down, and gives 0 if `b` is 0. The quotient must fit. */
static inline int64_t tg_floor_div(int64_t a, int64_t b) { return b ? a / b - (a % b != 0 && (a < 0) != (b < 0)) : 0; }

#endif
