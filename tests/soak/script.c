#include "tests/soak/script.h"

#include <stdio.h>

#include "tests/support/test.h"

void script_printf(script *s, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(s->text + s->length, (size_t)(SCRIPT_BYTES - s->length), format, arguments);
    va_end(arguments);
    s->length = (int)tg_min(s->length + length, SCRIPT_BYTES - 1);
}

bool script_read(script *out_script, const char *path) {
    FILE *file = fopen(path, "r");
    if (!file) return false;
    *out_script = (script){0};
    out_script->length = (int)fread(out_script->text, 1, SCRIPT_BYTES - 1, file);
    bool is_whole = feof(file);
    fclose(file);
    return is_whole;
}

script script_with_fixed_sizes(const script *s) {
    script fixed = {0};
    for (const char *at = s->text; *at;) {
        at += is_symbol(at);
        for (int64_t left = tg_max(word_length(at), 1); left > 0; left--) fixed.text[fixed.length++] = *at++;
    }
    return fixed;
}

const char *script_path(void) {
    static char path[4096];
    snprintf(path, sizeof path, "%s/tests/soak/script.tg", source_folder());
    return path;
}
