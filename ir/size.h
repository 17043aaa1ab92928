/* Symbolic sizes: integer expressions, interned in a normal form so that equal sizes are one pointer. The same
 * algebra describes the indices inside a kernel, whose loop counters are variables with a known extent.
 *
 * The normal form is a polynomial over atoms, which are all the kinds after PRODUCT. There is no remainder:
 * x % n is x - n * (x / n), so an index that is taken apart and put together again cancels by itself. */
#ifndef TG_IR_SIZE_H
#define TG_IR_SIZE_H

#include "ir/support/map.h"
#include "ir/support/text.h"

typedef enum tg_size_kind {
    TG_SIZE_CONSTANT,  /* value */
    TG_SIZE_SUM,       /* value + the sum of scales[i] * args[i]; each arg is a product or an atom */
    TG_SIZE_PRODUCT,   /* of two or more atoms, which may repeat */
    TG_SIZE_SYMBOL,    /* number `value`, called `name`; at least 0 unless it was made signed */
    TG_SIZE_AXIS,      /* loop counter number `value`, in [0, args[0]) */
    TG_SIZE_LOADED,    /* an index that a kernel computes from data, by `source`; in [0, args[0]) */
    TG_SIZE_DIV,       /* args[0] / args[1], rounded down; 0 if args[1] is 0 */
    TG_SIZE_MIN,       /* of two args */
    TG_SIZE_MAX,       /* of two args */
    TG_SIZE_SELECT,    /* args[0] == 0 ? args[1] : args[2] */
    TG_SIZE_BROADCAST, /* the first of two or more args that is not 1, or else 1; never nested */
} tg_size_kind;

/* Bit i stands for loop counter i. */
typedef uint64_t tg_axis_set;

typedef const struct tg_size_node *tg_size;
struct tg_size_node {
    tg_size_kind kind;
    int id; /* dense, in order of creation */
    int64_t value;
    int count;
    const tg_size *args;
    const int64_t *scales;
    const char *name;
    const void *source;
    int64_t lowest, highest; /* INT64_MIN and INT64_MAX stand for no bound */
    tg_axis_set axes;        /* the loop counters that it depends on */
    int depth;               /* of nesting, which is limited so that walks may recurse */
    int weight;              /* how many nodes it has as a tree, which is limited so that walks need no memo */
};

/* Start one as {.arena = arena}. Arithmetic that overflows, or nests or grows beyond the limits, throws. */
typedef struct tg_sizes {
    tg_arena *arena;
    tg_map interned, symbols_by_name;
    TG_LIST(tg_size) symbols; /* by number */
    int count, fresh_names;
    bool too_complex; /* why the last operation that failed did so; otherwise it overflowed */
} tg_sizes;

tg_size tg_size_constant(tg_sizes *sizes, int64_t value);
/* The symbol of that name, made if it is new. NULL makes a fresh one, named "_0", "_1" and so on. */
tg_size tg_size_symbol(tg_sizes *sizes, const char *name);
/* Likewise, but a new one may be negative. */
tg_size tg_size_signed_symbol(tg_sizes *sizes, const char *name);
/* With an extent of 1 this is the constant 0. */
tg_size tg_size_axis(tg_sizes *sizes, int number, tg_size extent);
tg_size tg_size_loaded(tg_sizes *sizes, const void *source, tg_axis_set axes, tg_size extent);

tg_size tg_size_add(tg_sizes *sizes, tg_size a, tg_size b);
tg_size tg_size_sub(tg_sizes *sizes, tg_size a, tg_size b);
tg_size tg_size_mul(tg_sizes *sizes, tg_size a, tg_size b);
/* Takes out the terms that `b` divides, and drops a rest that provably lies in [0, b): (i*n + j) / n is i.
 * Taking out a symbolic `b` assumes that it is not 0, so whoever divides by a size that may be 0 requires that. */
tg_size tg_size_div(tg_sizes *sizes, tg_size a, tg_size b);
tg_size tg_size_ceil_div(tg_sizes *sizes, tg_size a, tg_size b); /* for b > 0 */
tg_size tg_size_round_up(tg_sizes *sizes, tg_size a, int64_t multiple);
tg_size tg_size_mod(tg_sizes *sizes, tg_size a, tg_size b);
tg_size tg_size_min(tg_sizes *sizes, tg_size a, tg_size b);
tg_size tg_size_max(tg_sizes *sizes, tg_size a, tg_size b);
tg_size tg_size_select(tg_sizes *sizes, tg_size test, tg_size if_zero, tg_size otherwise);
/* The size that `a` and `b` broadcast to, given that they do. */
tg_size tg_size_broadcast(tg_sizes *sizes, tg_size a, tg_size b);

static inline bool tg_size_is_constant(tg_size size) { return size->kind == TG_SIZE_CONSTANT; }
static inline bool tg_size_is(tg_size size, int64_t value) { return tg_size_is_constant(size) && size->value == value; }
/* True if a <= b can be proved, from ranges and from the extents of loop counters. Assumes that whatever divides an
 * expression of loop counters is not 0. */
bool tg_size_at_most(tg_sizes *sizes, tg_size a, tg_size b);

/* How much `size` grows with each step of loop counter `axis`: 0 if it does not depend on it, and NULL if it is not
 * linear in it. */
tg_size tg_size_stride(tg_sizes *sizes, tg_size size, int axis);

/* Rebuilds `size` in `sizes`, which need not be where it was made, with each symbol, loop counter and loaded index
 * replaced by what `replace` returns for it. */
typedef tg_size tg_size_replacer(void *user, tg_size leaf);
tg_size tg_size_substitute(tg_sizes *sizes, tg_size size, tg_size_replacer *replace, void *user);

/* Whether `part`, an atom, occurs anywhere in `size`. */
bool tg_size_contains(tg_size size, tg_size part);

/* Whether `test` is true of every symbol in `size`. Stops at the first of which it is not. */
bool tg_size_all_symbols(tg_size size, bool (*test)(void *user, tg_size symbol), void *user);

/* The value, given each symbol's by number. False on overflow. */
bool tg_size_evaluate(tg_size size, const int64_t *symbols, int64_t *out_value);

/* As "2*batch + min(n, 512) - 1", in an order that does not depend on when the parts were made. Loop counters print
 * as i0, i1, ..., and a loaded index as "@" and its id. */
void tg_size_print(tg_text *text, tg_size size);
const char *tg_size_string(tg_arena *arena, tg_size size);

#endif
