/* Files of several named tensors. A ragged or sparse one is there as its parts, named as a program's ports are. */
#include <string.h>

#include "engine/files/formats.h"
#include "runtime/irregular.h"

void tg_index_file(tg_tensor_file *file) {
    if (!file->names && file->format->index) file->format->index(file);
    if (!file->names) tg_reserve_names(file, 0);
}

void tg_reserve_names(tg_tensor_file *file, int count) {
    file->names = TG_NEW(&file->arena, const char *, count + 1);
    file->name_count = count;
}

const char *tg_list_names(tg_arena *arena, const tg_tensor_file *file) {
    enum { MOST_LISTED = 32 };
    tg_text names = {.arena = arena};
    for (int i = 0; i < tg_min(file->name_count, MOST_LISTED); i++)
        tg_text_printf(&names, "%s'%s'", i ? ", " : "", file->names[i]);
    if (file->name_count > MOST_LISTED) tg_text_printf(&names, ", ...");
    return names.length ? names.chars : "nothing";
}

static int find(const tg_tensor_file *file, const char *name) {
    for (int i = 0; i < file->name_count; i++)
        if (strcmp(file->names[i], name) == 0) return i;
    return -1;
}

/* The parts of a whole with no name have no dot before theirs. */
static const char *part_name(tg_arena *arena, const char *whole, tg_layout layout, int part) {
    return tg_arena_printf(arena, "%s%s", whole, tg_part_name(layout, part) + !*whole);
}

/* TG_DENSE if there are no such parts. */
static tg_layout layout_of_parts(tg_arena *arena, const tg_tensor_file *file, const char *whole) {
    if (find(file, part_name(arena, whole, TG_RAGGED, TG_ROW_SPLITS)) >= 0) return TG_RAGGED;
    return find(file, part_name(arena, whole, TG_SPARSE, TG_DENSE_SHAPE)) >= 0 ? TG_SPARSE : TG_DENSE;
}

bool tg_archive_has(tg_arena *arena, const tg_tensor_file *file, const char *name) {
    return find(file, name) >= 0 || layout_of_parts(arena, file, name) != TG_DENSE;
}

static _Noreturn void fail_to_find(const tg_reading *r, const char *name) {
    const char *problem =
        name ? tg_arena_printf(r->arena, "no tensor is called '%s'", name) : "a tensor's name is needed";
    tg_file_fail(r->arena, r->file->path, TG_INVALID_ARGUMENT, "%s: the file holds %s", problem,
                 tg_list_names(r->arena, r->file));
}

static tg_tensor *read_named(tg_reading *r, tg_entry_reader *read_entry, const char *name, int depth);

static tg_tensor *read_part(const tg_reading *whole, tg_entry_reader *read_entry, const char *name, int part,
                            int depth) {
    tg_reading r = *whole;
    r.type = part == TG_VALUES ? tg_dtype_alone(&whole->type) : tg_parse_wanted_type(r.arena, "i64");
    const char *place = tg_arena_printf(r.arena, "%s: '%s'", r.file->path, name);
    return tg_conform(r.arena, place, read_named(&r, read_entry, name, depth), &r.type);
}

static tg_tensor *read_named(tg_reading *r, tg_entry_reader *read_entry, const char *name, int depth) {
    tg_tensor_file *file = r->file;
    int index = find(file, name);
    if (index >= 0) return read_entry(r, index);
    tg_layout layout = layout_of_parts(r->arena, file, name);
    if (layout == TG_DENSE || depth == TG_MAX_RANK) fail_to_find(r, name);

    tg_tensor *parts[TG_MOST_PARTS] = {0};
    for (int part = 0; part < tg_part_count(layout); part++)
        parts[part] = read_part(r, read_entry, part_name(r->arena, name, layout, part), part, depth + 1);
    tg_error error;
    tg_tensor *whole = layout == TG_RAGGED ? tg_tensor_create_ragged(parts[TG_VALUES], parts[TG_ROW_SPLITS], &error)
                                           : tg_tensor_create_sparse(parts[TG_INDICES], parts[TG_VALUES],
                                                                     parts[TG_DENSE_SHAPE], &error);
    if (!whole) tg_file_fail(r->arena, file->path, error.status, "%s", error.message);
    return tg_arena_own_tensor(r->arena, whole);
}

/* The name of the one tensor that all of the entries make up, or NULL. */
static const char *only_name(tg_arena *arena, const tg_tensor_file *file) {
    if (file->name_count <= 1) return file->names[0];
    if (layout_of_parts(arena, file, "") != TG_DENSE) return "";
    const char *first = file->names[0];
    size_t length = strlen(first);
    for (int i = 1; i < file->name_count; i++) {
        size_t same = 0;
        while (same < length && first[same] == file->names[i][same]) same++;
        length = same;
    }
    const char *dot = memrchr(first, '.', length);
    const char *shared = tg_arena_printf(arena, "%.*s", dot ? (int)(dot - first) : 0, first);
    return layout_of_parts(arena, file, shared) != TG_DENSE ? shared : NULL;
}

tg_tensor *tg_read_archive(tg_reading *r, tg_entry_reader *read_entry) {
    tg_index_file(r->file);
    const char *name = r->options.name;
    if (!name || (r->options.name_is_optional && !tg_archive_has(r->arena, r->file, name)))
        name = only_name(r->arena, r->file);
    if (!name) fail_to_find(r, r->options.name);
    return read_named(r, read_entry, name, 0);
}

typedef struct flat_list {
    tg_arena *arena;
    TG_LIST(const char *) names;
    TG_LIST(tg_tensor *) tensors;
    bool keeps_ragged;
} flat_list;

static void add_parts(flat_list *list, const char *name, tg_tensor *tensor) {
    if (tensor->layout == TG_DENSE || (tensor->layout == TG_RAGGED && list->keeps_ragged)) {
        TG_PUSH(list->arena, &list->names, name);
        TG_PUSH(list->arena, &list->tensors, tensor);
        return;
    }
    for (int part = 0; part < tg_part_count(tensor->layout); part++)
        add_parts(list, part_name(list->arena, name, tensor->layout, part), tensor->parts[part]);
}

tg_named_tensors tg_split_into_parts(tg_arena *arena, const tg_named_tensors *wholes, bool keeps_ragged) {
    flat_list list = {arena, .keeps_ragged = keeps_ragged};
    for (int i = 0; i < wholes->count; i++) add_parts(&list, wholes->names[i], wholes->tensors[i]);
    return (tg_named_tensors){list.names.count, list.names.items, list.tensors.items};
}
