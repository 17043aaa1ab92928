#include "codegen/cpu/strip.h"

#include "codegen/math/elementwise.h"

enum { MOST_VECTORS = 8, DEPTH_UNROLL = 4, PREFETCHED_ROWS = 2 };
/* Two FMA units with a latency of four cycles each need this many independent sums. */
enum { INDEPENDENT_SUMS = 8 };
enum { MOST_ARGUMENTS = 14 };

typedef struct tile {
    tg_emitter *e;
    tg_dtype dtype;
    LLVMTypeRef element;
    int rows, vectors, lanes, panel_columns;
    int edge_vectors; /* of a narrower tile for the last columns; 0 for none */
    tg_strip strip;
    LLVMValueRef sums[TG_STRIP_ROWS][MOST_VECTORS];
    LLVMValueRef upcoming; /* the rows of the next strip that this tile prefetches; NULL for none */
    LLVMValueRef fetched;  /* likewise, its share of other panels */
    LLVMValueRef fetch_origin, fetch_step_bytes;
} tile;

/* A full tile's sums, one row of the panels and one splat of the left operand just fill the registers. */
static int vectors_for(const tg_target *target, int rows, int lanes, int64_t most_columns) {
    int vectors = target->vector_registers / 8;
    while (2 * rows * vectors <= INDEPENDENT_SUMS && 2 * vectors * target->vector_bytes <= tg_group_bytes(target))
        vectors *= 2;
    while (vectors > 1 && (int64_t)(vectors / 2) * lanes >= most_columns) vectors /= 2;
    return vectors;
}

static LLVMValueRef advance(const tile *t, LLVMValueRef address, LLVMValueRef count, LLVMValueRef stride) {
    return tg_emit_address(t->e, t->element, address, tg_emit_mul(t->e, count, stride));
}

static LLVMValueRef advance_by(const tile *t, LLVMValueRef address, int count) {
    return tg_emit_address(t->e, t->element, address, tg_i64(t->e, count));
}

static LLVMValueRef advance_cells(const tile *t, LLVMValueRef address, LLVMValueRef count, LLVMValueRef stride) {
    return tg_emit_address(t->e, tg_cell_type(t->e, t->strip.cell), address, tg_emit_mul(t->e, count, stride));
}

static LLVMValueRef panel_at(const tile *t, LLVMValueRef first, LLVMValueRef number) {
    return advance_cells(t, first, number, t->strip.panels.stride);
}

static LLVMValueRef load_cells(const tile *t, LLVMValueRef address) {
    tg_emitter *e = t->e;
    tg_cell cell = t->strip.cell;
    LLVMValueRef stored = tg_emit_load(e, tg_memory_type(e, cell.dtype), t->lanes * cell.steps, address, NULL);
    LLVMValueRef values = tg_emit_from_memory(e, cell.dtype, stored);
    tg_dtype wanted = tg_factor_dtype(cell, t->dtype);
    return wanted == cell.dtype ? values : tg_emit_elementwise(e, TG_OP_CAST, cell.dtype, wanted, &values);
}

/* LLVM makes one instruction of the pairs' product and sum, where the CPU has it. */
static LLVMValueRef add_product(const tile *t, LLVMValueRef left, LLVMValueRef right, LLVMValueRef sum) {
    tg_emitter *e = t->e;
    if (t->strip.cell.steps == 1) return tg_emit_mul_add(e, left, right, sum);
    if (t->strip.cell.steps == 4) {
        const char *name = t->lanes == 8 ? "llvm.x86.avx512.vpdpbusd.256" : "llvm.x86.avx512.vpdpbusd.512";
        return tg_emit_intrinsic_on_bits(e, name, (LLVMValueRef[]){sum, left, right}, 3);
    }
    const char *name = t->lanes == 4   ? "llvm.x86.sse2.pmadd.wd"
                       : t->lanes == 8 ? "llvm.x86.avx2.pmadd.wd"
                                       : "llvm.x86.avx512.pmaddw.d.512";
    return tg_emit_add(e, sum, tg_emit_intrinsic_on_bits(e, name, (LLVMValueRef[]){left, right}, 2));
}

static LLVMValueRef look_up(tg_emitter *e, LLVMValueRef table, LLVMValueRef index) {
    return tg_emit_load(e, e->i64, 0, tg_emit_address(e, e->i64, table, index), NULL);
}

static LLVMValueRef left_row(const tile *t, int row) {
    tg_emitter *e = t->e;
    if (t->strip.is_turned) return advance_by(t, t->strip.left, row);
    if (!t->strip.row_offsets) return advance(t, t->strip.left, tg_i64(e, row), t->strip.left_stride);
    return tg_emit_address(e, t->element, t->strip.left, look_up(e, t->strip.row_offsets, tg_i64(e, row)));
}

