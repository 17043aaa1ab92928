/* safetensors: the size of a JSON header in 8 bytes, that header, and the tensors' bytes with no gap between them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/files/formats.h"
#include "engine/files/json_tree.h"
#include "ir/support/mapping.h"
#include "runtime/routines/text/utf.h"

enum { SIZE_BYTES = 8, LARGEST_HEADER_BYTES = 100000000 };
static const char metadata_key[] = "__metadata__";

static const char *const dtype_names[TG_DTYPE_COUNT] = {
    [TG_BOOL] = "BOOL", [TG_I8] = "I8",   [TG_I16] = "I16", [TG_I32] = "I32", [TG_I64] = "I64",
    [TG_U8] = "U8",     [TG_U16] = "U16", [TG_U32] = "U32", [TG_U64] = "U64", [TG_F16] = "F16",
    [TG_BF16] = "BF16", [TG_F32] = "F32", [TG_F64] = "F64", [TG_C64] = "C64",
};

bool tg_safetensors_holds(tg_dtype dtype) { return dtype_names[dtype]; }

static json_object *parse_header(tg_arena *arena, const char *path, tg_string text) {
    if (!tg_is_utf8(text)) tg_throw(arena->trap, TG_BAD_FILE, "%s: damaged: its header is not UTF-8", path);
    tg_json_text json = tg_json_parse(arena, text, JSON_TOKENER_DEFAULT_DEPTH);
    if (json.problem)
        tg_throw(arena->trap, TG_BAD_FILE, "%s: damaged: at byte %" PRId64 " of its header: %s", path, json.offset,
                 json.problem);
    return json.root;
}

/* ---- Reading ---- */

typedef struct entry {
    const char *name, *dtype;
    json_object *shape;
    int64_t begin, end;
} entry;

static bool is_safetensors(const uint8_t *bytes, size_t size_bytes) {
    /* The high half of the size is 0, since no header reaches 4 GB. */
    return size_bytes > SIZE_BYTES && bytes[SIZE_BYTES] == '{' && memcmp(bytes + 4, "\0\0\0", 4) == 0;
}

static json_object *read_header(tg_tensor_file *file, size_t *out_data_offset) {
    tg_arena *arena = &file->arena;
    const char *path = file->path;
    if (!is_safetensors(file->bytes, file->size_bytes))
        tg_throw(arena->trap, TG_BAD_FILE, "%s: not a safetensors file", path);
    uint64_t size_bytes;
    memcpy(&size_bytes, file->bytes, SIZE_BYTES);
    if (size_bytes > LARGEST_HEADER_BYTES || size_bytes > file->size_bytes - SIZE_BYTES)
        tg_throw(arena->trap, TG_BAD_FILE, "%s: damaged: its header claims %llu bytes", path,
                 (unsigned long long)size_bytes);
    json_object *header =
        parse_header(arena, path, (tg_string){(const char *)file->bytes + SIZE_BYTES, (int64_t)size_bytes});
    json_object_object_del(header, metadata_key);
    *out_data_offset = SIZE_BYTES + size_bytes;
    return header;
}

static int by_place(const void *a, const void *b) {
    const entry *x = a, *y = b;
    return x->begin != y->begin ? (x->begin > y->begin) - (x->begin < y->begin) : (x->end > y->end) - (x->end < y->end);
}

/* NULL unless there is one of that type. */
static json_object *field(json_object *object, const char *key, json_type type) {
    json_object *value;
    return json_object_object_get_ex(object, key, &value) && json_object_is_type(value, type) ? value : NULL;
}

/* -1 if it is no integer. */
static int64_t integer_at(json_object *list, int position) {
    json_object *item = json_object_array_get_idx(list, (size_t)position);
    return json_object_is_type(item, json_type_int) ? json_object_get_int64(item) : -1;
}

