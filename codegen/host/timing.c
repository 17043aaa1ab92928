/* Profiling: calls around each step, which say how much work it was at the run's sizes. The amounts are doubles, so
 * none overflows. */
#include <string.h>

#include "codegen/host/scope.h"
#include "codegen/profile/recorder.h"

typedef struct step {
    tg_host *host;
    tg_site site;
    tg_text ops, places, shapes;
    tg_map listed;
    TG_LIST(LLVMValueRef) dims;
    LLVMValueRef flops, bytes;
} step;

static LLVMValueRef address_of(tg_emitter *e, uintptr_t address) {
    return LLVMConstIntToPtr(tg_i64(e, (int64_t)address), e->pointer);
}

static LLVMValueRef call_recorder(tg_emitter *e, uintptr_t function, LLVMTypeRef result, LLVMValueRef *arguments,
                                  int count) {
    LLVMTypeRef *types = TG_NEW(e->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++) types[i] = LLVMTypeOf(arguments[i]);
    return LLVMBuildCall2(e->builder, LLVMFunctionType(result, types, (unsigned)count, false), address_of(e, function),
                          arguments, (unsigned)count, "");
}

LLVMValueRef tg_host_start_timing(tg_host *host, bool is_launch) {
    if (!host->recorder) return NULL;
    LLVMValueRef arguments[] = {host->call, tg_i64(host->e, is_launch)};
    return call_recorder(host->e, (uintptr_t)tg_site_start, host->e->f64, arguments, TG_COUNT(arguments));
}

static step begin(tg_host *host, const char *name) {
    tg_text empty = {.arena = host->e->arena};
    LLVMValueRef zero = LLVMConstNull(host->e->f64);
    return (step){host, {.name = name}, empty, empty, empty, .flops = zero, .bytes = zero};
}

static void finish(step *s, LLVMValueRef started) {
    tg_emitter *e = s->host->e;
    s->site.ops = s->ops.chars;
    s->site.places = s->places.chars;
    s->site.shapes = s->shapes.chars;
    s->site.dim_count = s->dims.count;
    LLVMValueRef site = address_of(e, (uintptr_t)tg_recorder_add(s->host->recorder, e->arena, &s->site));
    LLVMValueRef dims = tg_host_words(s->host, s->dims.count);
    for (int i = 0; i < s->dims.count; i++) tg_emit_write_word(e, s->dims.items[i], dims, i);
    LLVMValueRef arguments[] = {s->host->call, site, started, s->flops, s->bytes, dims};
    call_recorder(e, (uintptr_t)tg_site_finish, e->none, arguments, TG_COUNT(arguments));
}

static void list_once(step *s, tg_text *list, const char *separator, const char *item) {
    if (!item) return;
    void **listed = tg_map_at(list->arena, &s->listed, item, strlen(item));
    if (!*listed) tg_text_printf(list, "%s%s", list->length ? separator : "", item);
    *listed = list;
}

static void name_origin(step *s, const tg_node *node) {
    list_once(s, &s->ops, ", ", node->origin.op);
    list_once(s, &s->places, "\n", node->origin.place);
}

static void show_type(step *s, const char *separator, const tg_type *type) {
    tg_text_printf(&s->shapes, "%s%s[", s->shapes.length ? separator : "", tg_dtype_name(type->dtype));
    for (int axis = 0; axis < type->shape.rank; axis++) {
        tg_text_printf(&s->shapes, axis ? ", #" : "#");
        TG_PUSH(s->shapes.arena, &s->dims, tg_host_size(s->host, type->shape.dims[axis]));
    }
    tg_text_printf(&s->shapes, "]");
}

/* ---- Amounts of work ---- */

static LLVMValueRef product(step *s, double factor, const tg_size *sizes, int count) {
    tg_emitter *e = s->host->e;
    LLVMValueRef total = LLVMConstReal(e->f64, factor);
    for (int i = 0; i < count; i++)
        total = tg_emit_mul(e, total, tg_emit_convert(e, LLVMSIToFP, tg_host_size(s->host, sizes[i]), e->f64));
    return total;
}

static LLVMValueRef bytes_of(step *s, const tg_type *type) {
    return product(s, (double)tg_dtype_size(type->dtype), type->shape.dims, type->shape.rank);
}

/* The operand or result that has an element for each of the node's operations, or NULL if it does no arithmetic. */
static const tg_node *counted_value(const tg_node *node) {
    if (node->op == TG_OP_SCATTER) return node->ints[0] == TG_REPLACE ? NULL : node->in[2];
    if (tg_node_is(node, TG_REDUCTION | TG_COMBINES)) return node->in[0];
    bool computes = tg_node_is(node, TG_IS_ELEMENTWISE) && !tg_node_is(node, TG_GIVEN_DTYPE | TG_COMPARES);
    return node->op == TG_OP_CONTRACT || (computes && node->op != TG_OP_SELECT) ? node : NULL;
}

