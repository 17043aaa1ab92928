/* The schedules of the experiment `scan`, for scans without segments. */
#ifndef TG_CODEGEN_CUDA_SCAN_SCANS_H
#define TG_CODEGEN_CUDA_SCAN_SCANS_H

#include "codegen/cuda/schedule.h"

/* Each adds its variants. Those of columns may all have conditions, and those of rows then serve the other sizes. */
void tg_scan_columns(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel);
void tg_scan_rows(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel);

#endif
