/* The public calls for tensor files: they pick a format, and turn what it throws into a status. */
#include <string.h>
#include <strings.h>
#include <tengra/files.h>

#include "engine/files/formats.h"
#include "engine/files/image.h"
#include "runtime/irregular.h"

typedef struct request {
    tg_arena arena;
    const char *path, *name;
    tg_tensor *loaded;
    tg_named_tensors saved;
    tg_named_variables state;
    tg_tensor_visitor *visit;
    void *user;
} request;

static tg_status serve(request *r, void (*body)(void *), const tg_allocator *allocator, tg_error *error) {
    if (!r->path) return tg_error_set(error, TG_INVALID_ARGUMENT, "the path of a tensor file is NULL");
    tg_trap trap = {0};
    tg_arena_init(&r->arena, allocator, &trap);
    tg_status status = tg_try(&trap, body, r);
    tg_arena_deinit(&r->arena);
    r->arena.trap = NULL;
    if (status != TG_OK && error) *error = trap.error;
    return status;
}

tg_tensor *tg_read_tensor(tg_stream *stream) {
    if (!stream->most_bytes) tg_stream_fail(stream, TG_BAD_FILE, "the file is empty");
    uint8_t magic[TG_MAGIC_BYTES];
    tg_stream_read(stream, magic, sizeof magic, "its header");
    tg_file_layout layout;
    if (!tg_npy_read_header(stream, magic, &layout) && !tg_idx_read_header(stream, magic, &layout))
        tg_stream_fail(stream, TG_BAD_FILE,
                       "not a tensor file: expected .npy or IDX, plain or gzipped, or .npz or safetensors");
    return tg_stream_read_elements(stream, &layout);
}

static bool is_zip(const tg_mapping *file) {
    return file->size_bytes >= TG_MAGIC_BYTES &&
           (memcmp(file->bytes, "PK\3\4", TG_MAGIC_BYTES) == 0 || memcmp(file->bytes, "PK\5\6", TG_MAGIC_BYTES) == 0);
}

static void *allocate_pixels(void *user, tg_dtype dtype, const int64_t *dims, tg_error *error) {
    request *r = user;
    r->loaded = tg_tensor_allocate(dtype, TG_IMAGE_RANK, dims, &r->arena.allocator, error);
    return r->loaded ? tg_tensor_data(r->loaded) : NULL;
}

static void load_image(request *r, const tg_mapping *file) {
    tg_image_request image = {file->bytes, file->size_bytes, .allocate = allocate_pixels, .user = r};
    tg_error error;
    if ((tg_is_png(file->bytes, file->size_bytes) ? tg_png_decode : tg_jpeg_decode)(&image, &error)) return;
    tg_tensor_release(r->loaded);
    r->loaded = NULL;
    tg_throw(r->arena.trap, error.status, "%s: %s", r->path, error.message);
}

static void load(void *argument) {
    request *r = argument;
    const tg_mapping *file = tg_mapping_open(&r->arena, r->path);
    if (tg_is_png(file->bytes, file->size_bytes) || tg_is_jpeg(file->bytes, file->size_bytes)) {
        load_image(r, file);
        return;
    }
    if (is_zip(file)) {
        r->loaded = tg_tensor_retain(tg_npz_read(&r->arena, r->path, file, r->name));
        return;
    }
    if (tg_is_safetensors(file)) {
        tg_named_tensors found = tg_safetensors_parse(&r->arena, r->path, file, r->name);
        if (found.count != 1)
            tg_throw(r->arena.trap, TG_INVALID_ARGUMENT, "%s: holds %d tensors, and one is needed", r->path,
                     found.count);
        r->loaded = tg_tensor_retain(found.tensors[0]);
        return;
    }
    tg_stream stream = tg_stream_open(&r->arena, r->path, file->bytes, file->size_bytes);
    r->loaded = tg_tensor_retain(tg_read_tensor(&stream));
}

tg_tensor *tg_tensor_load_named(const char *path, const char *name, const tg_allocator *allocator, tg_error *error) {
    request r = {.path = path, .name = name};
    serve(&r, load, allocator, error);
    return r.loaded;
}

tg_tensor *tg_tensor_load(const char *path, const tg_allocator *allocator, tg_error *error) {
    return tg_tensor_load_named(path, NULL, allocator, error);
}

