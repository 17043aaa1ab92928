/* Runs a script with the reference evaluator and as compiled code, on one thread and on several, with every buffer
 * ending at a guard page. */
#ifndef TG_TESTS_SOAK_EXPERIMENT_H
#define TG_TESTS_SOAK_EXPERIMENT_H

#include "tests/soak/script.h"

typedef enum stage { BUILDING, EVALUATING, COMPILING, RUNNING, RUNNING_ON_THREADS, FIXING_SIZES } stage;

typedef enum verdict {
    AGREED,
    REFUSED,    /* the script does not build */
    TOO_COSTLY, /* for the evaluator */
    DIFFERED,
    FAILED, /* with an internal error */
    CRASHED,
    HUNG
} verdict;

/* Kept current as the experiment goes, so that it tells where a crash was. */
typedef struct outcome {
    verdict verdict;
    stage stage;
    int trial;
    int value_trials, error_trials;   /* in which the two agreed on values, or on an error */
    int64_t elements, loose_elements; /* compared; and of those, the unequal ones that rounding may make anything of */
    int64_t shared_kernels;           /* launches that were divided among threads */
    char message[600];
} outcome;

static inline bool is_fault(const outcome *o) { return o->verdict >= DIFFERED; }

/* Without `compiles`, only the evaluator runs, and only the first trial. */
void run_experiment(const script *s, bool compiles, outcome *out_outcome);

#endif
