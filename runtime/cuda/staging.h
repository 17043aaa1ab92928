/* Copies on one stream. Those between the host and the GPU can go through a ring of page-locked chunks: the host fills
 * or empties one while the copy engine moves another, and an upload has read its source by the time it returns.
 * One thread uses it at a time, and the GPU must be current. */
#ifndef TG_RUNTIME_CUDA_STAGING_H
#define TG_RUNTIME_CUDA_STAGING_H

#include "runtime/cuda/driver.h"

typedef enum tg_direction { TG_UPLOAD, TG_DOWNLOAD, TG_ON_DEVICE } tg_direction;

enum { TG_MOST_STAGING_BYTES = 8 << 20, TG_MOST_CHUNKS = 8, TG_MOST_DELIVERIES = 32 };

/* The host's half of a download. */
typedef struct tg_delivery {
    void *to;
    uint32_t offset_bytes, size_bytes; /* in the ring */
} tg_delivery;

typedef struct tg_staging {
    /* The owner sets these three, and leaves the rest 0. */
    const tg_driver *driver;
    tg_cu_handle stream;
    bool uses_ring;

    /* An upload went past the ring, and may still read the caller's memory. The owner clears it. */
    bool borrows_source;
    char *ring;
    size_t chunk_bytes, used_bytes; /* the second, of the current chunk */
    int chunk_count, current;
    struct tg_chunk {
        tg_cu_handle event; /* follows its last copy */
        bool is_busy;
    } chunks[TG_MOST_CHUNKS];
    tg_delivery deliveries[TG_MOST_DELIVERIES]; /* a queue that wraps round */
    unsigned first_delivery, delivery_count;
} tg_staging;

/* Makes room, as far as it may, for copies of so many bytes in all to be queued without a wait. It is only a hint. */
bool tg_staging_expect(tg_staging *staging, size_t size_bytes, tg_error *error);
/* Queues a copy. A download is complete only after tg_staging_finish(), and never if either fails. A copy that fails
 * may have queued some of its pieces, so it too must be waited for before its memory on the GPU is given up. */
bool tg_staging_copy(tg_staging *staging, tg_direction direction, void *to, const void *from, size_t size_bytes,
                     tg_error *error);
/* Waits for all that is on the stream. */
bool tg_staging_finish(tg_staging *staging, tg_error *error);
/* Frees the ring, which no copy may still be using. A later copy makes another. */
void tg_staging_release(tg_staging *staging);

#endif
