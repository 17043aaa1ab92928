/* Attention on Hopper, in the manner of FlashAttention-3. One thread of the first warpgroup has the copy engine fill a
 * ring of keys and one of values. The other two warpgroups have 64 queries each, and take turns to start their
 * products:
 *
 *     for each step
 *         start this step's scores, and the last step's weights * values
 *         turn the scores into weights, while the tensor cores do that second product and the other warpgroup's two
 *
 * A block stays for many tiles of queries, so the next tile's operands arrive during the tail. */
#include "codegen/cuda/attention/block.h"
#include "codegen/cuda/hopper.h"

enum {
    CONSUMERS = 2,
    CONSUMER_WARPS = CONSUMERS * TG_WARPGROUP / TG_WARP,
    PRODUCER_REGISTERS = 40,
    CONSUMER_REGISTERS = 232,
    STAGES = 2,
    WIDEST = 128,
    STEP_KEYS = 128,
    PANEL_WIDTH = TG_SWIZZLED_BYTES / sizeof(int16_t),
    DEPTH_STEP = TG_WARPGROUP_DEPTH_BYTES / sizeof(int16_t),
    SPAN_WORDS = 4,
};

/* Each place of a ring has a mailbox that tells when it is full, and one that tells when it is free. */
enum { FULL, FREE };
enum { RING_MAILBOXES = TG_ATTENTION_OPERANDS * STAGES * 2, MAILBOXES = RING_MAILBOXES + CONSUMERS };

/* ---- Shared memory. A tile is panels of 64 columns, one after another. ---- */

static int stage_count(int operand) { return operand == TG_QUERIES ? 1 : STAGES; }
static int panel_count(const tg_attention_operand *operand) { return (operand->width + PANEL_WIDTH - 1) / PANEL_WIDTH; }
static int panel_bytes(const tg_attention_operand *operand) { return operand->lines * TG_SWIZZLED_BYTES; }
static int tile_bytes(const tg_attention_operand *operand) { return panel_count(operand) * panel_bytes(operand); }

/* One use of a ring. `count` says how many there have been before it, as an i32. */
typedef struct slot {
    int operand;
    LLVMValueRef count;
} slot;

static LLVMValueRef stage_of(tg_emitter *e, slot s) { return tg_int_k(e, LLVMURem, s.count, stage_count(s.operand)); }
static LLVMValueRef parity_of(tg_emitter *e, slot s) { return tg_emit_digit(e, s.count, stage_count(s.operand), 2); }

static LLVMValueRef shared_at(const tg_attention_block *b, int start_bytes, LLVMValueRef number, int size_bytes) {
    LLVMValueRef offset = tg_int_k(b->e, LLVMAdd, tg_int_k(b->e, LLVMMul, number, size_bytes), start_bytes);
    return tg_emit_address(b->e, b->e->i8, b->shared, offset);
}

static LLVMValueRef tile_of(const tg_attention_block *b, slot s) {
    const tg_attention_operand *operand = &b->plan->operands[s.operand];
    return shared_at(b, operand->layout.start_bytes, stage_of(b->e, s), tile_bytes(operand));
}

static LLVMValueRef mailbox_at(const tg_attention_block *b, int first, LLVMValueRef number) {
    return shared_at(b, tg_layout_end(&b->plan->statistics) + first * TG_MAILBOX_BYTES, number, TG_MAILBOX_BYTES);
}

static LLVMValueRef mailbox_of(const tg_attention_block *b, slot s, int which) {
    return mailbox_at(b, (s.operand * 2 + which) * STAGES, stage_of(b->e, s));
}

static LLVMValueRef turn_of(const tg_attention_block *b, LLVMValueRef consumer) {
    return mailbox_at(b, RING_MAILBOXES, consumer);
}

