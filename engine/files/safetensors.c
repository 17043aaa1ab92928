/* safetensors: the size of a JSON header in 8 bytes, that header, and the tensors' bytes with no gap between them. */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "engine/files/formats.h"
#include "ir/support/output.h"

enum { SIZE_BYTES = 8, LARGEST_HEADER_BYTES = 100000000 };
static const char metadata_key[] = "__metadata__";

static const char *const dtype_names[TG_DTYPE_COUNT] = {
    [TG_BOOL] = "BOOL", [TG_I8] = "I8",   [TG_I16] = "I16", [TG_I32] = "I32", [TG_I64] = "I64",
    [TG_U8] = "U8",     [TG_U16] = "U16", [TG_U32] = "U32", [TG_U64] = "U64", [TG_F16] = "F16",
    [TG_BF16] = "BF16", [TG_F32] = "F32", [TG_F64] = "F64", [TG_C64] = "C64",
};

static void release_json(void *json) { json_decref(json); }

/* ---- Reading ---- */

typedef struct entry {
    const char *name, *dtype;
    const json_t *shape;
    json_int_t begin, end;
} entry;

bool tg_is_safetensors(const tg_mapping *file) {
    /* The high half of the size is 0, since no header reaches 4 GB. */
    return file->size_bytes > SIZE_BYTES && file->bytes[SIZE_BYTES] == '{' && memcmp(file->bytes + 4, "\0\0\0", 4) == 0;
}

static json_t *read_header(tg_arena *arena, const char *path, const tg_mapping *file, size_t *out_data_offset) {
    if (!tg_is_safetensors(file)) tg_throw(arena->trap, TG_BAD_FILE, "%s: not a safetensors file", path);
    uint64_t size_bytes;
    memcpy(&size_bytes, file->bytes, SIZE_BYTES);
    if (size_bytes > LARGEST_HEADER_BYTES || size_bytes > file->size_bytes - SIZE_BYTES)
        tg_throw(arena->trap, TG_BAD_FILE, "%s: damaged: its header claims %llu bytes", path,
                 (unsigned long long)size_bytes);
    json_error_t fault;
    json_t *header = json_loadb((const char *)file->bytes + SIZE_BYTES, size_bytes, JSON_REJECT_DUPLICATES, &fault);
    if (!header)
        tg_throw(arena->trap, TG_BAD_FILE, "%s: damaged: at byte %d of its header: %s", path, fault.position,
                 fault.text);
    tg_arena_defer(arena, release_json, header);
    json_object_del(header, metadata_key);
    *out_data_offset = SIZE_BYTES + size_bytes;
    return header;
}

static int by_place(const void *a, const void *b) {
    const entry *x = a, *y = b;
    return x->begin != y->begin ? (x->begin > y->begin) - (x->begin < y->begin) : (x->end > y->end) - (x->end < y->end);
}

static entry *list_entries(tg_arena *arena, const char *path, json_t *header) {
    entry *entries = TG_NEW(arena, entry, json_object_size(header)), *e = entries;
    for (void *item = json_object_iter(header); item; item = json_object_iter_next(header, item), e++) {
        json_error_t fault;
        e->name = json_object_iter_key(item);
        if (json_unpack_ex(json_object_iter_value(item), &fault, 0, "{s:s, s:o, s:[II!]}", "dtype", &e->dtype, "shape",
                           &e->shape, "data_offsets", &e->begin, &e->end) != 0)
            tg_throw(arena->trap, TG_BAD_FILE, "%s: \"%s\": damaged: %s", path, e->name, fault.text);
    }
    qsort(entries, json_object_size(header), sizeof *entries, by_place);
    return entries;
}

static tg_file_layout layout_of(tg_stream *stream, const entry *e) {
    int dtype = 0;
    while (dtype < TG_DTYPE_COUNT && !(dtype_names[dtype] && strcmp(dtype_names[dtype], e->dtype) == 0)) dtype++;
    if (dtype == TG_DTYPE_COUNT) tg_stream_fail(stream, TG_UNSUPPORTED, "Tengra has no dtype for %s", e->dtype);
    if (!json_is_array(e->shape)) tg_stream_fail(stream, TG_BAD_FILE, "damaged: its shape is no list");
    if (json_array_size(e->shape) > TG_MAX_RANK)
        tg_stream_fail(stream, TG_UNSUPPORTED, "has more than %d axes", TG_MAX_RANK);
    tg_file_layout layout = {(tg_dtype)dtype, .rank = (int)json_array_size(e->shape)};
    for (int axis = 0; axis < layout.rank; axis++) {
        const json_t *size = json_array_get(e->shape, (size_t)axis);
        layout.dims[axis] = json_is_integer(size) ? json_integer_value(size) : -1;
        if (layout.dims[axis] < 0)
            tg_stream_fail(stream, TG_BAD_FILE, "damaged: size %d of its shape is no count", axis);
    }
    return layout;
}

