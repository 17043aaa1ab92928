/* The schedule of a chain, as tg_cpu_schedule's two functions. `words` has the arguments of each link in turn. */
#ifndef TG_CODEGEN_CPU_CHAIN_H
#define TG_CODEGEN_CPU_CHAIN_H

#include "codegen/cpu/schedule.h"
#include "codegen/host/host.h"

tg_cpu_work tg_measure_chain(tg_host *host, const tg_launch *launch, LLVMValueRef words, LLVMValueRef threads);
void tg_emit_chain(tg_host *host, const tg_launch *launch, LLVMValueRef words, const tg_cpu_range *range);

#endif
