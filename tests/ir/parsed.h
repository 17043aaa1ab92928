/* A module made from text, for tests that start there. */
#ifndef TG_TESTS_IR_PARSED_H
#define TG_TESTS_IR_PARSED_H

#include "ir/text/tg.h"

/* Must not move once it is filled. Free it with tg_module_deinit(), even after a failure. */
typedef struct parsed {
    tg_trap trap;
    tg_module module;
    const char *printed; /* without the version line */
} parsed;

typedef struct parse_settings {
    const char *name; /* "test.tg" if NULL */
    const tg_allocator *allocator;
    const tg_parse_hooks *hooks;
    void (*pass)(tg_module *module);
} parse_settings;

/* Parses, runs the pass if there is one, verifies and prints. The parser gets a copy of the text that ends at a guard
 * page. */
tg_status parse_and_print(parsed *out, const char *text, size_t length, parse_settings settings);
/* Likewise, and asserts that it works. */
void expect_parsed(parsed *out, const char *text, parse_settings settings);

#endif