static void check_places(tg_arena *arena, const char *path, const entry *entries, int count, size_t data_bytes) {
    json_int_t next = 0;
    for (const entry *e = entries; e < entries + count; next = e++->end)
        if (e->begin != next || e->end < e->begin)
            tg_throw(arena->trap, TG_BAD_FILE,
                     "%s: \"%s\": damaged: its data does not start where the last tensor's ends", path, e->name);
    if ((uint64_t)next != data_bytes)
        tg_throw(arena->trap, TG_BAD_FILE, "%s: damaged: it holds %zu bytes of data, and its header claims %lld", path,
                 data_bytes, (long long)next);
}

tg_named_tensors tg_safetensors_parse(tg_arena *arena, const char *path, const tg_mapping *file, const char *only) {
    size_t data_offset;
    json_t *header = read_header(arena, path, file, &data_offset);
    int count = (int)json_object_size(header), found = 0;
    const entry *entries = list_entries(arena, path, header);
    check_places(arena, path, entries, count, file->size_bytes - data_offset);
    if (count == 1) only = NULL;
    if (only && !json_object_get(header, only))
        tg_throw(arena->trap, TG_INVALID_ARGUMENT, "%s: has no tensor \"%s\"", path, only);

    const char **names = TG_NEW(arena, const char *, count);
    tg_tensor **tensors = TG_NEW(arena, tg_tensor *, count);
    for (const entry *e = entries; e < entries + count; e++) {
        if (only && strcmp(only, e->name) != 0) continue;
        tg_stream stream = tg_stream_over(arena, tg_arena_printf(arena, "%s: \"%s\"", path, e->name),
                                          file->bytes + data_offset + e->begin, (size_t)(e->end - e->begin));
        tg_file_layout layout = layout_of(&stream, e);
        names[found] = e->name;
        tensors[found++] = tg_stream_read_elements(&stream, &layout);
    }
    return (tg_named_tensors){found, names, tensors};
}

/* ---- Writing ---- */

/* Wider elements go first, so that each tensor is aligned for whoever maps the file. */
static int *order_by_width(tg_arena *arena, const tg_named_tensors *contents) {
    int *order = TG_NEW(arena, int, contents->count), count = 0;
    for (size_t width = sizeof(int64_t); width; width /= 2)
        for (int i = 0; i < contents->count; i++)
            if (tg_dtype_alignment(tg_tensor_dtype(contents->tensors[i])) == width) order[count++] = i;
    return order;
}

static void describe(tg_arena *arena, const char *path, json_t *header, const char *name, const tg_tensor *tensor,
                     json_int_t begin) {
    const char *dtype = dtype_names[tg_tensor_dtype(tensor)];
    if (!dtype)
        tg_throw(arena->trap, TG_UNSUPPORTED, "%s: \"%s\": safetensors has no dtype for %s", path, name,
                 tg_dtype_name(tg_tensor_dtype(tensor)));
    if (json_object_get(header, name) || strcmp(name, metadata_key) == 0)
        tg_throw(arena->trap, TG_INVALID_ARGUMENT, "%s: the name \"%s\" is taken", path, name);
    json_t *shape = json_array();
    bool failed = false;
    for (int axis = 0; axis < tg_tensor_rank(tensor); axis++)
        failed |= json_array_append_new(shape, json_integer(tg_tensor_dims(tensor)[axis])) != 0;
    json_t *described = json_pack("{s:s, s:o, s:[II]}", "dtype", dtype, "shape", shape, "data_offsets", begin,
                                  begin + (json_int_t)tg_tensor_size_bytes(tensor));
    if (json_object_set_new(header, name, described) != 0 || failed)
        tg_throw(arena->trap, TG_INVALID_ARGUMENT, "%s: the name \"%s\" is not UTF-8, or memory ran out", path, name);
}

void tg_safetensors_store(tg_arena *arena, const char *path, const tg_named_tensors *contents) {
    const int *order = order_by_width(arena, contents);
    json_t *header = json_object();
    tg_arena_defer(arena, release_json, header);
    json_int_t begin = 0;
    for (int i = 0; i < contents->count; i++) {
        describe(arena, path, header, contents->names[order[i]], contents->tensors[order[i]], begin);
        begin += (json_int_t)tg_tensor_size_bytes(contents->tensors[order[i]]);
    }
    size_t text_bytes = json_dumpb(header, NULL, 0, JSON_COMPACT);
    uint64_t padded_bytes = (text_bytes + SIZE_BYTES - 1) / SIZE_BYTES * SIZE_BYTES;
    if (padded_bytes > LARGEST_HEADER_BYTES)
        tg_throw(arena->trap, TG_UNSUPPORTED, "%s: there are too many tensors", path);
    char *text = memset(TG_NEW(arena, char, padded_bytes), ' ', padded_bytes);
    if (!text_bytes || !json_dumpb(header, text, text_bytes, JSON_COMPACT))
        tg_throw(arena->trap, TG_OUT_OF_MEMORY, "%s: out of memory for the header", path);

    tg_output_file *file = tg_output_open(arena, path);
    tg_output_write(file, &padded_bytes, SIZE_BYTES);
    tg_output_write(file, text, padded_bytes);
    for (int i = 0; i < contents->count; i++)
        tg_output_write(file, tg_tensor_data(contents->tensors[order[i]]),
                        tg_tensor_size_bytes(contents->tensors[order[i]]));
    tg_output_commit_durably(file);
}
