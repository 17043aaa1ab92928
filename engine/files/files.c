/* The public calls that write tensor files, and those for checkpoints. They turn what is thrown into a status. */
#include "engine/files/formats.h"

typedef struct request {
    tg_arena arena;
    const char *path;
    tg_named_tensors saved;
    tg_write_options options;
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

static void check_saved(const request *r, int least) {
    const tg_named_tensors *saved = &r->saved;
    if (saved->count < least || (saved->count && (!saved->names || !saved->tensors)))
        tg_throw(r->arena.trap, TG_INVALID_ARGUMENT, "%s: there are no tensors to write", r->path);
    for (int i = 0; i < saved->count; i++) {
        if (!saved->names[i] || !saved->tensors[i])
            tg_throw(r->arena.trap, TG_INVALID_ARGUMENT, "%s: tensor %d or its name is NULL", r->path, i);
        if (tg_tensor_device(saved->tensors[i]))
            tg_throw(r->arena.trap, TG_INVALID_ARGUMENT,
                     "%s: tensor %d is on %s: copy it with tg_tensor_to_host() first", r->path, i,
                     tg_device_name(tg_tensor_device(saved->tensors[i])));
    }
}

static void save(void *argument) {
    request *r = argument;
    check_saved(r, 1);
    const tg_file_format *format =
        r->options.format ? tg_format_called(&r->arena, r->path, r->options.format) : tg_format_of_path(r->path);
    if (!format || !format->write)
        tg_file_fail(&r->arena, r->path, TG_INVALID_ARGUMENT,
                     "%s: end the name in .npy, .npz, .safetensors, .pb, .json, .csv, .tsv, .txt or .png",
                     format ? "this format is only read" : "cannot tell which format to write");
    if (r->options.compress && format != &tg_npz_format)
        tg_file_fail(&r->arena, r->path, TG_INVALID_ARGUMENT, "'compress' is for .npz: end any other name in .gz");
    tg_write_tensors(&r->arena, r->path, format, &r->saved, r->options.compress);
}

tg_status tg_tensor_file_write(const char *path, int count, const char *const *names, tg_tensor *const *tensors,
                               const tg_write_options *options, tg_error *error) {
    request r = {.path = path, .saved = {count, names, tensors}};
    tg_status status = tg_options_read(&r.options, sizeof r.options, options, error);
    return status == TG_OK ? serve(&r, save, r.options.allocator, error) : status;
}

tg_status tg_tensor_save_named(const char *path, int count, const char *const *names, tg_tensor *const *tensors,
                               const tg_allocator *allocator, tg_error *error) {
    return tg_tensor_file_write(path, count, names, tensors, TG_OPTIONS(tg_write_options, .allocator = allocator),
                                error);
}

tg_status tg_tensor_save(const char *path, tg_tensor *tensor, const tg_allocator *allocator, tg_error *error) {
    return tg_tensor_save_named(path, 1, (const char *[]){"arr_0"}, &tensor, allocator, error);
}

static void read_safetensors(void *argument) {
    request *r = argument;
    if (!r->visit) tg_throw(r->arena.trap, TG_INVALID_ARGUMENT, "'visit' is NULL");
    tg_named_tensors found = tg_safetensors_parse(&r->arena, r->path);
    for (int i = 0; i < found.count; i++) r->visit(r->user, found.names[i], found.tensors[i]);
}

tg_status tg_safetensors_read(const char *path, tg_tensor_visitor *visit, void *user, const tg_allocator *allocator,
                              tg_error *error) {
    return serve(&(request){.path = path, .visit = visit, .user = user}, read_safetensors, allocator, error);
}

static void write_safetensors(void *argument) {
    request *r = argument;
    check_saved(r, 0);
    tg_write_tensors(&r->arena, r->path, &tg_safetensors_format, &r->saved, false);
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
