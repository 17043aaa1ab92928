/* A block on Hopper. It stays on its multiprocessor and takes one job after another. Its first warpgroup only brings in
 * operands, and the others only multiply, so the next job's operands arrive during this one's tail.
 *
 * Both sides count their steps, over all jobs, which gives the stage and the lap of the ring. Each stage has one
 * mailbox that says that it is full, and one that says that it is free. */
#include "codegen/cuda/contraction/block.h"

/* A block of three warpgroups starts with 168 registers in each thread, which is too few for many sums. */
enum { SHARED_REGISTERS = 3 * 168, MAPPING_REGISTERS = 40, COPYING_REGISTERS = 72, MANY_SUMS = 96 };
enum { WARPS_IN_GROUP = TG_WARPGROUP / TG_WARP };

typedef enum mailbox { FULL, FREE } mailbox;

static int consumer_count(const tg_contraction_plan *plan) { return tg_multiplier_count(&plan->shape); }
static int sum_count(const tg_contraction_plan *plan) { return plan->shape.lines[!plan->first_side] / 2; }
static int patches_start(const tg_contraction_plan *plan) { return plan->stages * plan->stage_bytes; }

static int mailboxes_start(const tg_contraction_plan *plan) {
    return patches_start(plan) + consumer_count(plan) * WARPS_IN_GROUP * tg_layout_bytes(&plan->sums);
}

/* ---- The ring ---- */

static LLVMValueRef place_for_step(const tg_tile_block *b, LLVMValueRef step, int start_bytes, int bytes) {
    tg_emitter *e = b->e;
    LLVMValueRef offset = tg_int_k(e, LLVMMul, tg_int_k(e, LLVMURem, step, b->plan->stages), bytes);
    return tg_emit_address(e, e->i8, b->shared, tg_int_k(e, LLVMAdd, offset, start_bytes));
}

static LLVMValueRef stage_of(const tg_tile_block *b, LLVMValueRef step) {
    return place_for_step(b, step, 0, b->plan->stage_bytes);
}

static LLVMValueRef mailbox_of(const tg_tile_block *b, mailbox which, LLVMValueRef step) {
    return place_for_step(b, step, mailboxes_start(b->plan) + (int)which * b->plan->stages * TG_MAILBOX_BYTES,
                          TG_MAILBOX_BYTES);
}

/* A stage is free when the lap before has ended. */
static void await_stage(const tg_tile_block *b, mailbox which, LLVMValueRef step) {
    LLVMValueRef lap = tg_emit_digit(b->e, step, b->plan->stages, 2);
    tg_emit_await_phase(b->e, mailbox_of(b, which, step), tg_int_k(b->e, LLVMXor, lap, which == FREE));
}

static void free_stage_if(const tg_tile_block *b, LLVMValueRef condition, LLVMValueRef step) {
    tg_emit_arrive_if(b->e, mailbox_of(b, FREE, step), condition);
}

static LLVMValueRef take_step(tg_emitter *e, LLVMValueRef counter) {
    LLVMValueRef step = tg_emit_get(e, counter);
    tg_emit_set(e, counter, tg_int_k(e, LLVMAdd, step, 1));
    return step;
}

static void set_up_ring(const tg_tile_block *b) {
    tg_emitter *e = b->e;
    const tg_contraction_plan *plan = b->plan;
    int maps = tg_count_transport(plan, TG_MAPPED), fillers = (maps ? 1 : 0) + (maps < TG_SIDES ? TG_WARPGROUP : 0);
    tg_branch first = tg_emit_if(e, LLVMBuildIsNull(e->builder, b->thread, ""));
    for (int i = 0; i < maps; i++) tg_emit_prefetch_map(e, i);
    for (int i = 0; i < plan->stages; i++) {
        tg_emit_mailbox_init(e, mailbox_of(b, FULL, tg_i32(e, i)), fillers);
        tg_emit_mailbox_init(e, mailbox_of(b, FREE, tg_i32(e, i)), consumer_count(plan) * WARPS_IN_GROUP);
    }
    tg_emit_publish_mailboxes(e);
    tg_emit_end_if(e, &first);
    tg_emit_barrier(e);
}

