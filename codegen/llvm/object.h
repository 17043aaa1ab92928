/* From a finished module to machine code, and from machine code into this process. Failures are thrown. */
#ifndef TG_CODEGEN_LLVM_OBJECT_H
#define TG_CODEGEN_LLVM_OBJECT_H

#include "codegen/llvm/emit.h"

typedef struct tg_object {
    const char *bytes;
    size_t size_bytes;
} tg_object;

/* Verifies the module, and runs the few passes that explicitly vectorised code needs. */
void tg_emitter_optimize(tg_emitter *e);
/* `pipeline` is as LLVM's `opt -passes`. Verifies the module first. */
void tg_emitter_run_passes(tg_emitter *e, const char *pipeline);
/* The module as text, and as a position-independent object or as assembly. The emitter's arena owns them.
 * Generating code uses the module up. Its bytes are followed by a NUL, so assembly is also a string. */
const char *tg_emitter_print(tg_emitter *e);
tg_object tg_emitter_generate(tg_emitter *e, LLVMCodeGenFileType type);

/* Links an object, and returns the address of an external symbol. The code lives as long as `owner`. */
typedef void tg_any_fn(void);
typedef struct tg_import {
    const char *symbol;
    tg_any_fn *function;
} tg_import;
tg_any_fn *tg_jit_load(tg_arena *owner, tg_object object, const char *symbol, const tg_import *imports,
                       int import_count);

#endif
