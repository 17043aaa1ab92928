/* What a user of a compiled library sees: its header, and the functions that it exports. Both throw on a library name
 * that tg_c_prefix() refuses. */
#ifndef TG_CODEGEN_AOT_INTERFACE_H
#define TG_CODEGEN_AOT_INTERFACE_H

#include "codegen/llvm/emit.h"
#include "ir/support/text.h"
#include "runtime/manifest.h"

/* The text of NAME.h. `weights_name` is as in tg_library_image. */
tg_text tg_interface_header(tg_arena *arena, const char *name, const tg_manifest *manifest, const char *weights_name);

typedef TG_LIST(const char *) tg_symbol_list;

/* Adds the functions that the header declares, and returns their names. They call runtime/library/, whose bitcode must
 * be linked in, and which needs tg_image. */
tg_symbol_list tg_interface_emit(tg_emitter *e, const char *name, const tg_manifest *manifest);

#endif
