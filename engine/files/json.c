/* JSON: a value, nested lists of values, or an object of those. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine/files/cells.h"
#include "engine/files/json_tree.h"
#include "engine/files/text.h"

static _Noreturn void fail_at(tg_tensor_file *file, tg_string text, int64_t offset, const char *problem) {
    tg_file_fail(&file->arena, file->path, TG_BAD_FILE, "line %" PRId64 ": bad JSON at byte %" PRId64 ": %s",
                 tg_line_number(text, offset), offset, problem);
}

/* json-c would give the nearest integer that fits, and not say so. */
static void refuse_huge_integers(tg_tensor_file *file, tg_string text) {
    enum { SAFE_DIGITS = 18 };
    char quote = 0;
    for (const char *next = text.data; *next; next++) {
        if (quote && *next == '\\' && next[1])
            next++;
        else if (*next == '"' || *next == '\'')
            quote = (char)(!quote ? *next : quote == *next ? 0 : quote);
        if (quote || !(tg_is_digit(*next) || *next == '-')) continue;
        size_t length = strspn(next, "0123456789+-.eE");
        if (length > SAFE_DIGITS && strspn(next, "0123456789-") == length) {
            errno = 0;
            (void)(*next == '-' ? (uint64_t)strtoll(next, NULL, 10) : strtoull(next, NULL, 10));
            if (errno) fail_at(file, text, next - text.data, "an integer is beyond 64 bits: write it with a point");
        }
        next += length - 1;
    }
}

static json_object *parse(tg_tensor_file *file) {
    tg_arena *arena = &file->arena;
    tg_string text = tg_decode_text(arena, file);
    if (!text.length) tg_file_fail(arena, file->path, TG_BAD_FILE, "the file is empty");
    if (text.length >= INT_MAX) tg_file_fail(arena, file->path, TG_UNSUPPORTED, "JSON is limited to 2 GB");
    text.data = memcpy(TG_NEW(arena, char, text.length + 1), text.data, (size_t)text.length);

    tg_json_text json = tg_json_parse(arena, text, TG_MAX_RANK + 2);
    if (json.problem)
        fail_at(file, text, json.offset,
                json.root ? tg_arena_printf(arena, "%s: put them all in one list", json.problem) : json.problem);
    refuse_huge_integers(file, text);
    return json.root;
}

static void index_json(tg_tensor_file *file) {
    json_object *root = file->contents = parse(file);
    if (!json_object_is_type(root, json_type_object)) return;
    tg_reserve_names(file, json_object_object_length(root));
    struct json_object_iterator member = json_object_iter_begin(root);
    for (int i = 0; i < file->name_count; i++, json_object_iter_next(&member))
        file->names[i] = json_object_iter_peek_name(&member);
}

/* Nested lists, taken apart a level at a time. */
typedef struct nest {
    tg_reading *r;
    const char *name;
    int rank;
    json_object **items; /* of the deepest level so far */
    int64_t count;
    tg_tensor *splits[TG_MAX_RANK]; /* of each axis: where each of its lists starts among the items of the next */
} nest;

/* As in "x[2][0]", for an item that lies within `depth` lists. */
static const char *place_of(const nest *n, int depth, int64_t item) {
    const char *indices = "";
    for (int axis = depth - 1; axis >= 0; axis--) {
        const int64_t *splits = tg_tensor_data(n->splits[axis]);
        int64_t list = 0;
        while (splits[list + 1] <= item) list++;
        indices = tg_arena_printf(n->r->arena, "[%" PRId64 "]%s", item - splits[list], indices);
        item = list;
    }
    return *n->name || *indices ? tg_arena_printf(n->r->arena, "%s%s", n->name, indices) : "the value";
}

#define FAIL(n, status, ...) tg_file_fail((n)->r->arena, (n)->r->file->path, status, __VA_ARGS__)

static bool is_list(const json_object *item) { return json_object_is_type(item, json_type_array); }

/* False if the items are values. Below empty lists there are as many levels as are wanted. */
static bool descend(nest *n) {
    for (int64_t i = 1; i < n->count; i++)
        if (is_list(n->items[i]) != is_list(n->items[0]))
            FAIL(n, TG_BAD_FILE, "%s is a list, and %s is not", place_of(n, n->rank, is_list(n->items[i]) ? i : 0),
                 place_of(n, n->rank, is_list(n->items[i]) ? 0 : i));
    if (n->count ? !is_list(n->items[0]) : n->rank >= n->r->type.rank) return false;
    if (n->rank == TG_MAX_RANK) FAIL(n, TG_UNSUPPORTED, "the rank is beyond the limit of %d", TG_MAX_RANK);

    n->splits[n->rank] = tg_new_tensor(n->r->arena, TG_I64, 1, (int64_t[]){n->count + 1});
    int64_t *splits = tg_tensor_data(n->splits[n->rank++]);
    splits[0] = 0;
    for (int64_t i = 0; i < n->count; i++) splits[i + 1] = splits[i] + (int64_t)json_object_array_length(n->items[i]);
    json_object **inner = TG_NEW(n->r->arena, json_object *, splits[n->count]);
    for (int64_t i = 0; i < n->count; i++)
        for (int64_t j = splits[i]; j < splits[i + 1]; j++)
            inner[j] = json_object_array_get_idx(n->items[i], (size_t)(j - splits[i]));
    n->items = inner;
    n->count = splits[n->count];
    return true;
}

