/* Tokenizers in programs, for any device. tests/python/tokenizer_test.py compares them with Hugging Face's. */
#ifndef TG_TESTS_ENGINE_TOKENIZER_CASES_H
#define TG_TESTS_ENGINE_TOKENIZER_CASES_H

#include "tests/engine/string_cases.h"

enum { TOKENIZER_FILE_COUNT = 2 };
extern const char *const tokenizer_files[TOKENIZER_FILE_COUNT];

/* Each test then runs in a folder that has those files. */
void add_tokenizer_cases(TCase *tests, const char *device);

#endif
