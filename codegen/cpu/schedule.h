/* A CPU schedule cuts a kernel into work items, and writes the loops that do a range of them. How the items are cut
 * may depend on the thread count, but the order of the arithmetic for one result never does. */
#ifndef TG_CODEGEN_CPU_SCHEDULE_H
#define TG_CODEGEN_CPU_SCHEDULE_H

#include "codegen/emit/point.h"

typedef struct tg_cpu_work {
    LLVMValueRef items, item_cycles, scratch_bytes;
} tg_cpu_work;

typedef struct tg_cpu_range {
    LLVMValueRef begin, end, scratch, threads;
} tg_cpu_range;

typedef struct tg_cpu_schedule {
    tg_cpu_work (*measure)(tg_point *root, LLVMValueRef threads);
    void (*emit)(tg_point *root, const tg_cpu_range *range);
} tg_cpu_schedule;

extern const tg_cpu_schedule tg_cpu_rows, tg_cpu_columns, tg_cpu_tiles, tg_cpu_contraction;
extern const tg_cpu_schedule tg_cpu_row_scan, tg_cpu_column_scan, tg_cpu_scatter;

#endif
