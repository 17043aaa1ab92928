/* From a static library to a shared one. LLVM's C API has no linker, so the system's C compiler does it. */
#ifndef TG_CODEGEN_AOT_LINKER_H
#define TG_CODEGEN_AOT_LINKER_H

#include "ir/support/output.h"

/* Runs $CC, split at blanks and with no shell, or cc. Commits neither file. Throws what the compiler said. */
void tg_link_shared(tg_output_file *library, const tg_output_file *archive, const char *triple, bool calls_kernels);

#endif
