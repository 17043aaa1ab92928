/* Lending a tensor to Arrow: a chain of lists, one for each axis after the first, around its flat values. A consumer
 * may move a child out of its parent, so each link owns what it points to. */
#include <stdio.h>
#include <string.h>

#include "runtime/hosted/arrow/arrow.h"
#include "runtime/routines/text/utf.h"

enum { MOST_BUFFERS = 3 };

typedef struct schema_link {
    tg_allocator allocator;
    char format[sizeof "+w:" + TG_NUMBER_TEXT_BYTES];
    struct ArrowSchema child, *children[1];
} schema_link;

typedef struct array_link {
    tg_allocator allocator;
    const void *buffers[MOST_BUFFERS];
    tg_tensor *owners[MOST_BUFFERS];
    struct ArrowArray child, *children[1];
} array_link;

static void release_schema(struct ArrowSchema *schema) {
    schema_link *link = schema->private_data;
    if (link->child.release) link->child.release(&link->child);
    tg_allocator allocator = link->allocator;
    tg_deallocate(&allocator, link, sizeof *link);
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    array_link *link = array->private_data;
    if (link->child.release) link->child.release(&link->child);
    for (int i = 0; i < MOST_BUFFERS; i++) tg_tensor_release(link->owners[i]);
    tg_allocator allocator = link->allocator;
    tg_deallocate(&allocator, link, sizeof *link);
    array->release = NULL;
}

/* Points at the link that is being filled in. */
typedef struct writer {
    struct ArrowSchema *schema;
    struct ArrowArray *array;
    const tg_allocator *allocator;
    tg_error *error;
} writer;

static bool refuse(tg_error *error, tg_status status, const char *reason) {
    tg_error_set(error, status, "cannot share a tensor through Arrow: %s", reason);
    return false;
}

static bool start_link(writer *w, const char *name, int64_t length) {
    schema_link *schema = tg_allocate_zeros(w->allocator, sizeof *schema, w->error);
    if (!schema) return false;
    schema->allocator = *w->allocator;
    schema->children[0] = &schema->child;
    *w->schema = (struct ArrowSchema){.format = schema->format,
                                      .name = name,
                                      .flags = ARROW_FLAG_NULLABLE,
                                      .children = schema->children,
                                      .release = release_schema,
                                      .private_data = schema};
    array_link *array = tg_allocate_zeros(w->allocator, sizeof *array, w->error);
    if (!array) return false;
    array->allocator = *w->allocator;
    array->children[0] = &array->child;
    *w->array = (struct ArrowArray){.length = length,
                                    .n_buffers = 1,
                                    .buffers = array->buffers,
                                    .children = array->children,
                                    .release = release_array,
                                    .private_data = array};
    return true;
}

/* With a width, unless that is negative. */
static void set_format(writer *w, const char *format, int64_t width) {
    schema_link *link = w->schema->private_data;
    snprintf(link->format, sizeof link->format, width < 0 ? "%s" : "%s%lld", format, (long long)width);
}

/* Takes over the reference, which is NULL after a failure. The buffer is the owner's data. */
static void *add_buffer(writer *w, tg_tensor *owner) {
    if (!owner) return NULL;
    array_link *link = w->array->private_data;
    link->owners[w->array->n_buffers] = owner;
    link->buffers[w->array->n_buffers++] = owner->data;
    return owner->data;
}

static void *add_zeros(writer *w, tg_dtype dtype, int64_t count) {
    return add_buffer(w, tg_tensor_create(dtype, 1, &count, NULL, w->allocator, w->error));
}

static bool enter_child(writer *w, int64_t length) {
    w->schema->n_children = w->array->n_children = 1;
    w->schema = w->schema->children[0];
    w->array = w->array->children[0];
    return start_link(w, "item", length);
}

static bool write_bits(writer *w, const tg_tensor *values) {
    uint8_t *bits = add_zeros(w, TG_U8, (w->array->length + 7) / 8);
    for (int64_t i = 0; bits && i < w->array->length; i++)
        bits[i / 8] |= (uint8_t)((((const uint8_t *)values->data)[i] != 0) << i % 8);
    return bits;
}

