/* Looking at a tensor's values, one at a time or as text. */
#include <math.h>
#include <stdio.h>

#include "runtime/hosted/escape.h"
#include "runtime/irregular.h"
#include "runtime/tensor.h"

enum { EDGE_ITEMS = 3 };

typedef struct printer {
    const tg_tensor *tensor;
    bool summarise;
    char *buffer;
    size_t capacity, length;
} printer;

double tg_tensor_get(const tg_tensor *tensor, int64_t position) {
    if (position < 0 || position >= tg_tensor_element_count(tensor) || tensor->dtype == TG_STRING) return NAN;
    size_t width = tg_dtype_size(tensor->dtype), offset_bytes = (size_t)position * width;
    tg_number copy[2];
    if (tensor->device && !tg_tensor_download(tensor, offset_bytes, copy, width)) return NAN;
    const void *element = tensor->device ? (const void *)copy : (const char *)tg_tensor_data(tensor) + offset_bytes;
    return tg_number_cast(tg_number_load(tensor->dtype, element, 0), tensor->dtype, TG_F64).f;
}

static void put(printer *out, const char *text) {
    for (; *text; text++, out->length++)
        if (out->length + 1 < out->capacity) out->buffer[out->length] = *text;
}

static void put_number(printer *out, tg_dtype dtype, tg_number number) {
    char text[TG_NUMBER_TEXT_BYTES];
    tg_number_format(dtype, number, text);
    put(out, text);
}

static void put_string(printer *out, tg_string string) {
    put(out, "\"");
    for (int64_t i = 0; i < string.length;) {
        const char *next = string.data + i;
        int plain = (int)tg_plain_character_bytes(next, (size_t)(string.length - i));
        char text[sizeof "\\xff" + 1];
        if (plain)
            snprintf(text, sizeof text, "%s%.*s", *next == '"' || *next == '\\' ? "\\" : "", plain, next);
        else
            snprintf(text, sizeof text, "\\x%02x", (unsigned char)*next);
        put(out, text);
        i += plain ? plain : 1;
    }
    put(out, "\"");
}

static void put_element(printer *out, int64_t position) {
    const tg_tensor *tensor = out->tensor;
    if (tensor->dtype == TG_STRING) {
        put_string(out, tg_tensor_get_string(tensor, position));
        return;
    }
    put_number(out, tensor->dtype, tg_number_load(tensor->dtype, tg_tensor_data(tensor), position));
    if (!tg_dtype_is(tensor->dtype, TG_COMPLEX)) return;
    tg_number imaginary = tg_number_load(tg_dtype_part(tensor->dtype), tg_tensor_data(tensor), 2 * position + 1);
    if (isnan(imaginary.f) || !signbit(imaginary.f)) put(out, "+");
    put_number(out, tensor->dtype, imaginary);
    put(out, "j");
}

static void put_type(printer *out) {
    if (out->tensor->layout == TG_SPARSE) put(out, "sparse ");
    put(out, tg_dtype_name(out->tensor->dtype));
    put(out, "[");
    for (int axis = 0; axis < out->tensor->rank; axis++) {
        if (axis) put(out, ", ");
        if (out->tensor->dims[axis] < 0)
            put(out, "ragged");
        else
            put_number(out, TG_I64, (tg_number){.i = out->tensor->dims[axis]});
    }
    put(out, "]");
}

/* Each row gets a line, indented to stand under the row above. */
static void put_separator(printer *out, int axis) {
    bool within_row = axis == out->tensor->rank - 1;
    put(out, within_row ? ", " : ",\n");
    for (int depth = 0; !within_row && depth <= axis; depth++) put(out, " ");
}

/* Writes "..." in place of the middle of a long axis, and moves to the last item of that. */
static bool skips(printer *out, int64_t *item, int64_t size) {
    if (!out->summarise || *item != EDGE_ITEMS || *item >= size - EDGE_ITEMS) return false;
    put(out, "...");
    *item = size - EDGE_ITEMS - 1;
    return true;
}

