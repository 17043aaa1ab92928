/* Making a tensor of Arrow data, from the outside in. Each level says which spans of the next it is made of, so slices,
 * chunks, nulls and dictionaries all come to the same thing, and whatever is one span can be shared. */
#include <string.h>

#include "runtime/hosted/arrow/arrow.h"

int64_t tg_arrow_load_index(tg_dtype dtype, const void *buffer, int64_t position) {
    int64_t aligned;
    size_t width = tg_dtype_size(dtype);
    memcpy(&aligned, (const char *)buffer + (size_t)position * width, width);
    return tg_number_load(dtype, &aligned, 0).i;
}

static void release_source(void *arrow) { tg_arrow_release(arrow); }

void tg_arrow_attach(tg_arrow_reader *r, tg_tensor *tensor) {
    tensor->release = release_source;
    tensor->owner = tg_arrow_retain(r->arrow->root);
}

tg_tensor *tg_arrow_share(tg_arrow_reader *r, tg_dtype dtype, int64_t count, const void *data) {
    tg_tensor *tensor = tg_tensor_wrap(dtype, 1, &count, (void *)data, NULL, NULL, r->allocator, r->error);
    if (tensor) tg_arrow_attach(r, tensor);
    return tensor;
}

/* ---- Spans ---- */

static bool add_span(tg_arrow_reader *r, tg_arrow_spans *spans, tg_arrow_span span) {
    if (!span.count) return true;
    if (!span.array && !r->fill) return tg_arrow_blame(r, spans->element_count, "has a null, and there is no fill");
    if (__builtin_add_overflow(spans->element_count, span.count, &spans->element_count)) {
        tg_error_set(r->error, TG_OUT_OF_MEMORY, "the Arrow data has too many elements");
        return false;
    }
    tg_arrow_span *last = spans->count ? &spans->items[spans->count - 1] : NULL;
    if (last && last->array == span.array && (!span.array || last->first + last->count == span.first)) {
        last->count += span.count;
        return true;
    }
    tg_arrow_span *items =
        tg_arrow_grow(spans->items, spans->count, &spans->capacity, sizeof span, r->allocator, r->error);
    if (!items) return false;
    spans->items = items;
    items[spans->count++] = span;
    return true;
}

static bool is_valid(const uint8_t *bits, int64_t position) { return bits[position / 8] >> position % 8 & 1; }

/* Adds elements as their parent counts them, cut where they start or stop being null. */
static bool add_elements(tg_arrow_reader *r, tg_arrow_spans *spans, const struct ArrowArray *array, int64_t first,
                         int64_t count) {
    if (!array || spans->all_null) return add_span(r, spans, (tg_arrow_span){.count = count});
    first += array->offset;
    const uint8_t *bits = array->null_count ? array->buffers[0] : NULL;
    if (!bits) return add_span(r, spans, (tg_arrow_span){array, first, count});
    for (int64_t end = first + count, next = first; first < end; first = next) {
        bool valid = is_valid(bits, first);
        while (next < end && is_valid(bits, next) == valid) next++;
        if (!add_span(r, spans, (tg_arrow_span){valid ? array : NULL, first, next - first})) return false;
    }
    return true;
}

/* False if there can be no tensor of such elements. */
static bool start_spans(tg_arrow_reader *r, const struct ArrowSchema *schema, tg_arrow_spans *out_spans) {
    tg_arrow_kind kind = tg_arrow_type_of(schema).kind;
    *out_spans = (tg_arrow_spans){.all_null = kind == TG_ARROW_NULL};
    if (kind != TG_ARROW_UNKNOWN) return true;
    tg_error_set(r->error, TG_UNSUPPORTED, "no tensor holds the Arrow type \"%s\"%s", schema->format,
                 schema->format[0] == 'd' ? " (decimals)" : "");
    tg_arrow_append_column(r->arrow, r->error);
    tg_error_append(r->error, ": cast it first");
    return false;
}

static void free_spans(tg_arrow_reader *r, tg_arrow_spans *spans) {
    tg_deallocate(r->allocator, spans->items, (size_t)spans->capacity * sizeof *spans->items);
}

/* ---- Levels ---- */

/* Elements of one type. `turn` counts the structs around them. */
typedef struct level {
    const struct ArrowSchema *schema;
    int turn;
    tg_arrow_spans spans;
} level;

static tg_tensor *read_level(tg_arrow_reader *r, const level *at);

