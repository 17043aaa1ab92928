/* Expressions over a fixed set of inputs (see op_runner.c), and what they must give in every mode. */
#ifndef TG_TESTS_ENGINE_OP_CASES_H
#define TG_TESTS_ENGINE_OP_CASES_H

#include <tengra/tengra.h>

#include "tests/support/test.h"

/* In `source`, statements that end in ';' may come before the expression. */
typedef struct op_case {
    const char *source, *type, *values;
} op_case;

typedef struct op_error {
    const char *source, *message;
} op_error;

extern const op_case op_cases[];
extern const op_error op_errors[];
extern const int op_case_count, op_error_count;

typedef struct op_input {
    const char *name, *symbolic_type;
    tg_dtype dtype;
    int rank;
    int64_t dims[3];
    const char *values;
} op_input;

extern const op_input op_inputs[];
extern const int op_input_count;

/* The caller owns it. */
tg_tensor *op_input_tensor(const op_input *input);
tg_graph *create_fed_graph(const tg_graph_options *options);
/* A fed graph whose one output, "y", is `source`. Its sizes are all symbols or all numbers. */
tg_graph *create_case_graph(const char *source, bool eager, bool symbolic);
tg_graph *create_case_graph_with(const char *source, const tg_graph_options *options, bool symbolic);
/* Floats may be off by a few units in the last place, but zeros have the right sign. */
void assert_tensor(const char *label, const tg_tensor *tensor, const char *type, const char *values);
/* The op cases vouch for the text, so a typed function need only agree with it. */
void assert_same(tg_value value, const char *source);

#endif
