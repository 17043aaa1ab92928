/* Multiplies f16, bf16 and TF32 tiles by warpgroups. Each has 64 lines of the first operand, 16 to a warp, and all
 * lines of the second. */
#include "codegen/cuda/contraction/block.h"
#include "codegen/cuda/warp_product.h"
#include "codegen/math/half.h"

enum { MATRIX_LINES = 8, LANES_PER_LINE = 4, REGISTERS = 4, PRODUCTS = TG_SWIZZLED_BYTES / TG_WARPGROUP_DEPTH_BYTES };

static LLVMValueRef own_line(const tg_tile_block *b) {
    return tg_emit_digit(b->e, b->thread, LANES_PER_LINE, MATRIX_LINES);
}
static LLVMValueRef own_quarter(const tg_tile_block *b) { return tg_emit_digit(b->e, b->thread, 1, LANES_PER_LINE); }
static LLVMValueRef warp_number(const tg_tile_block *b) { return tg_int_k(b->e, LLVMUDiv, b->thread, TG_WARP); }

static tg_warpgroup_sums sums_of(const tg_tile_block *b) {
    return (tg_warpgroup_sums){b->sums, b->plan->shape.lines[!b->plan->first_side]};
}

/* ---- Steps ---- */

bool tg_step_reads_registers(const tg_contraction_plan *plan) {
    const tg_operand_plan *first = &plan->operands[plan->first_side];
    return first->value->dtype == TG_F32 && (first->transport != TG_MAPPED || !first->along_depth);
}

/* Where a panel of that many lines starts, or as many rows. Either way round, a line has 128 bytes. */
static LLVMValueRef lines_from(const tg_tile_block *b, LLVMValueRef stage, LLVMValueRef number, int lines) {
    return tg_emit_address(b->e, b->e->i8, stage, tg_int_k(b->e, LLVMMul, number, (int64_t)lines * TG_SWIZZLED_BYTES));
}

/* A lane has two depths, a chunk apart. Across the lines, half of the lanes read the second first, so that no two of
 * them meet in a bank. */
static void load_words(const tg_tile_block *b, LLVMValueRef stage, int depth, LLVMValueRef registers[REGISTERS]) {
    tg_emitter *e = b->e;
    const tg_operand_plan *operand = &b->plan->operands[b->plan->first_side];
    int chunk = tg_chunk_length(b->plan), warps_in_panel = b->plan->depth / TG_WARP_LINES;
    LLVMValueRef panel = lines_from(b, stage, tg_int_k(e, LLVMUDiv, warp_number(b), warps_in_panel), b->plan->depth);
    LLVMValueRef line = tg_int_k(e, LLVMMul, tg_int_k(e, LLVMURem, warp_number(b), warps_in_panel), TG_WARP_LINES);
    line = tg_emit_add(e, line, own_line(b));
    LLVMValueRef turn = tg_int_k(e, LLVMAnd, own_line(b), operand->along_depth ? 0 : chunk);
    LLVMValueRef is_turned = LLVMBuildIsNotNull(e->builder, turn, "");
    for (int below = 0; below < 2; below++) {
        LLVMValueRef words[2];
        for (int i = 0; i < 2; i++) {
            LLVMValueRef k = tg_emit_add(e, own_quarter(b), tg_int_k(e, LLVMXor, turn, (int64_t)i * chunk));
            LLVMValueRef cell = tg_operand_cell(b, b->plan->first_side, panel,
                                                (tg_coordinate){line, below * MATRIX_LINES}, (tg_coordinate){k, depth});
            words[i] = tg_load_cells(e, e->i32, 0, cell);
            if (operand->transport != TG_MAPPED) words[i] = tg_as_warp_operand(e, TG_F32, words[i]);
        }
        for (int i = 0; i < 2; i++)
            registers[2 * i + below] = tg_emit_pin_register(e, tg_emit_select(e, is_turned, words[!i], words[i]));
    }
}

static tg_shared_matrix describe(const tg_tile_block *b, int side, LLVMValueRef stage) {
    const tg_operand_plan *operand = &b->plan->operands[side];
    LLVMValueRef start = tg_emit_address(b->e, b->e->i8, stage, tg_i32(b->e, operand->layout.start_bytes));
    return tg_describe_matrix(b->e, start, operand->along_depth, b->plan->depth * TG_SWIZZLED_BYTES);
}

