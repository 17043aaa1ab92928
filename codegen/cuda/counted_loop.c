/* The two kernels of a counted loop. One block works out every round's sizes, and sums up where its blocks and its
 * piece start. Each block of the other kernel then finds its round, and runs the round's ordinary schedule. */
#include "codegen/cuda/device.h"
#include "codegen/cuda/launch.h"
#include "codegen/math/elementwise.h"
#include "codegen/math/real.h"
#include "ir/fuse/plan.h"

enum { TABLE_THREADS = TG_WARP * TG_WARP };

typedef struct loop_plan {
    const tg_counted_loop *loop;
    const tg_kernels *kernels;
    const tg_cuda_variant *work;
} loop_plan;

static LLVMValueRef address_of(const tg_frame *frame, const tg_counted_loop *loop, int which) {
    return frame->buffers[loop->reads.count + which];
}

static LLVMValueRef table_cell(tg_point *root, const tg_counted_loop *loop, int column, LLVMValueRef round) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef place = tg_emit_add(e, tg_int_k(e, LLVMMul, tg_emit_size(root, loop->rounds), column), round);
    LLVMValueRef table = address_of(root->frame, loop, TG_LOOP_TABLE);
    return tg_emit_address(e, e->i64, table, tg_int_k(e, LLVMAdd, place, TG_LOOP_TOTALS));
}

/* `places` has the addresses of the body's values, by id. */
static tg_frame frame_for(const tg_frame *entry, const tg_launch *launch, const LLVMValueRef *places) {
    tg_frame frame = *entry;
    frame.kernel = launch->kernel;
    frame.buffers = TG_NEW(entry->e->arena, LLVMValueRef, launch->kernel->buffers.count);
    for (int i = 0; i < launch->kernel->buffers.count; i++) frame.buffers[i] = places[launch->buffers[i]->id];
    return frame;
}

static LLVMValueRef *place_reads(const tg_frame *entry, const tg_counted_loop *loop) {
    LLVMValueRef *places = TG_NEW(entry->e->arena, LLVMValueRef, loop->body->region->nodes.count);
    for (int i = 0; i < loop->reads.count; i++) places[loop->reads.items[i]->id] = entry->buffers[i];
    return places;
}

/* ---- The table ---- */

/* Runs the round's scalar kernels in this thread, with their values in variables, and binds its symbols. */
static void look_up_sizes(const tg_frame *entry, const loop_plan *plan, LLVMValueRef *places, LLVMValueRef round) {
    tg_emitter *e = entry->e;
    const tg_stage *body = plan->loop->body;
    places[body->region->inputs.items[0]->id] = tg_emit_variable(e, round);
    for (const tg_step *step = body->steps.items; step < body->steps.items + body->steps.count; step++) {
        if (step->node) {
            tg_size symbol = step->node->sizes[0];
            LLVMValueRef value = tg_emit_get(e, places[step->node->in[0]->id]);
            entry->symbols[symbol->value] = symbol->lowest < 0 ? value : tg_emit_max(e, value, tg_i64(e, 0));
        } else if (step->group != plan->loop->work) {
            for (int i = 0; i < step->group->stores.count; i++) {
                const tg_node *target = step->group->stores.items[i].target;
                places[target->id] = tg_emit_alloca(e, tg_memory_type(e, target->type.dtype));
            }
            tg_frame frame = frame_for(entry, tg_launch_of(plan->kernels, step->group), places);
            tg_point point = tg_point_root(&frame);
            for (int i = 0; i < frame.kernel->stores.count; i++)
                tg_emit_kernel_store(&point, &frame.kernel->stores.items[i]);
        }
    }
}

