/* Writing a file so that it appears whole or not at all. Failures throw TG_IO_ERROR with "PATH: cannot write: WHY". */
#ifndef TG_IR_SUPPORT_OUTPUT_H
#define TG_IR_SUPPORT_OUTPUT_H

#include "ir/support/arena.h"

typedef struct tg_output_file {
    tg_arena *arena;
    const char *path;
    char *temporary_path; /* beside it; another program may write there instead, before the commit */
    int descriptor;
    int64_t size_bytes;
    bool is_new; /* committing it together with others replaced nothing */
} tg_output_file;

/* The arena owns it, and removes the temporary file unless it has been committed. */
tg_output_file *tg_output_open(tg_arena *arena, const char *path) __attribute__((returns_nonnull));
void tg_output_write(tg_output_file *file, const void *bytes, size_t size_bytes);
/* Writes zeros up to the next multiple. */
void tg_output_align(tg_output_file *file, int64_t multiple);
void tg_output_commit(tg_output_file *file);
/* The same, for what cannot be made again: it waits for the disk, so the file also survives a loss of power. */
void tg_output_commit_durably(tg_output_file *file);
/* For files that are no use apart: after a failure, all of the old ones are back. No path may name a folder. */
void tg_output_commit_together(int count, tg_output_file *const *files);

#endif
