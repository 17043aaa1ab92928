#include "codegen/cpu/panels.h"

#include <limits.h>

#include "codegen/cpu/lanes.h"
#include "codegen/math/elementwise.h"

/* A block takes short pieces of distant rows, which the hardware does not prefetch. */
enum { LARGEST_SQUARE = 8, ROWS_AHEAD = 8 };

static bool fits_16_bits(tg_expr operand) {
    tg_dtype dtype = tg_before_widening(operand)->dtype;
    return dtype == TG_I8 || dtype == TG_U8 || dtype == TG_I16;
}

tg_cell tg_panel_cell(const tg_target *target, const tg_kernel *kernel) {
    const tg_contraction *c = &kernel->contraction;
    if (!tg_takes_packed_constant(kernel)) return (tg_cell){c->product->dtype, 1};
    tg_dtype stored = tg_right_load(kernel)->dtype;
    if (c->product->dtype != TG_I32) return (tg_cell){stored, 1};
    if (target->has_quad_products && tg_before_widening(c->left)->dtype == TG_U8 && stored == TG_I8)
        return (tg_cell){stored, 4};
    return (tg_cell){stored, target->has_pair_products && fits_16_bits(c->left) && fits_16_bits(c->right) ? 2 : 1};
}

LLVMTypeRef tg_cell_type(tg_emitter *e, tg_cell cell) {
    return LLVMIntTypeInContext(e->context, (unsigned)tg_cell_bytes(cell) * CHAR_BIT);
}

typedef struct packing {
    tg_emitter *e;
    const tg_point *outer;
    tg_expr_block block;
    tg_panels panels;
    int width;
} packing;

static LLVMValueRef emit_elements(const packing *p, tg_point *point) {
    return tg_emit_to_memory(p->e, p->block.value->dtype, tg_emit_expr_lanes(point, p->block.value));
}

static void store_line(const packing *p, LLVMValueRef value, LLVMValueRef k, LLVMValueRef column) {
    tg_emitter *e = p->e;
    LLVMValueRef width = tg_i64(e, p->width);
    column = tg_emit_sub(e, column, p->block.columns.begin);
    LLVMValueRef panel = tg_emit_mul(e, tg_emit_binary(e, LLVMUDiv, column, width), p->panels.stride);
    LLVMValueRef line = tg_emit_add(e, panel, tg_emit_mul(e, tg_emit_sub(e, k, p->block.depth.begin), width));
    LLVMValueRef offset = tg_emit_add(e, line, tg_emit_binary(e, LLVMURem, column, width));
    tg_emit_store(e, value, tg_emit_address(e, tg_element_type_of(value), p->panels.data, offset), NULL);
}

static void pack_along_columns(const packing *p) {
    tg_emitter *e = p->e;
    const tg_expr_block *b = &p->block;
    int unroll = (int)tg_max(p->width / tg_register_lanes(e->target), 1);
    tg_expr_list exprs = tg_exprs_within(e->arena, b->value);
    tg_loop k = tg_emit_for(e, "k", b->depth.begin, b->depth.end, tg_i64(e, 1));
    {
        tg_point row = tg_point_at(p->outer, b->depth_axis, k.index);
        for (tg_lane_loop j = tg_lane_loop_over(&row, b->column_axis, b->columns.begin, b->columns.end, unroll);
             tg_lane_loop_next(&j);) {
            tg_emit_prefetches(&j.point, &exprs, b->depth_axis, ROWS_AHEAD);
            LLVMValueRef value = emit_elements(p, &j.point);
            for (int lane = 0; lane < j.point.lanes; lane += p->width) {
                LLVMValueRef part = tg_emit_lanes(e, value, lane, (int)tg_min(p->width, j.point.lanes));
                store_line(p, part, k.index, tg_emit_add(e, j.loop.index, tg_i64(e, lane)));
            }
        }
    }
    tg_emit_end_for(e, &k);
}

/* Reads a square along the depth and turns it in registers. Columns beyond the edge repeat the last one. */
static void pack_square(const packing *p, const tg_point *point, LLVMValueRef column, int side) {
    tg_emitter *e = p->e;
    LLVMValueRef lines[LARGEST_SQUARE], last = tg_emit_sub(e, p->block.columns.end, tg_i64(e, 1));
    for (int i = 0; i < side; i++) {
        LLVMValueRef clamped = tg_emit_min(e, tg_emit_add(e, column, tg_i64(e, i)), last);
        tg_point one = tg_point_at(point, p->block.column_axis, clamped);
        lines[i] = emit_elements(p, &one);
    }
    for (int lane = 0; lane < point->lanes; lane += side) {
        LLVMValueRef square[LARGEST_SQUARE];
        for (int i = 0; i < side; i++) square[i] = tg_emit_lanes(e, lines[i], lane, side);
        tg_emit_transpose(e, square, side);
        for (int i = 0; i < side; i++)
            store_line(p, square[i], tg_emit_add(e, point->axes[p->block.depth_axis], tg_i64(e, lane + i)), column);
    }
}

static void pack_along_depth(const packing *p) {
    tg_emitter *e = p->e;
    const tg_expr_block *b = &p->block;
    int side = (int)tg_min(tg_register_lanes(e->target), LARGEST_SQUARE);
    tg_loop column = tg_emit_for(e, "column", b->columns.begin, b->columns.end, tg_i64(e, side));
    for (tg_lane_loop k = tg_lane_loop_over(p->outer, b->depth_axis, b->depth.begin, b->depth.end, 1);
         tg_lane_loop_next(&k);)
        pack_square(p, &k.point, column.index, side);
    tg_emit_end_for(e, &column);
}

void tg_emit_pack_block(const tg_point *outer, const tg_expr_block *block, tg_panels panels, int width) {
    packing p = {outer->frame->e, outer, *block, panels, width};
    tg_sizes *sizes = outer->frame->sizes;
    if (tg_count_gathers(sizes, block->value, block->depth_axis) <
        tg_count_gathers(sizes, block->value, block->column_axis))
        pack_along_depth(&p);
    else
        pack_along_columns(&p);
}