static void set_up_mailboxes(const tg_attention_block *b) {
    tg_emitter *e = b->e;
    for (int operand = 0; operand < TG_ATTENTION_OPERANDS; operand++) {
        tg_emit_prefetch_map(e, operand);
        for (int stage = 0; stage < stage_count(operand); stage++) {
            tg_emit_mailbox_init(e, mailbox_of(b, (slot){operand, tg_i32(e, stage)}, FULL), 1);
            tg_emit_mailbox_init(e, mailbox_of(b, (slot){operand, tg_i32(e, stage)}, FREE), CONSUMER_WARPS);
        }
    }
    for (int i = 0; i < CONSUMERS; i++) tg_emit_mailbox_init(e, turn_of(b, tg_i32(e, i)), CONSUMER_WARPS / CONSUMERS);
    tg_emit_publish_mailboxes(e);
}

/* ---- Tiles of queries ---- */

/* Blocks take shares in a fixed order. Under a mask, a share is a late tile and an early one, so all are alike. */
static LLVMValueRef shares_per_batch(tg_point *root, const tg_attention_plan *plan) {
    tg_emitter *e = root->frame->e;
    return tg_emit_ceil_div(e, tg_count_row_tiles(root, plan), tg_i64(e, plan->is_surveyed ? 2 : 1));
}

static LLVMValueRef count_shares(tg_point *root, const tg_cuda_variant *variant) {
    LLVMValueRef batches = tg_count_batches(root);
    return tg_emit_mul(root->frame->e, batches, shares_per_batch(root, variant->details));
}

static LLVMValueRef span_address(const tg_frame *frame, LLVMValueRef tile) {
    LLVMValueRef table = frame->buffers[frame->kernel->buffers.count - 1];
    return tg_emit_address(frame->e, LLVMVectorType(frame->e->i32, SPAN_WORDS), table, tile);
}

static tg_key_span span_of(tg_attention_block *b, LLVMValueRef tile) {
    if (!b->plan->has_span_table) return tg_find_key_span(b, NULL);
    LLVMValueRef all = tg_load_cells(b->e, b->e->i32, SPAN_WORDS, span_address(b->batch.frame, tile)),
                 words[SPAN_WORDS];
    for (int i = 0; i < SPAN_WORDS; i++) words[i] = tg_emit_lanes(b->e, all, i, 0);
    return (tg_key_span){words[0], words[1], words[2], words[3]};
}

/* The slots of a tile's queries and of its first keys. */
typedef void tile_work(tg_attention_block *b, slot queries, LLVMValueRef steps_before);

static void for_each_tile(tg_attention_block *b, const tg_point *outside, const tg_cuda_variant *variant,
                          tile_work *work) {
    tg_emitter *e = b->e;
    tg_point root = tg_point_at(outside, TG_NO_AXIS, NULL);
    LLVMValueRef tiles = tg_count_row_tiles(&root, b->plan), shares = shares_per_batch(&root, b->plan);
    LLVMValueRef count = count_shares(&root, variant), stride = tg_emit_block_count(e);
    LLVMValueRef tiles_done = tg_emit_variable(e, tg_i32(e, 0)), steps_done = tg_emit_variable(e, tg_i32(e, 0));
    tg_loop share = tg_emit_for(e, "share", tg_emit_block_number(e), count, stride), side = {0};
    LLVMValueRef batch = tg_emit_binary(e, LLVMUDiv, share.index, shares);
    LLVMValueRef tile = tg_emit_binary(e, LLVMURem, share.index, shares);
    if (b->plan->is_surveyed) {
        LLVMValueRef mirror = tg_int_k(e, LLVMSub, tg_emit_sub(e, tiles, tile), 1);
        LLVMValueRef sides = tg_emit_select(e, tg_emit_icmp(e, LLVMIntEQ, tile, mirror), tg_i32(e, 1), tg_i32(e, 2));
        side = tg_emit_for(e, "side", tg_i32(e, 0), sides, tg_i32(e, 1));
        tile = tg_emit_select(e, tg_icmp_k(e, LLVMIntEQ, side.index, 0), mirror, tile);
    }
    tg_locate_row_tile(b, &root, batch, tile);
    b->span = span_of(b, tg_emit_add(e, tg_emit_mul(e, batch, tiles), tile));
    slot queries = {TG_QUERIES, tg_emit_get(e, tiles_done)};
    LLVMValueRef steps_before = tg_emit_get(e, steps_done);
    work(b, queries, steps_before);
    tg_emit_set(e, tiles_done, tg_int_k(e, LLVMAdd, queries.count, 1));
    tg_emit_set(e, steps_done, tg_emit_add(e, steps_before, tg_emit_sub(e, b->span.end, b->span.begin)));
    if (side.index) tg_emit_end_for(e, &side);
    tg_emit_end_for(e, &share);
}

