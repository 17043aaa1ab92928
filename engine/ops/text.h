/* What the ops on text are made of: calls of the routines in runtime/routines/text/. */
#ifndef TG_ENGINE_OPS_TEXT_H
#define TG_ENGINE_OPS_TEXT_H

#include "engine/ops/ragged.h"
#include "ir/strings.h"

#define TG_CALL_INPUTS(...) .inputs = (tg_node *[]){__VA_ARGS__}, .input_count = TG_COUNT(((tg_node *[]){__VA_ARGS__}))
#define TG_CALL_INTEGERS(b, ...)                                                                   \
    .integers = tg_fixed_sizes(b, TG_COUNT(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__}), \
    .integer_count = TG_COUNT(((int64_t[]){__VA_ARGS__}))

const tg_size *tg_fixed_sizes(tg_builder *b, int count, const int64_t *values);
/* A string argument, or `fallback` if it was left out. */
tg_bytes tg_bytes_or(const tg_argument *argument, const char *fallback);

/* Calls a routine that makes a row from each of the elements of `like`, or of its flat values, and gives those rows as
 * a new last axis: a ragged one, unless `like` is a scalar. `out_offsets` may be NULL, for no second result. */
tg_node *tg_call_for_rows(tg_builder *b, tg_call_arguments call, tg_node *like, tg_dtype dtype, tg_node **out_offsets);

/* The last axis of a dense or ragged value, as a vector and its splits. */
typedef struct tg_last_axis {
    tg_node *values, *splits;
    tg_node *outer; /* any value that has the other axes */
} tg_last_axis;

tg_last_axis tg_last_axis_of(tg_builder *b, tg_node *x);
/* Calls a routine that makes a string of each row. The rows go before any inputs that it has. */
tg_node *tg_call_on_rows(tg_builder *b, tg_call_arguments call, tg_node *x);

/* A constant scalar. */
tg_node *tg_compose_literal(tg_builder *b, const char *text);
/* A scalar that shows the rows, with `edge` items at each end of each, or all if that is negative. */
tg_node *tg_compose_ragged_summary(tg_builder *b, tg_node *x, int64_t edge);
/* Elementwise, on dense strings that broadcast. */
tg_node *tg_compose_join(tg_builder *b, int count, tg_node *const *parts, tg_bytes separator);

#endif
