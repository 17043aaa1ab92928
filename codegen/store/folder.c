#include "codegen/store/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* No entry counts as less than a megabyte, which also bounds how many there are to list. */
enum { MEGABYTE = 1 << 20, DEFAULT_MEGABYTES = 2048, MOST_DIGITS = 9 };

static const char suffix[] = ".tengra";

static int64_t read_limit(tg_trap *trap) {
    const char *setting = secure_getenv("TENGRA_CACHE");
    if (!setting || !*setting) return (int64_t)DEFAULT_MEGABYTES * MEGABYTE;
    if (strcmp(setting, "off") == 0) return 0;
    size_t digits = strspn(setting, "0123456789");
    if (setting[digits] || digits > MOST_DIGITS)
        tg_throw(trap, TG_INVALID_ARGUMENT, "TENGRA_CACHE is \"%s\": set it to off, or to a size in megabytes",
                 setting);
    return strtoll(setting, NULL, 10) * MEGABYTE;
}

/* As the XDG base directory specification has it, a relative path counts as none. */
static char *choose_path(tg_arena *arena) {
    const char *base = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    if (base && *base == '/') return tg_arena_printf(arena, "%s/tengra/programs/", base);
    return home && *home == '/' ? tg_arena_printf(arena, "%s/.cache/tengra/programs/", home) : NULL;
}

static void make_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

bool tg_cache_folder_open(tg_arena *arena, tg_cache_folder *out_folder) {
    int64_t limit_bytes = read_limit(arena->trap);
    char *path = limit_bytes ? choose_path(arena) : NULL;
    if (!path) return false;
    struct stat status;
    if (stat(path, &status) != 0) make_folders(path);
    *out_folder = (tg_cache_folder){path, limit_bytes};
    return stat(path, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

const char *tg_cache_path(tg_arena *arena, const tg_cache_folder *folder, const char *key) {
    return tg_arena_printf(arena, "%s%s%s", folder->path, key, suffix);
}

bool tg_cache_claim(const char *path) {
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid()) return false;
    utimensat(AT_FDCWD, path, NULL, 0);
    return true;
}

typedef struct listed {
    const char *name;
    int64_t used_ns, size_bytes;
} listed;

static int by_age(const void *left, const void *right) {
    const listed *a = left, *b = right;
    return (a->used_ns > b->used_ns) - (a->used_ns < b->used_ns);
}

static void close_listing(void *listing) { closedir(listing); }

/* The temporary file of a writer that died has the suffix in its name too, and ages out like an entry. */
bool tg_cache_make_room(tg_arena *arena, const tg_cache_folder *folder, int64_t size_bytes) {
    int64_t total_bytes = tg_max(size_bytes, MEGABYTE);
    DIR *listing = total_bytes <= folder->limit_bytes ? opendir(folder->path) : NULL;
    if (!listing) return false;
    tg_arena_defer(arena, close_listing, listing);
    int place = dirfd(listing);
    if (place < 0) return false;

    TG_LIST(listed) files = {0};
    for (const struct dirent *found; (found = readdir(listing));) {
        struct stat status;
        if (!strstr(found->d_name, suffix) || fstatat(place, found->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        listed file = {tg_arena_printf(arena, "%s", found->d_name),
                       status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec, tg_max(status.st_size, MEGABYTE)};
        TG_PUSH(arena, &files, file);
        total_bytes += file.size_bytes;
    }
    if (files.count) qsort(files.items, (size_t)files.count, sizeof *files.items, by_age);
    for (int i = 0; i < files.count && total_bytes > folder->limit_bytes; i++) {
        unlinkat(place, files.items[i].name, 0);
        total_bytes -= files.items[i].size_bytes;
    }
    return true;
}