/* Sets the variables in `sums`, which are by the table's totals. A round that fails adds nothing. */
static void measure_round(tg_point *root, const loop_plan *plan, LLVMValueRef round, const LLVMValueRef *sums) {
    tg_emitter *e = root->frame->e;
    const tg_counted_loop *loop = plan->loop;
    LLVMValueRef *places = place_reads(root->frame, loop);
    look_up_sizes(root->frame, plan, places, round);
    for (int i = 0; i < loop->own_symbols.count; i++)
        tg_emit_store(e, root->frame->symbols[loop->own_symbols.items[i]->value],
                      table_cell(root, loop, TG_OWN_SYMBOLS + i, round), NULL);

    tg_frame frame = frame_for(root->frame, loop->launch, places);
    frame.overflow = tg_emit_variable(e, LLVMConstNull(e->i1));
    tg_point point = tg_point_root(&frame);
    const tg_region *body = loop->body->region;
    LLVMValueRef fails = LLVMConstNull(e->i1);
    for (int i = 0; i < body->requirements.count; i++)
        fails = tg_emit_binary(e, LLVMOr, fails, tg_emit_is_broken(&point, body->requirements.items[i]));
    tg_emit_size(&point, tg_type_bytes(frame.sizes, &loop->piece->type)); /* which may overflow */
    tg_branch branch = tg_emit_if(e, tg_emit_binary(e, LLVMOr, fails, tg_emit_get(e, frame.overflow)));
    tg_emit_set(e, sums[TG_LOOP_FIRST_FAILURE], round);
    tg_emit_else(e, &branch);
    tg_emit_set(e, sums[TG_LOOP_BLOCKS], plan->work->count_blocks(&point, plan->work));
    tg_emit_set(e, sums[TG_LOOP_ROWS], tg_emit_size(&point, loop->piece->type.shape.dims[0]));
    tg_emit_end_if(e, &branch);
}

static LLVMValueRef combine(tg_emitter *e, int total, LLVMValueRef x, LLVMValueRef y) {
    return tg_emit_intrinsic2(e, total == TG_LOOP_FIRST_FAILURE ? "llvm.smin" : "llvm.sadd.sat", x, y);
}

static LLVMValueRef identity_of(tg_emitter *e, int total) {
    return tg_i64(e, total == TG_LOOP_FIRST_FAILURE ? INT64_MAX : 0);
}

static LLVMValueRef scan_warp(tg_emitter *e, int total, LLVMValueRef x) {
    LLVMValueRef lane = tg_int_k(e, LLVMURem, tg_emit_thread_number(e), TG_WARP);
    for (int distance = 1; distance < TG_WARP; distance *= 2) {
        LLVMValueRef before = tg_emit_from_lane(e, x, tg_int_k(e, LLVMSub, lane, distance));
        x = tg_emit_select(e, tg_icmp_k(e, LLVMIntSGE, lane, distance), combine(e, total, before, x), x);
    }
    return x;
}

/* Takes all threads' `own` into the variable `so_far`, and returns what it would be with only those up to this one. */
static LLVMValueRef scan_block(tg_emitter *e, int total, LLVMValueRef so_far, LLVMValueRef own) {
    LLVMValueRef thread = tg_emit_thread_number(e), cells = tg_emit_shared_memory(e);
    LLVMValueRef lane = tg_int_k(e, LLVMURem, thread, TG_WARP), warp = tg_int_k(e, LLVMUDiv, thread, TG_WARP);
    LLVMValueRef within = scan_warp(e, total, own), earlier = tg_emit_get(e, so_far);
    tg_branch is_last = tg_emit_if(e, tg_icmp_k(e, LLVMIntEQ, lane, TG_WARP - 1));
    tg_emit_store(e, within, tg_emit_address(e, e->i64, cells, warp), NULL);
    tg_emit_end_if(e, &is_last);
    tg_emit_barrier(e);
    LLVMValueRef warps = scan_warp(e, total, tg_emit_load(e, e->i64, 0, tg_emit_address(e, e->i64, cells, lane), NULL));
    tg_emit_barrier(e);
    tg_emit_set(e, so_far, combine(e, total, earlier, tg_emit_from_lane(e, warps, tg_i64(e, TG_WARP - 1))));
    LLVMValueRef before = tg_emit_from_lane(e, warps, tg_int_k(e, LLVMSub, warp, 1));
    before = tg_emit_select(e, tg_icmp_k(e, LLVMIntEQ, warp, 0), identity_of(e, total), before);
    return combine(e, total, combine(e, total, earlier, before), within);
}

