/* Seeded random graphs of primitives, with inputs for them and a bound on how far two correct answers can differ.
 * Nothing here knows a target. */
#ifndef TG_TESTS_CODEGEN_RANDOM_GRAPH_H
#define TG_TESTS_CODEGEN_RANDOM_GRAPH_H

#include "ir/graph.h"

enum { MOST_TRIALS = 4, MOST_SYMBOLS = 20 };

typedef enum data_kind {
    DATA_COARSE, /* small integers, or quarters in [-2, 2], whose sums are exact in any order */
    DATA_FINE,   /* floats in [-2, 2] with every bit in use */
    DATA_WILD,   /* anything, with a liking for NaN, infinities and the ends of the range */
} data_kind;

/* Must not move once it is made. */
typedef struct random_graph {
    tg_module module;
    uint64_t state;
    int trial_count;                            /* a trial is one choice of sizes */
    int64_t symbols[MOST_TRIALS][MOST_SYMBOLS]; /* by symbol number */
    TG_LIST(data_kind) input_kinds;
    TG_LIST(double) tolerances; /* of each output: absolute, and 0 where it must be equal */
} random_graph;

/* Both throw through `trap`. The graph is freed with its module, and so are the inputs. */
void random_graph_make(random_graph *graph, uint64_t seed, const tg_allocator *allocator, tg_trap *trap);
tg_tensor *random_graph_input(random_graph *graph, int trial, int index);

#endif
