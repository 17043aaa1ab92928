/* The files of one export. They appear together, once all are written; a failure leaves no file and no new folder. */
#ifndef TG_CODEGEN_AOT_FILES_H
#define TG_CODEGEN_AOT_FILES_H

#include "ir/support/output.h"

/* Start one as {.arena = arena}. */
typedef struct tg_file_set {
    tg_arena *arena;
    TG_LIST(tg_output_file *) files;
} tg_file_set;

/* What follows the last '/'. */
const char *tg_file_name(const char *path);

/* Creates the file's folder. Throws if the set already has that file. */
tg_output_file *tg_file_set_add(tg_file_set *set, const char *path) __attribute__((returns_nonnull));
void tg_file_set_commit(tg_file_set *set);

#endif
