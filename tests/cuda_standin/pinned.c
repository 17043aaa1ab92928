/* Page-locked memory on the host. Kernels reach it only at the address that the driver gives for the device. */
#include "tests/cuda_standin/driver.h"

enum { ALLOCATION_FLAGS = 7, ON_DEVICE = 2 };

typedef struct {
    object object;
    allocation *memory;
    bool is_mapped;
} block;

static void destroy_block(object *o) { release(((block *)o)->memory); }

static block *find_block(uintptr_t host) {
    for (int device = 0; device < driver.device_count; device++)
        for (object *o = driver.contexts[device].objects; o; o = o->next) {
            block *b = (block *)o;
            if (o->kind == PINNED_BLOCK && host - (uintptr_t)b->memory->host < b->memory->bytes) return b;
        }
    return NULL;
}

const allocation *find_pinned(const void *host) {
    const block *b = find_block((uintptr_t)host);
    return b ? b->memory : NULL;
}

int cuMemHostAlloc(void **out_memory, size_t bytes, unsigned flags) {
    FALLIBLE;
    context *c;
    TRY(current_context(&c));
    if (!bytes || flags & ~ALLOCATION_FLAGS) return INVALID_VALUE;
    allocation *memory = allocate(PINNED_MEMORY, c->device, bytes);
    if (!memory) return OUT_OF_MEMORY;
    block *b = new_object(c, PINNED_BLOCK, sizeof *b, destroy_block);
    b->memory = memory;
    b->is_mapped = flags & TG_CU_MAPPED_FOR_DEVICE;
    driver.counters.pinned_allocations++;
    driver.counters.live_pinned_bytes += (int64_t)bytes;
    driver.counters.live_objects++;
    *out_memory = memory->host;
    return SUCCESS;
}

/* As on hardware, it waits for the device. */
int cuMemFreeHost(void *memory) {
    LOCKED;
    context *c;
    TRY(current_context(&c));
    block *b = find_block((uintptr_t)memory);
    if (!b || b->memory->host != memory) return INVALID_VALUE;
    for (int device = 0; device < driver.device_count; device++) finish_context(&driver.contexts[device]);
    TRY(c->sticky_error);
    driver.counters.live_pinned_bytes -= (int64_t)b->memory->bytes;
    driver.counters.live_objects--;
    destroy_object(&b->object);
    return SUCCESS;
}

int cuMemHostGetDevicePointer_v2(tg_cu_address *out_address, void *memory, unsigned flags) {
    FALLIBLE;
    context *c;
    TRY(current_context(&c));
    const block *b = find_block((uintptr_t)memory);
    if (!b || !b->is_mapped || flags) return INVALID_VALUE;
    *out_address = b->memory->address + (uint64_t)((uint8_t *)memory - b->memory->host);
    return SUCCESS;
}

/* Memory that the driver does not know is of type 0. */
int cuPointerGetAttributes(unsigned count, int *attributes, void **values, tg_cu_address address) {
    FALLIBLE;
    context *c;
    TRY(current_context(&c));
    for (unsigned i = 0; i < count; i++) {
        if (attributes[i] != TG_CU_POINTER_MEMORY_TYPE) return INVALID_VALUE;
        *(unsigned *)values[i] = find_block(address) ? TG_CU_HOST_MEMORY : find_allocation(address, 1) ? ON_DEVICE : 0;
    }
    return SUCCESS;
}
