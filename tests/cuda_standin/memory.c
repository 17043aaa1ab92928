/* A device address is a tag, a slot in a table, and an offset. Slots are reused as late as possible, so that a use
 * after free finds nothing. */
#include "tests/cuda_standin/memory.h"

#define DEVICE_TAG (UINT64_C(1) << 54)
enum { OFFSET_BITS = 36, SLOTS = 1 << 18, PROMISED_ALIGNMENT = 256 };

static allocation *slots[SLOTS];
static uint64_t slots_used;

static uint64_t slot_of(uint64_t address) { return (address - DEVICE_TAG) >> OFFSET_BITS; }

static bool assign_slot(allocation *a) {
    for (int tries = 0; tries < SLOTS; tries++) {
        uint64_t slot = slots_used++ % SLOTS;
        if (slots[slot]) continue;
        slots[slot] = a;
        a->address = DEVICE_TAG + (slot << OFFSET_BITS) + PROMISED_ALIGNMENT;
        return true;
    }
    return false;
}

allocation *allocate(memory_kind kind, int device, uint64_t bytes) {
    void *host;
    if (bytes >> (OFFSET_BITS - 1) || posix_memalign(&host, PROMISED_ALIGNMENT, bytes)) return NULL;
    allocation *a = zeroed(sizeof *a);
    *a = (allocation){0, bytes, memset(host, POISON, bytes), kind, device};
    if (assign_slot(a)) return a;
    free(host);
    free(a);
    return NULL;
}

void release(allocation *a) {
    slots[slot_of(a->address)] = NULL;
    free(a->host);
    free(a);
}

void release_device(int device) {
    for (uint64_t slot = 0; slot < SLOTS && slot < slots_used; slot++)
        if (slots[slot] && slots[slot]->device == device && slots[slot]->kind == DEVICE_MEMORY) release(slots[slot]);
}

static bool holds(const allocation *a, uint64_t address, uint64_t bytes) {
    return a && bytes <= a->bytes && address - a->address <= a->bytes - bytes;
}

allocation *find_allocation(uint64_t address, uint64_t bytes) {
    uint64_t slot = slot_of(address);
    return slot < SLOTS && holds(slots[slot], address, bytes) ? slots[slot] : NULL;
}
