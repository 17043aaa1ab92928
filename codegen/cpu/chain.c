/* Chains of kernels, as in attention. An item is some rows of one batch element:
 *
 *     pack the right operands of the contractions whole                          stay in L2
 *     for each pass of a few rows
 *         run each link on those rows
 *
 * A value that is handed on has scratch memory for one pass. The links index it as if it were whole, from an address
 * that moves back by as much as the pass moves on. */
#include "codegen/cpu/chain.h"

#include "codegen/cpu/blocking.h"
#include "codegen/cpu/lanes.h"

enum { PASS_ROWS = 4 * TG_STRIP_ROWS };

typedef struct link {
    const tg_launch *launch;
    tg_frame frame;
    tg_point root;
    tg_blocking blocking;               /* of a contraction */
    LLVMValueRef row_bytes;             /* of what it hands on */
    LLVMValueRef scratch_at, handed_at; /* in bytes */
} link;

typedef struct chain {
    tg_emitter *e;
    link *links;
    int count;
    tg_even_cut rows;
    tg_cpu_work work;
} chain;

static bool multiplies(const link *l) { return l->launch->kernel->kind == TG_CONTRACTION; }

static LLVMValueRef take_scratch(chain *c, LLVMValueRef size_bytes) {
    LLVMValueRef at = c->work.scratch_bytes;
    c->work.scratch_bytes = tg_emit_add(c->e, at, tg_emit_round_up(c->e, size_bytes, TG_CACHE_LINE_BYTES));
    return at;
}

/* Returns the cycles for an item. */
static LLVMValueRef plan_link(chain *c, link *l) {
    tg_emitter *e = c->e;
    const tg_kernel *kernel = l->launch->kernel;
    if (l->launch->next) {
        int64_t element_bytes = (int64_t)tg_dtype_size(kernel->buffers.items[l->launch->handed].dtype);
        l->row_bytes =
            tg_emit_mul(e, tg_emit_size(&l->root, kernel->extents[tg_handed_axis(kernel)]), tg_i64(e, element_bytes));
        l->handed_at = take_scratch(c, tg_emit_mul(e, l->row_bytes, tg_i64(e, PASS_ROWS)));
    }
    if (multiplies(l)) {
        l->scratch_at = take_scratch(c, l->blocking.scratch_bytes);
        return tg_block_cycles(&l->blocking, c->rows.block, l->blocking.columns.length);
    }
    tg_cpu_work row = tg_cpu_rows.measure(&l->root, tg_i64(e, 1));
    l->scratch_at = take_scratch(c, row.scratch_bytes);
    return tg_emit_mul(e, row.item_cycles, tg_emit_min(e, c->rows.block, c->rows.length));
}

static chain plan(tg_host *host, const tg_launch *launch, LLVMValueRef words, LLVMValueRef threads) {
    tg_emitter *e = host->e;
    chain c = {.e = e, .work = {.item_cycles = tg_i64(e, 0), .scratch_bytes = tg_i64(e, 0)}};
    for (const tg_launch *each = launch; each; each = each->next) c.count++;
    c.links = TG_NEW(e->arena, link, c.count);
    for (link *l = c.links; launch; l++, launch = launch->next) {
        l->launch = launch;
        l->frame = tg_read_kernel_frame(host, launch->kernel, words);
        l->root = tg_point_root(&l->frame);
        if (multiplies(l)) l->blocking = tg_block_for_passes(&l->root, PASS_ROWS);
        l->blocking.stores_in_cache = launch->next;
        words = tg_emit_address(e, e->i64, words, tg_i64(e, tg_argument_count(launch->kernel)));
    }
    const tg_blocking *first = &c.links[0].blocking;
    c.rows = tg_cut_rows(e, first->rows.length, first->batch, threads);
    c.work.items = tg_emit_mul(e, first->batch, c.rows.count);
    for (int i = 0; i < c.count; i++)
        c.work.item_cycles = tg_emit_add(e, c.work.item_cycles, plan_link(&c, &c.links[i]));
    return c;
}

tg_cpu_work tg_measure_chain(tg_host *host, const tg_launch *launch, LLVMValueRef words, LLVMValueRef threads) {
    return plan(host, launch, words, threads).work;
}

typedef struct item {
    LLVMValueRef batch, scratch;
    tg_point *batches; /* by link */
} item;

static void emit_product(const link *l, const tg_point *batch, tg_interval rows, LLVMValueRef scratch) {
    const tg_blocking *s = &l->blocking;
    tg_loop part = tg_emit_for(s->e, "column_block", tg_i64(s->e, 0), s->columns.count, tg_i64(s->e, 1));
    tg_emit_block(s, batch, rows, tg_even_block_at(s->e, &s->columns, part.index), scratch);
    tg_emit_end_for(s->e, &part);
}

static void emit_pass(const chain *c, const item *it, tg_interval rows) {
    tg_emitter *e = c->e;
    LLVMValueRef rows_before = tg_emit_mul(e, it->batch, c->rows.length);
    tg_interval flat = {tg_emit_add(e, rows_before, rows.begin), tg_emit_add(e, rows_before, rows.end)};
    for (int i = 0; i < c->count; i++) {
        link *l = &c->links[i];
        if (l->launch->next) {
            LLVMValueRef origin = tg_emit_sub(e, l->handed_at, tg_emit_mul(e, flat.begin, l->row_bytes));
            l->frame.buffers[l->launch->handed] = l[1].frame.buffers[l[1].launch->taken] =
                tg_emit_address(e, e->i8, it->scratch, origin);
        }
        LLVMValueRef scratch = tg_emit_address(e, e->i8, it->scratch, l->scratch_at);
        tg_point inside = tg_point_at(&l->root, TG_NO_AXIS, NULL);
        if (multiplies(l))
            emit_product(l, &it->batches[i], rows, scratch);
        else
            tg_cpu_rows.emit(&inside, &(tg_cpu_range){flat.begin, flat.end, scratch, tg_i64(e, 1)});
    }
}

void tg_emit_chain(tg_host *host, const tg_launch *launch, LLVMValueRef words, const tg_cpu_range *range) {
    chain c = plan(host, launch, words, range->threads);
    tg_emitter *e = c.e;
    tg_loop number = tg_emit_for(e, "item", range->begin, range->end, tg_i64(e, 1));
    {
        item it = {number.index, range->scratch, TG_NEW(e->arena, tg_point, c.count)};
        tg_interval rows = tg_take_even_block(e, &c.rows, &it.batch);
        for (int i = 0; i < c.count; i++) {
            link *l = &c.links[i];
            if (!multiplies(l)) continue;
            it.batches[i] =
                tg_point_unravel(&l->root, it.batch, l->frame.kernel->parallel_count, l->blocking.matrix_axes);
            tg_emit_whole_right(&l->blocking, &it.batches[i], tg_emit_address(e, e->i8, it.scratch, l->scratch_at));
        }
        tg_loop pass = tg_emit_for(e, "pass", rows.begin, rows.end, tg_i64(e, PASS_ROWS));
        emit_pass(&c, &it, (tg_interval){pass.index, tg_emit_min(e, tg_emit_add(e, pass.index, pass.step), rows.end)});
        tg_emit_end_for(e, &pass);
    }
    tg_emit_end_for(e, &number);
}
