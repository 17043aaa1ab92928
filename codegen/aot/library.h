/* The code of a library, as one object: each function for each CPU, the interface, and what they use of the runtime. */
#ifndef TG_CODEGEN_AOT_LIBRARY_H
#define TG_CODEGEN_AOT_LIBRARY_H

#include "codegen/aot/archive.h"
#include "codegen/aot/export.h"

typedef struct tg_library {
    const char *triple;
    tg_manifest manifest;
    tg_archive archive;
} tg_library;

/* `prefix` starts every symbol. The arena owns the result. */
tg_library tg_library_compile(tg_arena *arena, const tg_export_request *request, const char *prefix);

#endif