static void emit_table(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    const loop_plan *plan = variant->details;
    const tg_counted_loop *loop = plan->loop;
    LLVMValueRef starts = tg_emit_load(e, e->i8, 0, address_of(root->frame, loop, TG_LOOP_PREDICATE), NULL);
    LLVMValueRef rounds = tg_emit_size(root, loop->rounds), totals[TG_LOOP_TOTALS], own[TG_LOOP_TOTALS];
    rounds = tg_emit_select(e, tg_icmp_k(e, LLVMIntNE, starts, 0), rounds, tg_i64(e, 0));
    for (int i = 0; i < TG_LOOP_TOTALS; i++) totals[i] = tg_emit_variable(e, i ? identity_of(e, i) : rounds);
    tg_loop first = tg_emit_for(e, "rounds", tg_i64(e, 0), rounds, tg_i64(e, TABLE_THREADS));
    {
        LLVMValueRef round = tg_emit_add(e, first.index, tg_emit_thread_number(e));
        LLVMValueRef exists = tg_emit_icmp(e, LLVMIntSLT, round, rounds);
        for (int i = TG_LOOP_BLOCKS; i < TG_LOOP_TOTALS; i++) own[i] = tg_emit_variable(e, identity_of(e, i));
        tg_branch measures = tg_emit_if(e, exists);
        measure_round(root, plan, round, own);
        tg_emit_end_if(e, &measures);
        for (int i = TG_LOOP_BLOCKS; i < TG_LOOP_TOTALS; i++) {
            LLVMValueRef added = tg_emit_get(e, own[i]), after = scan_block(e, i, totals[i], added);
            if (i == TG_LOOP_FIRST_FAILURE) continue;
            tg_branch stores = tg_emit_if(e, exists);
            LLVMValueRef cell = table_cell(root, loop, i == TG_LOOP_BLOCKS ? TG_FIRST_BLOCKS : TG_FIRST_ROWS, round);
            tg_emit_store(e, tg_emit_sub(e, after, added), cell, NULL);
            tg_emit_end_if(e, &stores);
        }
    }
    tg_emit_end_for(e, &first);
    tg_branch leads = tg_emit_if(e, tg_icmp_k(e, LLVMIntEQ, tg_emit_thread_number(e), 0));
    for (int i = 0; i < TG_LOOP_TOTALS; i++)
        tg_emit_write_word(e, tg_emit_get(e, totals[i]), address_of(root->frame, loop, TG_LOOP_TABLE), i);
    tg_emit_end_if(e, &leads);
}

/* ---- The work ---- */

static LLVMValueRef read_cell(tg_point *root, const tg_counted_loop *loop, int column, LLVMValueRef round) {
    return tg_emit_load(root->frame->e, root->frame->e->i64, 0, table_cell(root, loop, column, round), NULL);
}

/* The last round whose blocks start no later than `block`. Each lane of a warp probes one place. */
static LLVMValueRef find_round(tg_point *root, const tg_counted_loop *loop, LLVMValueRef block) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef lane = tg_int_k(e, LLVMURem, tg_emit_thread_number(e), TG_WARP);
    LLVMValueRef rounds = tg_emit_size(root, loop->rounds), found = tg_emit_variable(e, tg_i64(e, 0));
    LLVMValueRef choices = tg_emit_variable(e, rounds);
    LLVMBasicBlockRef narrow = tg_emit_do(e, "narrow");
    LLVMValueRef from = tg_emit_get(e, found),
                 stride = tg_emit_ceil_div(e, tg_emit_get(e, choices), tg_i64(e, TG_WARP));
    LLVMValueRef probe = tg_emit_add(e, from, tg_emit_mul(e, lane, stride));
    LLVMValueRef exists = tg_emit_icmp(e, LLVMIntSLT, probe, rounds);
    LLVMValueRef start = read_cell(root, loop, TG_FIRST_BLOCKS, tg_emit_select(e, exists, probe, from));
    LLVMValueRef ayes =
        tg_emit_ballot(e, tg_emit_binary(e, LLVMAnd, exists, tg_emit_icmp(e, LLVMIntSLE, start, block)));
    LLVMValueRef passed = tg_emit_convert(e, LLVMZExt, tg_emit_intrinsic1(e, "llvm.ctpop", ayes), e->i64);
    tg_emit_set(e, found, tg_emit_add(e, from, tg_emit_mul(e, tg_int_k(e, LLVMSub, passed, 1), stride)));
    tg_emit_set(e, choices, stride);
    tg_emit_while(e, narrow, tg_icmp_k(e, LLVMIntSGT, stride, 1));
    return tg_emit_get(e, found);
}

