#include "runtime/cuda/checks.h"

static int open_notes(tg_checks *checks, const tg_driver *driver) {
    void *made = NULL;
    int code = driver->cuMemHostAlloc(&made, TG_MOST_PENDING_CHECKS * sizeof(tg_check_note), TG_CU_MAPPED_FOR_DEVICE);
    if (code) return code;
    checks->notes = made;
    code = driver->cuMemHostGetDevicePointer_v2(&checks->notes_on_device, checks->notes, 0);
    if (!code) code = driver->cuEventCreate(&made, TG_CU_EVENT_WITHOUT_TIMING);
    if (!code) checks->event = made;
    return code;
}

tg_checks *tg_checks_create(const tg_gpu *gpu, const tg_allocator *allocator, tg_error *error) {
    tg_checks *checks = tg_allocate_zeros(allocator, sizeof *checks, error);
    if (!checks) return NULL;
    if (tg_driver_check(&gpu->driver, open_notes(checks, &gpu->driver), "prepare for checks", error)) return checks;
    tg_checks_destroy(checks, gpu, allocator);
    return NULL;
}

void tg_checks_destroy(tg_checks *checks, const tg_gpu *gpu, const tg_allocator *allocator) {
    if (!checks) return;
    if (checks->event) gpu->driver.cuEventDestroy_v2(checks->event);
    if (checks->notes) gpu->driver.cuMemFreeHost(checks->notes);
    tg_deallocate(allocator, checks, sizeof *checks);
}

tg_cu_address tg_checks_add(tg_checks *checks, const tg_device_check *check) {
    int index = checks->count++;
    tg_pending_check *pending = &checks->pending[index];
    pending->message = check->message;
    pending->dtype = (tg_dtype)check->dtype;
    pending->names_element = check->elements;
    memcpy(pending->values + 2, check->sizes, (size_t)check->size_count * sizeof(int64_t));
    checks->notes[index] = (tg_check_note){.position = INT64_MAX};
    return checks->notes_on_device + (size_t)index * sizeof(tg_check_note);
}

static int64_t widen(uint64_t element, tg_dtype dtype) {
    int spare_bits = 64 - 8 * (int)tg_dtype_size(dtype);
    return tg_dtype_is(dtype, TG_SIGNED) ? (int64_t)(element << spare_bits) >> spare_bits : (int64_t)element;
}

static void report(tg_pending_check *pending, tg_check_note note, tg_error *error) {
    int64_t *values = pending->values + !pending->names_element;
    values[0] = note.position;
    if (pending->names_element) values[1] = widen(note.element, pending->dtype);
    tg_error_set_values(error, TG_INVALID_ARGUMENT, pending->message, values);
}

bool tg_checks_judge(tg_checks *checks, tg_error *error) {
    if (!checks) return true;
    int count = checks->count;
    checks->count = 0;
    for (int i = 0; i < count; i++) {
        if (checks->notes[i].position == INT64_MAX) continue;
        report(&checks->pending[i], checks->notes[i], error);
        return false;
    }
    return true;
}