static LLVMValueRef left_element(const tile *t, LLVMValueRef row, LLVMValueRef k, int step) {
    tg_emitter *e = t->e;
    if (t->strip.is_turned) return advance_by(t, advance(t, row, k, tg_i64(e, TG_TURNED_STEP)), step * TG_TURNED_STEP);
    if (!t->strip.depth_offsets) return advance_by(t, tg_emit_address(e, t->element, row, k), step);
    LLVMValueRef offsets = tg_emit_address(e, e->i64, t->strip.depth_offsets, k);
    return tg_emit_address(e, t->element, row, look_up(e, offsets, tg_i64(e, step)));
}

/* LLVM would regroup unrolled sums of integers, and run out of registers. Without FMA a step is twice as long. */
static int unroll_of(const tile *t) {
    if (t->e->target->is_scalar || !tg_dtype_is(t->dtype, TG_FLOAT)) return 1;
    return t->e->target->has_fma ? DEPTH_UNROLL : DEPTH_UNROLL / 2;
}

static int panels_in_tile(const tile *t) { return (t->vectors * t->lanes - 1) / t->panel_columns + 1; }

/* Tables leave registers for the address of only one of a tile's panels, so such strips take turns at those. */
static int fetching_turns(const tile *t) { return t->strip.row_offsets ? panels_in_tile(t) : 1; }

/* A strip takes one run of the depth. A lone one leaves the fetching to the hardware. */
static void take_share_of_fetch(tile *t) {
    tg_emitter *e = t->e;
    const tg_fetch *fetch = &t->strip.fetch;
    LLVMValueRef one = tg_i64(e, 1), turns = tg_i64(e, fetching_turns(t));
    LLVMValueRef runs = tg_emit_max(e, tg_emit_binary(e, LLVMUDiv, fetch->count, turns), one);
    LLVMValueRef run = tg_emit_binary(e, LLVMUDiv, fetch->number, turns);
    LLVMValueRef step = tg_emit_ceil_div(e, tg_i64(e, t->panel_columns * tg_cell_bytes(t->strip.cell)), runs);
    LLVMValueRef has_share = tg_emit_binary(e, LLVMAnd, tg_emit_icmp(e, LLVMIntSLT, run, runs),
                                            tg_emit_icmp(e, LLVMIntSGT, fetch->count, one));
    t->fetch_step_bytes = tg_emit_select(e, has_share, step, tg_i64(e, 0));
    LLVMValueRef panel = panel_at(t, fetch->panels, tg_emit_binary(e, LLVMURem, fetch->number, turns));
    t->fetch_origin =
        tg_emit_address(e, e->i8, panel, tg_emit_mul(e, tg_emit_mul(e, run, t->fetch_step_bytes), t->strip.depth));
}

static void emit_prefetches(const tile *t, LLVMValueRef k, int unroll) {
    tg_emitter *e = t->e;
    for (int i = 0; i < PREFETCHED_ROWS && t->upcoming; i++) {
        LLVMValueRef row = advance(t, t->upcoming, tg_i64(e, i), t->strip.left_stride);
        tg_emit_prefetch(e, tg_emit_address(e, t->element, row, k));
    }
    for (int panel = 0; t->fetched && panel < panels_in_tile(t) / fetching_turns(t); panel++)
        for (int step = 0; step < unroll; step += fetching_turns(t) > 1 ? 1 : 2) {
            LLVMValueRef bytes = tg_emit_mul(e, tg_emit_add(e, k, tg_i64(e, step)), t->fetch_step_bytes);
            tg_emit_prefetch_for_later(e, tg_emit_address(e, e->i8, panel_at(t, t->fetched, tg_i64(e, panel)), bytes));
        }
}

static void emit_products(tile *t, LLVMValueRef panels, LLVMValueRef begin, LLVMValueRef end, int unroll) {
    tg_emitter *e = t->e;
    LLVMValueRef lefts[TG_STRIP_ROWS], rights[MOST_VECTORS], values[MOST_VECTORS];
    LLVMValueRef width = tg_i64(e, t->panel_columns);
    for (int i = 0; i < t->rows; i++) lefts[i] = left_row(t, i);
    for (int j = 0; j < t->vectors; j++) {
        LLVMValueRef panel = panel_at(t, panels, tg_i64(e, j * t->lanes / t->panel_columns));
        rights[j] = advance_cells(t, panel, tg_i64(e, j * t->lanes % t->panel_columns), tg_i64(e, 1));
    }

    tg_loop k = tg_emit_for(e, "k", begin, end, tg_i64(e, unroll));
    if (unroll == unroll_of(t)) emit_prefetches(t, k.index, unroll);
    for (int step = 0; step < unroll; step++) {
        for (int j = 0; j < t->vectors; j++) {
            LLVMValueRef line = advance_cells(t, rights[j], k.index, width);
            values[j] = load_cells(t, advance_cells(t, line, tg_i64(e, step), width));
        }
        for (int i = 0; i < t->rows; i++) {
            LLVMValueRef address = left_element(t, lefts[i], k.index, step);
            LLVMValueRef left = tg_emit_splat(e, tg_emit_load(e, t->element, 0, address, NULL), t->lanes);
            for (int j = 0; j < t->vectors; j++)
                tg_emit_set(e, t->sums[i][j], add_product(t, left, values[j], tg_emit_get(e, t->sums[i][j])));
        }
    }
    tg_emit_end_for(e, &k);
}

