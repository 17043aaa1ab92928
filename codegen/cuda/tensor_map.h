/* Loads that Hopper's copy engine can make. A map shows it one matrix, in boxes of 128-byte rows; beyond the matrix's
 * edges those hold zeros. Where the matrix starts may depend on the other axes in any way. */
#ifndef TG_CODEGEN_CUDA_TENSOR_MAP_H
#define TG_CODEGEN_CUDA_TENSOR_MAP_H

#include "codegen/emit/aligned.h"
#include "codegen/emit/point.h"

typedef struct tg_map_plan {
    tg_expr load;               /* an f32 one is rounded to TF32 on its way */
    int inner_axis, outer_axis; /* along a row, and from row to row; the second may be TG_NO_AXIS */
    tg_size pitch, start;       /* in elements */
    int box_rows;               /* for the caller to set: at most 256 */
} tg_map_plan;

/* False if the engine could never make `load`. Otherwise adds what it needs of the sizes. */
bool tg_plan_map(tg_map_plan *out_plan, tg_sizes *sizes, tg_conditions *conditions, const tg_kernel *kernel,
                 tg_expr load, int inner_axis, int outer_axis);

/* On the host: fills in element `number` of an array of tg_tensor_map. */
void tg_emit_map_description(tg_point *root, const tg_map_plan *plan, LLVMValueRef descriptions, int number);

/* On the device, for one thread. The first fetches the entry's map `number` ahead of its use. The second starts to copy
 * the box whose corner is at the point's counters, and its bytes then come to the mailbox. */
void tg_emit_prefetch_map(tg_emitter *e, int number);
void tg_emit_box_load(tg_point *corner, const tg_map_plan *plan, int number, LLVMValueRef to, LLVMValueRef mailbox);

#endif
