#include "codegen/aot/files.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *tg_file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static void remove_if_empty(void *folder) { rmdir(folder); }

static void create_folders(tg_arena *arena, const char *path) {
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        char *folder = tg_arena_printf(arena, "%.*s/", (int)(slash - path), path);
        if (access(folder, F_OK) == 0) continue;
        if (mkdir(folder, 0777) == 0)
            tg_arena_defer(arena, remove_if_empty, folder);
        else if (errno != EEXIST)
            tg_throw(arena->trap, TG_IO_ERROR, "%s: cannot create the folder: %s", folder, strerror(errno));
    }
}

static bool stat_folder(tg_arena *arena, const char *path, struct stat *out_folder) {
    return stat(tg_arena_printf(arena, "%.*s.", (int)(tg_file_name(path) - path), path), out_folder) == 0;
}

static bool same_place(tg_arena *arena, const char *path, const char *other) {
    struct stat a, b;
    return strcmp(tg_file_name(path), tg_file_name(other)) == 0 && stat_folder(arena, path, &a) &&
           stat_folder(arena, other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

tg_output_file *tg_file_set_add(tg_file_set *set, const char *path) {
    tg_arena *arena = set->arena;
    create_folders(arena, path);
    for (int i = 0; i < set->files.count; i++)
        if (same_place(arena, path, set->files.items[i]->path))
            tg_throw(arena->trap, TG_INVALID_ARGUMENT, "%s: two of the files to write would have this name", path);
    /* Committing would move it away. */
    struct stat existing;
    if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode))
        tg_throw(arena->trap, TG_IO_ERROR, "%s: cannot write: it exists, and is not a regular file", path);
    tg_output_file *file = tg_output_open(arena, path);
    TG_PUSH(arena, &set->files, file);
    return file;
}

void tg_file_set_commit(tg_file_set *set) { tg_output_commit_together(set->files.count, set->files.items); }
