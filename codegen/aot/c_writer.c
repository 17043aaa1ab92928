#include "codegen/aot/c_writer.h"

#include <string.h>

enum { LINE_COLUMNS = 120 };

static const char opening[] = "#ifndef @_TENGRA_H\n"
                              "#define @_TENGRA_H\n"
                              "\n"
                              "#include <stdbool.h>\n"
                              "#include <stddef.h>\n"
                              "#include <stdint.h>\n"
                              "\n"
                              "#ifdef __cplusplus\n"
                              "extern \"C\" {\n"
                              "#endif\n"
                              "\n";

static const char closing[] = "\n"
                              "#ifdef __cplusplus\n"
                              "}\n"
                              "#endif\n"
                              "\n"
                              "#endif\n";

void tg_c_write(tg_c_writer *w, const char *template) {
    for (const char *c = template; *c; c++)
        if (*c == '$' || *c == '@')
            tg_text_printf(&w->text, "%s", *c == '$' ? w->prefix : w->upper_prefix);
        else
            tg_text_append(&w->text, c, 1);
}

void tg_c_write_call(tg_c_writer *w, const char *margin, const char *start, const tg_c_list *words, const char *end) {
    tg_text_printf(&w->text, "%s%s(", margin, start);
    size_t indent = strlen(start) + 1, column = strlen(margin) + indent;
    for (int i = 0; i < words->count; i++) {
        size_t width = strlen(words->items[i]) + 2;
        bool breaks = i && column + width > LINE_COLUMNS;
        if (breaks) column = strlen(margin) + indent;
        if (breaks) tg_text_printf(&w->text, ",\n%s%*s", margin, (int)indent, "");
        tg_text_printf(&w->text, "%s%s", i && !breaks ? ", " : "", words->items[i]);
        column += width;
    }
    tg_text_printf(&w->text, ")%s\n", end);
}

tg_c_writer tg_c_writer_for(tg_arena *arena, const char *prefix) {
    return (tg_c_writer){arena, {.arena = arena}, prefix, tg_c_upper_case(arena, prefix)};
}

void tg_c_write_opening(tg_c_writer *w) { tg_c_write(w, opening); }
void tg_c_write_closing(tg_c_writer *w) { tg_c_write(w, closing); }
