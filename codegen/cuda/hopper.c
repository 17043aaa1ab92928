#include "codegen/cuda/hopper.h"

#include "codegen/math/real.h"
#include "ir/support/text.h"

enum { MOST_SUMS = 128, MOST_OTHER_OPERANDS = 6, FRAGMENT_REGISTERS = 4 };

LLVMValueRef tg_emit_tile_memory(tg_emitter *e) {
    LLVMValueRef memory = tg_emit_shared_memory(e);
    LLVMSetAlignment(memory, TG_TILE_ALIGNMENT);
    return memory;
}

LLVMValueRef tg_emit_shared_address(tg_emitter *e, LLVMValueRef pointer) {
    return LLVMBuildPtrToInt(e->builder, pointer, e->i32, "");
}

static void emit_plain(tg_emitter *e, const char *text) { tg_emit_ptx(e, e->none, text, "", NULL, 0); }

/* ---- Roles ---- */

LLVMValueRef tg_emit_warpgroup_number(tg_emitter *e) {
    LLVMValueRef thread = tg_emit_convert(e, LLVMTrunc, tg_emit_thread_number(e), e->i32);
    LLVMValueRef arguments[] = {tg_i32(e, -1), tg_int_k(e, LLVMUDiv, thread, TG_WARPGROUP), tg_i32(e, 0),
                                tg_i32(e, TG_WARP - 1)};
    return tg_emit_intrinsic(e, "llvm.nvvm.shfl.sync.idx.i32", NULL, 0, arguments, TG_COUNT(arguments));
}

void tg_emit_shed_registers(tg_emitter *e, int count) {
    emit_plain(e, tg_arena_printf(e->arena, "setmaxnreg.dec.sync.aligned.u32 %d;", count));
}

void tg_emit_claim_registers(tg_emitter *e, int count) {
    emit_plain(e, tg_arena_printf(e->arena, "setmaxnreg.inc.sync.aligned.u32 %d;", count));
}

/* ---- Mailboxes ---- */

static void emit_on_mailbox(tg_emitter *e, const char *text, LLVMValueRef mailbox, LLVMValueRef number) {
    LLVMValueRef arguments[] = {tg_emit_shared_address(e, mailbox), number};
    tg_emit_ptx(e, e->none, text, number ? "r,r" : "r", arguments, number ? 2 : 1);
}

void tg_emit_mailbox_init(tg_emitter *e, LLVMValueRef mailbox, int arrivals) {
    emit_on_mailbox(e, "mbarrier.init.shared::cta.b64 [$0], $1;", mailbox, tg_i32(e, arrivals));
}

void tg_emit_publish_mailboxes(tg_emitter *e) { emit_plain(e, "fence.mbarrier_init.release.cluster;"); }

void tg_emit_arrive_if(tg_emitter *e, LLVMValueRef mailbox, LLVMValueRef condition) {
    emit_on_mailbox(e,
                    "{ .reg .pred comes; setp.ne.b32 comes, $1, 0; @comes mbarrier.arrive.shared::cta.b64 _, [$0]; }",
                    mailbox, tg_emit_convert(e, LLVMZExt, condition, e->i32));
}

void tg_emit_arrive_announcing(tg_emitter *e, LLVMValueRef mailbox, int bytes) {
    emit_on_mailbox(e, "mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], $1;", mailbox, tg_i32(e, bytes));
}

void tg_emit_arrive_after_copies(tg_emitter *e, LLVMValueRef mailbox) {
    emit_on_mailbox(e, "cp.async.mbarrier.arrive.noinc.shared::cta.b64 [$0];", mailbox, NULL);
}

/* The braces keep the names apart from those of the statement's other copies. */
void tg_emit_await_phase(tg_emitter *e, LLVMValueRef mailbox, LLVMValueRef parity) {
    emit_on_mailbox(
        e, "{ .reg .pred ended; again: mbarrier.try_wait.parity.shared::cta.b64 ended, [$0], $1; @!ended bra again; }",
        mailbox, parity);
}

void tg_emit_publish_stores(tg_emitter *e) { emit_plain(e, "fence.proxy.async.shared::cta;"); }

/* ---- Multiplying ---- */

/* Its fields count in 16 bytes. */
tg_shared_matrix tg_describe_matrix(tg_emitter *e, LLVMValueRef start, bool along_depth, int panel_bytes) {
    enum { ADDRESS_MASK = 0x3ffff, PANEL_FIELD = 16, EIGHT_ROWS_FIELD = 32, SWIZZLE_FIELD = 62 };
    int64_t panel = along_depth ? 1 : panel_bytes / TG_ACCESS_BYTES, eight_rows = TG_TILE_ALIGNMENT / TG_ACCESS_BYTES;
    LLVMValueRef address = tg_int_k(e, LLVMAnd, tg_emit_shared_address(e, start), ADDRESS_MASK);
    address = tg_emit_convert(e, LLVMZExt, tg_int_k(e, LLVMUDiv, address, TG_ACCESS_BYTES), e->i64);
    int64_t fields = panel << PANEL_FIELD | eight_rows << EIGHT_ROWS_FIELD | (int64_t)1 << SWIZZLE_FIELD;
    return (tg_shared_matrix){tg_int_k(e, LLVMOr, address, fields), along_depth};
}

