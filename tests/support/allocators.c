#include "tests/support/allocators.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/process.h"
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
    long request = ++counts->requests;
    bool fails = counts->stays_out ? request >= counts->failing_request : request == counts->failing_request;
    if (fails || posix_memalign(&memory, alignment, size_bytes)) return NULL;
    size_t live_bytes = counts->live_bytes += size_bytes;
    if (live_bytes > counts->most_bytes) counts->most_bytes = live_bytes;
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

/* Returns how many allocations the attempt asked for. */
static long attempt_with(allocation_counts *counts, allocating_attempt *attempt, void *user) {
    tg_allocator allocator = counting_allocator(counts);
    int descriptors = count_descriptors();
    tg_status status = attempt(&allocator, user);
    long failing = counts->failing_request;
    ck_assert_msg(status == (failing && counts->requests >= failing ? TG_OUT_OF_MEMORY : TG_OK),
                  "status %d after %ld allocations, with number %ld set to fail", status, (long)counts->requests,
                  failing);
    ck_assert_msg(!counts->live_bytes, "%zu bytes leaked with allocation %ld set to fail", (size_t)counts->live_bytes,
                  failing);
    ck_assert_msg(count_descriptors() == descriptors, "a file stayed open with allocation %ld set to fail", failing);
    return counts->requests;
}

/* The tests of the runtime link no arenas. */
extern size_t tg_arena_pooled_bytes __attribute__((weak));

void fail_sampled_requests(allocating_attempt *attempt, void *user, int samples) {
    size_t usual_bytes = tg_arena_pooled_bytes;
    tg_arena_pooled_bytes = 0;
    long total = attempt_with(&(allocation_counts){0}, attempt, user), step = total / samples + 1;
    for (long failing = total; failing > 0; failing -= step)
        attempt_with(&(allocation_counts){.failing_request = failing, .stays_out = true}, attempt, user);
    tg_arena_pooled_bytes = usual_bytes;
}

void fail_each_allocation(allocating_attempt *attempt, void *user) {
    enum { QUICK_SAMPLES = 10, FULL_SAMPLES = 300 };
    if (&tg_arena_pooled_bytes) fail_sampled_requests(attempt, user, testing_in_full() ? FULL_SAMPLES : QUICK_SAMPLES);
    long failing = 1;
    while (attempt_with(&(allocation_counts){.failing_request = failing}, attempt, user) >= failing) failing++;
    ck_assert_msg(failing > 1, "the attempt never used its allocator");
}