void tg_start_warpgroup_step(const tg_tile_block *b, LLVMValueRef stage, LLVMValueRef adds) {
    tg_emitter *e = b->e;
    int side = b->plan->first_side;
    bool reads_registers = tg_step_reads_registers(b->plan);
    LLVMValueRef registers[PRODUCTS][REGISTERS];
    for (int i = 0; reads_registers && i < PRODUCTS; i++)
        load_words(b, stage, i * b->plan->depth / PRODUCTS, registers[i]);
    tg_shared_matrix first = describe(b, side, lines_from(b, stage, b->group, TG_WARPGROUP_LINES)),
                     second = describe(b, !side, stage);
    if (tg_count_transport(b->plan, TG_COPIED) && !reads_registers) tg_emit_publish_stores(e);
    tg_emit_begin_products(e);
    for (int i = 0; i < PRODUCTS; i++) {
        tg_warpgroup_product product = {.dtype = b->plan->operands[side].value->dtype,
                                        .registers = reads_registers ? registers[i] : NULL,
                                        .adds = i ? NULL : adds};
        product.first = tg_deepen_matrix(e, first, i);
        product.second = tg_deepen_matrix(e, second, i);
        tg_emit_start_product(e, sums_of(b), &product);
    }
    tg_emit_end_products(e);
}

/* ---- Sums ---- */

/* Two sums of a lane, which are neighbours along the second operand's lines. */
static void store_pair(const tg_tile_block *b, LLVMValueRef memory, int first, tg_coordinate line,
                       tg_coordinate other) {
    tg_emitter *e = b->e;
    tg_dtype dtype = b->plan->finished->dtype;
    if (b->plan->first_side == TG_RIGHT) {
        for (int i = 0; i < 2; i++)
            tg_store_sums(b, memory, first + i, 1, (tg_coordinate){other.base, other.shift + i}, line);
    } else if (dtype == TG_F32) {
        tg_store_sums(b, memory, first, 2, line, other);
    } else {
        LLVMValueRef low = tg_emit_get(e, b->sums[first]), high = tg_emit_get(e, b->sums[first + 1]);
        LLVMValueRef pair = tg_half_pair(e, dtype, low, high);
        tg_store_cells(e, pair, tg_tile_cell(e, memory, &b->plan->sums, line, other));
    }
}

static void store_patch(const tg_tile_block *b, LLVMValueRef memory, int start, int length) {
    LLVMValueRef line = own_line(b), other = tg_int_k(b->e, LLVMMul, own_quarter(b), 2);
    for (int j = 0, first = start / 2; j < length; j += MATRIX_LINES)
        for (int below = 0; below < TG_WARP_LINES; below += MATRIX_LINES, first += 2)
            store_pair(b, memory, first, (tg_coordinate){line, below}, (tg_coordinate){other, j});
}

/* Registers cannot be indexed, so each patch has its own stores; but all share the code of the tail. */
void tg_finish_warpgroup_job(tg_tile_block *b, LLVMValueRef patches) {
    tg_emitter *e = b->e;
    const tg_contraction_plan *plan = b->plan;
    int side = plan->first_side, lines = plan->shape.lines[!side];
    tg_emit_pin_sums(e, sums_of(b));
    tg_patch patch = {.thread = tg_int_k(e, LLVMURem, b->thread, TG_WARP),
                      .threads = TG_WARP,
                      .lines = {plan->sums.rows, plan->sums.columns}};
    patch.memory =
        tg_emit_address(e, e->i8, patches, tg_int_k(e, LLVMMul, warp_number(b), tg_layout_bytes(&plan->sums)));
    patch.start[side] = tg_int_k(e, LLVMMul, warp_number(b), TG_WARP_LINES);
    tg_loop start = tg_emit_for(e, "patch", tg_i32(e, 0), tg_i32(e, lines), tg_i32(e, patch.lines[!side]));
    {
        for (int line = 0; line < lines; line += patch.lines[!side]) {
            tg_branch is_this = tg_emit_if(e, tg_icmp_k(e, LLVMIntEQ, start.index, line));
            store_patch(b, patch.memory, line, patch.lines[!side]);
            tg_emit_end_if(e, &is_this);
        }
        patch.start[!side] = start.index;
        tg_emit_warp_barrier(e);
        tg_finish_patch(b, &patch);
        tg_emit_warp_barrier(e);
    }
    tg_emit_end_for(e, &start);
}