static LLVMValueRef sum_address(const tile *t, LLVMValueRef sums, int row, int vector) {
    return advance_by(t, advance(t, sums, tg_i64(t->e, row), t->strip.sums_stride), vector * t->lanes);
}

/* The old sums are added last, which makes the whole sum a blocked one. */
static void emit_write_back(tile *t, LLVMValueRef sums) {
    tg_emitter *e = t->e;
    tg_branch accumulate = tg_emit_if(e, t->strip.accumulate);
    for (int i = 0; i < t->rows; i++)
        for (int j = 0; j < t->vectors; j++) {
            LLVMValueRef old = tg_emit_load(e, t->element, t->lanes, sum_address(t, sums, i, j), NULL);
            tg_emit_set(e, t->sums[i][j], tg_emit_add(e, old, tg_emit_get(e, t->sums[i][j])));
        }
    tg_emit_end_if(e, &accumulate);
    for (int i = 0; i < t->rows; i++)
        for (int j = 0; j < t->vectors; j++) {
            LLVMValueRef sum = tg_emit_get(e, t->sums[i][j]);
            tg_emit_store(e, sum, sum_address(t, sums, i, j), NULL);
        }
}

/* Otherwise the first tile of each strip would wait for its rows. The tiles take turns to fetch a few each. */
static LLVMValueRef upcoming_rows(const tile *t, LLVMValueRef column) {
    tg_emitter *e = t->e;
    if (t->rows < TG_STRIP_ROWS || unroll_of(t) == 1 || t->strip.row_offsets || t->strip.is_turned) return NULL;
    LLVMValueRef number = tg_emit_binary(e, LLVMUDiv, column, tg_i64(e, (int64_t)t->vectors * t->lanes));
    LLVMValueRef first =
        tg_emit_min(e, tg_emit_mul(e, number, tg_i64(e, PREFETCHED_ROWS)), tg_i64(e, t->rows - PREFETCHED_ROWS));
    return advance(t, t->strip.left, tg_emit_add(e, first, tg_i64(e, t->rows)), t->strip.left_stride);
}

static void emit_tile(tile *t, LLVMValueRef column) {
    tg_emitter *e = t->e;
    LLVMValueRef width = tg_i64(e, t->panel_columns), panel = tg_emit_binary(e, LLVMUDiv, column, width);
    LLVMValueRef panels = panel_at(t, t->strip.panels.data, panel);
    if (t->vectors * t->lanes < t->panel_columns)
        panels = advance_cells(t, panels, tg_emit_binary(e, LLVMURem, column, width), tg_i64(e, 1));
    for (int i = 0; i < t->rows; i++)
        for (int j = 0; j < t->vectors; j++)
            t->sums[i][j] = tg_emit_variable(e, LLVMConstNull(tg_with_lanes(t->element, t->lanes)));
    t->upcoming = upcoming_rows(t, column);
    if (t->fetch_origin) t->fetched = panel_at(t, t->fetch_origin, panel);
    LLVMValueRef unrolled = tg_emit_binary(e, LLVMAnd, t->strip.depth, tg_i64(e, -unroll_of(t)));
    emit_products(t, panels, tg_i64(e, 0), unrolled, unroll_of(t));
    if (unroll_of(t) > 1) emit_products(t, panels, unrolled, t->strip.depth, 1);
    emit_write_back(t, tg_emit_address(e, t->element, t->strip.sums, column));
}

static void emit_tiles(tile *t) {
    tg_emitter *e = t->e;
    int64_t width = (int64_t)t->vectors * t->lanes;
    LLVMValueRef end = tg_emit_sub(e, t->strip.columns, tg_i64(e, (int64_t)t->edge_vectors * t->lanes));
    tg_loop column = tg_emit_for(e, "column", tg_i64(e, 0), end, tg_i64(e, width));
    emit_tile(t, column.index);
    tg_emit_end_for(e, &column);
    if (!t->edge_vectors) return;
    LLVMValueRef done = tg_emit_binary(e, LLVMAnd, tg_emit_add(e, end, tg_i64(e, width - 1)), tg_i64(e, -width));
    tg_branch edge = tg_emit_if(e, tg_emit_icmp(e, LLVMIntSLT, done, t->strip.columns));
    t->vectors = t->edge_vectors;
    emit_tile(t, done);
    tg_emit_end_if(e, &edge);
}