/* A schedule that needs no conditions stores whole vectors only if every piece is made of them, so each is aligned. */
static void emit_work(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    const loop_plan *plan = variant->details;
    const tg_counted_loop *loop = plan->loop;
    LLVMValueRef block = tg_emit_block_number(e), round = find_round(root, loop, block);
    for (int i = 0; i < loop->own_symbols.count; i++)
        root->frame->symbols[loop->own_symbols.items[i]->value] = read_cell(root, loop, TG_OWN_SYMBOLS + i, round);
    const tg_type *type = &loop->piece->type;
    LLVMValueRef row = tg_emit_size(root, tg_shape_product(root->frame->sizes, &type->shape, 1, type->shape.rank));
    LLVMValueRef before = tg_emit_mul(e, read_cell(root, loop, TG_FIRST_ROWS, round), row);
    LLVMValueRef *places = place_reads(root->frame, loop), result = address_of(root->frame, loop, TG_LOOP_RESULT);
    places[loop->piece->id] = tg_emit_address(e, tg_memory_type(e, type->dtype), result, before);

    tg_frame frame = frame_for(root->frame, loop->launch, places);
    tg_point point = tg_point_root(&frame);
    e->block_number = tg_emit_sub(e, block, read_cell(root, loop, TG_FIRST_BLOCKS, round));
    plan->work->emit(&point, plan->work);
    e->block_number = NULL;
}

/* The sizes of a round are not known to the host, so it takes the variant that suits any. */
static const tg_cuda_variant *choose_work(tg_sizes *sizes, const tg_kernel *kernel, const tg_target *target) {
    tg_kernel *alone = tg_arena_copy(sizes->arena, kernel, sizeof *kernel);
    tg_target *plain = tg_arena_copy(sizes->arena, target, sizeof *target);
    alone->is_one_launch = true;
    plain->experiments = 0;
    tg_cuda_variants variants = {0};
    (kernel->kind == TG_ATTENTION ? tg_cuda_attention : tg_cuda_contraction)(&variants, sizes, alone, plain);
    const tg_cuda_variant *v = variants.items;
    while (v->conditions.count) v++;
    if (v->next || v->scratch.count || v->map_count || v->resident_blocks || v->count_rounds || v->fact_count)
        tg_throw(sizes->arena->trap, TG_INTERNAL, "%s cannot be one launch for all the rounds of a loop", kernel->name);
    return v;
}

int tg_cuda_define_loop_kernels(tg_host *host, const tg_counted_loop *loop) {
    tg_cuda_emitter *cuda = (tg_cuda_emitter *)host->backend;
    tg_arena *arena = host->sizes->arena;
    const tg_kernel *kernel = loop->launch->kernel;
    loop_plan plan = {loop, host->kernels, choose_work(host->sizes, kernel, cuda->device->target)};
    tg_kernel arguments = {.name = tg_arena_printf(arena, "loop_%d_of_%s", cuda->entries.count, kernel->name)};
    for (int i = 0; i < loop->symbols.count; i++) TG_PUSH(arena, &arguments.symbols, loop->symbols.items[i]);
    for (int i = 0; i < loop->reads.count + TG_LOOP_ADDRESSES; i++) TG_PUSH(arena, &arguments.buffers, (tg_buffer){0});

    tg_cuda_variant table = {.name = "table",
                             .threads = TABLE_THREADS,
                             .shared_bytes = TG_WARP * sizeof(int64_t),
                             .details = &plan,
                             .emit = emit_table};
    tg_cuda_variant work = *plan.work;
    work.details = &plan;
    work.emit = emit_work;
    int first = tg_cuda_define_entry(cuda, host->sizes, &arguments, &table);
    tg_cuda_define_entry(cuda, host->sizes, &arguments, &work);
    return first;
}
