#ifndef TG_CODEGEN_CPU_LAUNCH_H
#define TG_CODEGEN_CPU_LAUNCH_H

#include "codegen/host/host.h"

/* Emits kernels into the host program's own module, and runs them on the context's thread pool. */
extern const tg_kernel_backend tg_cpu_backend;

#endif
