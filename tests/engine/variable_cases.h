/* Variables in compiled programs, for any device. */
#ifndef TG_TESTS_ENGINE_VARIABLE_CASES_H
#define TG_TESTS_ENGINE_VARIABLE_CASES_H

#include <tengra/tengra.h>

#include "tests/support/test.h"

void add_variable_cases(TCase *tests, const char *device);

/* Of f32[count], with zeros. */
tg_variable *create_zeros(int64_t count, const char *name);
double element_of(tg_variable *variable, int64_t position);
const void *address_of(tg_variable *variable);
tg_graph *parse_graph(const char *text);
tg_variable *variable_named(const tg_program *program, const char *name);

#endif