/* A struct's field, or the values of lists that have `width` each. */
static tg_tensor *read_child(tg_arrow_reader *r, const level *at, int child, int64_t width, int turn) {
    level inner = {.schema = at->schema->children[child], .turn = turn};
    bool fine = start_spans(r, inner.schema, &inner.spans);
    for (int64_t i = 0; fine && i < at->spans.count; i++) {
        tg_arrow_span span = at->spans.items[i];
        int64_t count;
        if (__builtin_mul_overflow(span.count, width, &count)) count = INT64_MAX; /* of nulls, which no memory holds */
        fine =
            add_elements(r, &inner.spans, span.array ? span.array->children[child] : NULL, span.first * width, count);
    }
    tg_tensor *values = fine ? read_level(r, &inner) : NULL;
    free_spans(r, &inner.spans);
    r->fault_at /= tg_max(width, 1);
    return values;
}

static tg_tensor *read_dictionary(tg_arrow_reader *r, const level *at, tg_dtype index_dtype) {
    level inner = {.schema = at->schema->dictionary, .turn = at->turn};
    bool fine = start_spans(r, inner.schema, &inner.spans);
    for (int64_t i = 0; fine && i < at->spans.count; i++) {
        tg_arrow_span span = at->spans.items[i];
        if (!span.array) fine = add_span(r, &inner.spans, span);
        for (int64_t k = span.first; fine && span.array && k < span.first + span.count; k++) {
            int64_t index = tg_arrow_load_index(index_dtype, span.array->buffers[1], k);
            fine = index >= 0 && index < span.array->dictionary->length
                       ? add_elements(r, &inner.spans, span.array->dictionary, index, 1)
                       : tg_arrow_blame(r, inner.spans.element_count, "has an index that is outside its dictionary");
        }
    }
    tg_tensor *values = fine ? read_level(r, &inner) : NULL;
    free_spans(r, &inner.spans);
    return values;
}

/* Takes over both references. Either may be NULL after a failure. */
static tg_tensor *partition(tg_arrow_reader *r, tg_tensor *values, tg_tensor *splits, int64_t row_length) {
    tg_tensor *ragged =
        values && splits ? tg_tensor_assemble(TG_RAGGED, (tg_tensor *[]){values, splits}, row_length, r->error) : NULL;
    tg_tensor_release(values);
    tg_tensor_release(splits);
    return ragged;
}

static tg_tensor *allocate_splits(tg_arrow_reader *r, const level *at) {
    int64_t count = tg_min(at->spans.element_count, INT64_MAX - 1) + 1;
    return tg_tensor_create(TG_I64, 1, &count, NULL, r->allocator, r->error);
}

static void release_values(void *tensor) { tg_tensor_release(tensor); }

static tg_tensor *read_fixed_list(tg_arrow_reader *r, const level *at, int64_t width) {
    tg_tensor *values = read_child(r, at, 0, width, at->turn);
    if (!values) return NULL;
    if (values->layout == TG_RAGGED) {
        tg_tensor *splits = allocate_splits(r, at);
        for (int64_t i = 0; splits && i < splits->dims[0]; i++) ((int64_t *)splits->data)[i] = i * width;
        return partition(r, values, splits, width);
    }
    int64_t dims[TG_MAX_RANK + 1] = {at->spans.element_count, width};
    memcpy(dims + 2, values->dims + 1, (size_t)(values->rank - 1) * sizeof *dims);
    tg_tensor *rows = tg_tensor_wrap(values->dtype, values->rank + 1, dims, values->data, release_values, values,
                                     r->allocator, r->error);
    if (!rows) tg_tensor_release(values);
    return rows;
}

/* Adds the values of the span's rows, the first of which is number `row`, and notes in `splits` where each ends. */
static bool add_rows(tg_arrow_reader *r, tg_arrow_type type, tg_arrow_span span, int64_t row, int64_t *splits,
                     tg_arrow_spans *values) {
    for (int64_t k = span.first; k < span.first + span.count; k++, row++) {
        int64_t first = 0, count = 0;
        if (span.array) {
            const void **buffers = span.array->buffers;
            first = tg_arrow_load_index(type.dtype, buffers[1], k);
            count = type.kind == TG_ARROW_LIST_VIEW
                        ? tg_arrow_load_index(type.dtype, buffers[2], k)
                        : tg_max(tg_arrow_load_index(type.dtype, buffers[1], k + 1), -1) - tg_max(first, 0);
            if (first < 0 || count < 0 || count > span.array->children[0]->length - first)
                return tg_arrow_blame(r, row, "has offsets that fall, or that reach beyond the values");
        }
        if (count && !add_elements(r, values, span.array->children[0], first, count)) {
            r->fault_at = row;
            return false;
        }
        splits[row + 1] = values->element_count;
    }
    return true;
}