static slot slot_at(const tg_attention_block *b, int operand, LLVMValueRef steps_before, LLVMValueRef step) {
    return (slot){operand, tg_emit_add(b->e, steps_before, tg_emit_sub(b->e, step, b->span.begin))};
}

/* ---- The producer ---- */

static void load_tile(tg_attention_block *b, slot s, LLVMValueRef first_line) {
    tg_emitter *e = b->e;
    const tg_attention_operand *operand = &b->plan->operands[s.operand];
    LLVMValueRef full = mailbox_of(b, s, FULL), free = mailbox_of(b, s, FREE), tile = tile_of(b, s);
    tg_emit_await_phase(e, free, tg_int_k(e, LLVMXor, parity_of(e, s), 1));
    tg_emit_arrive_announcing(e, full, tile_bytes(operand));
    for (int panel = 0; panel < panel_count(operand); panel++) {
        tg_point corner = tg_point_at(&b->batch, operand->line_axis, first_line);
        corner.axes[operand->width_axis] = tg_i64(e, (int64_t)panel * PANEL_WIDTH);
        LLVMValueRef to = tg_emit_address(e, e->i8, tile, tg_i32(e, panel * panel_bytes(operand)));
        tg_emit_box_load(&corner, &operand->map, s.operand, to, full);
    }
}

static void load_step(tg_attention_block *b, int operand, LLVMValueRef steps_before, LLVMValueRef step) {
    slot s = slot_at(b, operand, steps_before, step);
    load_tile(b, s, tg_first_key(b, step));
}

/* In the order that the places come free. */
static void produce(tg_attention_block *b, slot queries, LLVMValueRef steps_before) {
    tg_emitter *e = b->e;
    load_step(b, TG_KEYS, steps_before, b->span.begin);
    load_tile(b, queries, b->first_row);
    tg_loop step = tg_emit_for(e, "step", b->span.begin, b->span.end, tg_i32(e, 1));
    {
        LLVMValueRef next = tg_int_k(e, LLVMAdd, step.index, 1);
        tg_branch more = tg_emit_if(e, tg_emit_icmp(e, LLVMIntSLT, next, b->span.end));
        load_step(b, TG_KEYS, steps_before, next);
        tg_emit_end_if(e, &more);
        load_step(b, TG_VALUES, steps_before, step.index);
    }
    tg_emit_end_for(e, &step);
}

/* ---- The consumers ---- */

static tg_warpgroup_sums sums_of(const tg_attention_block *b, const tg_held_matrix *m) {
    return (tg_warpgroup_sums){m->variables, m->columns * tg_lanes_per_row(b->plan)};
}

static void await_slot(const tg_attention_block *b, slot s) {
    LLVMValueRef full = mailbox_of(b, s, FULL);
    tg_emit_await_phase(b->e, full, parity_of(b->e, s));
}

static void arrive_as_warp(const tg_attention_block *b, LLVMValueRef mailbox) {
    tg_emit_arrive_if(b->e, mailbox, tg_icmp_k(b->e, LLVMIntEQ, tg_emit_digit(b->e, b->thread, 1, TG_WARP), 0));
}