static entry *list_entries(tg_arena *arena, const char *path, json_object *header, int count) {
    entry *entries = TG_NEW(arena, entry, count);
    struct json_object_iterator item = json_object_iter_begin(header);
    for (int i = 0; i < count; i++, json_object_iter_next(&item)) {
        const char *name = json_object_iter_peek_name(&item);
        json_object *described = json_object_iter_peek_value(&item),
                    *dtype = field(described, "dtype", json_type_string);
        json_object *shape = field(described, "shape", json_type_array),
                    *offsets = field(described, "data_offsets", json_type_array);
        if (!dtype || !shape || !offsets || json_object_array_length(offsets) != 2)
            tg_throw(arena->trap, TG_BAD_FILE, "%s: \"%s\": damaged: it needs a dtype, a shape and two data_offsets",
                     path, name);
        entries[i] =
            (entry){name, json_object_get_string(dtype), shape, integer_at(offsets, 0), integer_at(offsets, 1)};
    }
    qsort(entries, (size_t)count, sizeof *entries, by_place);
    return entries;
}

static tg_file_layout layout_of(tg_stream *stream, const entry *e) {
    int dtype = 0;
    while (dtype < TG_DTYPE_COUNT && !(dtype_names[dtype] && strcmp(dtype_names[dtype], e->dtype) == 0)) dtype++;
    if (dtype == TG_DTYPE_COUNT) tg_stream_fail(stream, TG_UNSUPPORTED, "Tengra has no dtype for %s", e->dtype);
    if (json_object_array_length(e->shape) > TG_MAX_RANK)
        tg_stream_fail(stream, TG_UNSUPPORTED, "has more than %d axes", TG_MAX_RANK);
    tg_file_layout layout = {(tg_dtype)dtype, .rank = (int)json_object_array_length(e->shape)};
    for (int axis = 0; axis < layout.rank; axis++) {
        layout.dims[axis] = integer_at(e->shape, axis);
        if (layout.dims[axis] < 0)
            tg_stream_fail(stream, TG_BAD_FILE, "damaged: size %d of its shape is no count", axis);
    }
    return layout;
}

static void check_places(tg_arena *arena, const char *path, const entry *entries, int count, size_t data_bytes) {
    int64_t next = 0;
    for (const entry *e = entries; e < entries + count; next = e++->end)
        if (e->begin != next || e->end < e->begin)
            tg_throw(arena->trap, TG_BAD_FILE,
                     "%s: \"%s\": damaged: its data does not start where the last tensor's ends", path, e->name);
    if ((uint64_t)next != data_bytes)
        tg_throw(arena->trap, TG_BAD_FILE, "%s: damaged: it holds %zu bytes of data, and its header claims %lld", path,
                 data_bytes, (long long)next);
}

typedef struct catalogue {
    const entry *entries;
    size_t data_offset;
} catalogue;

static void index_safetensors(tg_tensor_file *file) {
    catalogue *c = file->contents = TG_NEW(&file->arena, catalogue, 1);
    json_object *header = read_header(file, &c->data_offset);
    int count = json_object_object_length(header);
    c->entries = list_entries(&file->arena, file->path, header, count);
    check_places(&file->arena, file->path, c->entries, count, file->size_bytes - c->data_offset);
    tg_reserve_names(file, count);
    for (int i = 0; i < count; i++) file->names[i] = c->entries[i].name;
}

static tg_tensor *read_entry(tg_reading *r, int index) {
    const catalogue *c = r->file->contents;
    const entry *e = &c->entries[index];
    tg_stream stream = tg_stream_over(r->arena, tg_arena_printf(r->arena, "%s: \"%s\"", r->file->path, e->name),
                                      r->file->bytes + c->data_offset + e->begin, (size_t)(e->end - e->begin));
    tg_file_layout layout = layout_of(&stream, e);
    return tg_stream_read_elements(&stream, &layout);
}

static tg_tensor *read_safetensors(tg_reading *r) { return tg_read_archive(r, read_entry); }

static void release_file(void *file) { tg_arena_deinit(&((tg_tensor_file *)file)->arena); }

