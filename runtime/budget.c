#include "runtime/budget.h"

#include <stdatomic.h>

#include "runtime/support.h"

struct tg_budget {
    tg_allocator source;
    atomic_size_t limit_bytes;
    atomic_size_t holds; /* one for each byte that is out, and one more until it is closed */
    atomic_bool is_waived;
};

static bool fits(const tg_budget *budget, size_t used_bytes, size_t size_bytes, tg_error *error) {
    size_t limit_bytes = budget->limit_bytes;
    if (budget->is_waived || (used_bytes <= limit_bytes && size_bytes <= limit_bytes - used_bytes)) return true;
    tg_error_set(error, TG_OUT_OF_MEMORY, "over the memory limit of %zu bytes: %zu are in use, and %zu more are needed",
                 limit_bytes, used_bytes, size_bytes);
    return false;
}

bool tg_budget_has_room(const tg_budget *budget, size_t size_bytes, tg_error *error) {
    return !budget || fits(budget, budget->holds - 1, size_bytes, error);
}

bool tg_budget_charge(tg_budget *budget, size_t size_bytes, tg_error *error) {
    if (!budget) return true;
    for (size_t holds = budget->holds; fits(budget, holds - 1, size_bytes, error);)
        if (atomic_compare_exchange_weak(&budget->holds, &holds, holds + size_bytes)) return true;
    return false;
}

void tg_budget_refund(tg_budget *budget, size_t size_bytes) {
    if (budget && atomic_fetch_sub(&budget->holds, size_bytes) == size_bytes)
        tg_deallocate(&budget->source, budget, sizeof *budget);
}

static void *allocate(void *user, size_t size_bytes, size_t alignment) {
    tg_budget *budget = user;
    if (!tg_budget_charge(budget, size_bytes, NULL)) return NULL;
    void *memory = budget->source.allocate(budget->source.user, size_bytes, alignment);
    if (!memory) tg_budget_refund(budget, size_bytes);
    return memory;
}

static void release(void *user, void *memory, size_t size_bytes) {
    tg_budget *budget = user;
    budget->source.release(budget->source.user, memory, size_bytes);
    tg_budget_refund(budget, size_bytes);
}

tg_budget *tg_budget_open(tg_allocator *allocator, size_t limit_bytes, tg_error *error) {
    tg_budget *budget = tg_allocate(allocator, sizeof *budget, error);
    if (!budget) return NULL;
    *budget = (tg_budget){.source = *allocator, .limit_bytes = limit_bytes, .holds = 1};
    *allocator = (tg_allocator){allocate, release, budget};
    return budget;
}

tg_budget *tg_budget_of(const tg_allocator *allocator) {
    return allocator->allocate == allocate ? allocator->user : NULL;
}

void tg_budget_close(tg_budget *budget) {
    if (budget) budget->limit_bytes = SIZE_MAX;
    tg_budget_refund(budget, 1);
}

void tg_budget_waive(tg_budget *budget, bool is_waived) {
    if (budget) budget->is_waived = is_waived;
}
