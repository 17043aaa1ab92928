#include "tests/support/allocators.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/test.h"

static size_t page_bytes(void) { return (size_t)sysconf(_SC_PAGESIZE); }

static size_t whole_pages(size_t size_bytes) { return (size_bytes + page_bytes() - 1) / page_bytes() * page_bytes(); }

/* A block ends at the guard's first byte, whatever alignment was asked for. UBSan holds C code to that of its types,
 * and a workspace mixes them, so under it the block is rounded up to whole words. */
static size_t guarded_bytes(size_t size_bytes) { return TG_SANITIZED ? (size_bytes + 7) / 8 * 8 : size_bytes; }

static void *guarded_allocate(void *user, size_t size_bytes, size_t alignment) {
    (void)user;
    (void)alignment;
    size_bytes = guarded_bytes(size_bytes);
    size_t usable_bytes = whole_pages(size_bytes);
    char *pages = mmap(NULL, usable_bytes + page_bytes(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return NULL;
    if (mprotect(pages + usable_bytes, page_bytes(), PROT_NONE)) ck_abort_msg("cannot make a guard page");
    return (char *)memset(pages, 0xff, usable_bytes) + usable_bytes - size_bytes;
}

static void guarded_release(void *user, void *memory, size_t size_bytes) {
    (void)user;
    size_bytes = guarded_bytes(size_bytes);
    size_t usable_bytes = whole_pages(size_bytes);
    if (munmap((char *)memory + size_bytes - usable_bytes, usable_bytes + page_bytes()))
        ck_abort_msg("a block was released with the wrong size");
}

const tg_allocator guarded_allocator = {guarded_allocate, guarded_release, NULL};

static void *counted_allocate(void *user, size_t size_bytes, size_t alignment) {
    allocation_counts *counts = user;
    if (!size_bytes) ck_abort_msg("the allocator was asked for 0 bytes");
    void *memory;
    if (++counts->requests == counts->failing_request || posix_memalign(&memory, alignment, size_bytes)) return NULL;
    counts->live_bytes += size_bytes;
    return memory;
}

static void counted_release(void *user, void *memory, size_t size_bytes) {
    allocation_counts *counts = user;
    counts->live_bytes -= size_bytes;
    free(memory);
}

tg_allocator counting_allocator(allocation_counts *counts) {
    return (tg_allocator){counted_allocate, counted_release, counts};
}

void fail_each_allocation(tg_status (*attempt)(const tg_allocator *allocator, void *user), void *user) {
    for (long failing = 1;; failing++) {
        allocation_counts counts = {.failing_request = failing};
        tg_allocator allocator = counting_allocator(&counts);
        tg_status status = attempt(&allocator, user);
        bool met_failure = counts.requests >= failing;
        ck_assert_msg(status == (met_failure ? TG_OUT_OF_MEMORY : TG_OK),
                      "status %d after %ld allocations, with number %ld set to fail", status, (long)counts.requests,
                      failing);
        ck_assert_msg(!counts.live_bytes, "%zu bytes leaked with allocation %ld set to fail", (size_t)counts.live_bytes,
                      failing);
        if (met_failure) continue;
        ck_assert_msg(failing > 1, "the attempt never used its allocator");
        return;
    }
}