tg_named_tensors tg_safetensors_parse(tg_arena *arena, const char *path) {
    const tg_mapping *mapping = tg_mapping_open(arena, path);
    tg_tensor_file *file = TG_NEW(arena, tg_tensor_file, 1);
    *file = (tg_tensor_file){.path = path, .bytes = mapping->bytes, .size_bytes = mapping->size_bytes};
    tg_arena_init(&file->arena, &arena->allocator, arena->trap);
    tg_arena_defer(arena, release_file, file);
    tg_inflate(arena, path, &file->bytes, &file->size_bytes);
    index_safetensors(file);
    tg_tensor **tensors = TG_NEW(arena, tg_tensor *, file->name_count);
    for (int i = 0; i < file->name_count; i++) tensors[i] = read_entry(&(tg_reading){.arena = arena, .file = file}, i);
    return (tg_named_tensors){file->name_count, file->names, tensors};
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

/* Gives a new value to an object, or with no key to a list. */
static json_object *add(tg_arena *arena, json_object *to, const char *key, json_object *value) {
    if (to && value && (key ? json_object_object_add(to, key, value) : json_object_array_add(to, value)) == 0)
        return value;
    json_object_put(value);
    tg_throw(arena->trap, TG_OUT_OF_MEMORY, "out of memory for a safetensors header");
}

static void add_integers(tg_arena *arena, json_object *to, const char *key, int count, const int64_t *integers) {
    json_object *list = add(arena, to, key, json_object_new_array());
    for (int i = 0; i < count; i++) add(arena, list, NULL, json_object_new_int64(integers[i]));
}

static void describe(tg_arena *arena, const char *path, json_object *header, const char *name, const tg_tensor *tensor,
                     int64_t begin) {
    const char *dtype = dtype_names[tg_tensor_dtype(tensor)];
    if (!dtype)
        tg_throw(arena->trap, TG_UNSUPPORTED, "%s: \"%s\": safetensors has no dtype for %s", path, name,
                 tg_dtype_name(tg_tensor_dtype(tensor)));
    if (strcmp(name, metadata_key) == 0)
        tg_throw(arena->trap, TG_INVALID_ARGUMENT, "%s: the name \"%s\" is taken", path, name);
    json_object *described = add(arena, header, name, json_object_new_object());
    add(arena, described, "dtype", json_object_new_string(dtype));
    add_integers(arena, described, "shape", tg_tensor_rank(tensor), tg_tensor_dims(tensor));
    add_integers(arena, described, "data_offsets", 2,
                 (int64_t[]){begin, begin + (int64_t)tg_tensor_size_bytes(tensor)});
}

static void write_safetensors(tg_writing *w) {
    tg_arena *arena = w->arena;
    const char *path = w->path;
    const tg_named_tensors *contents = &w->contents;
    const int *order = order_by_width(arena, contents);
    json_object *header = json_object_new_object();
    tg_arena_own_json(arena, header);
    int64_t begin = 0;
    for (int i = 0; i < contents->count; i++) {
        describe(arena, path, header, contents->names[order[i]], contents->tensors[order[i]], begin);
        begin += (int64_t)tg_tensor_size_bytes(contents->tensors[order[i]]);
    }
    size_t text_bytes = 0;
    const char *text =
        header ? json_object_to_json_string_length(header, JSON_C_TO_STRING_NOSLASHESCAPE, &text_bytes) : NULL;
    if (!text) tg_throw(arena->trap, TG_OUT_OF_MEMORY, "%s: out of memory for the header", path);
    uint64_t padded_bytes = (text_bytes + SIZE_BYTES - 1) / SIZE_BYTES * SIZE_BYTES;
    if (padded_bytes > LARGEST_HEADER_BYTES)
        tg_throw(arena->trap, TG_UNSUPPORTED, "%s: there are too many tensors", path);
    if (!tg_is_utf8((tg_string){text, (int64_t)text_bytes}))
        tg_throw(arena->trap, TG_INVALID_ARGUMENT, "%s: a name is not UTF-8", path);

    tg_output_file *file = w->output;
    tg_output_write(file, &padded_bytes, SIZE_BYTES);
    tg_output_write(file, text, text_bytes);
    tg_output_write(file, "       ", padded_bytes - text_bytes);
    for (int i = 0; i < contents->count; i++)
        tg_output_write(file, tg_tensor_data(contents->tensors[order[i]]),
                        tg_tensor_size_bytes(contents->tensors[order[i]]));
}

const tg_file_format tg_safetensors_format = {
    "safetensors",          .recognises = is_safetensors, .index = index_safetensors,
    .has = tg_archive_has,  .read = read_safetensors,     .write = write_safetensors,
    .writes_several = true, .writes_parts = true};
