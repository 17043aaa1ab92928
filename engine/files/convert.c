#include "engine/files/convert.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine/files/stream.h"
#include "ir/support/text.h"
#include "runtime/irregular.h"

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold any 64-bit integer");

tg_tensor *tg_new_tensor(tg_arena *arena, tg_dtype dtype, int rank, const int64_t *dims) {
    return tg_arena_own_tensor(arena, tg_tensor_allocate(dtype, rank, dims, &arena->allocator, &arena->trap->error));
}

tg_tensor *tg_keep_strings(tg_arena *arena, tg_tensor *tensor) {
    if (!tg_tensor_keep_text(tensor, &arena->trap->error)) tg_rethrow(arena->trap);
    return tensor;
}

tg_tensor *tg_new_ragged(tg_arena *arena, tg_tensor *values, tg_tensor *row_splits) {
    return tg_arena_own_tensor(arena, tg_tensor_create_ragged(values, row_splits, &arena->trap->error));
}

/* ---- Types ---- */

static _Noreturn void refuse_type(tg_arena *arena, const char *text) {
    tg_throw(arena->trap, TG_INVALID_ARGUMENT, "'%s' is no type: write a dtype such as f32, or f32[n, 3]", text);
}

/* A size that is not a number may be any expression, such as "min(a, b)". Returns where it ends. */
static const char *parse_size(const char *start, tg_wanted_type *type) {
    const char *end = start;
    for (int depth = 0; *end && (depth || (*end != ',' && *end != ']')); end++) depth += (*end == '(') - (*end == ')');
    size_t length = (size_t)(end - start);
    while (length && start[length - 1] == ' ') length--;
    if (type->rank && length == strlen("ragged") && strncmp(start, "ragged", length) == 0) {
        type->layout = TG_RAGGED;
        type->ragged_rank = type->rank;
    }
    type->dims[type->rank++] = strspn(start, "0123456789") == length ? strtoll(start, NULL, 10) : TG_ANY;
    return end;
}

tg_wanted_type tg_parse_wanted_type(tg_arena *arena, const char *text) {
    static const char sparse[] = "sparse ";
    tg_wanted_type type = {text, .rank = TG_ANY};
    if (!text) return type;
    if (strncmp(text, sparse, strlen(sparse)) == 0) type.layout = TG_SPARSE;
    const char *name = text + (type.layout == TG_SPARSE ? strlen(sparse) : 0), *next = strchrnul(name, '[');
    if (!tg_dtype_from_name(tg_arena_printf(arena, "%.*s", (int)(next - name), name), &type.dtype))
        refuse_type(arena, text);
    if (!*next) return type;
    type.rank = 0;
    if (strcmp(next, "[]") == 0) return type;
    do {
        next += 1 + strspn(next + 1, " ");
        if (type.rank == TG_MAX_RANK || strchr(",]", *next)) refuse_type(arena, text);
        next = parse_size(next, &type);
    } while (*next == ',');
    if (strcmp(next, "]") != 0) refuse_type(arena, text);
    return type;
}

tg_wanted_type tg_dtype_alone(const tg_wanted_type *type) {
    return (tg_wanted_type){type->text ? tg_dtype_name(type->dtype) : NULL, type->dtype, .rank = TG_ANY};
}

/* ---- Elements ---- */

static const char *store_float(long double value, tg_dtype dtype, void *data, int64_t position) {
    double rounded = tg_dtype_part(dtype) == TG_F32 ? (float)value : (double)value;
    tg_number_store(dtype, data, position, (tg_number){.f = rounded});
    return isinf(tg_number_load(dtype, data, position).f) && !isinf(value) ? "overflows" : NULL;
}

const char *tg_store_exactly(long double value, tg_dtype dtype, void *data, int64_t position) {
    if (tg_dtype_is(dtype, TG_INEXACT)) return store_float(value, dtype, data, position);
    if (isnan(value)) return "has no value in";
    if (dtype == TG_BOOL && value != 0 && value != 1) return "is neither 0 nor 1, as it must be for";
    if (value < tg_number_lowest(dtype).i || value > tg_number_highest(dtype).u) return "overflows";
    tg_number whole = value < 0 ? (tg_number){.i = (int64_t)value} : (tg_number){.u = (uint64_t)value};
    if (value != (value < 0 ? (long double)whole.i : (long double)whole.u)) return "would lose its fraction in";
    tg_number_store(dtype, data, position, whole);
    return NULL;
}

