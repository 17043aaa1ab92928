#include "runtime/cuda/staging.h"

#include "runtime/libc.h"
#include "runtime/support.h"

enum {
    LEAST_BYTES = 16 << 10,
    FEWEST_CHUNKS = 2,
    OVERLAPPED_BYTES = 128 << 10, /* filling a smaller chunk takes no longer than the driver's calls for it */
    PIECE_ALIGNMENT = 256,
};

static bool check(const tg_staging *s, int code, tg_error *error) {
    return tg_driver_check(s->driver, code, "copy GPU memory", error);
}

static int queue_copy(const tg_staging *s, tg_direction direction, void *to, const void *from, size_t size_bytes) {
    const tg_driver *driver = s->driver;
    tg_cu_address target = tg_cu_address_of(to), source = tg_cu_address_of(from);
    return direction == TG_UPLOAD     ? driver->cuMemcpyHtoDAsync_v2(target, from, size_bytes, s->stream)
           : direction == TG_DOWNLOAD ? driver->cuMemcpyDtoHAsync_v2(to, source, size_bytes, s->stream)
                                      : driver->cuMemcpyDtoDAsync_v2(target, source, size_bytes, s->stream);
}

/* ---- Chunks ---- */

static int chunk_of_first_delivery(const tg_staging *s) {
    return (int)(s->deliveries[s->first_delivery].offset_bytes / s->chunk_bytes);
}

static void deliver_first(tg_staging *s) {
    const tg_delivery *delivery = &s->deliveries[s->first_delivery];
    memcpy(delivery->to, s->ring + delivery->offset_bytes, delivery->size_bytes);
    s->first_delivery = (s->first_delivery + 1) % TG_MOST_DELIVERIES;
    s->delivery_count--;
}

/* It must be the oldest that has deliveries, if it has any. */
static int empty_chunk(tg_staging *s, int index) {
    struct tg_chunk *chunk = &s->chunks[index];
    int code = chunk->is_busy ? s->driver->cuEventSynchronize(chunk->event) : 0;
    if (code) return code;
    chunk->is_busy = false;
    while (s->delivery_count && chunk_of_first_delivery(s) == index) deliver_first(s);
    return 0;
}

static int move_to_next_chunk(tg_staging *s) {
    struct tg_chunk *full = &s->chunks[s->current];
    int next = (s->current + 1) % s->chunk_count;
    tg_cu_handle event = full->event;
    int code = event ? 0 : s->driver->cuEventCreate(&event, TG_CU_EVENT_WITHOUT_TIMING);
    if (code) return code;
    full->event = event;
    code = s->driver->cuEventRecord(event, s->stream);
    if (!code) code = empty_chunk(s, next);
    if (code) return code;
    full->is_busy = true;
    s->current = next;
    s->used_bytes = 0;
    return 0;
}

static int drain(tg_staging *s) {
    int code = 0;
    while (!code && s->chunk_bytes >= OVERLAPPED_BYTES && s->delivery_count && chunk_of_first_delivery(s) != s->current)
        code = empty_chunk(s, chunk_of_first_delivery(s));
    if (!code) code = s->driver->cuStreamSynchronize(s->stream);
    if (code) return code;
    while (s->delivery_count) deliver_first(s);
    for (int i = 0; i < s->chunk_count; i++) s->chunks[i].is_busy = false;
    s->current = 0;
    s->used_bytes = 0;
    return 0;
}

bool tg_staging_finish(tg_staging *staging, tg_error *error) {
    int code = drain(staging);
    staging->delivery_count = 0;
    return tg_driver_check(staging->driver, code, "finish the GPU's work", error);
}

/* ---- The ring ---- */

void tg_staging_release(tg_staging *staging) {
    const tg_driver *driver = staging->driver;
    for (int i = 0; i < staging->chunk_count; i++) {
        if (staging->chunks[i].event) driver->cuEventDestroy_v2(staging->chunks[i].event);
        staging->chunks[i] = (struct tg_chunk){0};
    }
    if (staging->ring) driver->cuMemFreeHost(staging->ring);
    staging->ring = NULL;
    staging->chunk_bytes = staging->used_bytes = 0;
    staging->chunk_count = staging->current = 0;
}

