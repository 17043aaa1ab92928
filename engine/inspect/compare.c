#include "engine/inspect/compare.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double f64_rtol = 1e-10, f32_rtol = 1e-4, f16_rtol = 1e-2, bf16_rtol = 5e-2;

double tg_default_rtol(const tg_region *region, bool tf32, tg_dtype matmul_dtype) {
    double rtol = f64_rtol;
    for (int id = 0; id < region->nodes.count; id++) {
        const tg_node *node = region->nodes.items[id];
        for (int i = 0; i < node->region_count; i++)
            rtol = fmax(rtol, tg_default_rtol(node->regions[i], tf32, matmul_dtype));
        if (node->in_count == 0 || tg_node_is(node, TG_VIEW) || node->op == TG_OP_GATHER) continue;
        tg_dtype dtype = tg_dtype_part(node->type.dtype);
        bool may_round = dtype == TG_F32 && node->op == TG_OP_CONTRACT;
        if (dtype == TG_F32) rtol = fmax(rtol, tf32 && may_round ? f16_rtol : f32_rtol);
        if (may_round && !tg_contraction_is_exact(node)) dtype = matmul_dtype;
        if (tg_dtype_is_half(dtype)) rtol = fmax(rtol, dtype == TG_F16 ? f16_rtol : bf16_rtol);
    }
    return rtol;
}

static int parts_of(const tg_tensor *tensor) { return tg_dtype_is(tg_tensor_dtype(tensor), TG_COMPLEX) ? 2 : 1; }

static double part_at(const tg_tensor *tensor, int64_t position, int part) {
    return tg_number_load(tg_dtype_part(tg_tensor_dtype(tensor)), tg_tensor_data(tensor),
                          position * parts_of(tensor) + part)
        .f;
}

static double magnitude_at(const tg_tensor *tensor, int64_t position) {
    return hypot(part_at(tensor, position, 0), parts_of(tensor) > 1 ? part_at(tensor, position, 1) : 0);
}

