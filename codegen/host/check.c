/* Checks: the host program reads where one failed, or has a GPU note that for the runtime to read later. */
#include "codegen/host/scope.h"

static LLVMValueRef count_elements(tg_point *point, const tg_node *node) {
    return tg_emit_size(point, tg_shape_elements(point->frame->sizes, &node->type.shape));
}

static void check_at_once(tg_host *host, const tg_node *node) {
    tg_emitter *e = host->e;
    LLVMValueRef leading[2] = {tg_host_read(host, node->in[0], tg_i64(e, 0))};
    tg_branch branch = tg_emit_if(e, tg_emit_icmp(e, LLVMIntNE, leading[0], tg_i64(e, INT64_MAX)));
    if (node->in_count > 1) {
        /* A check that was written by hand can name any position. */
        tg_point here = tg_point_at(&host->scope->point, TG_NO_AXIS, NULL);
        LLVMValueRef count = count_elements(&here, node->in[1]);
        LLVMValueRef culprit = tg_emit_variable(e, tg_i64(e, 0));
        tg_branch in_range = tg_emit_if(e, tg_emit_icmp(e, LLVMIntULT, leading[0], count));
        tg_emit_set(e, culprit, tg_host_read(host, node->in[1], leading[0]));
        tg_emit_end_if(e, &in_range);
        leading[1] = tg_emit_get(e, culprit);
    }
    tg_host_fail(host, node->text, leading, node->in_count, node->sizes, node->size_count);
    tg_emit_end_if(e, &branch);
}

static void check_later(tg_host *host, const tg_node *node) {
    enum { WORDS = TG_WORD_OF(tg_device_check, sizes) + TG_MOST_CHECK_SIZES };
    tg_emitter *e = host->e;
    const tg_node *elements = node->in_count > 1 ? node->in[1] : NULL;
    LLVMValueRef values[WORDS], overflow = tg_emit_get(e, host->frame.overflow);
    tg_point here = tg_point_at(&host->scope->point, TG_NO_AXIS, NULL);
    values[TG_WORD_OF(tg_device_check, kernel)] = tg_i64(e, host->backend->define_check_kernel(host));
    values[TG_WORD_OF(tg_device_check, position)] = tg_host_address(host, node->in[0]);
    values[TG_WORD_OF(tg_device_check, elements)] =
        elements ? tg_host_address(host, elements) : LLVMConstNull(e->pointer);
    values[TG_WORD_OF(tg_device_check, element_count)] = elements ? count_elements(&here, elements) : tg_i64(e, 0);
    values[TG_WORD_OF(tg_device_check, dtype)] = tg_i64(e, elements ? elements->type.dtype : TG_I64);
    values[TG_WORD_OF(tg_device_check, message)] = LLVMBuildGlobalString(e->builder, node->text, "message");
    values[TG_WORD_OF(tg_device_check, size_count)] = tg_i64(e, node->size_count);
    int count = TG_WORD_OF(tg_device_check, sizes);
    for (int i = 0; i < node->size_count; i++) values[count++] = tg_emit_size(&here, node->sizes[i]);
    tg_emit_set(e, host->frame.overflow, overflow); /* a size that is only for a message cannot fail a run */

    LLVMValueRef arguments[] = {host->call, tg_host_words(host, WORDS)};
    for (int i = 0; i < count; i++) tg_emit_write_word(e, values[i], arguments[1], i);
    tg_host_proceed_if(
        host, tg_emit_service(e, TG_WORD_OF(tg_services, check_device), e->i8, arguments, TG_COUNT(arguments)));
}

/* A profile counts a run when the host program ends, so by then it must be known to have succeeded. */
void tg_host_check(tg_host *host, const tg_node *node) {
    if (host->backend->define_check_kernel && !host->recorder && node->size_count <= TG_MOST_CHECK_SIZES)
        check_later(host, node);
    else
        check_at_once(host, node);
}