/* Twice the size lets one run's copies be staged while those of the last are still queued. */
bool tg_staging_expect(tg_staging *staging, size_t size_bytes, tg_error *error) {
    if (!staging->uses_ring || !size_bytes) return true;
    size_t ring_bytes = LEAST_BYTES;
    while (ring_bytes < TG_MOST_STAGING_BYTES && ring_bytes / 2 < size_bytes) ring_bytes *= 2;
    if (ring_bytes <= staging->chunk_bytes * (size_t)staging->chunk_count) return true;
    if (staging->ring && !tg_staging_finish(staging, error)) return false;
    tg_staging_release(staging);
    void *ring = NULL;
    int code = staging->driver->cuMemHostAlloc(&ring, ring_bytes, 0);
    if (code == TG_CU_OUT_OF_MEMORY) {
        tg_error_set(error, TG_OUT_OF_MEMORY, "out of memory: cannot lock %zu bytes on the host for copies",
                     ring_bytes);
        return false;
    }
    if (!tg_driver_check(staging->driver, code, "lock memory on the host for copies", error)) return false;
    staging->ring = ring;
    staging->chunk_count = (int)tg_min(tg_max((int64_t)ring_bytes / OVERLAPPED_BYTES, FEWEST_CHUNKS), TG_MOST_CHUNKS);
    staging->chunk_bytes = ring_bytes / (size_t)staging->chunk_count;
    return true;
}

/* ---- Copies ---- */

static int copy_in_pieces(tg_staging *s, tg_direction direction, char *to, const char *from, size_t size_bytes) {
    for (size_t done = 0, piece_bytes; done < size_bytes; done += piece_bytes) {
        int code = s->delivery_count == TG_MOST_DELIVERIES ? drain(s) : 0;
        if (!code && s->used_bytes == s->chunk_bytes) code = move_to_next_chunk(s);
        if (code) return code;
        size_t offset_bytes = (size_t)s->current * s->chunk_bytes + s->used_bytes;
        piece_bytes = (size_t)tg_min((int64_t)(size_bytes - done), (int64_t)(s->chunk_bytes - s->used_bytes));
        s->used_bytes += (piece_bytes + PIECE_ALIGNMENT - 1) / PIECE_ALIGNMENT * PIECE_ALIGNMENT;
        char *piece = s->ring + offset_bytes;
        if (direction == TG_UPLOAD) {
            code = queue_copy(s, direction, to + done, memcpy(piece, from + done, piece_bytes), piece_bytes);
        } else {
            s->deliveries[(s->first_delivery + s->delivery_count++) % TG_MOST_DELIVERIES] =
                (tg_delivery){to + done, (uint32_t)offset_bytes, (uint32_t)piece_bytes};
            code = queue_copy(s, direction, piece, from + done, piece_bytes);
        }
        if (code) return code;
    }
    return 0;
}

/* The copy engine reaches such memory at full speed by itself. For a small copy it is not worth asking. */
static bool is_locked_already(const tg_staging *s, const void *host, size_t size_bytes) {
    int attribute = TG_CU_POINTER_MEMORY_TYPE;
    unsigned type = 0;
    void *value = &type;
    return size_bytes >= OVERLAPPED_BYTES &&
           !s->driver->cuPointerGetAttributes(1, &attribute, &value, tg_cu_address_of(host)) &&
           type == TG_CU_HOST_MEMORY;
}

bool tg_staging_copy(tg_staging *staging, tg_direction direction, void *to, const void *from, size_t size_bytes,
                     tg_error *error) {
    if (!size_bytes) return true;
    bool queued;
    if (!staging->uses_ring || direction == TG_ON_DEVICE ||
        is_locked_already(staging, direction == TG_UPLOAD ? from : to, size_bytes)) {
        staging->borrows_source |= direction == TG_UPLOAD;
        queued = check(staging, queue_copy(staging, direction, to, from, size_bytes), error);
    } else {
        queued = tg_staging_expect(staging, size_bytes, error) &&
                 check(staging, copy_in_pieces(staging, direction, to, from, size_bytes), error);
    }
    if (!queued) staging->delivery_count = 0; /* their targets may be about to go */
    return queued;
}
