/* Packaging: everything that a finished program holds, in an arena of its own that outlives the compilation. */
#ifndef TG_CODEGEN_PACKAGE_H
#define TG_CODEGEN_PACKAGE_H

#include "codegen/compile.h"
#include "codegen/llvm/object.h"
#include "runtime/manifest.h"

typedef struct tg_package {
    tg_arena arena;
    const tg_module *interpreted; /* for a program that has no code */
} tg_package;

/* `owner` holds it for the time being, and the program that is made of it does too. */
tg_package *tg_package_create(tg_arena *owner);
/* Links the object that was compiled from `source` with the routines that it calls. */
tg_entry_fn *tg_package_load(tg_package *package, tg_object object, const tg_module *source);

/* Copies the module's signature, and the constants, slots and device code of `given`. The arena owns the entry. */
tg_program *tg_package_finish(tg_package *package, const tg_module *module, const tg_program_parts *given,
                              tg_entry_fn *entry);
/* For a function whose manifest, entry and weights the arena owns. */
tg_program *tg_package_finish_stored(tg_package *package, const tg_manifest_function *function,
                                     tg_manifest_binding binding);
/* Makes a program that runs a copy of the module with the reference evaluator. */
tg_program *tg_package_interpret(tg_package *package, const tg_module *module, const tg_compile_settings *settings);

#endif