static int64_t list_count(const nest *n, int axis) { return tg_tensor_element_count(n->splits[axis]) - 1; }

static int64_t list_length(const nest *n, int axis, int64_t list) {
    const int64_t *splits = tg_tensor_data(n->splits[axis]);
    return splits[list + 1] - splits[list];
}

/* The last axis that is to be ragged, or 0. */
static int find_ragged_rank(const nest *n) {
    const tg_wanted_type *type = &n->r->type;
    int wanted = (int)tg_min(type->ragged_rank, tg_max(n->rank - 1, 0));
    for (int axis = n->rank - 1; axis > wanted; axis--)
        for (int64_t i = 1; i < list_count(n, axis); i++) {
            if (list_length(n, axis, i) == list_length(n, axis, 0)) continue;
            if (type->rank == TG_ANY) return axis;
            FAIL(n, TG_INVALID_ARGUMENT, "%s has length %" PRId64 " and %s has %" PRId64 ", which %s does not allow",
                 place_of(n, axis, i), list_length(n, axis, i), place_of(n, axis, 0), list_length(n, axis, 0),
                 type->text);
        }
    return wanted;
}

/* NULL for a null. A float keeps its spelling, so that it rounds once. */
static const char *text_of(json_object *value, char buffer[TG_NUMBER_TEXT_BYTES]) {
    if (!json_object_is_type(value, json_type_int)) {
        const char *spelling = json_object_is_type(value, json_type_double) ? json_object_get_userdata(value) : NULL;
        return spelling ? spelling : json_object_get_string(value);
    }
    bool is_negative = json_object_get_int64(value) < 0;
    tg_number number = {.u = is_negative ? (uint64_t)json_object_get_int64(value) : json_object_get_uint64(value)};
    tg_number_format(is_negative ? TG_I64 : TG_U64, number, buffer);
    return buffer;
}

static tg_dtype infer_dtype(const nest *n) {
    int64_t counts[TG_CELL_KIND_COUNT] = {0};
    char buffer[TG_NUMBER_TEXT_BYTES];
    for (int64_t i = 0; i < n->count; i++) {
        const char *text = n->items[i] ? text_of(n->items[i], buffer) : n->r->options.blank;
        counts[json_object_is_type(n->items[i], json_type_string) ? TG_CELL_WORDS : tg_kind_of_cell(text, '.')]++;
    }
    return tg_dtype_for_cells(counts);
}

static const char *store(tg_cell_reader *cells, json_object *value, void *data, int64_t position) {
    char buffer[TG_NUMBER_TEXT_BYTES];
    if (json_object_is_type(value, json_type_object)) return "it is an object, where a tensor has lists and values";
    if (cells->dtype != TG_STRING || !value) return tg_store_cell(cells, text_of(value, buffer), data, position);
    if (!json_object_is_type(value, json_type_string)) return "it is not a string";
    ((tg_string *)data)[position] = (tg_string){json_object_get_string(value), json_object_get_string_len(value)};
    return NULL;
}

static tg_tensor *read_values(const nest *n, int ragged_rank) {
    const tg_reading *r = n->r;
    int64_t dims[TG_MAX_RANK];
    for (int axis = ragged_rank; axis < n->rank; axis++) {
        const int64_t *splits = tg_tensor_data(n->splits[axis]);
        int64_t lists = list_count(n, axis);
        dims[axis - ragged_rank] = axis == ragged_rank ? splits[lists]
                                   : lists             ? splits[1]
                                                       : tg_max(r->type.dims[axis], 0);
    }
    tg_cell_reader cells = tg_start_cells(r, r->type.text ? r->type.dtype : infer_dtype(n), '.');
    tg_tensor *values = tg_new_tensor(r->arena, cells.dtype, n->rank - ragged_rank, dims);
    for (int64_t i = 0; i < n->count; i++) {
        const char *problem = store(&cells, n->items[i], tg_tensor_data(values), i);
        if (problem) FAIL(n, TG_BAD_CONVERSION, "%s: %s", place_of(n, n->rank, i), problem);
    }
    return tg_keep_strings(r->arena, values);
}

