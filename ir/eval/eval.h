/* The reference evaluator: each primitive in the plainest loops, with the C library's math. It runs eager mode and
 * constant folding, and is the oracle for compiled code. Failures are thrown. */
#ifndef TG_IR_EVAL_EVAL_H
#define TG_IR_EVAL_EVAL_H

#include "ir/graph.h"
#include "runtime/watch.h"

typedef struct tg_evaluator {
    tg_trap *trap;
    const tg_allocator *allocator;
    int64_t *symbols; /* by number. The caller sets those of the main region's inputs, and nodes set the rest. */
    tg_watch *watch;  /* asked between nodes and between rounds; may be NULL */
    /* Called with the results of each node that a region computes, before anything uses them. May be NULL. */
    void (*on_node)(void *user, const tg_node *node, tg_tensor *const *operands, tg_tensor *const *results);
    void *on_node_user;
} tg_evaluator;

/* Computes any node but an input or a `result`, and gives the caller one reference to each of its results: none for
 * an effect, and `result_count` for a node that has several. Gives none if it throws. */
void tg_eval_node(const tg_evaluator *evaluator, const tg_node *node, tg_tensor *const *operands,
                  tg_tensor **out_results);

/* Likewise for a region's outputs. Frees each intermediate after its last use, and only reads the module. */
void tg_eval_region(const tg_evaluator *evaluator, const tg_region *region, tg_tensor *const *inputs,
                    tg_tensor **out_outputs);

#endif
