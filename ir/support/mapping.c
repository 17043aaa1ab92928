#include "ir/support/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/fork.h"
#include "runtime/tensor.h"

enum { FIRST_BUFFER_BYTES = 4096, SMALL_TENSOR_BYTES = 64 << 10 };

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

static tg_mapping *create(tg_arena *arena) {
    tg_mapping *mapping = tg_allocate(&arena->allocator, sizeof *mapping, &arena->trap->error);
    if (!mapping) tg_rethrow(arena->trap);
    *mapping = (tg_mapping){.references = 1, .allocator = arena->allocator};
    tg_arena_defer(arena, release, mapping);
    return mapping;
}

tg_mapping *tg_mapping_copy(tg_arena *arena, const void *bytes, size_t size_bytes) {
    tg_mapping *mapping = create(arena);
    size_t buffer_bytes = size_bytes ? size_bytes : 1;
    uint8_t *buffer = tg_allocate(&mapping->allocator, buffer_bytes, &arena->trap->error);
    if (!buffer) tg_rethrow(arena->trap);
    mapping->bytes = size_bytes ? memcpy(buffer, bytes, size_bytes) : buffer;
    mapping->size_bytes = size_bytes;
    mapping->buffer_bytes = buffer_bytes;
    return mapping;
}

tg_mapping *tg_mapping_open(tg_arena *arena, const char *path) {
    tg_error *error = &arena->trap->error;
    tg_mapping *mapping = create(arena);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    tg_status status = file < 0 ? cannot_read(path, error) : map_or_read(mapping, file, path, error);
    if (file >= 0) close(file);
    if (status != TG_OK) tg_rethrow(arena->trap);
    return mapping;
}

/* The system reads a page again if it is wanted, so the neighbours that share the first and the last lose nothing. */
static void drop_pages(const tg_mapping *mapping, const uint8_t *bytes, size_t size_bytes) {
    size_t skipped = (uintptr_t)bytes % (size_t)sysconf(_SC_PAGESIZE);
    if (!mapping->buffer_bytes) madvise((void *)(bytes - skipped), skipped + size_bytes, MADV_DONTNEED);
}

static size_t piece_at(size_t at, size_t size_bytes) {
    return size_bytes - at < TG_RESIDENT_BYTES ? size_bytes - at : TG_RESIDENT_BYTES;
}

/* What owns the elements of a tensor in a mapping. */
typedef struct extent {
    tg_mapping *mapping;
    const uint8_t *bytes;
    size_t size_bytes;
    uint8_t *copy; /* for unaligned elements. It is reserved at once, and costs no memory until it is filled. */
    bool is_filled;
    tg_lock lock;
} extent;

static void release_extent(void *owner) {
    extent *e = owner;
    tg_mapping *mapping = e->mapping;
    tg_deallocate(&mapping->allocator, e->copy, e->size_bytes);
    tg_deallocate(&mapping->allocator, e, sizeof *e);
    release(mapping);
}

static void *fetch_copy(void *owner) {
    extent *e = owner;
    tg_lock_take(&e->lock);
    for (size_t at = 0; !e->is_filled && at < e->size_bytes; at += TG_RESIDENT_BYTES) {
        size_t piece = piece_at(at, e->size_bytes);
        memcpy(e->copy + at, e->bytes + at, piece);
        drop_pages(e->mapping, e->bytes + at, piece);
    }
    e->is_filled = true;
    tg_lock_give(&e->lock);
    return e->copy;
}

tg_tensor *tg_mapping_tensor(tg_arena *arena, tg_mapping *mapping, tg_dtype dtype, int rank, const int64_t *dims,
                             const uint8_t *data) {
    tg_error *error = &arena->trap->error;
    tg_tensor *tensor =
        tg_arena_own_tensor(arena, tg_tensor_create_header(dtype, rank, dims, &arena->allocator, error));
    extent *e = tg_allocate(&mapping->allocator, sizeof *e, error);
    if (!e) tg_rethrow(arena->trap);
    *e = (extent){mapping, data, tensor->size_bytes, .copy = NULL};
    atomic_fetch_add(&mapping->references, 1);
    tensor->wraps = tensor->is_foreign = true;
    tensor->release = release_extent;
    tensor->owner = e;
    if ((uintptr_t)data % tg_dtype_size(dtype) == 0) {
        tensor->data = (void *)data;
        return tensor;
    }
    e->copy = tg_allocate(&mapping->allocator, e->size_bytes, error);
    if (!e->copy) tg_rethrow(arena->trap);
    if (e->size_bytes <= SMALL_TENSOR_BYTES)
        tensor->data = memcpy(e->copy, data, e->size_bytes);
    else
        tensor->fetch = fetch_copy;
    return tensor;
}

static const extent *extent_of(const tg_tensor *tensor) {
    return tensor->release == release_extent ? tensor->owner : NULL;
}

const uint8_t *tg_peek_bytes(const tg_tensor *tensor) {
    return extent_of(tensor) ? extent_of(tensor)->bytes : tg_tensor_data(tensor);
}

void tg_drop_pages(const tg_tensor *tensor) {
    const extent *e = extent_of(tensor);
    if (e && e->size_bytes > SMALL_TENSOR_BYTES) drop_pages(e->mapping, e->bytes, e->size_bytes);
}

void tg_pour_tensor(const tg_tensor *tensor, tg_byte_sink *sink, void *user) {
    for (size_t at = 0, size_bytes = tensor->size_bytes; at < size_bytes; at += TG_RESIDENT_BYTES) {
        sink(user, tg_peek_bytes(tensor) + at, piece_at(at, size_bytes));
        tg_drop_pages(tensor);
    }
}