static long double load_exactly(tg_dtype dtype, const void *data, int64_t position) {
    tg_number number = tg_number_load(dtype, data, position);
    if (tg_dtype_is(dtype, TG_INEXACT)) return number.f;
    return tg_dtype_is(dtype, TG_UNSIGNED) ? (long double)number.u : (long double)number.i;
}

static const char *convert_element(const tg_tensor *from, tg_tensor *to, int64_t position) {
    const char *problem =
        tg_store_exactly(load_exactly(from->dtype, from->data, position), to->dtype, to->data, position);
    if (problem || !tg_dtype_is(from->dtype, TG_COMPLEX)) return problem;
    long double imaginary = load_exactly(tg_dtype_part(from->dtype), from->data, 2 * position + 1);
    if (!tg_dtype_is(to->dtype, TG_COMPLEX)) return imaginary != 0 ? "would lose its imaginary part in" : NULL;
    return tg_store_exactly(imaginary, tg_dtype_part(to->dtype), to->data, 2 * position + 1);
}

static const char *describe_element(tg_arena *arena, const tg_tensor *tensor, int64_t position) {
    char value[TG_NUMBER_TEXT_BYTES];
    tg_number_format(tensor->dtype, tg_number_load(tensor->dtype, tensor->data, position), value);
    const char *index = "";
    for (int axis = tensor->rank - 1; axis >= 0; position /= tensor->dims[axis--])
        index = tg_arena_printf(arena, "%s%" PRId64 "%s", axis ? ", " : "", position % tensor->dims[axis], index);
    return tg_arena_printf(arena, "element [%s]: %s", index, value);
}

static tg_tensor *convert(tg_arena *arena, const char *place, const tg_tensor *from, tg_dtype dtype) {
    if (from->layout != TG_DENSE) {
        tg_tensor *values = convert(arena, place, from->parts[TG_VALUES], dtype);
        if (from->layout == TG_RAGGED) return tg_new_ragged(arena, values, from->parts[TG_ROW_SPLITS]);
        return tg_arena_own_tensor(arena, tg_tensor_create_sparse(from->parts[TG_INDICES], values,
                                                                  from->parts[TG_DENSE_SHAPE], &arena->trap->error));
    }
    int64_t count = tg_tensor_element_count(from);
    if (count && (from->dtype == TG_STRING || dtype == TG_STRING))
        tg_file_fail(arena, place, TG_BAD_CONVERSION, "it holds %s, which is not converted to %s",
                     tg_dtype_name(from->dtype), tg_dtype_name(dtype));
    tg_tensor *to = tg_new_tensor(arena, dtype, from->rank, from->dims);
    for (int64_t i = 0; i < count; i++) {
        const char *problem = convert_element(from, to, i);
        if (problem)
            tg_file_fail(arena, place, TG_BAD_CONVERSION, "%s %s %s", describe_element(arena, from, i), problem,
                         tg_dtype_name(dtype));
    }
    return to;
}

static bool has_shape(const tg_tensor *tensor, const tg_wanted_type *type) {
    if (tensor->layout != type->layout || tensor->rank != type->rank) return false;
    if (tensor->layout == TG_RAGGED && tg_tensor_ragged_rank(tensor) != type->ragged_rank) return false;
    for (int axis = 0; axis < type->rank; axis++)
        if (type->dims[axis] != TG_ANY && tensor->dims[axis] >= 0 && type->dims[axis] != tensor->dims[axis])
            return false;
    return true;
}

static const char *describe_type(tg_arena *arena, const tg_tensor *tensor) {
    tg_text text = {.arena = arena};
    tg_text_printf(&text, "%s%s[", tensor->layout == TG_SPARSE ? "sparse " : "", tg_dtype_name(tensor->dtype));
    for (int axis = 0; axis < tensor->rank; axis++)
        tg_text_printf(&text, "%s%s", axis ? ", " : "",
                       tensor->dims[axis] < 0 ? "ragged" : tg_arena_printf(arena, "%" PRId64, tensor->dims[axis]));
    tg_text_printf(&text, "]");
    return text.chars;
}

tg_tensor *tg_conform(tg_arena *arena, const char *place, tg_tensor *tensor, const tg_wanted_type *type) {
    if (type->rank != TG_ANY && !has_shape(tensor, type))
        tg_file_fail(arena, place, TG_INVALID_ARGUMENT, "the tensor must be %s, but is %s", type->text,
                     describe_type(arena, tensor));
    return type->text && tensor->dtype != type->dtype ? convert(arena, place, tensor, type->dtype) : tensor;
}
