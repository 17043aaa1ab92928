#include "codegen/cpu/strip.h"

#include "codegen/math/elementwise.h"

enum { MOST_VECTORS = 8, DEPTH_UNROLL = 4, PREFETCHED_ROWS = 2 };
/* Two FMA units with a latency of four cycles each need this many independent sums. */
enum { INDEPENDENT_SUMS = 8 };
enum { MOST_ARGUMENTS = 13 };

typedef struct tile {
    tg_emitter *e;
    LLVMTypeRef element;
    int rows, vectors, lanes, panel_columns;
    tg_strip strip;
    LLVMValueRef sums[TG_STRIP_ROWS][MOST_VECTORS];
    LLVMValueRef upcoming; /* the rows of the next strip that this tile prefetches; NULL for none */
    LLVMValueRef fetched;  /* likewise, the first of the panels */
} tile;

/* A full tile's sums, one row of the panels and one splat of the left operand just fill the registers. */
static int vectors_for(const tg_target *target, int rows, int lanes, int64_t most_columns) {
    int vectors = target->vector_registers / 8;
    while (rows * vectors < INDEPENDENT_SUMS && 2 * vectors * target->vector_bytes <= tg_group_bytes(target))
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

static void emit_prefetches(const tile *t, LLVMValueRef k) {
    tg_emitter *e = t->e;
    for (int i = 0; i < PREFETCHED_ROWS && t->upcoming; i++) {
        LLVMValueRef row = advance(t, t->upcoming, tg_i64(e, i), t->strip.left_stride);
        tg_emit_prefetch(e, tg_emit_address(e, t->element, row, k));
    }
    for (int panel = 0; t->fetched && panel * t->panel_columns < t->vectors * t->lanes; panel++)
        for (int step = 0; step < DEPTH_UNROLL; step += 2) {
            LLVMValueRef start = advance(t, t->fetched, tg_i64(e, panel), t->strip.panels.stride);
            LLVMValueRef bytes = tg_emit_mul(e, tg_emit_add(e, k, tg_i64(e, step)), t->strip.fetch.step_bytes);
            tg_emit_prefetch_for_later(e, tg_emit_address(e, e->i8, start, bytes));
        }
}

static void emit_products(tile *t, LLVMValueRef panels, LLVMValueRef begin, LLVMValueRef end, int unroll) {
    tg_emitter *e = t->e;
    LLVMValueRef lefts[TG_STRIP_ROWS], rights[MOST_VECTORS], values[MOST_VECTORS];
    for (int i = 0; i < t->rows; i++) lefts[i] = left_row(t, i);
    for (int j = 0; j < t->vectors; j++) {
        LLVMValueRef panel = advance(t, panels, tg_i64(e, j * t->lanes / t->panel_columns), t->strip.panels.stride);
        rights[j] = advance_by(t, panel, j * t->lanes % t->panel_columns);
    }

    tg_loop k = tg_emit_for(e, "k", begin, end, tg_i64(e, unroll));
    if (unroll > 1) emit_prefetches(t, k.index);
    for (int step = 0; step < unroll; step++) {
        for (int j = 0; j < t->vectors; j++) {
            LLVMValueRef line = advance(t, rights[j], k.index, tg_i64(e, t->panel_columns));
            values[j] = tg_emit_load(e, t->element, t->lanes, advance_by(t, line, step * t->panel_columns), NULL);
        }
        for (int i = 0; i < t->rows; i++) {
            LLVMValueRef address = left_element(t, lefts[i], k.index, step);
            LLVMValueRef left = tg_emit_splat(e, tg_emit_load(e, t->element, 0, address, NULL), t->lanes);
            for (int j = 0; j < t->vectors; j++)
                tg_emit_set(e, t->sums[i][j], tg_emit_mul_add(e, left, values[j], tg_emit_get(e, t->sums[i][j])));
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
    if (t->rows < TG_STRIP_ROWS || e->target->is_scalar || t->strip.row_offsets || t->strip.is_turned) return NULL;
    LLVMValueRef number = tg_emit_binary(e, LLVMUDiv, column, tg_i64(e, (int64_t)t->vectors * t->lanes));
    LLVMValueRef first =
        tg_emit_min(e, tg_emit_mul(e, number, tg_i64(e, PREFETCHED_ROWS)), tg_i64(e, t->rows - PREFETCHED_ROWS));
    return advance(t, t->strip.left, tg_emit_add(e, first, tg_i64(e, t->rows)), t->strip.left_stride);
}

static void emit_tiles(tile *t) {
    tg_emitter *e = t->e;
    LLVMValueRef width = tg_i64(e, t->panel_columns);
    LLVMValueRef unrolled =
        e->target->is_scalar ? tg_i64(e, 0) : tg_emit_binary(e, LLVMAnd, t->strip.depth, tg_i64(e, -DEPTH_UNROLL));
    tg_loop column =
        tg_emit_for(e, "column", tg_i64(e, 0), t->strip.columns, tg_i64(e, (int64_t)t->vectors * t->lanes));
    {
        LLVMValueRef panel = tg_emit_binary(e, LLVMUDiv, column.index, width);
        LLVMValueRef panels = advance(t, t->strip.panels.data, panel, t->strip.panels.stride);
        if (t->vectors * t->lanes < t->panel_columns)
            panels = tg_emit_address(e, t->element, panels, tg_emit_binary(e, LLVMURem, column.index, width));
        for (int i = 0; i < t->rows; i++)
            for (int j = 0; j < t->vectors; j++)
                t->sums[i][j] = tg_emit_variable(e, LLVMConstNull(tg_with_lanes(t->element, t->lanes)));
        t->upcoming = upcoming_rows(t, column.index);
        if (t->strip.fetch.panels) t->fetched = advance(t, t->strip.fetch.panels, panel, t->strip.panels.stride);
        emit_products(t, panels, tg_i64(e, 0), unrolled, DEPTH_UNROLL);
        emit_products(t, panels, unrolled, t->strip.depth, 1);
        emit_write_back(t, tg_emit_address(e, t->element, t->strip.sums, column.index));
    }
    tg_emit_end_for(e, &column);
}

/* The fields that a strip's function takes as its arguments. */
static int list_arguments(tg_strip *s, LLVMValueRef **out_fields) {
    LLVMValueRef *all[MOST_ARGUMENTS] = {
        &s->left,          &s->left_stride,  &s->panels.data,     &s->panels.stride, &s->sums,
        &s->sums_stride,   &s->depth,        &s->columns,         &s->accumulate,    &s->row_offsets,
        &s->depth_offsets, &s->fetch.panels, &s->fetch.step_bytes};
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
    emit_tiles(&t);
    LLVMBuildRetVoid(e->builder);
    LLVMPositionBuilderAtEnd(e->builder, caller);
    return function;
}

void tg_emit_strip(tg_emitter *e, tg_dtype dtype, int rows, int64_t most_columns, const tg_strip *strip) {
    int lanes = e->target->vector_bytes / (int)tg_dtype_size(dtype);
    tile t = {.e = e,
              .element = tg_register_type(e, dtype),
              .rows = rows,
              .vectors = vectors_for(e->target, rows, lanes, most_columns),
              .lanes = lanes,
              .panel_columns = tg_panel_columns(e->target, dtype),
              .strip = *strip};
    if (rows < TG_FEWEST_FETCHING_ROWS) t.strip.fetch = (tg_fetch){0};
    LLVMValueRef *fields[MOST_ARGUMENTS], arguments[MOST_ARGUMENTS];
    int count = list_arguments(&t.strip, fields);
    for (int i = 0; i < count; i++) arguments[i] = *fields[i];
    const char *kind = strip->row_offsets ? "tabled_" : strip->is_turned ? "turned_" : "";
    const char *name = tg_arena_printf(e->arena, "%s%sstrip_%s_%dx%d", t.strip.fetch.panels ? "fetching_" : "", kind,
                                       tg_dtype_name(dtype), rows, t.vectors * lanes);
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
