/* NumPy's .npy: a magic string, a version, a length, a Python dict of "descr", "fortran_order" and "shape", and then
 * the elements. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "engine/files/text.h"

#define MAGIC "\x93NUMPY"

/* Only the header of a structured array is longer. */
enum { LONGEST_HEADER_BYTES = 1 << 16, DATA_ALIGNMENT = 64 };

static const char *const type_codes[TG_DTYPE_COUNT] = {
    [TG_BOOL] = "b1", [TG_I8] = "i1",  [TG_I16] = "i2", [TG_I32] = "i4",   [TG_I64] = "i8",
    [TG_U8] = "u1",   [TG_U16] = "u2", [TG_U32] = "u4", [TG_U64] = "u8",   [TG_F16] = "f2",
    [TG_F32] = "f4",  [TG_F64] = "f8", [TG_C64] = "c8", [TG_C128] = "c16",
};

typedef struct parser {
    tg_stream *stream;
    const char *next;
    tg_file_layout *layout;
} parser;

static _Noreturn void expected(parser *p, const char *what) {
    tg_stream_fail(p->stream, TG_BAD_FILE, "damaged .npy header: expected %s", what);
}

/* Skips blanks, and then `token` if it is next. */
static bool accept(parser *p, const char *token) {
    p->next += strspn(p->next, " \t\r\n");
    if (strncmp(p->next, token, strlen(token)) != 0) return false;
    p->next += strlen(token);
    return true;
}

static void expect(parser *p, const char *token) {
    if (!accept(p, token)) expected(p, tg_arena_printf(p->stream->arena, "'%s'", token));
}

static const char *parse_string(parser *p) {
    if (!accept(p, "'") && !accept(p, "\"")) expected(p, "a string");
    const char *begin = p->next, *end = strchr(begin, begin[-1]);
    if (!end) expected(p, "a closing quote");
    p->next = end + 1;
    return tg_arena_printf(p->stream->arena, "%.*s", (int)(end - begin), begin);
}

static bool parse_string_code(parser *p, const char *code) {
    if ((*code != 'S' && *code != 'U') || !tg_is_digit(code[1])) return false;
    char *end;
    p->layout->dtype = TG_STRING;
    p->layout->is_unicode = *code == 'U';
    p->layout->string_units = strtoll(code + 1, &end, 10);
    /* With no width, a short file could claim any number of strings. */
    return !*end && p->layout->string_units > 0 && p->layout->string_units <= INT32_MAX;
}

static void parse_descr(parser *p) {
    if (accept(p, "[")) tg_stream_fail(p->stream, TG_UNSUPPORTED, "structured arrays are not supported");
    const char *descr = parse_string(p), *code = descr + (*descr && strchr("<>|=", *descr));
    p->layout->big_endian = *descr == '>';
    if (*code == 'O')
        tg_stream_fail(
            p->stream, TG_UNSUPPORTED,
            "it holds pickled Python objects, which are never loaded: save strings as array.astype(str), and "
            "rows of different lengths as JSON");
    if (parse_string_code(p, code)) return;
    for (int dtype = 0; dtype < TG_DTYPE_COUNT; dtype++)
        if (type_codes[dtype] && strcmp(type_codes[dtype], code) == 0) {
            p->layout->dtype = (tg_dtype)dtype;
            return;
        }
    tg_stream_fail(p->stream, TG_UNSUPPORTED,
                   "NumPy dtype '%.20s' is not supported: only bool, integers, strings, and real or complex floats of "
                   "up to 64 bits are",
                   descr);
}

static void parse_order(parser *p) {
    p->layout->column_major = accept(p, "True");
    if (!p->layout->column_major && !accept(p, "False")) expected(p, "True or False");
}

static int64_t parse_dim(parser *p) {
    const char *begin = p->next;
    int64_t dim = 0;
    for (; *p->next >= '0' && *p->next <= '9'; p->next++)
        if (__builtin_mul_overflow(dim, 10, &dim) || __builtin_add_overflow(dim, *p->next - '0', &dim))
            expected(p, "a size that fits 63 bits");
    if (p->next == begin) expected(p, "a size");
    accept(p, "L"); /* Python 2's long */
    return dim;
}