static int compare_doubles(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* An element that is small by cancellation has the rounding errors of its neighbours. Their median is not led astray by
 * a mask's huge values, and zeros do not count, since a relu makes half of a tensor those. */
static double least_scale(tg_arena *arena, const tg_tensor *tensor) {
    enum { SAMPLES = 1009 };
    tg_dtype dtype = tg_dtype_part(tg_tensor_dtype(tensor));
    double smallest_normal = dtype == TG_F64 ? DBL_MIN : dtype == TG_F16 ? 0x1p-14 : FLT_MIN;
    double *samples = TG_NEW(arena, double, SAMPLES);
    int64_t count = tg_tensor_element_count(tensor), stretch = count / SAMPLES + 1;
    size_t taken = 0;
    for (int64_t position = 0; position < count; position++) {
        double magnitude = magnitude_at(tensor, position);
        if (magnitude == 0 || !isfinite(magnitude)) continue;
        samples[taken++] = magnitude;
        position += stretch - 1;
    }
    qsort(samples, taken, sizeof *samples, compare_doubles);
    return fmax(smallest_normal, taken ? samples[(taken - 1) / 2] : 0);
}

static double error_at(const tg_tensor *reference, const tg_tensor *compiled, int64_t position, double least,
                       double atol) {
    double error = 0;
    for (int part = 0; part < parts_of(reference); part++) {
        double wanted = part_at(reference, position, part), got = part_at(compiled, position, part);
        if (wanted == got || (isnan(wanted) && isnan(got))) continue;
        if (!isfinite(wanted) || !isfinite(got)) return INFINITY;
        double magnitude = magnitude_at(reference, position);
        error = fmax(error, (fabs(wanted - got) - atol) / fmax(isfinite(magnitude) ? magnitude : fabs(wanted), least));
    }
    return error;
}

static bool is_equal_at(const tg_tensor *a, const tg_tensor *b, int64_t position) {
    tg_dtype dtype = tg_tensor_dtype(a);
    if (dtype != TG_STRING)
        return tg_number_load(dtype, tg_tensor_data(a), position).u ==
               tg_number_load(dtype, tg_tensor_data(b), position).u;
    tg_string x = tg_tensor_get_string(a, position), y = tg_tensor_get_string(b, position);
    return x.length == y.length && (!x.length || memcmp(x.data, y.data, (size_t)x.length) == 0);
}

static const char *element_text(tg_arena *arena, const tg_tensor *tensor, int64_t position) {
    enum { LONGEST_STRING = 80 };
    tg_dtype dtype = tg_tensor_dtype(tensor);
    tg_text text = {.arena = arena};
    if (dtype == TG_STRING) {
        tg_string string = tg_tensor_get_string(tensor, position);
        tg_text_quote_bytes(&text, string.data, (size_t)tg_min(string.length, LONGEST_STRING));
        return text.chars;
    }
    char parts[2][TG_NUMBER_TEXT_BYTES];
    for (int i = 0; i < parts_of(tensor); i++) {
        tg_dtype part = tg_dtype_part(dtype);
        tg_number_format(part, tg_number_load(part, tg_tensor_data(tensor), position * parts_of(tensor) + i), parts[i]);
    }
    return parts_of(tensor) > 1 ? tg_arena_printf(arena, "(%s, %s)", parts[0], parts[1])
                                : tg_arena_printf(arena, "%s", parts[0]);
}

static const char *list_text(tg_arena *arena, int count, const int64_t *numbers) {
    tg_text text = {.arena = arena};
    for (int i = 0; i < count; i++) tg_text_printf(&text, "%s%" PRId64, i ? ", " : "", numbers[i]);
    return tg_arena_printf(arena, "[%s]", tg_text_string(&text));
}

static const char *type_text(tg_arena *arena, const tg_tensor *tensor) {
    return tg_arena_printf(arena, "%s%s", tg_dtype_name(tg_tensor_dtype(tensor)),
                           list_text(arena, tg_tensor_rank(tensor), tg_tensor_dims(tensor)));
}

static const char *index_text(tg_arena *arena, const tg_tensor *tensor, int64_t position) {
    int64_t index[TG_MAX_RANK] = {0};
    for (int axis = tg_tensor_rank(tensor) - 1; axis >= 0; axis--) {
        index[axis] = position % tg_tensor_dims(tensor)[axis];
        position /= tg_tensor_dims(tensor)[axis];
    }
    return list_text(arena, tg_tensor_rank(tensor), index);
}

tg_comparison tg_compare(tg_arena *arena, const tg_tensor *reference, const tg_tensor *compiled,
                         tg_tolerance tolerance) {
    const char *type = type_text(arena, reference), *other_type = type_text(arena, compiled);
    if (strcmp(type, other_type) != 0)
        return (tg_comparison){.difference =
                                   tg_arena_printf(arena, "it is %s eager and %s compiled", type, other_type)};
    bool is_inexact = tg_dtype_is(tg_tensor_dtype(reference), TG_INEXACT);
    double least = is_inexact ? least_scale(arena, reference) : 0, largest = 0;
    int64_t count = tg_tensor_element_count(reference), different = 0, worst = 0;
    for (int64_t position = 0; position < count; position++) {
        double error = is_inexact ? error_at(reference, compiled, position, least, tolerance.atol) : 0;
        if (is_inexact ? error > largest : !different) worst = position;
        different += is_inexact ? error > tolerance.rtol : !is_equal_at(reference, compiled, position);
        largest = fmax(largest, error);
    }
    if (!different) return (tg_comparison){NULL, largest};
    return (tg_comparison){tg_arena_printf(arena,
                                           "%" PRId64 " of %" PRId64 " in %s: element %s is %s eager and %s compiled",
                                           different, count, type, index_text(arena, reference, worst),
                                           element_text(arena, reference, worst), element_text(arena, compiled, worst)),
                           largest};
}