/* Arrow's own offsets, if they are the same as the splits. */
static const void *find_equal_offsets(const level *at, tg_arrow_type type) {
    if (type.kind != TG_ARROW_LIST || type.dtype != TG_I64 || at->spans.count != 1 || !at->spans.items->array)
        return NULL;
    const char *offsets =
        (const char *)at->spans.items->array->buffers[1] + at->spans.items->first * (int)sizeof(int64_t);
    return (uintptr_t)offsets % sizeof(int64_t) == 0 && tg_arrow_load_index(TG_I64, offsets, 0) == 0 ? offsets : NULL;
}

static tg_tensor *read_list(tg_arrow_reader *r, const level *at, tg_arrow_type type) {
    level inner = {.schema = at->schema->children[0], .turn = at->turn};
    tg_tensor *splits = allocate_splits(r, at);
    bool fine = splits && start_spans(r, inner.schema, &inner.spans);
    for (int64_t i = 0, row = 0; fine && i < at->spans.count; row += at->spans.items[i++].count)
        fine = add_rows(r, type, at->spans.items[i], row, splits->data, &inner.spans);
    tg_tensor *values = fine ? read_level(r, &inner) : NULL;
    free_spans(r, &inner.spans);
    if (fine && r->fault) {
        int64_t row = 0;
        while (((const int64_t *)splits->data)[row + 1] <= r->fault_at) row++;
        r->fault_at = row;
    }
    const void *offsets = values ? find_equal_offsets(at, type) : NULL;
    if (offsets) {
        tg_tensor_release(splits);
        splits = tg_arrow_share(r, TG_I64, at->spans.element_count + 1, offsets);
    }
    return partition(r, values, splits, -1);
}

static tg_tensor *read_level(tg_arrow_reader *r, const level *at) {
    tg_arrow_type type = tg_arrow_type_of(at->schema);
    if (at->schema->dictionary) return read_dictionary(r, at, type.dtype);
    if (type.kind == TG_ARROW_STRUCT) return read_child(r, at, r->arrow->turns[at->turn], 1, at->turn + 1);
    if (type.kind == TG_ARROW_FIXED_LIST) return read_fixed_list(r, at, type.width);
    if (type.kind == TG_ARROW_LIST || type.kind == TG_ARROW_LIST_VIEW) return read_list(r, at, type);
    return tg_arrow_read_leaves(r, type, &at->spans);
}

static bool check_arguments(const tg_arrow *arrow, const tg_tensor *fill, tg_error *error) {
    if (tg_arrow_column_count(arrow) >= 0)
        tg_error_set(error, TG_INVALID_ARGUMENT, "the Arrow data has columns: make a tensor of one of them");
    else if (fill && (fill->rank || fill->device || fill->layout != TG_DENSE))
        tg_error_set(error, TG_INVALID_ARGUMENT, "the fill must be a scalar on the host");
    else
        return true;
    return false;
}

tg_tensor *tg_tensor_from_arrow(tg_arrow *arrow, tg_tensor *fill, tg_error *error) {
    if (!arrow || !check_arguments(arrow, fill, error)) return NULL;
    const tg_arrow *root = arrow->root;
    tg_arrow_reader r = {.arrow = arrow, .fill = fill, .allocator = &root->allocator, .error = error};
    level rows = {.schema = &root->schema};
    bool fine = start_spans(&r, rows.schema, &rows.spans);
    for (int64_t i = 0; fine && i < root->chunk_count; i++)
        fine = add_elements(&r, &rows.spans, &root->chunks[i], 0, root->chunks[i].length);
    tg_tensor *tensor = fine ? read_level(&r, &rows) : NULL;
    free_spans(&r, &rows.spans);
    if (r.fault) {
        tg_error_set(error, TG_INVALID_ARGUMENT, "row %lld", (long long)r.fault_at);
        tg_arrow_append_column(arrow, error);
        tg_error_append(error, " %s", r.fault);
    }
    return tensor;
}
