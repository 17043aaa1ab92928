/* Text files: their encodings and their lines. */
#ifndef TG_ENGINE_FILES_TEXT_H
#define TG_ENGINE_FILES_TEXT_H

#include "engine/files/formats.h"

/* The file as UTF-8, without a byte-order mark. It may point into the file. */
tg_string tg_decode_text(tg_arena *arena, const tg_tensor_file *file);
/* How many of its first bytes are UTF-8. */
int64_t tg_utf8_prefix(tg_string text);
/* Removes the first line from `rest` and returns it, without its end, which is LF, CRLF or CR. */
tg_string tg_take_line(tg_string *rest);
/* Of the byte at `offset`, counting from 1. */
int64_t tg_line_number(tg_string text, int64_t offset);

/* A string scalar of the file's bytes. */
tg_tensor *tg_read_bytes(tg_reading *r);

/* Appends a number or a bool. */
void tg_append_element(tg_text *text, const tg_tensor *tensor, int64_t position);
/* Writes out what has gathered, if that is much or `is_last`. */
void tg_flush_text(tg_writing *w, tg_text *text, bool is_last);

#endif
