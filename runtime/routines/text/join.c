/* Putting strings together, with a separator between them. */
#include "runtime/routines/text/sink.h"

enum { SEPARATOR, LEFT_PAD, RIGHT_PAD };
enum { PADDING, KEEPS_SHORT_ROWS, FIRST_WIDTH };

static bool join(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    for (int i = 0; i < call->input_count; i++) {
        if (i) tg_write(sink, tg_attribute(call, SEPARATOR));
        tg_write(sink, tg_input_string(call, i, element));
    }
    return tg_emit_written(sink);
}

bool tg_routine_join(tg_routine_call *call) { return tg_map_text(call, join, call->outputs[0].count); }

/* Joins `width` values from `first`, with pads for those outside the row. */
static bool emit_window(const tg_routine_call *call, tg_row_range row, int64_t first, int64_t width, tg_sink *sink) {
    if (width == 1) return tg_emit_string(sink, tg_input_string(call, 0, first));
    for (int64_t at = first; at < first + width; at++) {
        if (at > first) tg_write(sink, tg_attribute(call, SEPARATOR));
        bool is_pad = at < row.begin || at >= row.end;
        tg_write(sink,
                 is_pad ? tg_attribute(call, at < row.begin ? LEFT_PAD : RIGHT_PAD) : tg_input_string(call, 0, at));
    }
    return tg_emit_written(sink);
}

static bool join_row(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    tg_row_range row = tg_input_row(call, element);
    return emit_window(call, row, row.begin, row.end - row.begin, sink);
}

bool tg_routine_join_rows(tg_routine_call *call) { return tg_map_text(call, join_row, call->outputs[0].count); }

static bool ngrams(const tg_routine_call *call, int64_t element, tg_sink *sink) {
    if (!call->inputs[0].count) return true; /* as in TensorFlow, where pads alone make n-grams only beside data */
    tg_row_range row = tg_input_row(call, element);
    int64_t padding = call->integers[PADDING], count_before = sink->count;
    for (int64_t i = FIRST_WIDTH; i < call->integer_count; i++) {
        int64_t width = call->integers[i], pads = tg_min(padding, width - 1);
        for (int64_t first = row.begin - pads; first + width <= row.end + pads; first++)
            emit_window(call, row, first, width, sink);
    }
    if (call->integers[KEEPS_SHORT_ROWS] && sink->count == count_before && row.begin < row.end)
        emit_window(call, row, row.begin - padding, row.end - row.begin + 2 * padding, sink);
    return true;
}

bool tg_routine_ngrams(tg_routine_call *call) {
    for (int64_t i = 0; i < call->integer_count; i++)
        if (call->integers[i] < (i >= FIRST_WIDTH) || call->integers[i] > INT32_MAX)
            return call->fail(call, "%lld is out of range for a width", (long long)call->integers[i]);
    return tg_map_text_to_rows(call, ngrams);
}
