#ifndef TG_ENGINE_COMPILE_H
#define TG_ENGINE_COMPILE_H

#include <tengra/compile.h>

#include "codegen/compile.h"

/* Throws on options that this version cannot read. */
tg_compile_settings tg_read_compile_options(tg_trap *trap, const tg_compile_options *given);

#endif
