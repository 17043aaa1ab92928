/* Loading a library when its first context is created, and unloading it at shutdown. */
#include "runtime/library/shared.h"
#include "runtime/levels.h"
#include "runtime/libc.h"
#include "runtime/support.h"
#include "runtime/weights.h"

static struct {
    libc_mutex mutex; /* all zeros is unlocked, in glibc and in musl */
    long users;
    tg_manifest *manifest; /* NULL until something is loaded */
    tg_weights weights;
    int level;
    tg_library_programs *loaded;
} shared;

void tg_library_count_users(int change) {
    pthread_mutex_lock(&shared.mutex);
    shared.users += change;
    pthread_mutex_unlock(&shared.mutex);
}

static bool open_image(const tg_library_options *options, tg_error *error) {
    shared.level = tg_choose_level(tg_image.levels, tg_image.level_count, error);
    if (shared.level < 0) return false;
    shared.manifest = tg_manifest_read(tg_image.manifest, (size_t)tg_image.manifest_bytes, options->allocator, error);
    return shared.manifest &&
           tg_weights_init(&shared.weights, &tg_image, shared.manifest, options->weights_path, error);
}

static void close_image(void) {
    tg_weights_deinit(&shared.weights);
    if (shared.manifest) tg_manifest_destroy(shared.manifest);
    shared.manifest = NULL;
}

static size_t programs_bytes(int count) { return sizeof(tg_library_programs) + (size_t)count * sizeof(tg_program *); }

static void destroy_programs(tg_library_programs *programs) {
    for (int i = 0; i < programs->count; i++) tg_program_release(programs->items[i]);
    tg_deallocate(&programs->allocator, programs, programs_bytes(programs->count));
}

static tg_library_programs *create_programs(const tg_library_options *options, tg_error *error) {
    int count = shared.manifest->function_count;
    tg_library_programs *programs = tg_allocate_zeros(options->allocator, programs_bytes(count), error);
    if (!programs) return NULL;
    programs->allocator = tg_allocator_or_default(options->allocator);
    programs->gpu = options->gpu;
    programs->count = count;
    for (int i = 0; i < count; i++) {
        tg_manifest_binding binding = {.entry = tg_image.entries[i * tg_image.level_count + shared.level],
                                       .weights = shared.weights.data,
                                       .lends_weights = true,
                                       .ordinal = options->gpu,
                                       .backend = tg_image.backend};
        programs->items[i] = tg_manifest_program(&shared.manifest->functions[i], &binding, options->allocator, error);
        if (programs->items[i]) continue;
        destroy_programs(programs);
        return NULL;
    }
    return programs;
}

static const tg_library_programs *load(const tg_library_options *options, tg_error *error) {
    for (const tg_library_programs *programs = shared.loaded; programs; programs = programs->next)
        if (programs->gpu == options->gpu) return programs;
    tg_library_programs *fresh = shared.loaded || open_image(options, error) ? create_programs(options, error) : NULL;
    if (fresh) {
        fresh->next = shared.loaded;
        shared.loaded = fresh;
    } else if (!shared.loaded) {
        close_image();
    }
    return fresh;
}

const tg_library_programs *tg_library_load(const tg_library_options *options, tg_error *error) {
    pthread_mutex_lock(&shared.mutex);
    const tg_library_programs *programs = load(options, error);
    pthread_mutex_unlock(&shared.mutex);
    return programs;
}

static void unload(void) {
    while (shared.loaded) {
        tg_library_programs *programs = shared.loaded;
        shared.loaded = programs->next;
        destroy_programs(programs);
    }
    close_image();
}

tg_status tg_library_shutdown(void) {
    pthread_mutex_lock(&shared.mutex);
    bool unused = !shared.users;
    if (unused) unload();
    pthread_mutex_unlock(&shared.mutex);
    return unused ? TG_OK : TG_INVALID_ARGUMENT;
}

const char *tg_library_cpu(void) {
    int level = tg_choose_level(tg_image.levels, tg_image.level_count, NULL);
    return level < 0 ? NULL : tg_image.levels[level].name;
}
