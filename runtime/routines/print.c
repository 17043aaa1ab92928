/* Tensors as text, laid out as TensorFlow's tf.print does. */
#include "runtime/libc.h"
#include "runtime/routines/text/sink.h"

enum { BUFFER_BYTES = 2048 };

typedef struct printer {
    libc_file *file; /* without one or a sink, what does not fit is dropped */
    tg_sink *sink;
    int64_t edge;
    bool quotes_scalars;
    size_t length;
    char buffer[BUFFER_BYTES];
} printer;

static void flush(printer *out) {
    libc_fwrite(out->buffer, 1, out->length, out->file);
    out->length = 0;
}

static void put_bytes(printer *out, const char *bytes, size_t length) {
    if (out->sink) tg_write(out->sink, (tg_string){bytes, (int64_t)length});
    for (size_t i = 0; i < length && !out->sink; i++) {
        if (out->length == BUFFER_BYTES && out->file) flush(out);
        if (out->length < BUFFER_BYTES) out->buffer[out->length++] = bytes[i];
    }
}

static void put(printer *out, const char *text) { put_bytes(out, text, strlen(text)); }

/* The digits that every value of the dtype has, or if those do not read back, the digits that always do. */
static void put_real(printer *out, tg_dtype dtype, const void *data, int64_t position) {
    char text[TG_NUMBER_TEXT_BYTES];
    bool is_single = dtype == TG_F32;
    double value = is_single ? ((const float *)data)[position] : ((const double *)data)[position];
    snprintf(text, sizeof text, "%.*g", is_single ? 6 : 15, value);
    if ((is_single ? strtof(text, NULL) : strtod(text, NULL)) != value)
        snprintf(text, sizeof text, "%.*g", is_single ? 9 : 17, value);
    char *locales_point = strchr(text, ',');
    if (locales_point) *locales_point = '.';
    put(out, __builtin_isnan(value) ? "nan" : text);
}

static void put_quoted(printer *out, tg_string string) {
    static const char special[] = "\n\r\t\"'\\", letters[] = "nrt\"'\\";
    put(out, "\"");
    for (int64_t i = 0; i < string.length; i++) {
        unsigned char byte = (unsigned char)string.data[i];
        const char *found = memchr(special, byte, sizeof special - 1);
        char text[sizeof "\\377"];
        if (found)
            snprintf(text, sizeof text, "\\%c", letters[found - special]);
        else
            snprintf(text, sizeof text, byte < ' ' || byte == '\x7f' ? "\\%03o" : "%c", byte);
        put(out, text);
    }
    put(out, "\"");
}

static void put_element(printer *out, const tg_view *x, int64_t position) {
    if (x->dtype == TG_STRING) {
        tg_string string = ((const tg_string *)x->data)[position];
        if (x->rank || out->quotes_scalars)
            put_quoted(out, string);
        else
            put_bytes(out, string.data, (size_t)string.length);
    } else if (tg_dtype_is(x->dtype, TG_INTEGER)) {
        char text[TG_NUMBER_TEXT_BYTES];
        snprintf(text, sizeof text, x->dtype == TG_U64 ? "%llu" : "%lld",
                 (long long)((const int64_t *)x->data)[position]);
        put(out, text);
    } else if (tg_dtype_is(x->dtype, TG_FLOAT)) {
        put_real(out, x->dtype, x->data, position);
    } else {
        for (int part = 0; part < 2; part++) {
            put(out, part ? "," : "(");
            put_real(out, tg_dtype_part(x->dtype), x->data, 2 * position + part);
        }
        put(out, ")");
    }
}

static void put_separator(printer *out, const tg_view *x, int axis) {
    for (int inner = axis + 1; inner < x->rank; inner++) put(out, "\n");
    for (int depth = axis + 1 < x->rank ? 0 : axis; depth <= axis; depth++) put(out, " ");
}

/* `position` counts blocks of the axes from `axis` on. */
static void put_values(printer *out, const tg_view *x, int axis, int64_t position) {
    if (axis == x->rank) {
        put_element(out, x, position);
        return;
    }
    int64_t size = x->count ? x->dims[axis] : 0;
    put(out, "[");
    for (int64_t i = 0; i < size; i++) {
        if (i) put_separator(out, x, axis);
        if (i == out->edge && i < size - out->edge) {
            put(out, "...");
            i = size - out->edge - 1;
        } else {
            put_values(out, x, axis + 1, position * size + i);
        }
    }
    put(out, "]");
}

static void put_all(printer *out, const tg_routine_call *call) {
    out->edge = call->integers[0];
    out->quotes_scalars = call->integers[1] & TG_QUOTES_SCALARS;
    for (int64_t i = 0; i <= call->input_count; i++) {
        put_bytes(out, call->strings[i].data, (size_t)call->strings[i].length);
        if (i < call->input_count) put_values(out, &call->inputs[i], 0, 0);
    }
}

bool tg_routine_print(tg_routine_call *call) {
    printer out = {.file = call->integers[1] & TG_TO_STDOUT ? stdout : stderr};
    put_all(&out, call);
    flush(&out);
    fflush(out.file);
    return true;
}

bool tg_routine_fail(tg_routine_call *call) {
    printer out = {0};
    put_all(&out, call);
    return call->fail(call, "%.*s", (int)out.length, out.buffer);
}

bool tg_routine_format(tg_routine_call *call) {
    tg_sink measured = {0};
    put_all(&(printer){.sink = &measured}, call);
    tg_sink sink = {.has_outputs = true, .strings = call->outputs[0].data, .text = call->text(call, measured.length)};
    if (!sink.text) return false;
    put_all(&(printer){.sink = &sink}, call);
    return tg_emit_written(&sink);
}