/* `inside` is a scope for the job's values. */
static tg_loop for_each_job(tg_tile_block *b, tg_point *root, tg_point *inside, LLVMValueRef job_count) {
    LLVMValueRef first = tg_emit_block_number(b->e);
    tg_loop job = tg_emit_for(b->e, "job", first, job_count, tg_emit_block_count(b->e));
    *inside = tg_point_at(root, TG_NO_AXIS, NULL);
    tg_take_job(b, inside, job.index);
    return job;
}

static tg_loop for_each_step(const tg_tile_block *b) {
    return tg_emit_for(b->e, "depth", b->first_depth, b->end_depth, tg_i64(b->e, b->plan->depth));
}

/* ---- Bringing in ---- */

static void load_boxes(tg_tile_block *b, int side, int map, LLVMValueRef step, LLVMValueRef depth) {
    tg_emitter *e = b->e;
    const tg_operand_plan *operand = &b->plan->operands[side];
    for (int row = 0; row < operand->layout.rows; row += operand->map.box_rows) {
        tg_point corner = tg_point_at(&b->batch, tg_sweep_axis(b->batch.frame->kernel), depth);
        /* A panel is square, so it starts at the line that has the number of its first row. */
        if (operand->axis != TG_NO_AXIS) corner.axes[operand->axis] = tg_int_k(e, LLVMAdd, b->first_line[side], row);
        LLVMValueRef to = tg_emit_address(e, e->i8, stage_of(b, step),
                                          tg_i32(e, operand->layout.start_bytes + row * TG_SWIZZLED_BYTES));
        tg_emit_box_load(&corner, &operand->map, map, to, mailbox_of(b, FULL, step));
    }
}

static void load_mapped_operands(tg_tile_block *b, LLVMValueRef step, LLVMValueRef depth) {
    const tg_operand_plan *operands = b->plan->operands;
    int bytes = 0;
    for (int side = 0; side < TG_SIDES; side++)
        if (operands[side].transport == TG_MAPPED) bytes += tg_layout_bytes(&operands[side].layout);
    if (!bytes) return;
    tg_branch first = tg_emit_if(b->e, LLVMBuildIsNull(b->e->builder, b->thread, ""));
    tg_emit_arrive_announcing(b->e, mailbox_of(b, FULL, step), bytes);
    for (int side = 0, map = 0; side < TG_SIDES; side++)
        if (operands[side].transport == TG_MAPPED) load_boxes(b, side, map++, step, depth);
    tg_emit_end_if(b->e, &first);
}

static void produce(tg_tile_block *b, tg_point *root, LLVMValueRef job_count) {
    tg_emitter *e = b->e;
    bool copies = tg_count_transport(b->plan, TG_COPIED);
    tg_branch is_needed = tg_emit_if(e, tg_icmp_k(e, LLVMIntSLT, b->thread, copies ? TG_WARPGROUP : 1));
    LLVMValueRef counter = tg_emit_variable(e, tg_i32(e, 0));
    tg_point inside;
    tg_loop job = for_each_job(b, root, &inside, job_count), depth = for_each_step(b);
    {
        LLVMValueRef step = take_step(e, counter);
        await_stage(b, FREE, step);
        load_mapped_operands(b, step, depth.index);
        if (copies) {
            tg_copy_operands(b, stage_of(b, step), depth.index);
            tg_emit_arrive_after_copies(e, mailbox_of(b, FULL, step));
        }
    }
    tg_emit_end_for(e, &depth);
    tg_emit_end_for(e, &job);
    if (copies) {
        tg_emit_commit_copies(e);
        tg_emit_await_copies(e, 0); /* a thread must outlast them */
    }
    tg_emit_end_if(e, &is_needed);
}

/* ---- Multiplying ---- */

