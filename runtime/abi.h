/* The whole interface between generated code and the runtime. codegen/ takes offsets from these structs, so every
 * field is 8 bytes wide. */
#ifndef TG_RUNTIME_ABI_H
#define TG_RUNTIME_ABI_H

#include <tengra/routine.h>

typedef struct tg_call tg_call;

/* Does work items [begin, end). Results do not depend on how items are grouped into calls. */
typedef void tg_kernel_fn(const void *arguments, int64_t begin, int64_t end, void *scratch);

/* Some neighbouring segments, or one piece of a segment that is too long for one thread. The pieces make each sweep
 * together, and after it each piece's cell holds the reductions of all up to and including it. */
typedef struct tg_segment_batch {
    int64_t line;          /* a setting of the kernel's other axes */
    int64_t first, count;  /* of the segments */
    const int64_t *bounds; /* count + 1 rows, which are in range and never fall */
    int64_t sweep;         /* the one to make; after the last come the final stores. INT64_MAX for all of them. */
    /* The cells of this piece, of the one before it and of the last one. NULL where there is none, or none yet. */
    void *own;
    const void *before, *last;
} tg_segment_batch;

typedef struct tg_segment_job {
    void (*kernel)(const void *arguments, const tg_segment_batch *batch, void *scratch);
    /* Has a cell take in the one before it, for the reductions of one sweep. */
    void (*combine)(const void *arguments, int64_t sweep, const void *before, void *own);
    const void *arguments;
    const int64_t *splits;
    int64_t count, length, lines, sweeps;
    int64_t piece_length; /* no batch has more rows */
    int64_t cell_bytes, scratch_bytes;
    int64_t item_cycles; /* for TG_SEGMENT_ITEM rows */
} tg_segment_job;

/* Several segments make a batch only up to TG_BATCH_ROWS, so that what it keeps between sweeps fits the nearest cache.
 */
enum { TG_SEGMENT_ITEM = 64, TG_BATCH_ROWS = 1024, TG_MOST_BATCHED_SEGMENTS = 256 };

/* One call of a routine. A view is four words, the last of which holds the dtype and, in its upper half, the rank. */
typedef struct tg_call_site {
    tg_routine *routine;
    const char *origin; /* goes before a failure's message */
    /* The inputs and then the outputs, whose data and sizes are filled in. Sizes that the routine decides are negative,
     * and those with the same number must turn out equal. */
    tg_view *views;
    const int64_t *integers;
    const tg_bytes *strings;
    int64_t input_count, output_count, integer_count, string_count;
    const int64_t *slots; /* for the outputs */
} tg_call_site;

/* Describes memory to a GPU's copy engine, which moves boxes of it into shared memory, with the 128-byte swizzle. What
 * lies outside reads as zero. The first axis is the contiguous one, and so has no stride. */
enum { TG_MAP_AXES = 5, TG_MOST_TENSOR_MAPS = 4 };
enum { TG_MAP_F16 = 6, TG_MAP_BF16 = 9, TG_MAP_ROUNDED_TO_TF32 = 11 }; /* the driver's numbers */
typedef struct tg_tensor_map {
    void *address;
    int64_t element, rank;
    uint64_t sizes[TG_MAP_AXES], strides_bytes[TG_MAP_AXES - 1], box[TG_MAP_AXES];
} tg_tensor_map;

/* A check that a GPU makes with no wait. Its kernel has one thread, which takes these words. Unless the position is
 * INT64_MAX it writes that to the note, with the element there if there is one. */
enum {
    TG_CHECK_NOTE,
    TG_CHECK_POSITION,
    TG_CHECK_ELEMENTS,
    TG_CHECK_ELEMENT_COUNT,
    TG_CHECK_ELEMENT_BYTES,
    TG_CHECK_WORDS
};
typedef struct tg_check_note {
    int64_t position;
    uint64_t element; /* in its low bytes */
} tg_check_note;

enum { TG_MOST_CHECK_SIZES = 16 };
typedef struct tg_device_check {
    int64_t kernel;
    const int64_t *position;
    const void *elements; /* integers; NULL if the message names none */
    int64_t element_count, dtype;
    const char *message; /* as for `fail`, with the position, the element and then the sizes */
    int64_t size_count, sizes[TG_MOST_CHECK_SIZES];
} tg_device_check;

/* A service that fails records why in the context, and the host program then returns false at once. */
typedef struct tg_services {
    /* Memory for an output with these sizes. NULL on failure, and only then. */
    void *(*output)(tg_call *call, int64_t index, const int64_t *dims);
    /* Memory for a workspace slot, valid until the slot is asked for again. NULL on failure, and only then. */
    void *(*workspace)(tg_call *call, int64_t slot, int64_t size_bytes);
    /* Runs all items, on several threads if they are worth it. `item_cycles` is a rough cost of one item, and each
     * thread gets `scratch_bytes` of its own. */
    bool (*launch)(tg_call *call, tg_kernel_fn *kernel, const void *arguments, int64_t items, int64_t item_cycles,
                   int64_t scratch_bytes);
    /* Likewise for a kernel over segments, whatever the splits hold. */
    bool (*launch_segments)(tg_call *call, const tg_segment_job *job);
    /* Records TG_INVALID_ARGUMENT. Each "{}" in the message takes the next value; "{{" is a brace. */
    void (*fail)(tg_call *call, const char *message, const int64_t *values);
    /* A loop calls this after its first round, and then after as many as the last call returned, which it passes as
     * `rounds`. Returns 0 if the run is cancelled. */
    int64_t (*poll)(tg_call *call, int64_t rounds);
    /* Runs a routine on the host. It asks for the outputs' slots. */
    bool (*call)(tg_call *call, const tg_call_site *site);
    /* Comes before a variable is first written in place. From then on, the run must reach its end. */
    void (*commit)(tg_call *call);

    /* The rest serve programs for a GPU. For those, all memory is the device's, and is aligned to 16 bytes. */

    /* Queues one of the program's device kernels. `parameters` has its 8-byte words, and then its tensor maps. `blocks`
     * may be 0. */
    bool (*launch_device)(tg_call *call, int64_t kernel, const void *parameters, int64_t blocks);
    /* Waits for all that is queued, and copies to the host. */
    bool (*read_device)(tg_call *call, void *to, const void *from, int64_t size_bytes);
    /* Queues a copy within the device. */
    bool (*copy_device)(tg_call *call, void *to, const void *from, int64_t size_bytes);
    /* Queues a check. If it fails, so does the run, with its message: before the host reads any later result, and
     * before any launch that follows `commit`. */
    bool (*check_device)(tg_call *call, const tg_device_check *check);
} tg_services;

struct tg_call {
    const tg_services *services;
    const int64_t *symbols; /* by symbol number; the runtime has bound them and checked the inputs against them */
    void *const *inputs;    /* data, in the signature's order */
    void *const *constants; /* data, in the program's order */
    void *code;             /* the program's own handle: see tg_program_parts */
    int64_t threads;
};

/* The host program. */
typedef bool tg_entry_fn(tg_call *call);

#endif
