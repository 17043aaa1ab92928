/* Also the formats that are plain text: .txt, and whatever has neither a known content nor a known name. What those
 * hold depends on what is wanted: lines for strings, and otherwise JSON or a table. */
#include "engine/files/text.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

#include "engine/files/table.h"

int64_t tg_utf8_prefix(tg_string text) {
    const uint8_t *bytes = (const uint8_t *)text.data;
    int64_t at = 0;
    for (int64_t step; at < text.length; at += step) {
        int32_t code;
        step = bytes[at] <= INT8_MAX ? 1 : utf8proc_iterate(bytes + at, text.length - at, &code);
        if (step < 0) break;
    }
    return at;
}

tg_string tg_take_line(tg_string *rest) {
    tg_string line = {rest->data, 0};
    while (line.length < rest->length && line.data[line.length] != '\n' && line.data[line.length] != '\r')
        line.length++;
    int64_t taken = tg_min(line.length + 1, rest->length);
    if (taken < rest->length && line.data[line.length] == '\r' && line.data[taken] == '\n') taken++;
    *rest = (tg_string){rest->data + taken, rest->length - taken};
    return line;
}

int64_t tg_line_number(tg_string text, int64_t offset) {
    int64_t number = 0;
    const char *place = text.data + offset;
    for (; text.length && text.data <= place; number++) tg_take_line(&text);
    return tg_max(number, 1);
}

static void close_converter(void *converter) { iconv_close(converter); }

static tg_string convert(tg_arena *arena, const char *path, tg_string raw, const char *encoding) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) tg_file_fail(arena, path, TG_UNSUPPORTED, "there is no encoding '%s'", encoding);
    tg_arena_defer(arena, close_converter, converter);
    tg_text text = {.arena = arena};
    char *next = (char *)raw.data, part[BUFSIZ];
    for (size_t left = (size_t)raw.length; left;) {
        char *end = part;
        size_t room = sizeof part;
        bool is_wrong = iconv(converter, &next, &left, &end, &room) == (size_t)-1 && errno != E2BIG;
        tg_text_append(&text, part, (size_t)(end - part));
        if (is_wrong)
            tg_file_fail(arena, path, TG_BAD_FILE, "line %" PRId64 ": the text is not %s",
                         tg_line_number((tg_string){tg_text_string(&text), (int64_t)text.length}, (int64_t)text.length),
                         encoding);
    }
    return (tg_string){tg_text_string(&text), (int64_t)text.length};
}

/* The encoding that a byte-order mark gives, or NULL. Removes the mark. */
static const char *take_byte_order_mark(tg_string *raw) {
    static const struct {
        const char *bytes;
        int length;
        const char *encoding;
    } marks[] = {{"\xef\xbb\xbf", 3, "UTF-8"},
                 {"\xff\xfe\0\0", 4, "UTF-32LE"},
                 {"\0\0\xfe\xff", 4, "UTF-32BE"},
                 {"\xff\xfe", 2, "UTF-16LE"},
                 {"\xfe\xff", 2, "UTF-16BE"}};
    for (int i = 0; i < TG_COUNT(marks); i++)
        if (raw->length >= marks[i].length && memcmp(raw->data, marks[i].bytes, (size_t)marks[i].length) == 0) {
            *raw = (tg_string){raw->data + marks[i].length, raw->length - marks[i].length};
            return marks[i].encoding;
        }
    return NULL;
}

static _Noreturn void refuse_binary(tg_arena *arena, const tg_tensor_file *file, tg_string text, int64_t offset) {
    tg_refuse_other_images(arena, file);
    tg_file_fail(arena, file->path, TG_BAD_FILE, "%sline %" PRId64 " %s",
                 file->format == &tg_unnamed_text_format ? "not a tensor file, or a truncated one; as text, " : "",
                 tg_line_number(text, offset),
                 text.data[offset] ? "is not UTF-8: set the option 'encoding', such as windows-1252"
                                   : "has a zero byte: if the file is UTF-16, set the option 'encoding' to UTF-16LE");
}

tg_string tg_decode_text(tg_arena *arena, const tg_tensor_file *file) {
    tg_string text = {(const char *)file->bytes, (int64_t)file->size_bytes};
    const char *marked = take_byte_order_mark(&text), *encoding = marked ? marked : file->options.encoding;
    if (encoding) text = convert(arena, file->path, text, encoding);
    /* A 0 is UTF-8 too, but a file that has one is binary, or UTF-16 with no mark. */
    int64_t valid = tg_utf8_prefix((tg_string){text.data, (int64_t)strnlen(text.data, (size_t)text.length)});
    if (valid < text.length) refuse_binary(arena, file, text, valid);
    return text;
}