static bool write_strings(writer *w, tg_tensor *values) {
    const tg_string *strings = values->data;
    int64_t count = w->array->length, *offsets = add_zeros(w, TG_I64, count + 1);
    if (!offsets) return false;
    const char *start = NULL;
    bool is_text = true, is_one_piece = true;
    for (int64_t i = 0; i < count; i++) {
        offsets[i + 1] = offsets[i] + strings[i].length;
        if (!strings[i].length) continue;
        if (!start) start = strings[i].data;
        is_one_piece &= (uintptr_t)strings[i].data == (uintptr_t)start + (uintptr_t)offsets[i];
        is_text = is_text && tg_is_utf8(strings[i]);
    }
    set_format(w, is_text ? "U" : "Z", -1);
    if (start && is_one_piece) {
        add_buffer(w, tg_tensor_retain(values));
        w->array->buffers[2] = start;
        return true;
    }
    char *bytes = add_zeros(w, TG_U8, offsets[count]);
    for (int64_t i = 0; bytes && i < count; i++) {
        tg_string string = strings[i];
        if (string.data) memcpy(bytes + offsets[i], string.data, (size_t)string.length);
    }
    return bytes;
}

static bool write_fixed_lists(writer *w, int64_t width) {
    if (width > INT32_MAX) return refuse(w->error, TG_UNSUPPORTED, "an axis is too long for a list of a fixed size");
    set_format(w, "+w:", width);
    return enter_child(w, w->array->length * width);
}

/* Consumers trust the offsets, and an op may have been told not to check them. */
static bool write_lists(writer *w, const tg_tensor *ragged) {
    tg_tensor *values = ragged->parts[TG_VALUES], *splits = ragged->parts[TG_ROW_SPLITS];
    tg_tensor *checked = tg_tensor_create_ragged(values, splits, w->error);
    if (!checked) return false;
    tg_tensor_release(checked);
    if (ragged->dims[1] >= 0) return write_fixed_lists(w, ragged->dims[1]);
    set_format(w, "+L", -1);
    add_buffer(w, tg_tensor_retain(splits));
    return enter_child(w, values->dims[0]);
}

static bool write_tensor(writer *w, tg_tensor *tensor) {
    if (!start_link(w, "", tensor->dims[0])) return false;
    for (; tensor->layout == TG_RAGGED; tensor = tensor->parts[TG_VALUES])
        if (!write_lists(w, tensor)) return false;
    for (int axis = 1; axis < tensor->rank; axis++)
        if (!write_fixed_lists(w, tensor->dims[axis])) return false;
    if (tensor->dtype == TG_STRING) return write_strings(w, tensor);
    set_format(w, tg_arrow_format_of(tensor->dtype), -1);
    return tensor->dtype == TG_BOOL ? write_bits(w, tensor) : add_buffer(w, tg_tensor_retain(tensor)) != NULL;
}

static bool check_tensor(const tg_tensor *tensor, tg_error *error) {
    if (!tensor) return refuse(error, TG_INVALID_ARGUMENT, "it is NULL");
    if (tensor->layout == TG_SPARSE) return refuse(error, TG_UNSUPPORTED, "it is sparse; share its parts");
    if (!tensor->rank) return refuse(error, TG_INVALID_ARGUMENT, "it is a scalar, and an array has at least one axis");
    if (tensor->dtype == TG_STRING || tg_arrow_format_of(tensor->dtype)) return true;
    return refuse(error, TG_UNSUPPORTED, "Arrow has no such dtype");
}

static tg_tensor *on_host(const tg_tensor *part, const void *allocator, tg_error *error) {
    return part->device ? tg_tensor_to_host(part, allocator, error) : tg_tensor_retain((tg_tensor *)part);
}

tg_status tg_tensor_to_arrow(tg_tensor *tensor, struct ArrowSchema *out_schema, struct ArrowArray *out_array,
                             tg_error *error) {
    tg_error unread;
    if (!error) error = &unread;
    if (!out_schema || !out_array) return tg_error_set(error, TG_INVALID_ARGUMENT, "an Arrow struct is NULL");
    *out_schema = (struct ArrowSchema){0};
    *out_array = (struct ArrowArray){0};
    if (!check_tensor(tensor, error)) return error->status;
    tg_tensor *lent = tg_tensor_convert_parts(tensor, on_host, &tensor->allocator, error);
    bool written = lent && write_tensor(&(writer){out_schema, out_array, &tensor->allocator, error}, lent);
    tg_tensor_release(lent);
    if (written) return TG_OK;
    if (out_schema->release) release_schema(out_schema);
    if (out_array->release) release_array(out_array);
    return error->status;
}
