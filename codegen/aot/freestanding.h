/* Models of static shape as one object for a machine with no operating system. It has no writable data, and needs only
 * memcpy, memset and the compiler's helper library. */
#ifndef TG_CODEGEN_AOT_FREESTANDING_H
#define TG_CODEGEN_AOT_FREESTANDING_H

#include "codegen/aot/export.h"
#include "codegen/llvm/object.h"

typedef struct tg_freestanding {
    tg_object object;
    const char *header;
} tg_freestanding;

/* `name` and the functions' names are C identifiers. `triple` and `settings->cpu` are as the user gave them, or NULL,
 * and are checked here, as is the device. The arena owns the result. */
tg_freestanding tg_compile_freestanding(tg_arena *arena, const char *name, const tg_named_module *functions,
                                        int function_count, const char *triple, const tg_compile_settings *settings);

#endif
