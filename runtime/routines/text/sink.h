/* How a text routine works through its elements. It is one function, a step, that writes one element's results to a
 * sink. The step runs once to measure, and again when there is memory of just that size, so it cannot overrun it. */
#ifndef TG_RUNTIME_ROUTINES_TEXT_SINK_H
#define TG_RUNTIME_ROUTINES_TEXT_SINK_H

#include "runtime/routines/strings.h"

typedef struct tg_sink {
    bool has_outputs; /* false while their size is being measured */
    tg_string *strings;
    int64_t count;         /* of the values so far, which is the position of the next */
    char *text;            /* NULL while it is being measured */
    int64_t start, length; /* in bytes: where the unfinished string begins, and where it ends */
    char *problem;         /* NULL unless a failed step is being asked why */
} tg_sink;

/* Runs on any thread. Returns true, or what tg_refuse() does. */
typedef bool tg_text_step(const tg_routine_call *call, int64_t element, tg_sink *sink);

/* For outputs of known sizes. Elements that need no new bytes are mostly visited once. */
bool tg_map_text(tg_routine_call *call, tg_text_step *step, int64_t elements);
/* For a row of values from each element: the last output gets the splits, and the others are as long as all rows. */
bool tg_map_text_to_rows(tg_routine_call *call, tg_text_step *step);

/* Ends a sentence whose subject is the element, and returns false. */
bool tg_refuse(tg_sink *sink, const char *format, ...) TG_PRINTF(2);

/* These add to the unfinished string. */
static inline void tg_write(tg_sink *sink, tg_string s) {
    if (sink->text) tg_put_string(sink->text + sink->length, s);
    sink->length += s.length;
}

static inline void tg_write_byte(tg_sink *sink, int byte) {
    if (sink->text) sink->text[sink->length] = (char)byte;
    sink->length++;
}

static inline void tg_write_copies(tg_sink *sink, char byte, int64_t count) {
    if (count <= 0) return;
    if (sink->text) __builtin_memset(sink->text + sink->length, byte, (size_t)count);
    sink->length += count;
}

/* Room for the caller to fill, or NULL while measuring. */
static inline char *tg_reserve(tg_sink *sink, int64_t length) {
    sink->length += length;
    return sink->text ? sink->text + sink->length - length : NULL;
}

/* Takes the unfinished string, which has no address while it is being measured. */
static inline tg_string tg_take_written(tg_sink *sink) {
    tg_string written = {sink->text ? sink->text + sink->start : NULL, sink->length - sink->start};
    sink->start = sink->length;
    return written;
}

/* These give output 0 its next string, and return true. */
static inline bool tg_emit_string(tg_sink *sink, tg_string s) {
    if (sink->has_outputs) sink->strings[sink->count] = s;
    sink->count++;
    return true;
}

static inline bool tg_emit_written(tg_sink *sink) { return tg_emit_string(sink, tg_take_written(sink)); }

/* ---- Reading the inputs ---- */

/* A scalar serves for every element. */
static inline tg_string tg_input_string(const tg_routine_call *call, int input, int64_t element) {
    return tg_strings_of(&call->inputs[input])[call->inputs[input].rank ? element : 0];
}

static inline int64_t tg_input_word(const tg_routine_call *call, int input, int64_t element) {
    return ((const int64_t *)call->inputs[input].data)[call->inputs[input].rank ? element : 0];
}

static inline tg_string tg_attribute(const tg_routine_call *call, int index) {
    return (tg_string){call->strings[index].data, call->strings[index].length};
}

typedef struct tg_row_range {
    int64_t begin, end;
} tg_row_range;

/* A row of input 0, by the splits in input 1. It is in range whatever they hold. */
static inline tg_row_range tg_input_row(const tg_routine_call *call, int64_t row) {
    const int64_t *splits = call->inputs[1].data;
    int64_t end = tg_max(tg_min(splits[row + 1], call->inputs[0].count), 0);
    return (tg_row_range){tg_max(tg_min(splits[row], end), 0), end};
}

static inline bool tg_is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

static inline tg_string tg_stripped(tg_string s) {
    int64_t begin = 0, end = s.length;
    while (begin < end && tg_is_space(s.data[begin])) begin++;
    while (begin < end && tg_is_space(s.data[end - 1])) end--;
    return tg_substring(s, begin, end - begin);
}

#endif