/* After an item, true if the list ends with `closer`. A comma may come first. */
static bool list_ends(parser *p, const char *closer) {
    if (accept(p, ",")) return accept(p, closer);
    expect(p, closer);
    return true;
}

static void parse_shape(parser *p) {
    tg_file_layout *layout = p->layout;
    expect(p, "(");
    for (bool ended = accept(p, ")"); !ended; ended = list_ends(p, ")")) {
        if (layout->rank == TG_MAX_RANK)
            tg_stream_fail(p->stream, TG_UNSUPPORTED, "the rank is beyond the limit of %d", TG_MAX_RANK);
        layout->dims[layout->rank++] = parse_dim(p);
    }
}

static void parse_dict(parser *p) {
    static const struct {
        const char *key;
        void (*parse)(parser *p);
    } fields[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};
    const char *const wanted = "the keys 'descr', 'fortran_order' and 'shape', once each";
    unsigned missing = (1U << TG_COUNT(fields)) - 1;
    expect(p, "{");
    do {
        const char *key = parse_string(p);
        int field = 0;
        while (field < TG_COUNT(fields) && strcmp(fields[field].key, key) != 0) field++;
        if (field == TG_COUNT(fields) || !(missing >> field & 1)) expected(p, wanted);
        missing &= ~(1U << field);
        expect(p, ":");
        fields[field].parse(p);
    } while (!list_ends(p, "}"));
    if (missing) expected(p, wanted);
}

static bool is_npy(const uint8_t *bytes, size_t size_bytes) {
    return size_bytes && memcmp(bytes, MAGIC, (size_t)tg_min((int64_t)size_bytes, sizeof MAGIC - 1)) == 0;
}

tg_tensor *tg_npy_read(tg_stream *stream) {
    struct {
        uint8_t magic[sizeof MAGIC - 1], major, minor;
    } start;
    tg_stream_read(stream, &start, sizeof start, "its header");
    if (!is_npy(start.magic, sizeof start.magic))
        tg_stream_fail(stream, TG_BAD_FILE, "not a .npy file: it does not start with NumPy's magic string");
    if (start.major < 1 || start.major > 3 || start.minor)
        tg_stream_fail(stream, TG_UNSUPPORTED, ".npy version %d.%d is not supported", start.major, start.minor);

    uint32_t length = 0;
    tg_stream_read(stream, &length, start.major == 1 ? sizeof(uint16_t) : sizeof(uint32_t), "its header");
    if (length > LONGEST_HEADER_BYTES)
        tg_stream_fail(stream, TG_BAD_FILE, "damaged .npy header: it claims to be %" PRIu32 " bytes long", length);
    char *dict = TG_NEW(stream->arena, char, length + 1);
    tg_stream_read(stream, dict, length, "its header");
    tg_file_layout layout = {0};
    parse_dict(&(parser){stream, dict, &layout});
    return tg_stream_read_elements(stream, &layout);
}

static tg_tensor *read_npy(tg_reading *r) {
    tg_stream stream = tg_stream_open(r->arena, r->file->path, r->file->bytes, r->file->size_bytes);
    return tg_npy_read(&stream);
}

/* ---- Writing ---- */

/* `out_units` may be NULL. Returns how many there are. */
static int64_t decode_utf8(tg_string string, int32_t *out_units) {
    int64_t count = 0;
    for (int64_t at = 0; at < string.length; count++) {
        int32_t unit;
        at += utf8proc_iterate((const uint8_t *)string.data + at, string.length - at, &unit);
        if (out_units) out_units[count] = unit;
    }
    return count;
}

/* Text becomes NumPy's str, and anything else its bytes. */
static void measure_strings(const tg_writing *w, int index, tg_file_layout *layout) {
    const tg_tensor *tensor = w->contents.tensors[index];
    int64_t most_bytes = 1, most_characters = 1;
    layout->is_unicode = true;
    for (int64_t i = 0, count = tg_tensor_element_count(tensor); i < count; i++) {
        tg_string string = tg_tensor_get_string(tensor, i);
        if (string.length && !string.data[string.length - 1])
            tg_refuse_tensor(w, index, "string %" PRId64 " ends in a zero byte, which NumPy drops, so use .pb", i);
        layout->is_unicode &= tg_utf8_prefix(string) == string.length;
        most_bytes = tg_max(most_bytes, string.length);
        if (layout->is_unicode) most_characters = tg_max(most_characters, decode_utf8(string, NULL));
    }
    layout->string_units = layout->is_unicode ? most_characters : most_bytes;
}