static void count_flops(step *s, const tg_node *node) {
    const tg_node *counted = counted_value(node);
    if (!counted || !tg_dtype_is(counted->type.dtype, TG_FLOAT)) return;
    LLVMValueRef flops = product(s, 1, counted->type.shape.dims, counted->type.shape.rank);
    if (node->op == TG_OP_CONTRACT) {
        const tg_shape *left = &node->in[0]->type.shape;
        flops = tg_emit_mul(s->host->e, flops, product(s, 2, &left->dims[left->rank - 1], 1));
    }
    s->flops = tg_emit_add(s->host->e, s->flops, flops);
    s->site.is_double |= counted->type.dtype == TG_F64;
}

static LLVMValueRef accessed_bytes(step *s, const tg_kernel *kernel, tg_dtype dtype, tg_axis_set axes) {
    if (kernel->has_segments && tg_varies_along(axes, tg_sweep_axis(kernel))) axes &= ~tg_axis_bit(TG_SEGMENT_AXIS);
    tg_size extents[TG_MAX_AXES];
    int count = 0;
    for (int axis = 0; axis < TG_MAX_AXES; axis++)
        if (tg_varies_along(axes, axis)) extents[count++] = kernel->extents[axis];
    return product(s, (double)tg_dtype_size(dtype), extents, count);
}

/* A gather or a slice touches less than its buffer holds, and a window touches nothing more. */
static void count_bytes(step *s, const tg_launch *launch, int buffer) {
    tg_emitter *e = s->host->e;
    const tg_kernel *kernel = launch->kernel;
    tg_dtype dtype = kernel->buffers.items[buffer].dtype;
    LLVMValueRef whole = bytes_of(s, &launch->buffers[buffer]->type), accessed = NULL;
    for (int i = 0; i < kernel->exprs.count; i++) {
        tg_expr expr = kernel->exprs.items[i];
        if ((expr->kind != TG_EXPR_LOAD && expr->kind != TG_EXPR_UPDATE) || expr->buffer != buffer) continue;
        LLVMValueRef bytes = accessed_bytes(s, kernel, dtype, expr->index->axes);
        accessed = accessed ? tg_emit_add(e, accessed, bytes) : bytes;
    }
    if (accessed) whole = tg_emit_select(e, tg_emit_fcmp(e, LLVMRealOLT, accessed, whole), accessed, whole);
    s->bytes = tg_emit_add(e, s->bytes, whole);
}

/* ---- Steps ---- */

static bool is_stored(const tg_kernel *kernel, int buffer) {
    for (int i = 0; i < kernel->stores.count; i++)
        if (kernel->stores.items[i].buffer == buffer) return true;
    return false;
}

void tg_host_record_launch(tg_host *host, LLVMValueRef started, const tg_group *group, const tg_launch *launch) {
    if (!started) return;
    step s = begin(host, tg_launch_name(host->e->arena, launch));
    s.site.is_launch = true;
    if (group->contraction) list_once(&s, &s.places, "\n", group->contraction->origin.place);
    for (int i = group->members.count - 1; i >= 0; i--) {
        name_origin(&s, group->members.items[i]);
        count_flops(&s, group->members.items[i]);
    }
    if (!group->members.count) name_origin(&s, group->stores.items[0].target);
    for (; launch; launch = launch->next)
        for (int i = 0; i < launch->kernel->buffers.count; i++) {
            if (i == launch->taken || i == launch->handed) continue;
            count_bytes(&s, launch, i);
            if (!is_stored(launch->kernel, i)) show_type(&s, ", ", &launch->buffers[i]->type);
        }
    for (int i = 0; i < group->stores.count; i++)
        show_type(&s, i ? ", " : " -> ", &group->stores.items[i].target->type);
    finish(&s, started);
}

void tg_host_record_part(tg_host *host, LLVMValueRef started, const char *name, const tg_node *origin) {
    if (!started) return;
    step s = begin(host, name);
    s.site.is_launch = true;
    name_origin(&s, origin);
    finish(&s, started);
}

void tg_host_record_call(tg_host *host, LLVMValueRef started, const tg_node *call) {
    if (!started) return;
    step s = begin(host, call->text);
    name_origin(&s, call);
    for (int i = 0; i < call->in_count + call->result_count; i++) {
        const tg_type *type = i < call->in_count ? &call->in[i]->type : &call->results[i - call->in_count];
        s.bytes = tg_emit_add(host->e, s.bytes, bytes_of(&s, type));
        tg_type seen = *type;
        if (call->seen_as && call->seen_as[i] != seen.dtype) {
            seen.dtype = call->seen_as[i];
            seen.shape.rank--;
        }
        show_type(&s, i == call->in_count ? " -> " : ", ", &seen);
    }
    finish(&s, started);
}

void tg_host_record_run(tg_host *host, LLVMValueRef started) {
    if (!started) return;
    step s = begin(host, "run");
    s.site.is_run = true;
    finish(&s, started);
}
