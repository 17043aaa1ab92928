/* What the tests of dense and of ragged attention share. */
#ifndef TG_TESTS_CUDA_ATTENTION_RUNS_H
#define TG_TESTS_CUDA_ATTENTION_RUNS_H

#include <tengra/tengra.h>

#include "tests/cuda_standin/standin.h"
#include "tests/engine/variable_cases.h"

enum { MOST_ATTENTION_INPUTS = 8 };

typedef enum attention_form { BY_WARPS, BY_WARPS_IN_TF32, BY_WARPGROUPS } attention_form;

/* False if the card is too old for the form. */
bool attention_options(tg_compile_options *out_options, attention_form form);
const char *dump_graph(tg_graph *graph, const char *stage, const tg_compile_options *options);

/* Floats are eighths in [-1, 1], so that products and their sums are exact in any order. Three in four bools are true.
 * Integers are in [0, 100). */
tg_tensor *make_operand(tg_dtype dtype, int rank, const int64_t *dims, uint64_t seed);

typedef struct attention_result {
    tg_tensor *output; /* the first */
    bool is_counted;   /* by the stand-in, which then gives the rest, for the run alone */
    int64_t launches, waits, instructions, stored_bytes, bank_conflicts;
} attention_result;

/* Runs the graph, and asserts that it agrees with the reference evaluator, in its NaNs and infinities too. The
 * tolerance is `gain` times the rounding of the coarsest type that the form multiplies or gives. */
attention_result run_against_evaluator(tg_graph *graph, const tg_compile_options *options, tg_tensor *const *inputs,
                                       double gain);

#endif