static void check_saved(const request *r, int least) {
    const tg_named_tensors *saved = &r->saved;
    if (saved->count < least || (saved->count && (!saved->names || !saved->tensors)))
        tg_throw(r->arena.trap, TG_INVALID_ARGUMENT, "%s: there are no tensors to write", r->path);
    for (int i = 0; i < saved->count; i++) {
        if (!saved->names[i] || !saved->tensors[i])
            tg_throw(r->arena.trap, TG_INVALID_ARGUMENT, "%s: tensor %d or its name is NULL", r->path, i);
        if (!tg_tensor_expect_dense(saved->tensors[i], r->path, &r->arena.trap->error)) tg_rethrow(r->arena.trap);
        if (tg_tensor_device(saved->tensors[i]))
            tg_throw(r->arena.trap, TG_INVALID_ARGUMENT,
                     "%s: tensor %d is on %s: copy it with tg_tensor_to_host() first", r->path, i,
                     tg_device_name(tg_tensor_device(saved->tensors[i])));
    }
}

static void save(void *argument) {
    static const struct {
        const char *extension;
        void (*write)(tg_arena *arena, const char *path, const tg_named_tensors *contents);
    } writers[] = {{".npy", tg_npy_write}, {".npz", tg_npz_write}, {".safetensors", tg_safetensors_store}};
    request *r = argument;
    const tg_named_tensors *saved = &r->saved;
    check_saved(r, 1);
    const char *extension = strrchr(r->path, '.');
    for (int i = 0; extension && i < TG_COUNT(writers); i++)
        if (strcasecmp(extension, writers[i].extension) == 0) {
            writers[i].write(&r->arena, r->path, saved);
            return;
        }
    tg_throw(r->arena.trap, TG_INVALID_ARGUMENT,
             "%s: cannot tell which format to write: end the name in .npy or .npz, or in .safetensors", r->path);
}

tg_status tg_tensor_save_named(const char *path, int count, const char *const *names, tg_tensor *const *tensors,
                               const tg_allocator *allocator, tg_error *error) {
    return serve(&(request){.path = path, .saved = {count, names, tensors}}, save, allocator, error);
}

tg_status tg_tensor_save(const char *path, tg_tensor *tensor, const tg_allocator *allocator, tg_error *error) {
    return tg_tensor_save_named(path, 1, (const char *[]){"arr_0"}, &tensor, allocator, error);
}

static void read_safetensors(void *argument) {
    request *r = argument;
    if (!r->visit) tg_throw(r->arena.trap, TG_INVALID_ARGUMENT, "'visit' is NULL");
    tg_named_tensors found = tg_safetensors_parse(&r->arena, r->path, tg_mapping_open(&r->arena, r->path), NULL);
    for (int i = 0; i < found.count; i++) r->visit(r->user, found.names[i], found.tensors[i]);
}

tg_status tg_safetensors_read(const char *path, tg_tensor_visitor *visit, void *user, const tg_allocator *allocator,
                              tg_error *error) {
    return serve(&(request){.path = path, .visit = visit, .user = user}, read_safetensors, allocator, error);
}

static void write_safetensors(void *argument) {
    request *r = argument;
    check_saved(r, 0);
    tg_safetensors_store(&r->arena, r->path, &r->saved);
}

tg_status tg_safetensors_write(const char *path, int count, const char *const *names, tg_tensor *const *tensors,
                               const tg_allocator *allocator, tg_error *error) {
    return serve(&(request){.path = path, .saved = {count, names, tensors}}, write_safetensors, allocator, error);
}

static void save_checkpoint(void *argument) {
    request *r = argument;
    tg_save_variables(&r->arena, r->path, &r->state);
}

tg_status tg_checkpoint_save(const char *path, int count, const char *const *names, tg_variable *const *variables,
                             const tg_allocator *allocator, tg_error *error) {
    return serve(&(request){.path = path, .state = {count, names, variables}}, save_checkpoint, allocator, error);
}

static void restore_checkpoint(void *argument) {
    request *r = argument;
    tg_restore_variables(&r->arena, r->path, &r->state);
}

tg_status tg_checkpoint_restore(const char *path, int count, const char *const *names, tg_variable *const *variables,
                                const tg_allocator *allocator, tg_error *error) {
    return serve(&(request){.path = path, .state = {count, names, variables}}, restore_checkpoint, allocator, error);
}
