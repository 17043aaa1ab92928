/* A loop whose rounds do not depend on each other, as those over the rows of a ragged product do not. It counts from 0.
 * Each round looks up some sizes by that count, and then one product, or attention, makes its piece of the result. */
#ifndef TG_CODEGEN_KERNEL_COUNTED_LOOP_H
#define TG_CODEGEN_KERNEL_COUNTED_LOOP_H

#include "codegen/kernel/kernel.h"

typedef struct tg_counted_loop {
    const tg_node *node;
    const tg_stage *body;
    const tg_node *piece;
    tg_size rounds;                 /* unless its first predicate is false */
    TG_LIST(tg_size) own_symbols;   /* that each round binds */
    const tg_group *work;           /* that stores the piece */
    const tg_launch *launch;        /* of that group */
    TG_LIST(tg_size) symbols;       /* all others that it uses */
    TG_LIST(const tg_node *) reads; /* the inputs and constants of its body that it uses, apart from the count */
} tg_counted_loop;

/* NULL if the step is a `while` of another kind. */
const tg_counted_loop *tg_find_counted_loop(const tg_kernels *kernels, const tg_step *step);

/* A GPU runs all the rounds in two launches. The first fills in a table of i64, and the second does their work. The
 * table starts with totals. Columns follow, each with a place for every round: where its blocks start, where its piece
 * does, and then its own symbols. Both launches take the symbols, the reads, and then the three addresses. */
enum { TG_LOOP_ROUNDS, TG_LOOP_BLOCKS, TG_LOOP_ROWS, TG_LOOP_FIRST_FAILURE, TG_LOOP_TOTALS };
enum { TG_FIRST_BLOCKS, TG_FIRST_ROWS, TG_OWN_SYMBOLS };
enum { TG_LOOP_PREDICATE, TG_LOOP_TABLE, TG_LOOP_RESULT, TG_LOOP_ADDRESSES };

#endif
