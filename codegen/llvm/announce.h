/* Telling debuggers and profilers the names of code that the JIT has loaded. */
#ifndef TG_CODEGEN_LLVM_ANNOUNCE_H
#define TG_CODEGEN_LLVM_ANNOUNCE_H

#include "codegen/llvm/object.h"

/* The object's function `symbol` has been loaded at `address`. gdb knows the names for as long as `owner` lives, and
 * perf is told them if TENGRA_PERF_MAP is 1. */
void tg_announce_code(tg_arena *owner, tg_object object, const char *symbol, uint64_t address);

#endif
