/* A static library, written by hand: LLVM's C API has no archiver, and weights are too large to pass through it. */
#ifndef TG_CODEGEN_AOT_ARCHIVE_H
#define TG_CODEGEN_AOT_ARCHIVE_H

#include "codegen/llvm/object.h"
#include "codegen/store/bundle.h"

typedef struct tg_archive {
    const char *name;
    tg_object code;
    TG_LIST(const char *) symbols; /* that the code defines */
    int elf_machine;
    const char *weights_symbol; /* that the code refers to; NULL if the weights are kept elsewhere */
    const tg_bundle *bundle;
} tg_archive;

/* The bytes depend on nothing but `archive`: no time, owner or path goes in. */
void tg_archive_write(const tg_archive *archive, tg_output_file *file);

#endif