static tg_tensor *string_scalar(tg_arena *arena, tg_string text) {
    return tg_arena_own_tensor(arena,
                               tg_tensor_create(TG_STRING, 0, NULL, &text, &arena->allocator, &arena->trap->error));
}

tg_tensor *tg_read_bytes(tg_reading *r) {
    return string_scalar(r->arena, (tg_string){(const char *)r->file->bytes, (int64_t)r->file->size_bytes});
}

static tg_tensor *read_lines(tg_reading *r) {
    tg_string text = tg_decode_text(r->arena, r->file);
    if (r->type.rank == 0) return string_scalar(r->arena, text);
    int64_t dims[] = {text.length ? tg_line_number(text, text.length) : 0, 1};
    tg_tensor *lines = tg_new_tensor(r->arena, TG_STRING, r->type.rank == 2 ? 2 : 1, dims);
    for (tg_string *line = tg_tensor_data(lines); text.length; line++) *line = tg_take_line(&text);
    return tg_keep_strings(r->arena, lines);
}

/* From here on, the file is JSON or a table. */
static void index_plain_text(tg_tensor_file *file) {
    tg_arena *scratch = tg_arena_child(&file->arena);
    tg_string text = tg_decode_text(scratch, file);
    int64_t at = 0;
    while (at < text.length && strchr(" \t\r\n", text.data[at])) at++;
    bool is_json = at < text.length && strchr("[{", text.data[at]);
    tg_arena_deinit(scratch);
    file->indexed_as = is_json ? &tg_json_format : &tg_csv_format;
    file->indexed_as->index(file);
}

static bool plain_text_has(tg_arena *arena, const tg_tensor_file *file, const char *name) {
    return file->indexed_as->has(arena, file, name);
}

static tg_tensor *read_plain_text(tg_reading *r) {
    tg_tensor_file *file = r->file;
    bool is_lines =
        r->type.text ? r->type.dtype == TG_STRING && r->type.layout == TG_DENSE : file->format == &tg_txt_format;
    if (is_lines && (!r->options.name || r->options.name_is_optional)) return read_lines(r);
    tg_index_file(file);
    return file->indexed_as->read(r);
}

void tg_append_element(tg_text *text, const tg_tensor *tensor, int64_t position) {
    char number[TG_NUMBER_TEXT_BYTES];
    tg_dtype dtype = tg_tensor_dtype(tensor);
    tg_number_format(dtype, tg_number_load(dtype, tg_tensor_data(tensor), position), number);
    tg_text_append(text, number, strlen(number));
}

void tg_flush_text(tg_writing *w, tg_text *text, bool is_last) {
    enum { MUCH_BYTES = 1 << 16 };
    if (!is_last && text->length < MUCH_BYTES) return;
    tg_output_write(w->output, text->chars, text->length);
    text->length = 0;
}

static void write_txt(tg_writing *w) {
    const tg_tensor *tensor = w->contents.tensors[0];
    if (tg_tensor_dtype(tensor) != TG_STRING) {
        tg_write_table(w, ' ');
        return;
    }
    if (tg_tensor_rank(tensor) > 1) tg_refuse_tensor(w, 0, "lines are a vector of strings, so use .csv or .json");
    tg_text text = {.arena = w->arena};
    for (int64_t i = 0; i < tg_tensor_element_count(tensor); i++) {
        tg_string line = tg_tensor_get_string(tensor, i), rest = line;
        tg_text_append(&text, line.data, (size_t)line.length);
        if (!tg_tensor_rank(tensor)) break;
        if (tg_take_line(&rest).length < line.length)
            tg_refuse_tensor(w, 0, "string %" PRId64 " has a line end in it, so use .csv or .json", i);
        tg_text_append(&text, "\n", 1);
        tg_flush_text(w, &text, false);
    }
    tg_flush_text(w, &text, true);
}

const tg_file_format tg_txt_format = {"txt",
                                      .index = index_plain_text,
                                      .has = plain_text_has,
                                      .read = read_plain_text,
                                      .write = write_txt,
                                      .writes_ragged = true};
const tg_file_format tg_unnamed_text_format = {
    .index = index_plain_text, .has = plain_text_has, .read = read_plain_text};
const tg_file_format tg_bytes_format = {"bytes", .read = tg_read_bytes};
