/* What the schedules of a scan share. Its axis is cut into blocks, each of which has a value to start from, so that
 * they can run in any order. */
#ifndef TG_CODEGEN_EMIT_SCAN_H
#define TG_CODEGEN_EMIT_SCAN_H

#include "codegen/emit/cut.h"

/* One block, unless the graph has cut the scan. */
tg_cut tg_scan_blocks(tg_point *root);
/* What the block that begins at `begin` starts from, in each of the point's lanes. */
LLVMValueRef tg_scan_start(const tg_point *point, LLVMValueRef begin);
LLVMValueRef tg_scan_combine(const tg_frame *frame, LLVMValueRef earlier, LLVMValueRef later);
/* Makes all of the kernel's stores, given the scan's value at the point. */
void tg_scan_finish(tg_point *point, LLVMValueRef value);

#endif