static void release(const tg_attention_block *b, slot s) { arrive_as_warp(b, mailbox_of(b, s, FREE)); }

static void pass_turn(const tg_attention_block *b) {
    arrive_as_warp(b, turn_of(b, tg_int_k(b->e, LLVMXor, b->consumer, 1)));
}

/* There is one turn for each step, and the first consumer goes first. */
static void start_scores(const tg_attention_block *b, slot queries, slot keys) {
    tg_emitter *e = b->e;
    const tg_attention_operand *operands = b->plan->operands;
    LLVMValueRef own_rows = tg_int_k(e, LLVMMul, b->consumer, (int64_t)TG_WARPGROUP_LINES * TG_SWIZZLED_BYTES);
    tg_shared_matrix left = tg_describe_matrix(e, tg_emit_address(e, e->i8, tile_of(b, queries), own_rows), true, 0);
    tg_shared_matrix right = tg_describe_matrix(e, tile_of(b, keys), true, 0);
    LLVMValueRef parity = tg_int_k(e, LLVMAnd, tg_emit_add(e, keys.count, tg_int_k(e, LLVMXor, b->consumer, 1)), 1);
    await_slot(b, keys);
    tg_emit_await_phase(e, turn_of(b, b->consumer), parity);
    tg_fill_held(e, &b->scores, LLVMGetUndef(e->f32));
    tg_emit_begin_products(e);
    for (int depth = 0; depth < operands[TG_KEYS].padded_width; depth += DEPTH_STEP) {
        int panel = depth / PANEL_WIDTH, within = depth % PANEL_WIDTH / DEPTH_STEP;
        tg_warpgroup_product product = {.dtype = b->plan->dtype, .adds = LLVMConstInt(e->i1, depth > 0, false)};
        product.first =
            tg_deepen_matrix(e, tg_move_matrix(e, left, panel * panel_bytes(&operands[TG_QUERIES])), within);
        product.second = tg_deepen_matrix(e, tg_move_matrix(e, right, panel * panel_bytes(&operands[TG_KEYS])), within);
        tg_emit_start_product(e, sums_of(b, &b->scores), &product);
    }
    tg_emit_end_products(e);
}

/* `weights` are variables, four for each 16 keys. */
static void pack_weights(const tg_attention_block *b, const LLVMValueRef *weights) {
    for (int key = 0; key < b->plan->step_keys; key += DEPTH_STEP) {
        LLVMValueRef registers[4];
        tg_pack_weights(b, 0, key, registers);
        for (int i = 0; i < TG_COUNT(registers); i++) tg_emit_set(b->e, *weights++, registers[i]);
    }
}

static void start_mixing(const tg_attention_block *b, const LLVMValueRef *weights, slot values) {
    tg_emitter *e = b->e;
    tg_shared_matrix right =
        tg_describe_matrix(e, tile_of(b, values), false, panel_bytes(&b->plan->operands[TG_VALUES]));
    tg_rescale_outputs(b);
    tg_emit_pin_sums(e, sums_of(b, &b->outputs));
    await_slot(b, values);
    tg_emit_begin_products(e);
    for (int key = 0; key < b->plan->step_keys; key += DEPTH_STEP) {
        LLVMValueRef registers[4];
        for (int i = 0; i < TG_COUNT(registers); i++) registers[i] = tg_emit_get(e, *weights++);
        tg_warpgroup_product product = {.dtype = b->plan->dtype, .registers = registers};
        product.second = tg_deepen_matrix(e, right, key / DEPTH_STEP);
        tg_emit_start_product(e, sums_of(b, &b->outputs), &product);
    }
    tg_emit_end_products(e);
}

static void await_sums(const tg_attention_block *b, const tg_held_matrix *m, int pending, slot read) {
    tg_emit_await_products(b->e, pending);
    tg_emit_pin_sums(b->e, sums_of(b, m));
    release(b, read);
}

