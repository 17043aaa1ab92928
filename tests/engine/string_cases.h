/* Strings in programs, for any device. */
#ifndef TG_TESTS_ENGINE_STRING_CASES_H
#define TG_TESTS_ENGINE_STRING_CASES_H

#include <tengra/tengra.h>

#include "tests/support/test.h"

void add_string_cases(TCase *tests, const char *device);

/* As tg_tensor_format() shows it. */
void assert_shown(const tg_tensor *tensor, const char *text);
/* With the guarded allocator. */
tg_context *start_model(const char *source, tg_compile_options options);

#endif
