/* What the scatter schedules of the experiment `sort` share. They take indices in any order. Updates are counted by the
 * kernel's sweep, and number less than 2^32, as do the target's rows. */
#ifndef TG_CODEGEN_CUDA_SCATTER_UPDATES_H
#define TG_CODEGEN_CUDA_SCATTER_UPDATES_H

#include "codegen/cuda/schedule.h"
#include "codegen/emit/cut.h"

/* ---- The schedules. `lanes` may be 0, and whoever asks for more adds the conditions for them. ---- */

/* For up to TG_FEW_UPDATES. One launch. */
enum { TG_FEW_UPDATES = 1024 };
tg_cuda_variant tg_scatter_few(tg_sizes *sizes, const tg_kernel *kernel, int lanes);
/* For TG_REPLACE. */
tg_cuda_variant tg_scatter_latest(tg_sizes *sizes, const tg_kernel *kernel, int lanes);
/* For any other combiner. */
tg_cuda_variant tg_scatter_runs(tg_sizes *sizes, const tg_kernel *kernel, int lanes);
/* Adds variants for all sizes, if atomics can combine the updates and give the same bits in any order. */
bool tg_scatter_by_atomics(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel);

/* ---- Their parts ---- */

tg_size tg_update_count(tg_sizes *sizes, const tg_kernel *kernel);
LLVMValueRef tg_emit_update_count(tg_point *root);
tg_size tg_target_rows(tg_sizes *sizes, const tg_kernel *kernel);
/* The vectors, or the elements, in a row. */
LLVMValueRef tg_emit_row_vectors(tg_point *root, int lanes);
tg_point tg_point_of_update(const tg_point *outer, LLVMValueRef position);
/* The row of the point's update as an i64, or the number of rows if it has none. */
LLVMValueRef tg_emit_row(tg_point *point);
LLVMValueRef tg_emit_is_row(tg_point *root, LLVMValueRef row);

/* Where the columns of a point are in a row of the target. */
LLVMValueRef tg_target_address(const tg_point *columns, LLVMValueRef row);
/* The lanes of a point, in the target's dtype and aligned as a whole. */
LLVMValueRef tg_load_columns(const tg_point *columns, LLVMValueRef address);
void tg_store_columns(const tg_point *columns, LLVMValueRef value, LLVMValueRef address);
LLVMValueRef tg_emit_update_value(const tg_point *columns, LLVMValueRef position);

/* Values to combine, each of which is found in two steps, so that the loads of several can be in flight together. */
typedef struct tg_terms {
    const void *user;
    LLVMValueRef (*find)(const void *user, LLVMValueRef number);
    LLVMValueRef (*fetch)(const tg_point *columns, LLVMValueRef found);
} tg_terms;

/* Gives the entry point the registers for that. */
void tg_budget_for_terms(const tg_frame *frame);
/* Combines those with the given numbers into the variable `total`, in order. */
void tg_combine_terms(const tg_point *columns, const tg_terms *terms, tg_interval numbers, LLVMValueRef total);

#endif
