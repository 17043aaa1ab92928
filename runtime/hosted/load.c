/* Programs from compiled shared libraries. Only a library's image is used: its code runs on this runtime's threads and
 * GPU back end, and not on the copies that it holds for the users of its own header. */
#include <dlfcn.h>
#include <string.h>
#include <tengra/library.h>

#include "runtime/backend.h"
#include "runtime/hosted/shared_object.h"
#include "runtime/levels.h"
#include "runtime/support.h"
#include "runtime/weights.h"

struct tg_library_info {
    void *handle;
    const tg_library_image *image;
    tg_manifest *manifest;
    tg_weights weights; /* only once a program owns this */
    tg_allocator allocator;
};

/* Puts the path before the message of a failure. */
static void blame(const char *path, tg_error *error) {
    if (!error) return;
    tg_error cause = *error;
    tg_error_set(error, cause.status, "%s: %s", path, cause.message);
}

static tg_status check_image(const tg_library_image *image, tg_error *error) {
    if (!image) return tg_error_set(error, TG_BAD_FILE, "this library was not compiled by Tengra");
    if (image->format > TG_IMAGE_FORMAT)
        return tg_error_set(error, TG_UNSUPPORTED,
                            "the library has format %lld, and Tengra %s reads up to %d: use a newer Tengra, or compile "
                            "the model again",
                            (long long)image->format, tg_version(), TG_IMAGE_FORMAT);
    if (image->format < 1 || !image->manifest || !image->levels || image->level_count < 1 || !image->entries)
        return tg_error_set(error, TG_BAD_FILE, "the library is damaged");
    return TG_OK;
}

static bool read_image(tg_library_info *info, tg_error *error) {
    const tg_library_image *image = info->image = dlsym(info->handle, "tengra_library_image");
    if (check_image(image, error) != TG_OK) return false;
    info->manifest = tg_manifest_read(image->manifest, (size_t)image->manifest_bytes, &info->allocator, error);
    return info->manifest;
}

tg_library_info *tg_library_info_load(const char *path, const tg_allocator *allocator, tg_error *error) {
    if (!path) {
        tg_error_set(error, TG_INVALID_ARGUMENT, "the library's path is NULL");
        return NULL;
    }
    tg_library_info *info = tg_allocate_zeros(allocator, sizeof *info, error);
    if (!info) return NULL;
    info->allocator = tg_allocator_or_default(allocator);
    info->handle = tg_shared_object_open(path, error);
    if (info->handle && read_image(info, error)) return info;
    if (info->handle) blame(path, error);
    tg_library_info_destroy(info);
    return NULL;
}

void tg_library_info_destroy(tg_library_info *info) {
    if (!info) return;
    tg_weights_deinit(&info->weights);
    if (info->manifest) tg_manifest_destroy(info->manifest);
    if (info->handle) dlclose(info->handle);
    tg_deallocate(&info->allocator, info, sizeof *info);
}

const char *tg_library_info_version(const tg_library_info *info) { return info ? info->manifest->version : NULL; }

const char *tg_library_info_model_hash(const tg_library_info *info) { return info ? info->manifest->model_hash : NULL; }

const char *tg_library_info_target(const tg_library_info *info) { return info ? info->manifest->target : NULL; }

const char *tg_library_info_weights(const tg_library_info *info) { return info ? info->image->weights_name : NULL; }

int tg_library_info_function_count(const tg_library_info *info) { return info ? info->manifest->function_count : 0; }

static const tg_manifest_function *function_at(const tg_library_info *info, int index) {
    return index >= 0 && index < tg_library_info_function_count(info) ? &info->manifest->functions[index] : NULL;
}

const char *tg_library_info_function(const tg_library_info *info, int function) {
    const tg_manifest_function *found = function_at(info, function);
    return found ? found->name : NULL;
}

int tg_library_info_input_count(const tg_library_info *info, int function) {
    const tg_manifest_function *found = function_at(info, function);
    return found ? found->parts.input_count : 0;
}

int tg_library_info_output_count(const tg_library_info *info, int function) {
    const tg_manifest_function *found = function_at(info, function);
    return found ? found->parts.output_count : 0;
}

const tg_port *tg_library_info_input(const tg_library_info *info, int function, int index) {
    const tg_manifest_function *found = function_at(info, function);
    return found && index >= 0 && index < found->parts.input_count ? &found->parts.inputs[index] : NULL;
}

const tg_port *tg_library_info_output(const tg_library_info *info, int function, int index) {
    const tg_manifest_function *found = function_at(info, function);
    return found && index >= 0 && index < found->parts.output_count ? &found->parts.outputs[index] : NULL;
}

/* -1 on failure. */
static int find_function(const tg_manifest *manifest, const char *name, tg_error *error) {
    for (int i = 0; i < manifest->function_count; i++)
        if (name ? strcmp(name, manifest->functions[i].name) == 0 : manifest->function_count == 1) return i;
    if (name)
        tg_error_set(error, TG_INVALID_ARGUMENT, "there is no function '%s'; the functions are: ", name);
    else
        tg_error_set(error, TG_INVALID_ARGUMENT, "say which function to load; the functions are: ");
    for (int i = 0; i < manifest->function_count; i++)
        tg_error_append(error, "%s%s", i ? ", " : "", manifest->functions[i].name);
    return -1;
}

static tg_status choose_device(bool for_gpu, const char *name, tg_manifest_binding *binding, tg_error *error) {
    binding->backend = for_gpu ? &tg_cuda_backend : NULL;
    if (!name) return TG_OK;
    tg_status status = tg_device_parse(name, &binding->ordinal, error);
    if (status != TG_OK || for_gpu == (binding->ordinal != TG_HOST)) return status;
    return tg_error_set(error, TG_INVALID_ARGUMENT, "the library is compiled for %s, so it cannot run on \"%s\"",
                        for_gpu ? "a GPU" : "the CPU", name);
}

/* NULL on failure. */
static const tg_manifest_function *bind_function(tg_library_info *info, const tg_load_options *options,
                                                 tg_manifest_binding *binding, tg_error *error) {
    const tg_library_image *image = info->image;
    int index = find_function(info->manifest, options->function, error);
    const tg_manifest_function *function = function_at(info, index);
    if (!function || choose_device(function->parts.device, options->device, binding, error) != TG_OK) return NULL;
    int level = tg_choose_level(image->levels, image->level_count, error);
    if (level < 0 || !tg_weights_init(&info->weights, image, info->manifest, options->weights, error)) return NULL;
    binding->entry = image->entries[index * image->level_count + level];
    binding->weights = info->weights.data;
    return function;
}

static void release_library(void *info) { tg_library_info_destroy(info); }

tg_program *tg_program_load(const char *path, const tg_load_options *options, tg_error *error) {
    tg_load_options known;
    if (tg_options_read(&known, sizeof known, options, error) != TG_OK) return NULL;
    tg_library_info *info = tg_library_info_load(path, known.allocator, error);
    if (!info) return NULL;
    tg_manifest_binding binding = {.owner = info, .release = release_library};
    const tg_manifest_function *function = bind_function(info, &known, &binding, error);
    if (function) return tg_manifest_program(function, &binding, known.allocator, error);
    blame(path, error);
    tg_library_info_destroy(info);
    return NULL;
}
