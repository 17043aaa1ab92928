#include "ir/support/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_BUFFER_BYTES = 4096 };

static void release_bytes(const tg_mapping *mapping) {
    if (mapping->buffer_bytes)
        tg_deallocate(&mapping->allocator, (void *)mapping->bytes, mapping->buffer_bytes);
    else if (mapping->size_bytes)
        munmap((void *)mapping->bytes, mapping->size_bytes);
}

static void release(void *resource) {
    tg_mapping *mapping = resource;
    if (atomic_fetch_sub(&mapping->references, 1) > 1) return;
    release_bytes(mapping);
    const tg_allocator allocator = mapping->allocator;
    tg_deallocate(&allocator, mapping, sizeof *mapping);
}

static bool grow_buffer(tg_mapping *mapping, tg_error *error) {
    size_t buffer_bytes = mapping->buffer_bytes ? 2 * mapping->buffer_bytes : FIRST_BUFFER_BYTES;
    uint8_t *buffer = tg_allocate(&mapping->allocator, buffer_bytes, error);
    if (!buffer) return false;
    if (mapping->size_bytes) memcpy(buffer, mapping->bytes, mapping->size_bytes);
    release_bytes(mapping);
    mapping->bytes = buffer;
    mapping->buffer_bytes = buffer_bytes;
    return true;
}

static tg_status cannot_read(const char *path, tg_error *error) {
    return tg_error_set(error, TG_IO_ERROR, "%s: cannot read: %s", path, strerror(errno));
}

static tg_status read_all(tg_mapping *mapping, int file, const char *path, tg_error *error) {
    for (;;) {
        if (mapping->size_bytes == mapping->buffer_bytes && !grow_buffer(mapping, error)) return TG_OUT_OF_MEMORY;
        uint8_t *end = (uint8_t *)mapping->bytes + mapping->size_bytes;
        ssize_t count = read(file, end, mapping->buffer_bytes - mapping->size_bytes);
        if (count == 0) return TG_OK;
        if (count > 0)
            mapping->size_bytes += (size_t)count;
        else if (errno != EINTR)
            return cannot_read(path, error);
    }
}

static tg_status map_or_read(tg_mapping *mapping, int file, const char *path, tg_error *error) {
    struct stat facts;
    if (fstat(file, &facts)) return cannot_read(path, error);
    if (!S_ISREG(facts.st_mode) || facts.st_size == 0) return read_all(mapping, file, path, error);
    void *bytes = mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED) return cannot_read(path, error);
    mapping->bytes = bytes;
    mapping->size_bytes = (size_t)facts.st_size;
    return TG_OK;
}

tg_mapping *tg_mapping_open(tg_arena *arena, const char *path) {
    tg_error *error = &arena->trap->error;
    tg_mapping *mapping = tg_allocate(&arena->allocator, sizeof *mapping, error);
    if (!mapping) tg_rethrow(arena->trap);
    *mapping = (tg_mapping){.references = 1, .allocator = arena->allocator};
    tg_arena_defer(arena, release, mapping);

    int file = open(path, O_RDONLY | O_CLOEXEC);
    tg_status status = file < 0 ? cannot_read(path, error) : map_or_read(mapping, file, path, error);
    if (file >= 0) close(file);
    if (status != TG_OK) tg_rethrow(arena->trap);
    return mapping;
}

tg_tensor *tg_mapping_tensor(tg_arena *arena, tg_mapping *mapping, tg_dtype dtype, int rank, const int64_t *dims,
                             const uint8_t *data) {
    tg_error *error = &arena->trap->error;
    if ((uintptr_t)data % tg_dtype_size(dtype))
        return tg_arena_own_tensor(arena, tg_tensor_create(dtype, rank, dims, data, &arena->allocator, error));
    tg_tensor *tensor = tg_tensor_wrap(dtype, rank, dims, (void *)data, release, mapping, &arena->allocator, error);
    if (tensor) atomic_fetch_add(&mapping->references, 1);
    return tg_arena_own_tensor(arena, tensor);
}
