/* The op cases, the branching model and failed allocations, compiled for any target. */
#ifndef TG_TESTS_ENGINE_COMPILED_CASES_H
#define TG_TESTS_ENGINE_COMPILED_CASES_H

#include "tests/engine/models.h"

typedef tg_compile_options options_for_case(int index);
void add_compiled_cases(TCase *tests, options_for_case *options);

/* Destroys the graph, which a program must not need. */
tg_context *compile_case(tg_graph *graph, const char *label, int index);
void set_input(tg_context *context, const char *name, const op_input *input);

#endif
