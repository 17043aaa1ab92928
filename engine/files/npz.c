/* NumPy's .npz: a zip archive with an entry NAME.npy for each tensor. libzip takes no allocator, so its own small
 * structures come from the C library. */
#include <string.h>
#include <zip.h>

#include "engine/files/formats.h"

typedef struct archive {
    tg_arena *arena;
    const char *path;
    bool writing;
    zip_t *zip;
    zip_file_t *entry;
    zip_error_t error;
} archive;

static void discard(void *resource) {
    archive *a = resource;
    if (a->entry) zip_fclose(a->entry);
    if (a->zip) zip_discard(a->zip);
    zip_error_fini(&a->error);
}

static _Noreturn void fail(archive *a, zip_error_t *error) {
    tg_trap *trap = a->arena->trap;
    const char *reason = zip_error_strerror(error);
    if (zip_error_code_zip(error) == ZIP_ER_MEMORY) tg_throw(trap, TG_OUT_OF_MEMORY, "%s: out of memory", a->path);
    if (a->writing) tg_throw(trap, TG_IO_ERROR, "%s: cannot write: %s", a->path, reason);
    tg_throw(trap, TG_BAD_FILE, "%s: damaged or truncated .npz archive: %s", a->path, reason);
}

/* Opens `file` for reading, or without one starts an archive that will replace `path`. */
static archive *open_archive(tg_arena *arena, const char *path, const tg_mapping *file) {
    archive *a = TG_NEW(arena, archive, 1);
    *a = (archive){.arena = arena, .path = path, .writing = !file};
    zip_error_init(&a->error);
    tg_arena_defer(arena, discard, a);
    zip_source_t *source = file ? zip_source_buffer_create(file->bytes, file->size_bytes, 0, &a->error)
                                : zip_source_file_create(path, 0, -1, &a->error);
    if (source) a->zip = zip_open_from_source(source, file ? ZIP_RDONLY : ZIP_CREATE | ZIP_TRUNCATE, &a->error);
    if (a->zip) return a;
    zip_source_free(source);
    fail(a, &a->error);
}

static const char *entry_names(archive *a) {
    enum { MOST_LISTED = 32 };
    tg_text names = {.arena = a->arena};
    int64_t count = zip_get_num_entries(a->zip, 0);
    for (int64_t i = 0; i < tg_min(count, MOST_LISTED); i++) {
        const char *name = zip_get_name(a->zip, (uint64_t)i, 0);
        if (!name) fail(a, zip_get_error(a->zip));
        const char *dot = strrchr(name, '.');
        int length = (int)(dot && strcmp(dot, ".npy") == 0 ? (size_t)(dot - name) : strlen(name));
        tg_text_printf(&names, "%s'%.*s'", i ? ", " : "", length, name);
    }
    if (count > MOST_LISTED) tg_text_printf(&names, ", ...");
    return count ? tg_text_string(&names) : "nothing";
}

static uint64_t find_entry(archive *a, const char *name) {
    if (zip_get_num_entries(a->zip, 0) == 1) return 0;
    if (!name)
        tg_throw(a->arena->trap, TG_INVALID_ARGUMENT, "%s: a tensor's name is needed: the archive holds %s", a->path,
                 entry_names(a));
    int64_t index = zip_name_locate(a->zip, tg_arena_printf(a->arena, "%s.npy", name), 0);
    if (index < 0)
        tg_throw(a->arena->trap, TG_INVALID_ARGUMENT, "%s: no tensor is called '%s': the archive holds %s", a->path,
                 name, entry_names(a));
    return (uint64_t)index;
}

static size_t read_entry(tg_stream *stream, void *buffer, size_t size_bytes) {
    archive *a = stream->source;
    size_t done = 0;
    while (done < size_bytes) {
        int64_t count = zip_fread(a->entry, (char *)buffer + done, size_bytes - done);
        if (count < 0) fail(a, zip_file_get_error(a->entry));
        if (count == 0) break;
        done += (size_t)count;
    }
    return done;
}

tg_tensor *tg_npz_read(tg_arena *arena, const char *path, const tg_mapping *file, const char *name) {
    archive *a = open_archive(arena, path, file);
    uint64_t index = find_entry(a, name);
    zip_stat_t facts;
    if (zip_stat_index(a->zip, index, 0, &facts) != 0) fail(a, zip_get_error(a->zip));
    tg_stream stream = {arena, tg_arena_printf(arena, "%s: %s", path, facts.name), file->size_bytes, read_entry, a};
    if (facts.comp_method == ZIP_CM_DEFLATE)
        stream.most_bytes *= TG_LARGEST_DEFLATE_RATIO;
    else if (facts.comp_method != ZIP_CM_STORE)
        tg_stream_fail(&stream, TG_UNSUPPORTED, "zip compression method %d is not supported", facts.comp_method);
    if (facts.size < stream.most_bytes) stream.most_bytes = facts.size;
    a->entry = zip_fopen_index(a->zip, index, 0);
    if (!a->entry) fail(a, zip_get_error(a->zip));
    return tg_read_tensor(&stream);
}

static void add_entry(archive *a, const tg_named_tensors *contents, int index) {
    const char *name = tg_arena_printf(a->arena, "%s.npy", contents->names[index]);
    if (zip_name_locate(a->zip, name, 0) >= 0)
        tg_throw(a->arena->trap, TG_INVALID_ARGUMENT, "%s: two tensors are called '%s'", a->path,
                 contents->names[index]);
    tg_text header = tg_npy_header(a->arena, a->path, contents, index);
    const tg_tensor *tensor = contents->tensors[index];
    zip_buffer_fragment_t parts[] = {{(uint8_t *)header.chars, header.length},
                                     {tg_tensor_data(tensor), tg_tensor_size_bytes(tensor)}};
    zip_source_t *source = zip_source_buffer_fragment(a->zip, parts, TG_COUNT(parts), 0);
    if (!source || zip_file_add(a->zip, name, source, ZIP_FL_ENC_UTF_8) < 0) {
        zip_source_free(source);
        fail(a, zip_get_error(a->zip));
    }
    if (zip_set_file_compression(a->zip, (uint64_t)index, ZIP_CM_STORE, 0) != 0) fail(a, zip_get_error(a->zip));
}

void tg_npz_write(tg_arena *arena, const char *path, const tg_named_tensors *contents) {
    archive *a = open_archive(arena, path, NULL);
    for (int i = 0; i < contents->count; i++) add_entry(a, contents, i);
    if (zip_close(a->zip) != 0) fail(a, zip_get_error(a->zip)); /* which writes beside the file, and renames */
    a->zip = NULL;
}
