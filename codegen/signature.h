/* A module's inputs and outputs, as users see them. */
#ifndef TG_CODEGEN_SIGNATURE_H
#define TG_CODEGEN_SIGNATURE_H

#include "codegen/compile.h"
#include "runtime/program.h"

/* Parts that hold the signature alone, all of it in the arena. */
tg_program_parts tg_describe_signature(tg_arena *arena, const tg_module *module);

/* A copy of the module, with the shapes that the settings fix. */
tg_module *tg_clone_with_shapes(tg_arena *arena, const tg_module *module, const tg_compile_settings *settings);

#endif
