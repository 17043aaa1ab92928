/* An input of strings, from a text file. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli.h"

static tg_string read_all(session *s, const char *name, const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) fail(s, "input '%s': %s: %s", name, path, strerror(errno));
    size_t length = 0;
    char *bytes = NULL;
    for (size_t capacity = BUFSIZ; !feof(file) && !ferror(file); capacity *= 2) {
        char *larger = allocate(s, capacity, 1);
        bytes = length ? memcpy(larger, bytes, length) : larger;
        length += fread(bytes + length, 1, capacity - length, file);
    }
    int cause = ferror(file) ? errno : 0;
    fclose(file);
    if (cause) fail(s, "input '%s': %s: %s", name, path, strerror(cause));
    return (tg_string){bytes, (int64_t)length};
}

/* Returns how many there are. `out_lines` may be NULL. */
static int64_t cut_lines(tg_string text, tg_string *out_lines) {
    int64_t count = 0;
    for (const char *line = text.data, *end = line + text.length; line < end; count++) {
        const char *newline = memchr(line, '\n', (size_t)(end - line)), *stop = newline ? newline : end;
        if (out_lines) out_lines[count] = (tg_string){line, stop - line - (newline && stop > line && stop[-1] == '\r')};
        line = newline ? newline + 1 : end;
    }
    return count;
}

tg_tensor *load_strings(session *s, const char *name, const char *path, bool by_line, tg_error *error) {
    tg_string text = read_all(s, name, path);
    if (!by_line) return tg_tensor_create(TG_STRING, 0, NULL, &text, NULL, error);
    int64_t count = cut_lines(text, NULL);
    tg_string *lines = allocate(s, (size_t)count, sizeof *lines);
    cut_lines(text, lines);
    return tg_tensor_create(TG_STRING, 1, &count, lines, NULL, error);
}
