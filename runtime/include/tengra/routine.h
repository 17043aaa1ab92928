/* C functions that a program calls on the host, as a custom op's kernel is. All that a routine needs comes through its
 * argument, so one that is linked with a compiled library needs no other part of Tengra. */
#ifndef TENGRA_ROUTINE_H
#define TENGRA_ROUTINE_H

#include <tengra/base.h>

/* A tensor in the host's memory, row-major and without gaps. */
typedef struct tg_view {
    void *data;
    const int64_t *dims;
    int64_t count; /* of elements */
    tg_dtype dtype;
    int rank;
} tg_view;

/* Any bytes, with a 0 after them. */
typedef struct tg_bytes {
    const char *data;
    int64_t length;
} tg_bytes;

/* Does items [begin, end), on any thread. It must not use the tg_routine_call's functions. */
typedef void tg_task(const void *argument, int64_t begin, int64_t end, void *scratch);

/* When one of its functions gives NULL or false, it has recorded why, and the routine returns false. */
typedef struct tg_routine_call tg_routine_call;
struct tg_routine_call {
    const tg_view *inputs; /* which must not be written */
    /* To be filled. One that has a size for the routine to decide shows that as negative, and has no data yet. */
    const tg_view *outputs;
    const int64_t *integers;
    const tg_bytes *strings;
    int64_t input_count, output_count, integer_count, string_count;

    /* Gives such an output all its sizes, once, and returns its data. */
    void *(*allocate)(tg_routine_call *call, int output, const int64_t *dims);
    /* Uninitialised memory until the routine returns. It may ask up to eight times. */
    void *(*scratch)(tg_routine_call *call, int64_t size_bytes);
    /* Does all items, on the context's threads if they are worth it. `item_cycles` is a rough cost of one, and each
     * thread gets `scratch_bytes` of its own. */
    bool (*parallel)(tg_routine_call *call, tg_task *task, const void *argument, int64_t items, int64_t item_cycles,
                     int64_t scratch_bytes);
    /* Records TG_INVALID_ARGUMENT, after the user's line and the op's name, and returns false. */
    bool (*fail)(tg_routine_call *call, const char *format, ...) __attribute__((format(printf, 2, 3)));
    /* Uninitialised bytes for the strings of its outputs. Those may also lie within the strings of its inputs. */
    char *(*text)(tg_routine_call *call, int64_t size_bytes);
};

/* Returns whether it succeeded. Several threads may be in one routine at once, for separate contexts. */
typedef bool tg_routine(tg_routine_call *call);

#endif
