/* What lets each typed C function be one line: it lists its arguments in the order of its op's parameters. */
#ifndef TG_ENGINE_TYPED_H
#define TG_ENGINE_TYPED_H

#include <tengra/ops.h>

#include "engine/registry.h"

typedef struct tg_given {
    enum {
        TG_GIVEN_NOTHING,
        TG_GIVEN_VALUE,
        TG_GIVEN_VALUES,
        TG_GIVEN_INTEGER,
        TG_GIVEN_INTEGERS,
        TG_GIVEN_REAL,
        TG_GIVEN_BOOLEAN,
        TG_GIVEN_ELEMENT_TYPE
    } kind;
    int count;
    union {
        tg_value value;
        const tg_value *values;
        int64_t integer; /* also a bool or a dtype */
        const int64_t *integers;
        double real;
    };
} tg_given;

static inline tg_given tg_give_nothing(void) { return (tg_given){.kind = TG_GIVEN_NOTHING}; }
static inline tg_given tg_give(tg_value value) { return (tg_given){.kind = TG_GIVEN_VALUE, .value = value}; }
static inline tg_given tg_give_values(int count, const tg_value *values) {
    return (tg_given){.kind = TG_GIVEN_VALUES, .count = count, .values = values};
}
static inline tg_given tg_give_int(int64_t integer) { return (tg_given){.kind = TG_GIVEN_INTEGER, .integer = integer}; }
static inline tg_given tg_give_float(double real) { return (tg_given){.kind = TG_GIVEN_REAL, .real = real}; }
static inline tg_given tg_give_bool(bool flag) { return (tg_given){.kind = TG_GIVEN_BOOLEAN, .integer = flag}; }
static inline tg_given tg_give_dtype(tg_dtype dtype) {
    return (tg_given){.kind = TG_GIVEN_ELEMENT_TYPE, .integer = dtype};
}
tg_given tg_give_ints(tg_ints ints);

/* Builds the op `name` as one public call. Its `result_count` results are NULL after a failure. */
void tg_graph_apply_several(tg_loc where, tg_graph *graph, const char *name, const tg_given *arguments, int count,
                            int result_count, tg_value *out_results);
tg_value tg_graph_apply(tg_loc where, tg_graph *graph, const char *name, const tg_given *arguments, int count);

#define TG_APPLY(where, graph, name, ...) \
    tg_graph_apply(where, graph, name, (const tg_given[]){__VA_ARGS__}, TG_COUNT(((const tg_given[]){__VA_ARGS__})))

#endif
