/* NumPy's .npy: a magic string, a version, a length, a Python dict of "descr", "fortran_order" and "shape", and then
 * the elements. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/files/formats.h"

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

static void parse_descr(parser *p) {
    if (accept(p, "[")) tg_stream_fail(p->stream, TG_UNSUPPORTED, "structured arrays are not supported");
    const char *descr = parse_string(p), *code = descr + (*descr && strchr("<>|=", *descr));
    p->layout->big_endian = *descr == '>';
    for (int dtype = 0; dtype < TG_DTYPE_COUNT; dtype++)
        if (type_codes[dtype] && strcmp(type_codes[dtype], code) == 0) {
            p->layout->dtype = (tg_dtype)dtype;
            return;
        }
    tg_stream_fail(
        p->stream, TG_UNSUPPORTED,
        "NumPy dtype '%.20s' is not supported: only bool, integers, and real or complex floats of up to 64 bits are",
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

bool tg_npy_read_header(tg_stream *stream, const uint8_t magic[TG_MAGIC_BYTES], tg_file_layout *out_layout) {
    if (memcmp(magic, MAGIC, TG_MAGIC_BYTES) != 0) return false;
    struct {
        char magic[sizeof MAGIC - 1 - TG_MAGIC_BYTES];
        uint8_t major, minor;
    } start;
    tg_stream_read(stream, &start, sizeof start, "its header");
    if (memcmp(start.magic, &MAGIC[TG_MAGIC_BYTES], sizeof start.magic) != 0)
        tg_stream_fail(stream, TG_BAD_FILE, "damaged .npy header: the magic string is wrong");
    if (start.major < 1 || start.major > 3 || start.minor)
        tg_stream_fail(stream, TG_UNSUPPORTED, ".npy version %d.%d is not supported", start.major, start.minor);

    uint32_t length = 0;
    tg_stream_read(stream, &length, start.major == 1 ? sizeof(uint16_t) : sizeof(uint32_t), "its header");
    if (length > LONGEST_HEADER_BYTES)
        tg_stream_fail(stream, TG_BAD_FILE, "damaged .npy header: it claims to be %" PRIu32 " bytes long", length);
    char *dict = TG_NEW(stream->arena, char, length + 1);
    tg_stream_read(stream, dict, length, "its header");
    *out_layout = (tg_file_layout){0};
    parse_dict(&(parser){stream, dict, out_layout});
    return true;
}

tg_text tg_npy_header(tg_arena *arena, const char *path, const tg_named_tensors *contents, int index) {
    const tg_tensor *tensor = contents->tensors[index];
    tg_dtype dtype = tg_tensor_dtype(tensor);
    if (dtype == TG_STRING)
        tg_throw(arena->trap, TG_UNSUPPORTED, "%s: cannot write '%s': strings are not supported", path,
                 contents->names[index]);
    if (!type_codes[dtype])
        tg_throw(arena->trap, TG_UNSUPPORTED, "%s: cannot write '%s': NumPy has no dtype for %s, so cast it to f32",
                 path, contents->names[index], tg_dtype_name(dtype));

    static const char start[] = MAGIC "\x01\x00"; /* version 1.0 */
    const size_t length_at = sizeof start - 1, dict_at = length_at + sizeof(uint16_t);
    tg_text header = {.arena = arena};
    tg_text_append(&header, start, length_at);
    tg_text_printf(&header, "..{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                   tg_dtype_size(dtype) == 1 ? '|' : '<', type_codes[dtype]);
    int rank = tg_tensor_rank(tensor);
    for (int axis = 0; axis < rank; axis++)
        tg_text_printf(&header, "%s%" PRId64, axis ? ", " : "", tg_tensor_dims(tensor)[axis]);
    tg_text_printf(&header, "%s), }", rank == 1 ? "," : "");
    tg_text_printf(&header, "%*s", DATA_ALIGNMENT - (int)(header.length % DATA_ALIGNMENT), "\n");
    uint16_t length = (uint16_t)(header.length - dict_at);
    memcpy(header.chars + length_at, &length, sizeof length);
    return header;
}

static bool write_all(int file, const char *bytes, size_t size_bytes) {
    for (size_t done = 0; done < size_bytes;) {
        ssize_t count = write(file, bytes + done, size_bytes - done);
        if (count < 0 && errno != EINTR) return false;
        if (count > 0) done += (size_t)count;
    }
    return true;
}

/* Returns 0 or an errno. A file that is replaced keeps its permissions. */
static int fill_and_close(int file, const char *replaced, const tg_text *header, const tg_tensor *tensor) {
    struct stat old;
    bool filled = (stat(replaced, &old) != 0 || fchmod(file, old.st_mode & ACCESSPERMS) == 0) &&
                  write_all(file, header->chars, header->length) &&
                  write_all(file, tg_tensor_data(tensor), tg_tensor_size_bytes(tensor)) && fsync(file) == 0;
    int cause = filled ? 0 : errno;
    return close(file) != 0 && filled ? errno : cause;
}

void tg_npy_write(tg_arena *arena, const char *path, const tg_named_tensors *contents) {
    if (contents->count > 1)
        tg_throw(arena->trap, TG_INVALID_ARGUMENT, "%s: a .npy file holds one tensor and there are %d, so use .npz",
                 path, contents->count);
    tg_text header = tg_npy_header(arena, path, contents, 0);

    /* Not mkstemp(), whose files ignore the umask. */
    const char *draft;
    int file, attempt = 0;
    do {
        draft = tg_arena_printf(arena, "%s.%d.%d.tmp", path, (int)getpid(), attempt++);
        file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    } while (file < 0 && errno == EEXIST);

    int cause = file < 0 ? errno : fill_and_close(file, path, &header, contents->tensors[0]);
    if (!cause && rename(draft, path) != 0) cause = errno;
    if (!cause) return;
    if (file >= 0) unlink(draft);
    tg_throw(arena->trap, TG_IO_ERROR, "%s: cannot write: %s", path, strerror(cause));
}
