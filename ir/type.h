/* The type of a dense value: a dtype, and a size for each axis. */
#ifndef TG_IR_TYPE_H
#define TG_IR_TYPE_H

#include "ir/size.h"

typedef struct tg_shape {
    int rank;
    tg_size dims[TG_MAX_RANK];
} tg_shape;

typedef struct tg_type {
    tg_dtype dtype;
    tg_shape shape;
} tg_type;

/* These two throw beyond TG_MAX_RANK. */
tg_shape tg_shape_from_dims(tg_sizes *sizes, int rank, const int64_t *dims);
void tg_shape_append(tg_sizes *sizes, tg_shape *shape, tg_size dim);

/* False if a size is symbolic. */
bool tg_shape_to_dims(const tg_shape *shape, int64_t out_dims[TG_MAX_RANK]);
/* -1 if a size is symbolic. Saturates. */
int64_t tg_shape_static_elements(const tg_shape *shape);

bool tg_shape_equal(const tg_shape *a, const tg_shape *b);
/* The product of dims [begin, end). */
tg_size tg_shape_product(tg_sizes *sizes, const tg_shape *shape, int begin, int end);
static inline tg_size tg_shape_elements(tg_sizes *sizes, const tg_shape *shape) {
    return tg_shape_product(sizes, shape, 0, shape->rank);
}

/* As "f32[batch, 784]". */
void tg_type_print(tg_text *text, const tg_type *type);
const char *tg_type_string(tg_arena *arena, const tg_type *type);

#endif
