/* Taking over Arrow's structs, and finding columns in them. Their structure is checked here, once, and their contents
 * only where a tensor is made of them. */
#include <string.h>

#include "runtime/hosted/arrow/arrow.h"

/* So that no count of bytes overflows. */
#define MOST_ELEMENTS (INT64_MAX / 32)

static bool refuse(tg_error *error, const char *reason) {
    tg_error_set(error, TG_INVALID_ARGUMENT, "cannot import from Arrow: %s", reason);
    return false;
}

static bool is_list(tg_arrow_kind kind) {
    return kind == TG_ARROW_LIST || kind == TG_ARROW_FIXED_LIST || kind == TG_ARROW_LIST_VIEW;
}

static bool check_schema(const struct ArrowSchema *schema, int level, tg_error *error) {
    if (level == TG_ARROW_MOST_LEVELS) return refuse(error, "its types nest too deeply");
    if (!schema || !schema->format) return refuse(error, "a schema has no format");
    tg_arrow_type type = tg_arrow_type_of(schema);
    if (schema->n_children < 0 || schema->n_children > INT32_MAX || (schema->n_children && !schema->children) ||
        (is_list(type.kind) && schema->n_children != 1))
        return refuse(error, "a schema has the wrong number of children");
    if (schema->dictionary && (type.kind != TG_ARROW_NUMBER || !tg_dtype_is(type.dtype, TG_INTEGER)))
        return refuse(error, "a dictionary's indices are not integers");
    for (int64_t i = 0; i < schema->n_children; i++)
        if (!check_schema(schema->children[i], level + 1, error)) return false;
    return !schema->dictionary || check_schema(schema->dictionary, level + 1, error);
}

/* The first is for validity, which may be left out, as may the bytes of strings that are all empty. */
static bool has_buffers(tg_arrow_type type, const struct ArrowArray *array) {
    static const int counts[] = {[TG_ARROW_NUMBER] = 2,      [TG_ARROW_BOOL] = 2,       [TG_ARROW_BYTES] = 3,
                                 [TG_ARROW_FIXED_BYTES] = 2, [TG_ARROW_BYTES_VIEW] = 3, [TG_ARROW_LIST] = 2,
                                 [TG_ARROW_FIXED_LIST] = 1,  [TG_ARROW_LIST_VIEW] = 3,  [TG_ARROW_STRUCT] = 1};
    int count = counts[type.kind];
    if (!count) return true;
    if (array->n_buffers < count || !array->buffers) return false;
    if (!array->length || count == 1 || (type.kind == TG_ARROW_FIXED_BYTES && !type.width)) return true;
    return array->buffers[1] && (type.kind != TG_ARROW_LIST_VIEW || array->buffers[2]);
}

static bool check_array(const struct ArrowSchema *schema, const struct ArrowArray *array, tg_error *error) {
    tg_arrow_type type = tg_arrow_type_of(schema);
    if (!array || array->n_children != schema->n_children || (array->n_children && !array->children))
        return refuse(error, "an array and its schema have different children");
    if (array->length < 0 || array->offset < 0 || array->offset > MOST_ELEMENTS / tg_max(type.width, 1) - array->length)
        return refuse(error, "an array's length or offset is out of range");
    if (!has_buffers(type, array)) return refuse(error, "an array lacks a buffer");
    int64_t each = type.kind == TG_ARROW_STRUCT ? 1 : type.width;
    for (int64_t i = 0; i < array->n_children; i++) {
        if (!check_array(schema->children[i], array->children[i], error)) return false;
        if (array->length && array->children[i]->length < (array->offset + array->length) * each)
            return refuse(error, "an array's child is too short");
    }
    return !schema->dictionary || check_array(schema->dictionary, array->dictionary, error);
}

static tg_arrow *create(const tg_allocator *allocator, tg_error *error) {
    tg_arrow *arrow = tg_allocate_zeros(allocator, sizeof *arrow, error);
    if (!arrow) return NULL;
    atomic_init(&arrow->references, 1);
    arrow->allocator = tg_allocator_or_default(allocator);
    arrow->root = arrow;
    return arrow;
}

tg_arrow *tg_arrow_retain(tg_arrow *arrow) {
    atomic_fetch_add_explicit(&arrow->references, 1, memory_order_relaxed);
    return arrow;
}

void tg_arrow_release(tg_arrow *arrow) {
    if (!arrow || atomic_fetch_sub_explicit(&arrow->references, 1, memory_order_acq_rel) > 1) return;
    if (arrow->root != arrow) tg_arrow_release(arrow->root);
    for (int64_t i = 0; i < arrow->chunk_count; i++) arrow->chunks[i].release(&arrow->chunks[i]);
    if (arrow->schema.release) arrow->schema.release(&arrow->schema);
    tg_allocator allocator = arrow->allocator;
    tg_deallocate(&allocator, arrow->chunks, (size_t)arrow->chunk_capacity * sizeof *arrow->chunks);
    tg_deallocate(&allocator, arrow, sizeof *arrow);
}

static bool take_schema(tg_arrow *arrow, struct ArrowSchema *schema, tg_error *error) {
    if (!schema || !schema->release) return refuse(error, "the schema is NULL, or has been released");
    arrow->schema = *schema;
    schema->release = NULL;
    return check_schema(&arrow->schema, 0, error);
}

