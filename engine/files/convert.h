/* Giving what a file holds the type that is wanted. Floats round, and nothing else may change a value. */
#ifndef TG_ENGINE_FILES_CONVERT_H
#define TG_ENGINE_FILES_CONVERT_H

#include <tengra/irregular.h>

#include "ir/support/arena.h"

enum { TG_ANY = -1 };

typedef struct tg_wanted_type {
    const char *text; /* NULL if any type will do, and then there is no dtype either */
    tg_dtype dtype;
    tg_layout layout; /* counts only with a rank */
    int rank, ragged_rank;
    int64_t dims[TG_MAX_RANK]; /* each may be TG_ANY, and so may the rank */
} tg_wanted_type;

/* `text` may be NULL. */
tg_wanted_type tg_parse_wanted_type(tg_arena *arena, const char *text);
tg_wanted_type tg_dtype_alone(const tg_wanted_type *type);
static inline bool tg_wants_strings(const tg_wanted_type *type) { return type->text && type->dtype == TG_STRING; }

/* Stores a number, or else says why not, as in "overflows". A long double holds every element exactly. */
const char *tg_store_exactly(long double value, tg_dtype dtype, void *data, int64_t position);

/* The tensor itself, or a copy of the wanted dtype. Throws if it cannot have the type. */
tg_tensor *tg_conform(tg_arena *arena, const char *place, tg_tensor *tensor, const tg_wanted_type *type);

/* An uninitialised tensor, owned by the arena. */
tg_tensor *tg_new_tensor(tg_arena *arena, tg_dtype dtype, int rank, const int64_t *dims);
/* Has a tensor of strings copy the bytes that it points to. Returns it. */
tg_tensor *tg_keep_strings(tg_arena *arena, tg_tensor *tensor);
tg_tensor *tg_new_ragged(tg_arena *arena, tg_tensor *values, tg_tensor *row_splits);

#endif
