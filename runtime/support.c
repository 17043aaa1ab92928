/* The version, the default allocator, and options that can grow. */
#include "runtime/support.h"
#include "runtime/budget.h"
#include "runtime/libc.h"

enum { HUGE_PAGE_BYTES = 2 << 20 };

const char *tg_version(void) { return TG_VERSION; }

/* Large blocks ask for huge pages, which spare streaming and strided kernels most of their TLB misses. A last
 * one that would be half full is taken whole, since its small pages would each cost a fault. */
static void *libc_allocate(void *user, size_t size_bytes, size_t alignment) {
    (void)user;
    bool large = size_bytes >= HUGE_PAGE_BYTES;
    size_t huge_bytes = large ? (size_bytes + HUGE_PAGE_BYTES / 2) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES : 0;
    if (huge_bytes > size_bytes) size_bytes = huge_bytes;
    void *memory;
    if (posix_memalign(&memory, large ? HUGE_PAGE_BYTES : alignment, size_bytes)) return NULL;
    if (large) madvise(memory, huge_bytes, MADV_HUGEPAGE);
    return memory;
}

static void libc_release(void *user, void *memory, size_t size_bytes) {
    (void)user;
    (void)size_bytes;
    free(memory);
}

tg_allocator tg_allocator_or_default(const tg_allocator *allocator) {
    return allocator ? *allocator : (tg_allocator){libc_allocate, libc_release, NULL};
}

/* Gives empty blocks an address. */
static const _Alignas(TG_CACHE_LINE_BYTES) char no_bytes[1];

void *tg_allocate(const tg_allocator *allocator, size_t size_bytes, tg_error *error) {
    tg_allocator source = tg_allocator_or_default(allocator);
    if (!source.allocate || !source.release) {
        tg_error_set(error, TG_INVALID_ARGUMENT, "an allocator needs both an allocate and a release function");
        return NULL;
    }
    if (!size_bytes) return (void *)no_bytes;
    void *memory =
        size_bytes <= TG_LARGEST_BLOCK_BYTES ? source.allocate(source.user, size_bytes, TG_CACHE_LINE_BYTES) : NULL;
    if (!memory && tg_budget_has_room(tg_budget_of(&source), size_bytes, error))
        tg_error_set(error, TG_OUT_OF_MEMORY, "out of memory: cannot allocate %zu bytes", size_bytes);
    return memory;
}

void tg_deallocate(const tg_allocator *allocator, void *memory, size_t size_bytes) {
    tg_allocator source = tg_allocator_or_default(allocator);
    if (memory && size_bytes) source.release(source.user, memory, size_bytes);
}

void *tg_allocate_zeros(const tg_allocator *allocator, size_t size_bytes, tg_error *error) {
    void *memory = tg_allocate(allocator, size_bytes, error);
    return memory ? memset(memory, 0, size_bytes) : NULL;
}

bool tg_check_workspace_size(int64_t size_bytes, tg_error *error) {
    if ((uint64_t)size_bytes <= TG_LARGEST_BLOCK_BYTES) return true;
    tg_error_set(error, TG_OUT_OF_MEMORY, "out of memory: the size of an intermediate result overflows");
    return false;
}

void *tg_reusable_reserve(tg_reusable *block, int64_t size_bytes, const tg_allocator *allocator, tg_error *error) {
    if (block->memory && (uint64_t)size_bytes <= block->size_bytes) return block->memory;
    if (!tg_check_workspace_size(size_bytes, error)) return NULL;
    tg_reusable_deinit(block, allocator);
    block->memory = tg_allocate(allocator, (size_t)size_bytes, error);
    if (block->memory) block->size_bytes = (size_t)size_bytes;
    return block->memory;
}

void tg_reusable_deinit(tg_reusable *block, const tg_allocator *allocator) {
    tg_deallocate(allocator, block->memory, block->size_bytes);
    *block = (tg_reusable){0};
}

tg_status tg_options_read(void *out_options, size_t size_bytes, const void *given, tg_error *error) {
    enum { LARGEST_OPTIONS_BYTES = 4096 }; /* more is an uninitialised field, and not a later version */
    memset(out_options, 0, size_bytes);
    if (given) {
        size_t given_bytes = *(const size_t *)given;
        if (given_bytes < sizeof given_bytes || given_bytes > LARGEST_OPTIONS_BYTES)
            return tg_error_set(error, TG_INVALID_ARGUMENT,
                                "the options' size is %zu: set it to the struct's size, or use TG_OPTIONS()",
                                given_bytes);
        for (size_t i = size_bytes; i < given_bytes; i++)
            if (((const char *)given)[i])
                return tg_error_set(error, TG_UNSUPPORTED, "the options set a field that is newer than Tengra %s",
                                    TG_VERSION);
        memcpy(out_options, given, given_bytes < size_bytes ? given_bytes : size_bytes);
    }
    *(size_t *)out_options = size_bytes;
    return TG_OK;
}
