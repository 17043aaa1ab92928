/* What the headers of libraries and of freestanding objects are both written with. */
#ifndef TG_CODEGEN_AOT_C_WRITER_H
#define TG_CODEGEN_AOT_C_WRITER_H

#include "codegen/aot/c_text.h"

typedef struct tg_c_writer {
    tg_arena *arena;
    tg_text text;
    const char *prefix, *upper_prefix;
} tg_c_writer;

typedef TG_LIST(const char *) tg_c_list;

tg_c_writer tg_c_writer_for(tg_arena *arena, const char *prefix);
/* '$' stands for the prefix, and '@' for the same in upper case. */
void tg_c_write(tg_c_writer *w, const char *template);
/* "START(a, b)END", broken into lines that each begin with `margin`. */
void tg_c_write_call(tg_c_writer *w, const char *margin, const char *start, const tg_c_list *words, const char *end);
/* The include guard, the standard headers and C linkage. */
void tg_c_write_opening(tg_c_writer *w);
void tg_c_write_closing(tg_c_writer *w);

#endif
