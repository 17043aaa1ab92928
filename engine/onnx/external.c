/* Weights that are stored beside the model. A model is untrusted, so it may name no file outside its own folder. */
#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "engine/onnx/importer.h"

static const char *folder_of(tg_arena *arena, const char *path) { return dirname(tg_arena_printf(arena, "%s", path)); }

static const char *resolve(tg_onnx_model *model, const char *path) {
    char resolved[PATH_MAX];
    if (!realpath(path, resolved))
        tg_fail(model->b, TG_IO_ERROR, "cannot read external data: %s: %s", path, strerror(errno));
    return tg_arena_printf(model->scratch, "%s", resolved);
}

static bool is_inside(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || strcmp(folder, "/") == 0);
}

static tg_mapping *open_beside_model(tg_onnx_model *model, const char *location) {
    tg_arena *arena = model->scratch;
    if (model->is_in_memory)
        tg_fail(model->b, TG_UNSUPPORTED, "a model in memory cannot have external data, such as '%s': load its file",
                location);
    const char *folder = folder_of(arena, model->file.path), *path = NULL;
    if (*location != '/' && !strstr(tg_arena_printf(arena, "/%s/", location), "/../"))
        path = resolve(model, tg_arena_printf(arena, "%s/%s", folder, location));
    /* In a cache, the model and its data are both links into one store. */
    if (!path || !(is_inside(path, resolve(model, folder)) ||
                   is_inside(path, folder_of(arena, resolve(model, model->file.path)))))
        tg_fail(model->b, TG_BAD_FILE, "external data '%s' is outside the model's folder", location);
    struct stat facts;
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode))
        tg_fail(model->b, TG_BAD_FILE, "external data '%s' is not a regular file", location);
    return tg_mapping_open(arena, path);
}

static const char *entry(tg_wire proto, const char *key) {
    for (tg_wire pair; tg_wire_next(&proto, ONNX_TENSOR_EXTERNAL, &pair);)
        if (strcmp(tg_wire_string(pair, ONNX_ENTRY_KEY), key) == 0) return tg_wire_string(pair, ONNX_ENTRY_VALUE);
    return "";
}

/* Saturates, and no file is that long. */
static int64_t byte_count(tg_builder *b, tg_wire proto, const char *key, int64_t if_absent) {
    const char *text = entry(proto, key);
    if (text[strspn(text, "0123456789")]) tg_fail(b, TG_BAD_FILE, "damaged: the external data's %s is '%s'", key, text);
    return *text ? strtoll(text, NULL, 10) : if_absent;
}

const uint8_t *tg_onnx_external_data(tg_onnx_model *model, tg_wire proto, int64_t size_bytes,
                                     tg_mapping **out_mapping) {
    tg_builder *b = model->b;
    const char *location = entry(proto, "location");
    int64_t offset = byte_count(b, proto, "offset", 0), length = byte_count(b, proto, "length", size_bytes);
    if (length != size_bytes)
        tg_fail(b, TG_BAD_FILE, "damaged: the external data has %" PRId64 " bytes, and its shape needs %" PRId64,
                length, size_bytes);

    void **known = tg_map_at(model->scratch, &model->external_files, location, strlen(location));
    if (!*known) *known = open_beside_model(model, location);
    tg_mapping *mapping = *out_mapping = *known;
    if (offset > (int64_t)mapping->size_bytes - size_bytes)
        tg_fail(b, TG_BAD_FILE, "truncated: external data '%s' ends before the %" PRId64 " bytes at offset %" PRId64,
                location, size_bytes, offset);
    return mapping->bytes + offset;
}
