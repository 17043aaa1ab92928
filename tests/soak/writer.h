/* Writes random scripts of public ops. Seeds take the ops of the registry in turn, each with its dtypes in turn, and
 * put other ops and gradients around it. */
#ifndef TG_TESTS_SOAK_WRITER_H
#define TG_TESTS_SOAK_WRITER_H

#include "tests/soak/draft.h"

enum { MOST_STEPS = 24 };

typedef struct step {
    int op;
    tg_dtype dtype; /* of its subject */
    tg_layout layout;
    int subject, result;
    bool is_differentiated;
} step;

typedef struct writing {
    workbench workbench; /* ends up with the script */
    step steps[MOST_STEPS];
    int step_count;
} writing;

static inline int featured_op(uint64_t seed) { return (int)(seed % (uint64_t)op_count()); }

/* A `bare` script has only the seed's own op, on a few elements. */
void write_script(uint64_t seed, bool bare, writing *out_writing);

#endif