static void consume(tg_attention_block *b, slot queries, LLVMValueRef steps_before) {
    tg_emitter *e = b->e;
    LLVMValueRef weights[STEP_KEYS / DEPTH_STEP * 4];
    for (int i = 0; i < TG_COUNT(weights); i++) weights[i] = tg_emit_variable(e, tg_i32(e, 0));
    tg_start_softmax(b);
    await_slot(b, queries);
    start_scores(b, queries, (slot){TG_KEYS, steps_before});
    pass_turn(b);
    await_sums(b, &b->scores, 0, (slot){TG_KEYS, steps_before});
    tg_weigh_keys(b, b->span.begin);
    pack_weights(b, weights);

    tg_loop step = tg_emit_for(e, "step", tg_int_k(e, LLVMAdd, b->span.begin, 1), b->span.end, tg_i32(e, 1));
    {
        slot keys = slot_at(b, TG_KEYS, steps_before, step.index),
             values = {TG_VALUES, tg_int_k(e, LLVMSub, keys.count, 1)};
        start_scores(b, queries, keys);
        start_mixing(b, weights, values);
        pass_turn(b);
        await_sums(b, &b->scores, 1, keys);
        tg_weigh_keys(b, step.index);
        /* These keep the weighing before the wait. The second passes at once, but the assembler does not move the
         * wait above a loop. */
        tg_emit_pin_sums(e, sums_of(b, &b->scores));
        await_slot(b, values);
        await_sums(b, &b->outputs, 0, values);
        pack_weights(b, weights);
    }
    tg_emit_end_for(e, &step);

    release(b, queries);
    slot last_values = slot_at(b, TG_VALUES, steps_before, tg_int_k(e, LLVMSub, b->span.end, 1));
    start_mixing(b, weights, last_values);
    await_sums(b, &b->outputs, 0, last_values);
    tg_finish_attention(b);
    tg_emit_warp_barrier(e);
}

static void emit_block(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    tg_attention_block b = tg_start_attention_block(root, variant->details);
    b.shared = tg_emit_tile_memory(e);
    LLVMValueRef is_first = tg_icmp_k(e, LLVMIntEQ, b.thread, 0);
    tg_branch sets_up = tg_emit_if(e, is_first);
    set_up_mailboxes(&b);
    tg_emit_end_if(e, &sets_up);
    tg_emit_barrier(e);

    LLVMValueRef warpgroup = tg_emit_warpgroup_number(e);
    tg_branch role = tg_emit_if(e, tg_icmp_k(e, LLVMIntEQ, warpgroup, 0));
    {
        tg_emit_shed_registers(e, PRODUCER_REGISTERS);
        tg_branch produces = tg_emit_if(e, is_first);
        for_each_tile(&b, root, variant, produce);
        tg_emit_end_if(e, &produces);
    }
    tg_emit_else(e, &role);
    {
        tg_emit_claim_registers(e, CONSUMER_REGISTERS);
        b.thread = tg_int_k(e, LLVMSub, b.thread, TG_WARPGROUP);
        b.consumer = tg_int_k(e, LLVMSub, warpgroup, 1);
        for_each_tile(&b, root, variant, consume);
    }
    tg_emit_end_if(e, &role);
}

/* ---- The table of spans. The producer has few registers, so a launch before finds them, a warp for each. ---- */

static LLVMValueRef count_tiles(tg_point *root, const tg_cuda_variant *variant) {
    return tg_count_all_tiles(root, variant->details);
}

