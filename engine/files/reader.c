/* The public calls that read tensor files. They turn what a format throws into a status. */
#include "engine/files/formats.h"
#include "ir/support/mapping.h"

typedef struct call {
    tg_reading reading;
    const tg_read_options *given;
    tg_tensor *result;
    bool found;
} call;

static bool serve(tg_tensor_file *file, void (*body)(void *), call *c, tg_error *error) {
    if (!file) {
        tg_error_set(error, TG_INVALID_ARGUMENT, "the tensor file is NULL");
        return false;
    }
    tg_arena scratch;
    tg_arena_init(&scratch, &file->arena.allocator, &file->trap);
    c->reading.arena = &scratch;
    c->reading.file = file;
    tg_status status = tg_try(&file->trap, body, c);
    tg_arena_deinit(&scratch);
    c->reading.arena = NULL;
    if (status != TG_OK && error) *error = file->trap.error;
    return status == TG_OK;
}

static void check_options(tg_tensor_file *file) {
    const tg_file_options *o = &file->options;
    const char *problem = NULL;
    if (o->skip_lines < 0 || o->max_rows < 0) problem = "'skip_lines' and 'max_rows' cannot be negative";
    if ((unsigned)o->header > TG_HEADER_ABSENT) problem = "'header' is no tg_table_header";
    if (o->decimal && o->decimal != '.' && o->decimal != ',') problem = "'decimal' must be a point or a comma";
    if (o->delimiter == '"' || o->delimiter == '\n' || o->delimiter == '\r' || (uint8_t)o->delimiter > INT8_MAX)
        problem = "'delimiter' must be an ASCII character other than a quote or a line end";
    if (problem) tg_file_fail(&file->arena, file->path, TG_INVALID_ARGUMENT, "%s", problem);
}

static void start(void *argument) {
    tg_tensor_file *file = ((call *)argument)->reading.file;
    check_options(file);
    file->path = tg_arena_printf(&file->arena, "%s", file->path);
    if (file->options.encoding) file->options.encoding = tg_arena_printf(&file->arena, "%s", file->options.encoding);
    if (!file->bytes) {
        const tg_mapping *mapping = tg_mapping_open(&file->arena, file->path);
        file->bytes = mapping->bytes;
        file->size_bytes = mapping->size_bytes;
    }
    tg_choose_format(file);
}

/* With no bytes, it reads them from the path. */
static tg_tensor_file *open_file(const char *path, const void *bytes, size_t size_bytes, const tg_file_options *given,
                                 tg_error *error) {
    tg_file_options options;
    if (tg_options_read(&options, sizeof options, given, error) != TG_OK) return NULL;
    if (!path) {
        tg_error_set(error, TG_INVALID_ARGUMENT, "the path of a tensor file is NULL");
        return NULL;
    }
    const tg_allocator allocator = tg_allocator_or_default(options.allocator);
    tg_tensor_file *file = tg_allocate(&allocator, sizeof *file, error);
    if (!file) return NULL;
    *file = (tg_tensor_file){.path = path, .options = options, .bytes = bytes, .size_bytes = size_bytes};
    tg_arena_init(&file->arena, &allocator, &file->trap);
    if (serve(file, start, &(call){0}, error)) return file;
    tg_tensor_file_close(file);
    return NULL;
}

tg_tensor_file *tg_tensor_file_open(const char *path, const tg_file_options *options, tg_error *error) {
    return open_file(path, NULL, 0, options, error);
}

tg_tensor_file *tg_tensor_file_open_bytes(const char *name, const void *bytes, size_t size_bytes,
                                          const tg_file_options *options, tg_error *error) {
    if (bytes || !size_bytes) return open_file(name, bytes ? bytes : "", size_bytes, options, error);
    tg_error_set(error, TG_INVALID_ARGUMENT, "the bytes of a tensor file are NULL");
    return NULL;
}

void tg_tensor_file_close(tg_tensor_file *file) {
    if (!file) return;
    const tg_allocator allocator = file->arena.allocator;
    tg_arena_deinit(&file->arena);
    tg_deallocate(&allocator, file, sizeof *file);
}

static void find_name(void *argument) {
    call *c = argument;
    tg_tensor_file *file = c->reading.file;
    const char *name = c->reading.options.name;
    tg_index_file(file);
    c->found = name && file->name_count && file->format->has(c->reading.arena, file, name);
}

const char *const *tg_tensor_file_names(tg_tensor_file *file, tg_error *error) {
    return serve(file, find_name, &(call){0}, error) ? file->names : NULL;
}

bool tg_tensor_file_has(tg_tensor_file *file, const char *name) {
    call c = {.reading.options.name = name};
    return serve(file, find_name, &c, NULL) && c.found;
}

static void read_tensor(void *argument) {
    call *c = argument;
    tg_reading *r = &c->reading;
    tg_tensor_file *file = r->file;
    if (tg_options_read(&r->options, sizeof r->options, c->given, &file->trap.error) != TG_OK) tg_rethrow(&file->trap);
    r->type = tg_parse_wanted_type(r->arena, r->options.type);
    tg_tensor *tensor = file->format->read(r);
    if (r->options.name && !r->options.name_is_optional && !file->name_count)
        tg_file_fail(r->arena, file->path, TG_INVALID_ARGUMENT, "nothing is called '%s': the file has no names",
                     r->options.name);
    c->result = tg_tensor_retain(tg_conform(r->arena, file->path, tensor, &r->type));
}

tg_tensor *tg_tensor_file_read(tg_tensor_file *file, const tg_read_options *options, tg_error *error) {
    call c = {.given = options};
    serve(file, read_tensor, &c, error);
    return c.result;
}

tg_tensor *tg_tensor_load_named(const char *path, const char *name, const tg_allocator *allocator, tg_error *error) {
    tg_tensor_file *file = tg_tensor_file_open(path, TG_OPTIONS(tg_file_options, .allocator = allocator), error);
    if (!file) return NULL;
    tg_tensor *tensor =
        tg_tensor_file_read(file, TG_OPTIONS(tg_read_options, .name = name, .name_is_optional = true), error);
    tg_tensor_file_close(file);
    return tensor;
}

tg_tensor *tg_tensor_load(const char *path, const tg_allocator *allocator, tg_error *error) {
    return tg_tensor_load_named(path, NULL, allocator, error);
}
