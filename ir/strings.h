/* Work on strings, as calls of routines. ir/build.h leads here for the operations that numbers have too. */
#ifndef TG_IR_STRINGS_H
#define TG_IR_STRINGS_H

#include "ir/build.h"

static inline bool tg_is_string(const tg_node *x) { return x->type.dtype == TG_STRING; }

/* A scalar constant, with a copy of the bytes. */
tg_node *tg_build_string(tg_builder *b, const char *bytes, int64_t length);
/* Calls a routine that has one result, of the shape that the inputs broadcast to. An input of one element is passed as
 * a scalar, and any other has that shape. */
tg_node *tg_build_elementwise_call(tg_builder *b, tg_call_arguments call, tg_dtype result_dtype);

tg_node *tg_strings_add(tg_builder *b, tg_node *x, tg_node *y);
tg_node *tg_strings_compare(tg_builder *b, tg_primitive op, tg_node *x, tg_node *y);
tg_node *tg_strings_argsort(tg_builder *b, tg_node *x, bool descending, tg_size count);
tg_node *tg_strings_search(tg_builder *b, tg_node *rows, tg_node *values, bool right);

#endif