/* What a row holds, among the blocks of the next axis. Splits that nobody has checked are kept in bounds. */
static int64_t find_row(const tg_tensor *tensor, int axis, int64_t row, int64_t *out_first) {
    if (axis == 0 || axis > tg_tensor_ragged_rank(tensor)) {
        *out_first = row * tensor->dims[axis];
        return tensor->dims[axis];
    }
    while (--axis > 0) tensor = tensor->parts[TG_VALUES];
    const int64_t *splits = tg_tensor_data(tensor->parts[TG_ROW_SPLITS]);
    *out_first = tg_max(splits[row], 0);
    return tg_max(tg_min(splits[row + 1], tensor->parts[TG_VALUES]->dims[0]), *out_first) - *out_first;
}

/* `position` counts blocks of the axes from `axis` on. */
static void put_values(printer *out, int axis, int64_t position) {
    const tg_tensor *tensor = out->tensor;
    if (axis == tensor->rank) {
        put_element(out, position);
        return;
    }
    int64_t first, size = find_row(tensor, axis, position, &first);
    put(out, "[");
    for (int64_t i = 0; i < size; i++) {
        if (i) put_separator(out, axis);
        if (!skips(out, &i, size)) put_values(out, axis + 1, first + i);
    }
    put(out, "]");
}

/* Each stored element gets a line, after its index. */
static void put_entries(printer *out) {
    const tg_tensor *indices = out->tensor->parts[TG_INDICES];
    int64_t count = indices->dims[0], rank = indices->dims[1];
    if (!count) put(out, " {}");
    for (int64_t i = 0; i < count; i++) {
        put(out, i ? ",\n " : "\n{");
        if (skips(out, &i, count)) continue;
        put(out, "[");
        for (int64_t axis = 0; axis < rank; axis++) {
            if (axis) put(out, ", ");
            put_number(out, TG_I64, tg_number_load(TG_I64, tg_tensor_data(indices), i * rank + axis));
        }
        put(out, "]: ");
        put_element(out, i);
    }
    if (count) put(out, "}");
}

static void put_tensor(printer *out) {
    const tg_tensor *tensor = out->tensor;
    put_type(out);
    if (tensor->layout == TG_SPARSE) {
        put_entries(out);
    } else if (tensor->layout == TG_RAGGED ? !tensor->dims[0] : !tensor->size_bytes) {
        put(out, " []");
    } else {
        put(out, tensor->rank > 1 ? "\n" : " ");
        put_values(out, 0, 0);
    }
}

static void put_device_tensor(printer *out) {
    tg_error error;
    tg_tensor *copy = tg_tensor_to_host(out->tensor, &out->tensor->allocator, &error);
    if (copy) {
        out->tensor = copy;
        put_tensor(out);
    } else {
        put_type(out);
        put(out, " ");
        put(out, error.message);
    }
    tg_tensor_release(copy);
}

static bool is_on_device(const tg_tensor *tensor) {
    for (int i = 0; i < tg_part_count(tensor->layout); i++)
        if (is_on_device(tensor->parts[i])) return true;
    return tensor->device;
}

size_t tg_tensor_format(const tg_tensor *tensor, int64_t max_elements, char *buffer, size_t capacity) {
    int64_t count = tg_tensor_element_count(tensor);
    for (const tg_tensor *level = tensor; tg_tensor_layout(level) == TG_RAGGED; level = level->parts[TG_VALUES])
        count = tg_max(count, level->dims[0]);
    bool summarise = max_elements > 0 && count > max_elements;
    printer out = {tensor, summarise, buffer, buffer ? capacity : 0, 0};
    if (tensor) (is_on_device(tensor) ? put_device_tensor : put_tensor)(&out);
    if (buffer && capacity) buffer[out.length < capacity ? out.length : capacity - 1] = '\0';
    return out.length;
}
