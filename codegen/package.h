/* Packaging: everything that a finished program holds, in an arena of its own that outlives the compilation. */
#ifndef TG_CODEGEN_PACKAGE_H
#define TG_CODEGEN_PACKAGE_H

#include "ir/graph.h"
#include "runtime/program.h"

typedef struct tg_package {
    tg_arena arena;
    tg_program_parts parts;
    const tg_module *interpreted; /* for a program that has no code */
} tg_package;

/* Starts a package with the module's signature. `owner` owns it until tg_package_finish(). */
tg_package *tg_package_create(tg_arena *owner, const tg_module *module);
void tg_package_add_constants(tg_package *package, tg_tensor *const *constants, int count);
void tg_package_add_device_code(tg_package *package, const tg_device_code *code);
/* Makes the program run a copy of the module with the reference evaluator. */
void tg_package_interpret(tg_package *package, const tg_module *module);
tg_program *tg_package_finish(tg_package *package);

#endif