/* Where it can, a step runs on while the next one starts, and its stage is freed then. No job is empty. */
static void consume(tg_tile_block *b, tg_point *root, LLVMValueRef job_count) {
    tg_emitter *e = b->e;
    bool overlaps = !tg_step_reads_registers(b->plan);
    LLVMValueRef counter = tg_emit_variable(e, tg_i32(e, 0));
    LLVMValueRef leads_warp = LLVMBuildIsNull(e->builder, tg_int_k(e, LLVMURem, b->thread, TG_WARP), "");
    tg_point inside;
    tg_loop job = for_each_job(b, root, &inside, job_count);
    for (int i = 0; i < sum_count(b->plan); i++) b->sums[i] = tg_emit_variable(e, LLVMGetUndef(e->f32));
    tg_loop depth = for_each_step(b);
    {
        LLVMValueRef step = take_step(e, counter), is_later = tg_emit_icmp(e, LLVMIntNE, depth.index, b->first_depth);
        await_stage(b, FULL, step);
        tg_start_warpgroup_step(b, stage_of(b, step), is_later);
        tg_emit_await_products(e, overlaps);
        free_stage_if(b, overlaps ? tg_emit_binary(e, LLVMAnd, leads_warp, is_later) : leads_warp,
                      tg_int_k(e, LLVMSub, step, overlaps));
    }
    tg_emit_end_for(e, &depth);
    if (overlaps) {
        tg_emit_await_products(e, 0);
        free_stage_if(b, leads_warp, tg_int_k(e, LLVMSub, tg_emit_get(e, counter), 1));
    }
    tg_finish_warpgroup_job(b, tg_emit_address(e, e->i8, b->shared, tg_i32(e, patches_start(b->plan))));
    tg_emit_end_for(e, &job);
}

/* ---- The launch ---- */

static void emit_block(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    const tg_contraction_plan *plan = variant->details;
    tg_tile_block b = tg_start_block(e, plan, tg_emit_tile_memory(e), sum_count(plan));
    LLVMValueRef job_count = tg_emit_job_count(root, variant);
    set_up_ring(&b);
    bool trades = consumer_count(plan) == 2 && sum_count(plan) >= MANY_SUMS;
    int kept = tg_count_transport(plan, TG_COPIED) ? COPYING_REGISTERS : MAPPING_REGISTERS;
    b.group = tg_int_k(e, LLVMSub, tg_emit_warpgroup_number(e), 1);
    tg_branch role = tg_emit_if(e, tg_icmp_k(e, LLVMIntSLT, b.group, 0));
    if (trades) tg_emit_shed_registers(e, kept);
    produce(&b, root, job_count);
    tg_emit_else(e, &role);
    if (trades) tg_emit_claim_registers(e, (SHARED_REGISTERS - kept) / 2);
    b.thread = tg_int_k(e, LLVMSub, b.thread, TG_WARPGROUP);
    consume(&b, root, job_count);
    tg_emit_end_if(e, &role);
}

static void describe_maps(tg_point *root, const tg_cuda_variant *variant, LLVMValueRef descriptions) {
    const tg_contraction_plan *plan = variant->details;
    for (int side = 0, map = 0; side < TG_SIDES; side++)
        if (plan->operands[side].transport == TG_MAPPED)
            tg_emit_map_description(root, &plan->operands[side].map, descriptions, map++);
}

tg_cuda_variant tg_warpgroup_launch(const tg_contraction_plan *plan) {
    return (tg_cuda_variant){.threads = (1 + consumer_count(plan)) * TG_WARPGROUP,
                             .shared_bytes = mailboxes_start(plan) + 2 * plan->stages * TG_MAILBOX_BYTES,
                             .details = plan,
                             .count_blocks = tg_emit_job_count,
                             .emit = emit_block,
                             .resident_blocks = 1,
                             .map_count = tg_count_transport(plan, TG_MAPPED),
                             .describe_maps = describe_maps};
}