static void emit_span(tg_point *root, const tg_cuda_variant *variant) {
    tg_emitter *e = root->frame->e;
    tg_attention_block b = tg_start_attention_block(root, variant->details);
    LLVMValueRef number = tg_emit_block_number(e);
    tg_locate_numbered_tile(&b, root, number);
    tg_magnitudes magnitudes = b.plan->is_surveyed ? tg_read_survey(&b) : (tg_magnitudes){0};
    tg_key_span span = tg_find_key_span(&b, b.plan->is_surveyed ? &magnitudes : NULL);
    LLVMValueRef words[] = {span.begin, span.end, span.clear_begin, span.clear_end};
    LLVMValueRef all = LLVMGetPoison(LLVMVectorType(e->i32, SPAN_WORDS));
    for (int i = 0; i < SPAN_WORDS; i++) all = LLVMBuildInsertElement(e->builder, all, words[i], tg_i32(e, i), "");
    tg_branch leads = tg_emit_if(e, tg_icmp_k(e, LLVMIntEQ, b.thread, 0));
    tg_store_cells(e, all, span_address(root->frame, number));
    tg_emit_end_if(e, &leads);
}

static tg_cuda_variant after_spans(tg_sizes *sizes, const tg_kernel *kernel, tg_cuda_variant variant) {
    tg_cuda_variant spans = {.name = tg_arena_printf(sizes->arena, "spans_for_%s", variant.name),
                             .threads = TG_WARP,
                             .details = variant.details,
                             .count_blocks = count_tiles,
                             .emit = emit_span,
                             .next = tg_arena_copy(sizes->arena, &variant, sizeof variant)};
    tg_size tiles = tg_row_tile_count(sizes, kernel, tg_tile_rows(variant.details));
    tg_cuda_scratch table = {.dtype = TG_I32,
                             .elements = tg_size_mul(sizes, tiles, tg_size_constant(sizes, SPAN_WORDS))};
    TG_PUSH(sizes->arena, &spans.scratch, table);
    return spans;
}

/* ---- The variant ---- */

static void describe_maps(tg_point *root, const tg_cuda_variant *variant, LLVMValueRef descriptions) {
    const tg_attention_plan *plan = variant->details;
    for (int i = 0; i < TG_ATTENTION_OPERANDS; i++)
        tg_emit_map_description(root, &plan->operands[i].map, descriptions, i);
}

bool tg_attention_by_warpgroups(tg_cuda_variant *out_variant, tg_sizes *sizes, tg_conditions *conditions,
                                const tg_kernel *kernel, tg_attention_plan plan) {
    if (plan.dtype == TG_F32) return false;
    int step_keys = plan.has_light_score ? STEP_KEYS : STEP_KEYS / 2, end_bytes = 0;
    tg_size_attention_tiles(&plan, CONSUMER_WARPS, TG_STRIP_LINES, step_keys, PANEL_WIDTH);
    for (int i = 0; i < TG_ATTENTION_OPERANDS; i++) {
        tg_attention_operand *operand = &plan.operands[i];
        if (operand->width > WIDEST || !tg_plan_map(&operand->map, sizes, conditions, kernel, operand->value,
                                                    operand->width_axis, operand->line_axis))
            return false;
        operand->map.box_rows = operand->lines;
        operand->layout.start_bytes = end_bytes;
        end_bytes += stage_count(i) * tile_bytes(operand);
    }
    end_bytes = tg_place_attention_outputs(&plan, end_bytes);
    plan.has_span_table = plan.mask.count;
    *out_variant = (tg_cuda_variant){
        .name = tg_arena_printf(sizes->arena, "wgmma_%dx%d", tg_tile_rows(&plan), step_keys),
        .threads = (1 + CONSUMERS) * TG_WARPGROUP,
        .shared_bytes = end_bytes + MAILBOXES * TG_MAILBOX_BYTES,
        .details = tg_arena_copy(sizes->arena, &plan, sizeof plan),
        .count_blocks = count_shares,
        .emit = emit_block,
        .resident_blocks = 1,
        .map_count = TG_ATTENTION_OPERANDS,
        .describe_maps = describe_maps,
    };
    if (plan.has_span_table) *out_variant = after_spans(sizes, kernel, *out_variant);
    return true;
}
