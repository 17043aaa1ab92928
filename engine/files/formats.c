/* Which format a file has. Content comes first, because names are often wrong or missing; text has no such mark. */
#include <string.h>
#include <strings.h>

#include "engine/files/formats.h"

/* safetensors is before IDX, whose magic is also a possible size of its header. */
static const tg_file_format *const formats[] = {
    &tg_npy_format,  &tg_npz_format,  &tg_safetensors_format, &tg_idx_format, &tg_pb_format,  &tg_png_format,
    &tg_jpeg_format, &tg_json_format, &tg_csv_format,         &tg_tsv_format, &tg_txt_format, &tg_bytes_format};

static bool spells(const char *name, const char *text, size_t length) {
    return name && strlen(name) == length && strncasecmp(name, text, length) == 0;
}

static const tg_file_format *find(const char *text, size_t length) {
    for (int i = 0; i < TG_COUNT(formats); i++)
        if (spells(formats[i]->name, text, length) || spells(formats[i]->other_extension, text, length))
            return formats[i];
    return NULL;
}

const tg_file_format *tg_format_called(tg_arena *arena, const char *path, const char *name) {
    const tg_file_format *format = find(name, strlen(name));
    if (format) return format;
    tg_text known = {.arena = arena};
    for (int i = 0; i < TG_COUNT(formats); i++) tg_text_printf(&known, "%s%s", i ? ", " : "", formats[i]->name);
    tg_file_fail(arena, path, TG_INVALID_ARGUMENT, "there is no format '%s': choose from %s", name, known.chars);
}

bool tg_is_gzip_path(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ".gz") == 0;
}

const tg_file_format *tg_format_of_path(const char *path) {
    size_t length = strlen(path) - (tg_is_gzip_path(path) ? strlen(".gz") : 0);
    const char *dot = memrchr(path, '.', length);
    return dot ? find(dot + 1, (size_t)(path + length - dot - 1)) : NULL;
}

static const tg_file_format *recognise(const tg_tensor_file *file, const uint8_t *start, size_t size_bytes) {
    for (int i = 0; i < TG_COUNT(formats); i++)
        if (formats[i]->recognises && formats[i]->recognises(start, size_bytes)) return formats[i];
    const tg_file_format *named = tg_format_of_path(file->path);
    /* If the name is of a binary format, its reader says what is wrong. */
    return named ? named : &tg_unnamed_text_format;
}

void tg_choose_format(tg_tensor_file *file) {
    enum { TELLING_BYTES = 16 };
    if (file->options.format) file->format = tg_format_called(&file->arena, file->path, file->options.format);
    if (file->format == &tg_bytes_format) return;
    tg_stream stream = tg_stream_open(&file->arena, file->path, file->bytes, file->size_bytes);
    uint8_t start[TELLING_BYTES];
    if (!file->format) file->format = recognise(file, start, stream.read(&stream, start, sizeof start));
    if (!file->format->is_streamed) tg_inflate(&file->arena, file->path, &file->bytes, &file->size_bytes);
}
