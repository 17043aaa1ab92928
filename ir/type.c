#include "ir/type.h"

void tg_shape_append(tg_sizes *sizes, tg_shape *shape, tg_size dim) {
    if (shape->rank >= TG_MAX_RANK)
        tg_throw(sizes->arena->trap, TG_UNSUPPORTED, "a tensor cannot have more than %d axes", TG_MAX_RANK);
    shape->dims[shape->rank++] = dim;
}

tg_shape tg_shape_from_dims(tg_sizes *sizes, int rank, const int64_t *dims) {
    tg_shape shape = {0};
    for (int i = 0; i < rank; i++) tg_shape_append(sizes, &shape, tg_size_constant(sizes, dims[i]));
    return shape;
}

bool tg_shape_to_dims(const tg_shape *shape, int64_t out_dims[TG_MAX_RANK]) {
    for (int i = 0; i < shape->rank; i++) {
        if (!tg_size_is_constant(shape->dims[i])) return false;
        out_dims[i] = shape->dims[i]->value;
    }
    return true;
}

int64_t tg_shape_static_elements(const tg_shape *shape) {
    int64_t dims[TG_MAX_RANK], count = 1;
    if (!tg_shape_to_dims(shape, dims)) return -1;
    for (int i = 0; i < shape->rank; i++)
        if (__builtin_mul_overflow(count, dims[i], &count)) count = INT64_MAX;
    return count;
}

bool tg_shape_equal(const tg_shape *a, const tg_shape *b) {
    if (a->rank != b->rank) return false;
    for (int i = 0; i < a->rank; i++)
        if (a->dims[i] != b->dims[i]) return false;
    return true;
}

tg_size tg_shape_product(tg_sizes *sizes, const tg_shape *shape, int begin, int end) {
    tg_size product = tg_size_constant(sizes, 1);
    for (int i = begin; i < end; i++) product = tg_size_mul(sizes, product, shape->dims[i]);
    return product;
}

void tg_type_print(tg_text *text, const tg_type *type) {
    tg_text_printf(text, "%s[", tg_dtype_name(type->dtype));
    for (int i = 0; i < type->shape.rank; i++) {
        if (i) tg_text_printf(text, ", ");
        tg_size_print(text, type->shape.dims[i]);
    }
    tg_text_printf(text, "]");
}

const char *tg_type_string(tg_arena *arena, const tg_type *type) {
    tg_text text = {.arena = arena};
    tg_type_print(&text, type);
    return tg_text_string(&text);
}
