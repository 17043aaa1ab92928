/* What the printer and the parser must spell alike, beyond the table of primitives. */
#ifndef TG_IR_TEXT_SPELLING_H
#define TG_IR_TEXT_SPELLING_H

#include "ir/graph.h"

enum { TG_TEXT_VERSION = 1 };

static const char *const tg_relation_names[] = {
    [TG_EQUAL] = "equal", [TG_AT_MOST] = "at_most", [TG_BROADCASTS_TO] = "broadcasts_to"};

static inline const char *tg_combiner_name(tg_primitive op) {
    return op == TG_REPLACE ? "replace" : tg_primitives[op].name;
}

/* The unsigned dtype through which an element's bits are read and written. */
static inline tg_dtype tg_bits_dtype(tg_dtype dtype) {
    return tg_dtype_is_half(dtype) ? TG_U16 : dtype == TG_F32 ? TG_U32 : TG_U64;
}

/* The NaN that is written as plain "nan". */
static inline uint64_t tg_usual_nan_bits(tg_dtype dtype) {
    if (tg_dtype_is_half(dtype)) return dtype == TG_F16 ? 0x7e00 : 0x7fc0;
    return dtype == TG_F32 ? 0x7fc00000 : 0x7ff8000000000000;
}

#endif