static tg_tensor *read_nest(tg_reading *r, const char *name, json_object *value) {
    nest n = {r, name, .items = &value, .count = 1};
    while (descend(&n)) continue;
    int ragged_rank = find_ragged_rank(&n);
    tg_tensor *tensor = read_values(&n, ragged_rank);
    for (int axis = ragged_rank; axis > 0; axis--) tensor = tg_new_ragged(r->arena, tensor, n.splits[axis]);
    return tensor;
}

static tg_tensor *read_member(tg_reading *r, int index) {
    const char *name = r->file->names[index];
    return read_nest(r, name, json_object_object_get(r->file->contents, name));
}

static tg_tensor *read_json(tg_reading *r) {
    tg_index_file(r->file);
    json_object *root = r->file->contents;
    return json_object_is_type(root, json_type_object) ? tg_read_archive(r, read_member) : read_nest(r, "", root);
}

/* ---- Writing, which makes no tree ---- */

typedef struct writer {
    tg_writing *w;
    int index;
    tg_text text;
    json_object *string; /* which each in turn passes through, for its escapes */
} writer;

static void add_string(writer *j, tg_string string) {
    if (!string.length) { /* json-c 0.16 leaks the old text when it is given none */
        tg_text_printf(&j->text, "\"\"");
        return;
    }
    if (string.length >= INT_MAX || tg_utf8_prefix(string) < string.length)
        tg_refuse_tensor(j->w, j->index, "a string is not UTF-8 or is over 2 GB, so use .npz");
    bool is_set = json_object_set_string_len(j->string, string.data, (int)string.length);
    const char *quoted = is_set ? json_object_to_json_string_ext(j->string, JSON_C_TO_STRING_NOSLASHESCAPE) : NULL;
    if (!quoted) tg_file_fail(j->w->arena, j->w->path, TG_OUT_OF_MEMORY, "out of memory for JSON");
    tg_text_append(&j->text, quoted, strlen(quoted));
}

static void add_element(writer *j, const tg_tensor *tensor, int64_t position) {
    double value = tg_dtype_is(tg_tensor_dtype(tensor), TG_FLOAT) ? tg_tensor_get(tensor, position) : 0;
    if (tg_tensor_dtype(tensor) == TG_STRING)
        add_string(j, tg_tensor_get_string(tensor, position));
    else if (isfinite(value))
        tg_append_element(&j->text, tensor, position);
    else
        tg_text_printf(&j->text, "%s", isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
}

static void add_list(writer *j, const tg_tensor *tensor, int axis, int64_t begin, int64_t end);

/* Item number `item` of those that the axes up to `axis` hold. */
static void add_item(writer *j, const tg_tensor *tensor, int axis, int64_t item) {
    if (tg_tensor_layout(tensor) == TG_RAGGED) {
        const int64_t *splits = tg_tensor_data(tg_tensor_row_splits(tensor));
        add_list(j, tg_tensor_values(tensor), 0, splits[item], splits[item + 1]);
    } else if (axis + 1 < tg_tensor_rank(tensor)) {
        int64_t length = tg_tensor_dims(tensor)[axis + 1];
        add_list(j, tensor, axis + 1, item * length, (item + 1) * length);
    } else {
        add_element(j, tensor, item);
    }
}

static void add_list(writer *j, const tg_tensor *tensor, int axis, int64_t begin, int64_t end) {
    tg_text_append(&j->text, "[", 1);
    for (int64_t item = begin; item < end; item++) {
        if (item > begin) tg_text_append(&j->text, ", ", 2);
        add_item(j, tensor, axis, item);
        tg_flush_text(j->w, &j->text, false);
    }
    tg_text_append(&j->text, "]", 1);
}

static void write_json(tg_writing *w) {
    const tg_named_tensors *all = &w->contents;
    writer j = {w, .text.arena = w->arena, .string = json_object_new_string("")};
    tg_arena_own_json(w->arena, j.string);
    for (; j.index < all->count; j.index++) {
        const tg_tensor *tensor = all->tensors[j.index];
        if (tg_dtype_is(tg_tensor_dtype(tensor), TG_COMPLEX))
            tg_refuse_tensor(w, j.index, "it is complex, so use .npz");
        if (all->count > 1) {
            tg_text_printf(&j.text, "%s", j.index ? ",\n " : "{");
            add_string(&j, (tg_string){all->names[j.index], (int64_t)strlen(all->names[j.index])});
            tg_text_printf(&j.text, ": ");
        }
        if (tg_tensor_rank(tensor))
            add_list(&j, tensor, 0, 0, tg_tensor_dims(tensor)[0]);
        else
            add_element(&j, tensor, 0);
    }
    tg_text_printf(&j.text, "%s\n", all->count > 1 ? "}" : "");
    tg_flush_text(w, &j.text, true);
}

const tg_file_format tg_json_format = {"json",
                                       .index = index_json,
                                       .has = tg_archive_has,
                                       .read = read_json,
                                       .write = write_json,
                                       .writes_several = true,
                                       .writes_ragged = true,
                                       .writes_parts = true};