tg_shared_matrix tg_move_matrix(tg_emitter *e, tg_shared_matrix matrix, int bytes) {
    return (tg_shared_matrix){tg_int_k(e, LLVMAdd, matrix.descriptor, bytes / TG_ACCESS_BYTES), matrix.along_depth};
}

tg_shared_matrix tg_deepen_matrix(tg_emitter *e, tg_shared_matrix matrix, int steps) {
    enum { ROWS_BYTES = TG_WARPGROUP_DEPTH_BYTES / sizeof(int16_t) * TG_SWIZZLED_BYTES };
    return tg_move_matrix(e, matrix, steps * (matrix.along_depth ? TG_WARPGROUP_DEPTH_BYTES : ROWS_BYTES));
}

/* A statement that reads and writes the n sums, as $0 to $n-1. Its other operands are numbered from 2n. */
static void emit_on_sums(tg_emitter *e, tg_warpgroup_sums sums, const char *text, const LLVMValueRef *others,
                         int other_count) {
    int count = sums.columns / 2;
    LLVMTypeRef types[MOST_SUMS];
    LLVMValueRef arguments[MOST_SUMS + MOST_OTHER_OPERANDS];
    tg_text constraints = {.arena = e->arena};
    for (int i = 0; i < count; i++) {
        types[i] = e->f32;
        arguments[i] = tg_emit_get(e, sums.variables[i]);
        tg_text_printf(&constraints, i ? ",=f" : "=f");
    }
    for (int i = 0; i < count; i++) tg_text_printf(&constraints, ",%d", i);
    for (int i = 0; i < other_count; i++) {
        arguments[count + i] = others[i];
        tg_text_printf(&constraints, LLVMTypeOf(others[i]) == e->i64 ? ",l" : ",r");
    }
    LLVMValueRef all = tg_emit_ptx(e, LLVMStructTypeInContext(e->context, types, (unsigned)count, false), text,
                                   tg_text_string(&constraints), arguments, count + other_count);
    for (int i = 0; i < count; i++) tg_emit_set(e, sums.variables[i], LLVMBuildExtractValue(e->builder, all, i, ""));
}

static void print_operands(tg_text *text, int first, int count) {
    for (int i = 0; i < count; i++) tg_text_printf(text, "%s$%d", i ? ", " : "{", first + i);
    tg_text_printf(text, "}");
}

void tg_emit_start_product(tg_emitter *e, tg_warpgroup_sums sums, const tg_warpgroup_product *product) {
    LLVMValueRef adds = product->adds ? tg_emit_convert(e, LLVMZExt, product->adds, e->i32) : tg_i32(e, 1);
    LLVMValueRef others[MOST_OTHER_OPERANDS] = {adds, product->second.descriptor, product->first.descriptor};
    int first_other = sums.columns, first_count = product->registers ? FRAGMENT_REGISTERS : 1;
    for (int i = 0; product->registers && i < first_count; i++) others[2 + i] = product->registers[i];

    const char *type = product->dtype == TG_F32 ? "tf32" : tg_dtype_name(product->dtype);
    tg_text text = {.arena = e->arena};
    tg_text_printf(
        &text, "{ .reg .pred adds; setp.ne.b32 adds, $%d, 0; wgmma.mma_async.sync.aligned.m64n%dk%d.f32.%s.%s ",
        first_other, sums.columns, TG_WARPGROUP_DEPTH_BYTES / (int)tg_dtype_size(product->dtype), type, type);
    print_operands(&text, 0, sums.columns / 2);
    tg_text_printf(&text, ", ");
    if (product->registers)
        print_operands(&text, first_other + 2, first_count);
    else
        tg_text_printf(&text, "$%d", first_other + 2);
    tg_text_printf(&text, ", $%d, adds, 1, 1", first_other + 1);
    if (product->dtype != TG_F32 && !product->registers) tg_text_printf(&text, ", %d", !product->first.along_depth);
    if (product->dtype != TG_F32) tg_text_printf(&text, ", %d", !product->second.along_depth);
    tg_text_printf(&text, "; }");
    emit_on_sums(e, sums, tg_text_string(&text), others, 2 + first_count);
}

void tg_emit_begin_products(tg_emitter *e) { emit_plain(e, "wgmma.fence.sync.aligned;"); }

void tg_emit_end_products(tg_emitter *e) { emit_plain(e, "wgmma.commit_group.sync.aligned;"); }

void tg_emit_await_products(tg_emitter *e, int pending) {
    emit_plain(e, tg_arena_printf(e->arena, "wgmma.wait_group.sync.aligned %d;", pending));
}

void tg_emit_pin_sums(tg_emitter *e, tg_warpgroup_sums sums) { emit_on_sums(e, sums, "", NULL, 0); }

LLVMValueRef tg_emit_pin_register(tg_emitter *e, LLVMValueRef word) {
    return tg_emit_ptx(e, e->i32, "", "=r,0", &word, 1);
}
