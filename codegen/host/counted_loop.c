/* Runs all the rounds of a counted loop at once on a GPU, with one wait: for the size of the result. The table is kept
 * in the slot of the loop's count, and starts with that count's last value. */
#include "codegen/host/scope.h"
#include "codegen/math/real.h"

enum { COUNT, PIECES }; /* the loop's results */

static const tg_host_slot *slot_of(tg_host *host, const tg_counted_loop *loop, int result) {
    const tg_stage *stage = host->scope->stage;
    return tg_host_slot_of(host, stage, stage->plan->result_slots[loop->node->id][result]);
}

static LLVMValueRef address_of_read(tg_host *host, const tg_counted_loop *loop, const tg_node *node) {
    if (node->op == TG_OP_CONSTANT) return tg_host_constant(host, node->tensor);
    return tg_host_address(host, loop->node->in[loop->body->plan->places[node->id].index + 1]);
}

static void launch(tg_host *host, const tg_counted_loop *loop, int kernel, LLVMValueRef blocks,
                   const LLVMValueRef *addresses) {
    tg_emitter *e = host->e;
    LLVMValueRef words = tg_host_words(host, loop->symbols.count + loop->reads.count + TG_LOOP_ADDRESSES);
    int word = 0;
    for (int i = 0; i < loop->symbols.count; i++)
        tg_emit_write_word(e, tg_host_size(host, loop->symbols.items[i]), words, word++);
    for (int i = 0; i < loop->reads.count; i++)
        tg_emit_write_word(e, address_of_read(host, loop, loop->reads.items[i]), words, word++);
    for (int i = 0; i < TG_LOOP_ADDRESSES; i++) tg_emit_write_word(e, addresses[i], words, word++);
    LLVMValueRef arguments[] = {host->call, tg_i64(e, kernel), words, blocks};
    tg_host_proceed_if(
        host, tg_emit_service(e, TG_WORD_OF(tg_services, launch_device), e->i8, arguments, TG_COUNT(arguments)));
}

static LLVMValueRef read_totals(tg_host *host, LLVMValueRef table) {
    tg_emitter *e = host->e;
    LLVMValueRef totals = tg_emit_alloca(e, LLVMArrayType2(e->i64, TG_LOOP_TOTALS));
    LLVMValueRef arguments[] = {host->call, totals, table, tg_i64(e, TG_LOOP_TOTALS * sizeof(int64_t))};
    tg_host_proceed_if(host,
                       tg_emit_service(e, TG_WORD_OF(tg_services, read_device), e->i8, arguments, TG_COUNT(arguments)));
    return totals;
}

/* Tests that round's requirements again on the host, so that the error is the one that a plain loop gives. */
static void fail_as_round(tg_host *host, const tg_counted_loop *loop, LLVMValueRef table, LLVMValueRef round) {
    tg_emitter *e = host->e;
    tg_point outer = host->scope->point;
    host->scope->point = tg_point_at(&outer, TG_NO_AXIS, NULL); /* what the branch computes stays within it */
    for (int i = 0; i < loop->own_symbols.count; i++) {
        LLVMValueRef column = tg_int_k(e, LLVMMul, tg_host_size(host, loop->rounds), TG_OWN_SYMBOLS + i);
        LLVMValueRef place = tg_int_k(e, LLVMAdd, tg_emit_add(e, column, round), TG_LOOP_TOTALS);
        host->frame.symbols[loop->own_symbols.items[i]->value] =
            host->backend->emit_read(host, e->i64, tg_emit_address(e, e->i64, table, place));
    }
    const tg_region *body = loop->body->region;
    for (int i = 0; i < body->requirements.count; i++) tg_host_require(host, body->requirements.items[i]);
    tg_emit_set(e, host->frame.overflow, LLVMConstAllOnes(e->i1)); /* the only other way to fail */
    tg_host_check_overflow(host);
    host->scope->point = outer;
}

void tg_host_counted_loop(tg_host *host, const tg_counted_loop *loop) {
    tg_emitter *e = host->e;
    tg_sizes *sizes = host->sizes;
    const tg_node *node = loop->node;
    int first_kernel = host->backend->define_loop_kernels(host, loop);
    tg_size words = tg_size_mul(sizes, loop->rounds, tg_size_constant(sizes, TG_OWN_SYMBOLS + loop->own_symbols.count));
    tg_type table_type = {TG_I64, {1, {tg_size_add(sizes, words, tg_size_constant(sizes, TG_LOOP_TOTALS))}}};
    tg_host_reserve(host, slot_of(host, loop, COUNT), tg_host_size(host, tg_type_bytes(sizes, &table_type)));
    LLVMValueRef table = tg_emit_get(e, slot_of(host, loop, COUNT)->memory);
    LLVMValueRef addresses[TG_LOOP_ADDRESSES] = {tg_host_address(host, node->in[0]), table, LLVMConstNull(e->pointer)};
    LLVMValueRef started = tg_host_start_timing(host, true);
    launch(host, loop, first_kernel, tg_i64(e, 1), addresses);
    tg_host_record_part(host, started, "loop_table", node);

    LLVMValueRef totals = read_totals(host, table),
                 failure = tg_emit_read_word(e, e->i64, totals, TG_LOOP_FIRST_FAILURE);
    tg_branch fails = tg_emit_if(e, tg_icmp_k(e, LLVMIntNE, failure, INT64_MAX));
    fail_as_round(host, loop, table, failure);
    tg_emit_end_if(e, &fails);
    for (int i = 0; i < node->binding_count; i++)
        host->frame.symbols[node->bindings[i].symbol->value] = tg_emit_read_word(e, e->i64, totals, TG_LOOP_ROWS);

    tg_host_reserve(host, slot_of(host, loop, PIECES),
                    tg_host_size(host, tg_type_bytes(sizes, &node->results[PIECES])));
    addresses[TG_LOOP_RESULT] = tg_emit_get(e, slot_of(host, loop, PIECES)->memory);
    started = tg_host_start_timing(host, true);
    launch(host, loop, first_kernel + 1, tg_emit_read_word(e, e->i64, totals, TG_LOOP_BLOCKS), addresses);
    tg_host_record_part(host, started, loop->launch->kernel->name, loop->work->contraction);
    LLVMValueRef results[] = {table, addresses[TG_LOOP_RESULT]};
    host->scope->loop_results[node->id] = tg_arena_copy(e->arena, results, sizeof results);
}