static int edge_vectors_for(const tile *t, tg_size columns) {
    if (t->rows < TG_STRIP_ROWS || t->e->target->is_scalar) return 0;
    if (!tg_size_is_constant(columns)) return t->vectors / 2;
    return (int)((columns->value + t->lanes - 1) / t->lanes % t->vectors);
}

/* The fields that a strip's function takes as its arguments. */
static int list_arguments(tg_strip *s, LLVMValueRef **out_fields) {
    LLVMValueRef *all[MOST_ARGUMENTS] = {&s->left,         &s->left_stride, &s->panels.data,   &s->panels.stride,
                                         &s->sums,         &s->sums_stride, &s->depth,         &s->columns,
                                         &s->accumulate,   &s->row_offsets, &s->depth_offsets, &s->fetch.panels,
                                         &s->fetch.number, &s->fetch.count};
    int count = 0;
    for (int i = 0; i < MOST_ARGUMENTS; i++)
        if (*all[i]) out_fields[count++] = all[i];
    return count;
}

static LLVMValueRef define_function(tile t, const char *name) {
    tg_emitter *e = t.e;
    LLVMBasicBlockRef caller = LLVMGetInsertBlock(e->builder);
    LLVMValueRef *fields[MOST_ARGUMENTS];
    LLVMTypeRef types[MOST_ARGUMENTS];
    int count = list_arguments(&t.strip, fields);
    for (int i = 0; i < count; i++) types[i] = LLVMTypeOf(*fields[i]);
    LLVMValueRef function = tg_emit_function(e, name, e->none, types, count);
    for (int i = 0; i < count; i++) *fields[i] = LLVMGetParam(function, (unsigned)i);
    if (t.strip.fetch.panels) take_share_of_fetch(&t);
    emit_tiles(&t);
    LLVMBuildRetVoid(e->builder);
    LLVMPositionBuilderAtEnd(e->builder, caller);
    return function;
}

static const char *function_name(const tile *t) {
    const tg_strip *s = &t->strip;
    tg_text name = {.arena = t->e->arena};
    tg_text_printf(&name, "%s%s%s%s", s->fetch.panels ? "fetching_" : "", s->row_offsets ? "tabled_" : "",
                   s->is_turned ? "turned_" : "",
                   s->cell.steps == 4   ? "quad_"
                   : s->cell.steps == 2 ? "paired_"
                                        : "");
    tg_text_printf(&name, "strip_%s_%dx%d", tg_dtype_name(t->dtype), t->rows, t->vectors * t->lanes);
    if (t->edge_vectors) tg_text_printf(&name, "_%d", t->edge_vectors * t->lanes);
    if (s->cell.dtype != t->dtype) tg_text_printf(&name, "_%s", tg_dtype_name(s->cell.dtype));
    return tg_text_string(&name);
}

void tg_emit_strip(tg_emitter *e, tg_dtype dtype, int rows, tg_size columns, const tg_strip *strip) {
    int lanes = e->target->vector_bytes / (int)tg_dtype_size(dtype);
    tile t = {.e = e,
              .dtype = dtype,
              .element = tg_register_type(e, dtype),
              .rows = rows,
              .vectors = vectors_for(e->target, rows, lanes, columns->highest),
              .lanes = lanes,
              .panel_columns = tg_panel_columns(e->target, dtype),
              .strip = *strip};
    t.edge_vectors = edge_vectors_for(&t, columns);
    if (rows < TG_FEWEST_FETCHING_ROWS) t.strip.fetch = (tg_fetch){0};
    LLVMValueRef *fields[MOST_ARGUMENTS], arguments[MOST_ARGUMENTS];
    int count = list_arguments(&t.strip, fields);
    for (int i = 0; i < count; i++) arguments[i] = *fields[i];
    const char *name = function_name(&t);
    LLVMValueRef function = LLVMGetNamedFunction(e->module, name);
    if (!function) function = define_function(t, name);
    tg_emit_call(e, function, arguments, count);
}

tg_strip tg_strip_after(tg_emitter *e, tg_dtype dtype, const tg_strip *strip, LLVMValueRef count) {
    LLVMTypeRef element = tg_register_type(e, dtype);
    tg_strip rest = *strip;
    rest.sums = tg_emit_address(e, element, strip->sums, tg_emit_mul(e, count, strip->sums_stride));
    if (strip->row_offsets)
        rest.row_offsets = tg_emit_address(e, e->i64, strip->row_offsets, count);
    else
        rest.left = tg_emit_address(e, element, strip->left, tg_emit_mul(e, count, strip->left_stride));
    return rest;
}
