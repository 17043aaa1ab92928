/* What writing any format has in common: a draft beside the file, which takes its place only when it is whole. */
#include <string.h>
#include <sys/stat.h>

#include "engine/files/formats.h"
#include "ir/support/map.h"
#include "ir/support/mapping.h"

void tg_refuse_tensor(const tg_writing *w, int index, const char *format, ...) {
    tg_error reason;
    va_list arguments;
    va_start(arguments, format);
    tg_error_set_v(&reason, TG_UNSUPPORTED, format, arguments);
    va_end(arguments);
    tg_file_fail(w->arena, w->path, TG_UNSUPPORTED, "cannot write '%s': %s", w->contents.names[index], reason.message);
}

static void check_contents(const tg_writing *w, const tg_file_format *format) {
    const tg_named_tensors *all = &w->contents;
    if (all->count > 1 && !format->writes_several)
        tg_file_fail(w->arena, w->path, TG_INVALID_ARGUMENT,
                     "a .%s file holds one tensor and there are %d, so use .npz", format->name, all->count);
    tg_map seen = {0};
    for (int i = 0; i < all->count; i++) {
        void **first = tg_map_at(w->arena, &seen, all->names[i], strlen(all->names[i]));
        if (*first) tg_file_fail(w->arena, w->path, TG_INVALID_ARGUMENT, "two tensors are called '%s'", all->names[i]);
        *first = all->tensors[i];
        tg_layout layout = tg_tensor_layout(all->tensors[i]);
        if (layout == TG_SPARSE || (layout == TG_RAGGED && !format->writes_ragged))
            tg_refuse_tensor(w, i, "it is %s, so use .npz or .json", layout == TG_SPARSE ? "sparse" : "ragged");
    }
}

/* A file that is replaced keeps its permissions, where the file system has any. */
static tg_output_file *open_draft(tg_arena *arena, const char *path) {
    tg_output_file *draft = tg_output_open(arena, path);
    struct stat old;
    if (stat(path, &old) == 0 && S_ISREG(old.st_mode))
        fchmod(draft->descriptor, (old.st_mode & ACCESSPERMS) | S_IRUSR | S_IWUSR);
    return draft;
}

void tg_write_tensors(tg_arena *arena, const char *path, const tg_file_format *format, const tg_named_tensors *contents,
                      bool compress) {
    tg_writing w = {arena, path, *contents, .compress = compress};
    if (format->writes_parts) w.contents = tg_split_into_parts(arena, contents, format->writes_ragged);
    check_contents(&w, format);
    w.output = open_draft(arena, path);
    format->write(&w);
    if (tg_is_gzip_path(path)) {
        const tg_mapping *plain = tg_mapping_open(arena, w.output->temporary_path);
        w.output = open_draft(arena, path);
        tg_write_gzipped(w.output, plain->bytes, plain->size_bytes);
    }
    tg_output_commit_durably(w.output);
}
