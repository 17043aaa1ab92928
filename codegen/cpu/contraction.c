/* Contraction kernels. An item is one block: see blocking.h. */
#include "codegen/cpu/blocking.h"
#include "codegen/cpu/schedule.h"

static tg_cpu_work measure(tg_point *root, LLVMValueRef threads) {
    tg_blocking s = tg_block_for_threads(root, threads);
    LLVMValueRef blocks = tg_emit_mul(s.e, s.rows.count, s.columns.count), items = tg_emit_mul(s.e, s.batch, blocks);
    return (tg_cpu_work){items, tg_block_cycles(&s, s.rows.block, s.columns.block), s.scratch_bytes};
}

static void emit(tg_point *root, const tg_cpu_range *range) {
    tg_blocking s = tg_block_for_threads(root, range->threads);
    tg_emitter *e = s.e;
    tg_loop item = tg_emit_for(e, "item", range->begin, range->end, tg_i64(e, 1));
    {
        LLVMValueRef number = item.index;
        tg_interval columns = tg_take_even_block(e, &s.columns, &number),
                    rows = tg_take_even_block(e, &s.rows, &number);
        tg_point batch = tg_point_unravel(root, number, s.kernel->parallel_count, s.matrix_axes);
        tg_emit_block(&s, &batch, rows, columns, range->scratch);
    }
    tg_emit_end_for(e, &item);
}

const tg_cpu_schedule tg_cpu_contraction = {measure, emit};
