/* A model with nested branches, built through the C API. */
#ifndef TG_TESTS_ENGINE_MODELS_H
#define TG_TESTS_ENGINE_MODELS_H

#include "tests/engine/op_cases.h"

/* Declares the input "x" and the output "y", which it returns. */
tg_value build_branching_model(tg_graph *g);

/* One for each path through it. A run gives a value, or fails with the message. */
typedef struct branching_case {
    op_input input;
    const char *type, *values, *message;
} branching_case;

extern const branching_case branching_cases[];
extern const int branching_case_count;

#endif
