/* What lets each typed C function be one line: it lists its arguments in the order of its op's parameters. */
#ifndef TG_ENGINE_TYPED_H
#define TG_ENGINE_TYPED_H

#include <tengra/ops.h>

#include "engine/registry.h"

static inline tg_arg tg_give_nothing(void) { return (tg_arg){.kind = TG_ARG_NONE}; }
static inline tg_arg tg_give(tg_value value) { return (tg_arg){.kind = TG_ARG_VALUE, .as.value = value}; }
/* For an argument that may be left out. After a failure it does not matter what NULL is taken for. */
static inline tg_arg tg_give_optional(tg_value value) { return value ? tg_give(value) : tg_give_nothing(); }
static inline tg_arg tg_give_values(int count, const tg_value *values) {
    return (tg_arg){.kind = TG_ARG_VALUES, .count = count, .as.values = values};
}
static inline tg_arg tg_give_int(int64_t integer) { return (tg_arg){.kind = TG_ARG_INT, .as.integer = integer}; }
static inline tg_arg tg_give_float(double real) { return (tg_arg){.kind = TG_ARG_FLOAT, .as.real = real}; }
static inline tg_arg tg_give_bool(bool flag) { return (tg_arg){.kind = TG_ARG_BOOL, .as.boolean = flag}; }
static inline tg_arg tg_give_dtype(tg_dtype dtype) { return (tg_arg){.kind = TG_ARG_DTYPE, .as.dtype = dtype}; }
static inline tg_arg tg_give_variable(tg_variable *variable) {
    return (tg_arg){.kind = TG_ARG_VARIABLE, .as.variable = variable};
}
static inline tg_arg tg_give_body(tg_body *build, void *user) {
    return (tg_arg){.kind = TG_ARG_BODY, .as.body = {build, user}};
}
tg_arg tg_give_ints(tg_ints ints);
/* NULL is the default. */
tg_arg tg_give_string(const char *string);

/* Builds the op `name` as one public call. Its `result_count` results are NULL after a failure. */
void tg_graph_apply_several(tg_loc where, tg_graph *graph, const char *name, int count, const tg_arg *arguments,
                            int result_count, tg_value *out_results);
tg_value tg_graph_apply(tg_loc where, tg_graph *graph, const char *name, int count, const tg_arg *arguments);

#define TG_ARGS(...) \
    TG_COUNT(((const tg_arg[]){__VA_ARGS__})), (const tg_arg[]) { __VA_ARGS__ }
#define TG_APPLY(where, graph, name, ...) tg_graph_apply(where, graph, name, TG_ARGS(__VA_ARGS__))

#endif