static tg_text make_header(tg_arena *arena, const tg_tensor *tensor, const tg_file_layout *layout) {
    static const char start[] = MAGIC "\x01\x00"; /* version 1.0 */
    const size_t length_at = sizeof start - 1, dict_at = length_at + sizeof(uint16_t);
    tg_text header = {.arena = arena};
    tg_text_append(&header, start, length_at);
    tg_text_printf(&header, "..{'descr': '");
    if (layout->dtype == TG_STRING)
        tg_text_printf(&header, "%s%" PRId64, layout->is_unicode ? "<U" : "|S", layout->string_units);
    else
        tg_text_printf(&header, "%c%s", tg_dtype_size(layout->dtype) == 1 ? '|' : '<', type_codes[layout->dtype]);
    tg_text_printf(&header, "', 'fortran_order': False, 'shape': (");
    int rank = tg_tensor_rank(tensor);
    for (int axis = 0; axis < rank; axis++)
        tg_text_printf(&header, "%s%" PRId64, axis ? ", " : "", tg_tensor_dims(tensor)[axis]);
    tg_text_printf(&header, "%s), }", rank == 1 ? "," : "");
    tg_text_printf(&header, "%*s", DATA_ALIGNMENT - (int)(header.length % DATA_ALIGNMENT), "\n");
    uint16_t length = (uint16_t)(header.length - dict_at);
    memcpy(header.chars + length_at, &length, sizeof length);
    return header;
}

tg_npy_plan tg_npy_prepare(tg_writing *w, int index) {
    const tg_tensor *tensor = w->contents.tensors[index];
    tg_npy_plan plan = {tensor, .layout.dtype = tg_tensor_dtype(tensor)};
    if (plan.layout.dtype == TG_STRING)
        measure_strings(w, index, &plan.layout);
    else if (!type_codes[plan.layout.dtype])
        tg_refuse_tensor(w, index, "NumPy has no dtype for %s, so cast it to f32, or use .safetensors",
                         tg_dtype_name(plan.layout.dtype));
    plan.header = make_header(w->arena, tensor, &plan.layout);
    plan.size_bytes = plan.header.length + (uint64_t)(tg_tensor_element_count(tensor) * tg_element_bytes(&plan.layout));
    return plan;
}

void tg_npy_emit(const tg_npy_plan *plan, void (*write)(void *sink, const void *bytes, size_t size_bytes), void *sink) {
    enum { BATCH_BYTES = 1 << 16 };
    write(sink, plan->header.chars, plan->header.length);
    if (plan->layout.dtype != TG_STRING) {
        write(sink, tg_tensor_data(plan->tensor), tg_tensor_size_bytes(plan->tensor));
        return;
    }
    int64_t width = tg_element_bytes(&plan->layout), count = tg_tensor_element_count(plan->tensor);
    int64_t batch = tg_min(BATCH_BYTES / width + 1, count);
    char *padded = (char *)TG_NEW(plan->header.arena, int32_t, batch * plan->layout.string_units);
    for (int64_t first = 0; first < count; first += batch) {
        int64_t taken = tg_min(batch, count - first);
        memset(padded, 0, (size_t)(taken * width));
        for (int64_t i = 0; i < taken; i++) {
            tg_string string = tg_tensor_get_string(plan->tensor, first + i);
            void *element = padded + i * width;
            if (plan->layout.is_unicode)
                decode_utf8(string, element);
            else
                memcpy(element, string.data, (size_t)string.length);
        }
        write(sink, padded, (size_t)(taken * width));
    }
}

static void write_bytes(void *output, const void *bytes, size_t size_bytes) {
    tg_output_write(output, bytes, size_bytes);
}

static void write_npy(tg_writing *w) {
    tg_npy_plan plan = tg_npy_prepare(w, 0);
    tg_npy_emit(&plan, write_bytes, w->output);
}

const tg_file_format tg_npy_format = {"npy", .recognises = is_npy, .is_streamed = true, .read = read_npy,
                                      .write = write_npy};
