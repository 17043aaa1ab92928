/* Maps that transpose. An item is a square tile: its turned loads are first read along their own grain into scratch
 * memory, and the map then finds them contiguous. */
#include "codegen/cpu/lanes.h"
#include "codegen/cpu/panels.h"
#include "codegen/cpu/schedule.h"
#include "codegen/math/elementwise.h"

enum { TURNING_CYCLES = 4 };

static int side(const tg_emitter *e) { return e->target->is_scalar ? 4 : 64; }

static int tile_offset(const tg_emitter *e, const tg_kernel *kernel, int load) {
    return side(e) * side(e) * tg_turned_bytes(kernel, load);
}

static tg_cpu_work measure(tg_point *root, LLVMValueRef threads) {
    (void)threads;
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    tg_cut rows = tg_cut_axis(root, kernel->turned.axis, side(e)),
           columns = tg_cut_axis(root, kernel->parallel_count - 1, side(e));
    LLVMValueRef batch = tg_emit_volume(root, kernel->parallel_count, tg_tiled_axes(kernel));
    int64_t row_cycles = (int64_t)side(e) / tg_register_lanes(e->target) * (kernel->cycles + TURNING_CYCLES);
    return (tg_cpu_work){.items = tg_emit_mul(e, batch, tg_emit_mul(e, rows.count, columns.count)),
                         .item_cycles = tg_emit_mul(e, tg_emit_min(e, rows.length, rows.block), tg_i64(e, row_cycles)),
                         .scratch_bytes = tg_i64(e, tile_offset(e, kernel, kernel->turned.loads.count))};
}

static LLVMValueRef tile_address(tg_emitter *e, const tg_kernel *kernel, LLVMValueRef scratch, int load) {
    return tg_emit_address(e, e->i8, scratch, tg_i64(e, tile_offset(e, kernel, load)));
}

static void emit_map(const tg_point *batch, const tg_expr_block *tile, LLVMValueRef scratch) {
    tg_emitter *e = batch->frame->e;
    const tg_kernel *kernel = batch->frame->kernel;
    tg_loop i = tg_emit_for(e, "row", tile->depth.begin, tile->depth.end, tg_i64(e, 1));
    tg_point row = tg_point_at(batch, tile->depth_axis, i.index);
    LLVMValueRef line = tg_emit_mul(e, tg_emit_sub(e, i.index, tile->depth.begin), tg_i64(e, side(e)));
    for (tg_lane_loop j = tg_lane_loop_over(&row, tile->column_axis, tile->columns.begin, tile->columns.end,
                                            tg_unroll_for(e->target, kernel));
         tg_lane_loop_next(&j);) {
        LLVMValueRef cell = tg_emit_add(e, tg_emit_sub(e, line, tile->columns.begin), j.loop.index);
        for (int k = 0; k < kernel->turned.loads.count; k++) {
            tg_expr load = kernel->turned.loads.items[k];
            LLVMTypeRef element = tg_memory_type(e, load->dtype);
            LLVMValueRef address = tg_emit_address(e, element, tile_address(e, kernel, scratch, k), cell);
            LLVMValueRef stored = tg_emit_load(e, element, j.point.lanes, address, NULL);
            tg_point_bind(&j.point, load, tg_emit_from_memory(e, load->dtype, stored));
        }
        for (int k = 0; k < kernel->stores.count; k++) tg_emit_kernel_store(&j.point, &kernel->stores.items[k]);
    }
    tg_emit_end_for(e, &i);
}

static void emit(tg_point *root, const tg_cpu_range *range) {
    tg_emitter *e = root->frame->e;
    const tg_kernel *kernel = root->frame->kernel;
    tg_expr_block tile = {.depth_axis = kernel->turned.axis, .column_axis = kernel->parallel_count - 1};
    tg_cut rows = tg_cut_axis(root, tile.depth_axis, side(e)), columns = tg_cut_axis(root, tile.column_axis, side(e));
    tg_loop item = tg_emit_for(e, "tile", range->begin, range->end, tg_i64(e, 1));
    {
        LLVMValueRef number = item.index;
        tile.columns = tg_take_block(e, &columns, &number);
        tile.depth = tg_take_block(e, &rows, &number);
        tg_point batch = tg_point_unravel(root, number, kernel->parallel_count, tg_tiled_axes(kernel));
        for (int i = 0; i < kernel->turned.loads.count; i++) {
            tile.value = kernel->turned.loads.items[i];
            tg_emit_pack_block(&batch, &tile, (tg_panels){tile_address(e, kernel, range->scratch, i), tg_i64(e, 0)},
                               side(e));
        }
        emit_map(&batch, &tile, range->scratch);
    }
    tg_emit_end_for(e, &item);
}

const tg_cpu_schedule tg_cpu_tiles = {measure, emit};