static bool take_chunk(tg_arrow *arrow, struct ArrowArray *array, tg_error *error) {
    if (!array || !array->release) return refuse(error, "the array is NULL, or has been released");
    if (!check_array(&arrow->schema, array, error)) return false;
    struct ArrowArray *chunks = tg_arrow_grow(arrow->chunks, arrow->chunk_count, &arrow->chunk_capacity, sizeof *chunks,
                                              &arrow->allocator, error);
    if (!chunks) return false;
    arrow->chunks = chunks;
    chunks[arrow->chunk_count++] = *array;
    array->release = NULL;
    return true;
}

void *tg_arrow_grow(void *items, int64_t count, int64_t *capacity, size_t item_bytes, const tg_allocator *allocator,
                    tg_error *error) {
    if (count < *capacity) return items;
    size_t used_bytes = (size_t)count * item_bytes;
    void *larger = tg_allocate(allocator, 2 * used_bytes + item_bytes, error);
    if (!larger) return NULL;
    if (items) memcpy(larger, items, used_bytes);
    tg_deallocate(allocator, items, used_bytes);
    *capacity = 2 * count + 1;
    return larger;
}

static tg_arrow *keep_if(bool succeeded, tg_arrow *arrow) {
    if (!succeeded) tg_arrow_release(arrow);
    return succeeded ? arrow : NULL;
}

tg_arrow *tg_arrow_import(struct ArrowSchema *schema, struct ArrowArray *array, const tg_allocator *allocator,
                          tg_error *error) {
    tg_arrow *arrow = create(allocator, error);
    bool succeeded = arrow && take_schema(arrow, schema, error) && take_chunk(arrow, array, error);
    if (schema && schema->release) schema->release(schema);
    if (array && array->release) array->release(array);
    return keep_if(succeeded, arrow);
}

static bool check_code(struct ArrowArrayStream *stream, int code, tg_error *error) {
    const char *reason = code ? stream->get_last_error(stream) : NULL;
    if (code) tg_error_set(error, TG_IO_ERROR, "an Arrow stream failed with code %d: %s", code, reason ? reason : "");
    return !code;
}

static bool take_stream(tg_arrow *arrow, struct ArrowArrayStream *stream, tg_error *error) {
    if (!stream || !stream->release) return refuse(error, "the stream is NULL, or has been released");
    struct ArrowSchema schema = {0};
    if (!check_code(stream, stream->get_schema(stream, &schema), error) || !take_schema(arrow, &schema, error))
        return false;
    for (;;) {
        struct ArrowArray chunk = {0};
        if (!check_code(stream, stream->get_next(stream, &chunk), error)) return false;
        if (!chunk.release) return true;
        if (take_chunk(arrow, &chunk, error)) continue;
        chunk.release(&chunk);
        return false;
    }
}

tg_arrow *tg_arrow_import_stream(struct ArrowArrayStream *stream, const tg_allocator *allocator, tg_error *error) {
    tg_arrow *arrow = create(allocator, error);
    bool succeeded = arrow && take_stream(arrow, stream, error);
    if (stream && stream->release) stream->release(stream);
    return keep_if(succeeded, arrow);
}

/* ---- Columns ---- */

/* The struct that is reached after so many of the turns, or NULL. */
static const struct ArrowSchema *find_struct(const tg_arrow *arrow, int turn_count) {
    const struct ArrowSchema *schema = &arrow->root->schema;
    for (int turn = 0;;) {
        tg_arrow_kind kind = tg_arrow_type_of(schema).kind;
        if (schema->dictionary)
            schema = schema->dictionary;
        else if (is_list(kind))
            schema = schema->children[0];
        else if (kind == TG_ARROW_STRUCT && turn < turn_count)
            schema = schema->children[arrow->turns[turn++]];
        else
            return kind == TG_ARROW_STRUCT ? schema : NULL;
    }
}

static const char *field_name(const struct ArrowSchema *schema, int index) {
    const char *name = schema->children[index]->name;
    return name ? name : "";
}

void tg_arrow_append_column(const tg_arrow *arrow, tg_error *error) {
    for (int turn = 0; turn < arrow->turn_count; turn++)
        tg_error_append(error, "%s%s%s", turn ? "." : " of column \"",
                        field_name(find_struct(arrow, turn), arrow->turns[turn]),
                        turn == arrow->turn_count - 1 ? "\"" : "");
}

int tg_arrow_column_count(const tg_arrow *arrow) {
    const struct ArrowSchema *schema = arrow ? find_struct(arrow, arrow->turn_count) : NULL;
    return schema ? (int)schema->n_children : -1;
}

const char *tg_arrow_column_name(const tg_arrow *arrow, int index) {
    if (index < 0 || index >= tg_arrow_column_count(arrow)) return NULL;
    return field_name(find_struct(arrow, arrow->turn_count), index);
}

tg_arrow *tg_arrow_column(tg_arrow *arrow, int index, tg_error *error) {
    if (!arrow) return NULL;
    if (!tg_arrow_column_name(arrow, index)) {
        tg_error_set(error, TG_INVALID_ARGUMENT, "there is no column %d: the Arrow data has %d", index,
                     (int)tg_max(tg_arrow_column_count(arrow), 0));
        return NULL;
    }
    tg_arrow *column = create(&arrow->allocator, error);
    if (!column) return NULL;
    column->root = tg_arrow_retain(arrow->root);
    memcpy(column->turns, arrow->turns, sizeof column->turns);
    column->turns[arrow->turn_count] = index;
    column->turn_count = arrow->turn_count + 1;
    return column;
}
