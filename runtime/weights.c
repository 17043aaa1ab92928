/* A weights file is known by its header and its length. Hashing the rest would read every page before the first
 * call, which is the cost that mapping is there to avoid. */
#include "runtime/weights.h"
#include "runtime/libc.h"
#include "runtime/support.h"

enum { PATH_BYTES = 4096, MAPS_LINE_BYTES = PATH_BYTES + 128, CHUNK_BYTES = 1024 };

/* A line of /proc/self/maps is "BEGIN-END ... /PATH". */
static char *path_if_mapped_at(char *line, const void *address) {
    char *rest;
    uintptr_t begin = (uintptr_t)strtoll(line, &rest, 16), end = *rest ? (uintptr_t)strtoll(rest + 1, NULL, 16) : 0;
    return begin <= (uintptr_t)address && (uintptr_t)address < end ? strchr(line, '/') : NULL;
}

/* The file that an address was loaded from, within `line`, or NULL. Unlike dladdr(), this needs no libdl, works in a
 * static program, and gives a path that outlasts a change of directory. */
static char *find_origin(const void *address, char line[MAPS_LINE_BYTES]) {
    int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (maps < 0) return NULL;
    char chunk[CHUNK_BYTES], *origin = NULL;
    int length = 0;
    for (ptrdiff_t count; !origin && (count = read(maps, chunk, sizeof chunk)) > 0;)
        for (int i = 0; !origin && i < count; i++) {
            if (chunk[i] == '\n') {
                line[length] = '\0';
                length = 0;
                origin = path_if_mapped_at(line, address);
            } else if (length < MAPS_LINE_BYTES - 1) {
                line[length++] = chunk[i];
            }
        }
    close(maps);
    return origin;
}

static bool path_beside(const tg_library_image *image, char out_path[PATH_BYTES]) {
    char line[MAPS_LINE_BYTES], *origin = find_origin(image->manifest, line);
    if (!origin) return false;
    *strrchr(origin, '/') = '\0';
    const char *slash = strrchr(image->weights_name, '/');
    return snprintf(out_path, PATH_BYTES, "%s/%s", origin, slash ? slash + 1 : image->weights_name) < PATH_BYTES;
}

static bool report_system_error(const char *action, const char *path, tg_error *error) {
    tg_error_set(error, TG_IO_ERROR, "cannot %s the weights file %s: %s", action, path, strerror(*__errno_location()));
    return false;
}

static bool check_file(int file, const char *path, const tg_manifest *manifest, tg_error *error) {
    tg_weights_header header = {0};
    long file_bytes = read(file, &header, sizeof header) < 0 ? -1 : lseek(file, 0, SEEK_END);
    if (file_bytes < 0) return report_system_error("read", path, error);
    if (file_bytes < (long)sizeof header || strncmp(header.magic, TG_WEIGHTS_MAGIC, sizeof header.magic) != 0)
        tg_error_set(error, TG_BAD_FILE, "%s is not a weights file", path);
    else if (header.format != TG_WEIGHTS_FORMAT)
        tg_error_set(error, TG_BAD_FILE, "the weights file %s has the unknown format %lld", path,
                     (long long)header.format);
    else if (strncmp(header.hash, manifest->weights_hash, sizeof header.hash) != 0 ||
             header.weights_bytes != manifest->weights_bytes)
        tg_error_set(error, TG_BAD_FILE, "the weights file %s belongs to another library: this one needs the hash %s",
                     path, manifest->weights_hash);
    else if (file_bytes - TG_WEIGHTS_OFFSET != manifest->weights_bytes)
        tg_error_set(error, TG_BAD_FILE, "the weights file %s is damaged: it has %ld bytes, but should have %lld", path,
                     file_bytes, (long long)manifest->weights_bytes + TG_WEIGHTS_OFFSET);
    else
        return true;
    return false;
}

static bool map_open_file(tg_weights *weights, int file, const char *path, int64_t weights_bytes, tg_error *error) {
    size_t size_bytes = TG_WEIGHTS_OFFSET + (size_t)weights_bytes;
    char *mapping = mmap(NULL, size_bytes, PROT_READ, MAP_PRIVATE, file, 0);
    if ((intptr_t)mapping == -1) return report_system_error("map", path, error);
    *weights = (tg_weights){mapping + TG_WEIGHTS_OFFSET, mapping, size_bytes};
    return true;
}

static bool map_file(tg_weights *weights, const char *path, const tg_manifest *manifest, tg_error *error) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe would block */
    if (file < 0) return report_system_error("open", path, error);
    bool mapped =
        check_file(file, path, manifest, error) && map_open_file(weights, file, path, manifest->weights_bytes, error);
    close(file);
    return mapped;
}

bool tg_weights_init(tg_weights *weights, const tg_library_image *image, const tg_manifest *manifest, const char *path,
                     tg_error *error) {
    *weights = (tg_weights){0};
    if (!image->weights_name) {
        if (path)
            tg_error_set(error, TG_INVALID_ARGUMENT, "cannot use the weights file %s: the library holds its weights",
                         path);
        else
            weights->data = image->weights ? image->weights : tg_allocate(NULL, 0, NULL);
        return !path;
    }
    if (path) return map_file(weights, path, manifest, error);
    char beside[PATH_BYTES];
    if (!path_beside(image, beside)) return map_file(weights, image->weights_name, manifest, error);
    if (access(beside, F_OK) == 0) return map_file(weights, beside, manifest, error);
    if (map_file(weights, image->weights_name, manifest, error)) return true;
    if (strcmp(beside, image->weights_name) != 0) tg_error_append(error, " (and there is no %s)", beside);
    return false;
}

void tg_weights_deinit(tg_weights *weights) {
    if (weights->mapping) munmap(weights->mapping, weights->mapping_bytes);
    *weights = (tg_weights){0};
}
