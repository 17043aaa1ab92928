#include "codegen/host/host.h"

#include "codegen/math/elementwise.h"
#include "ir/fuse/plan.h"

/* The stage that is being emitted. */
typedef struct tg_host_scope {
    const tg_stage *stage;
    tg_point point;
    LLVMValueRef *inputs, *outputs, *slots;
} scope;

LLVMValueRef tg_host_size(tg_host *host, tg_size size) { return tg_emit_size(&host->scope->point, size); }

LLVMValueRef tg_host_constant(tg_host *host, tg_tensor *tensor) {
    tg_emitter *e = host->e;
    void **number = tg_map_at(e->arena, &host->constant_numbers, &tensor, sizeof tensor);
    if (!*number) {
        *number = tg_arena_copy(e->arena, &host->constants.count, sizeof(int));
        TG_PUSH(e->arena, &host->constants, tensor);
    }
    LLVMValueRef constants = tg_emit_read_word(e, e->pointer, host->call, TG_WORD_OF(tg_call, constants));
    return tg_emit_read_word(e, e->pointer, constants, *(const int *)*number);
}

LLVMValueRef tg_host_address(tg_host *host, const tg_node *node) {
    const scope *s = host->scope;
    tg_place place = s->stage->plan->places[node->id];
    switch (place.kind) {
    case TG_IN_INPUT: return s->inputs[place.index];
    case TG_IN_OUTPUT: return s->outputs[place.index];
    case TG_IN_SLOT: return s->slots[place.index];
    case TG_IN_CONSTANT: return tg_host_constant(host, node->tensor);
    case TG_NOWHERE: break;
    }
    tg_throw(host->e->arena->trap, TG_INTERNAL, "%%%d is needed in memory, but has no place", node->id);
}

LLVMValueRef tg_host_words(tg_host *host, int count) {
    if (count > host->word_count || !host->words) {
        host->word_count = 2 * count + TG_MAX_RANK;
        host->words = tg_emit_alloca(host->e, LLVMArrayType2(host->e->i64, (uint64_t)host->word_count));
    }
    return host->words;
}

void tg_host_proceed_if(tg_host *host, LLVMValueRef result) {
    tg_emitter *e = host->e;
    LLVMBasicBlockRef next = tg_add_block(e, "next");
    LLVMBuildCondBr(e->builder, LLVMBuildIsNotNull(e->builder, result, ""), next, host->failed);
    LLVMPositionBuilderAtEnd(e->builder, next);
}

/* ---- Failing ---- */

/* `leading` values come before the sizes in the message. */
static void emit_failure(tg_host *host, const char *message, const LLVMValueRef *leading, int leading_count,
                         const tg_size *sizes, int size_count) {
    tg_emitter *e = host->e;
    tg_point here = tg_point_at(&host->scope->point, TG_NO_AXIS, NULL);
    LLVMValueRef values = tg_host_words(host, leading_count + size_count);
    for (int i = 0; i < leading_count; i++) tg_emit_write_word(e, leading[i], values, i);
    for (int i = 0; i < size_count; i++)
        tg_emit_write_word(e, tg_emit_size(&here, sizes[i]), values, leading_count + i);
    LLVMValueRef arguments[] = {host->call, LLVMBuildGlobalString(e->builder, message, "message"), values};
    tg_emit_service(e, TG_WORD_OF(tg_services, fail), e->none, arguments, TG_COUNT(arguments));
    LLVMBuildBr(e->builder, host->failed);
}

static void emit_overflow_check(tg_host *host) {
    tg_branch overflowed = tg_emit_if(host->e, tg_emit_get(host->e, host->frame.overflow));
    emit_failure(host, "a size overflows 64 bits", NULL, 0, NULL, 0);
    tg_emit_end_if(host->e, &overflowed);
}

static void emit_require(tg_host *host, const tg_node *node) {
    tg_emitter *e = host->e;
    LLVMValueRef left = tg_host_size(host, node->sizes[0]), right = tg_host_size(host, node->sizes[1]);
    emit_overflow_check(host);
    LLVMValueRef broken = tg_emit_icmp(e, node->ints[0] == TG_AT_MOST ? LLVMIntSGT : LLVMIntNE, left, right);
    if (node->ints[0] == TG_BROADCASTS_TO)
        broken = tg_emit_binary(e, LLVMAnd, broken, tg_emit_icmp(e, LLVMIntNE, left, tg_i64(e, 1)));
    tg_branch branch = tg_emit_if(e, broken);
    emit_failure(host, node->text, NULL, 0, node->sizes + 2, node->size_count - 2);
    tg_emit_end_if(e, &branch);
}

/* An integer or bool, widened to i64. */
static LLVMValueRef read_element(tg_host *host, const tg_node *node, LLVMValueRef position) {
    tg_emitter *e = host->e;
    LLVMTypeRef element = tg_memory_type(e, node->type.dtype);
    LLVMValueRef address = tg_emit_address(e, element, tg_host_address(host, node), position);
    LLVMValueRef value = host->backend->emit_read(host, element, address);
    return LLVMBuildIntCast2(e->builder, value, e->i64, tg_dtype_is(node->type.dtype, TG_SIGNED), "");
}

static void emit_check(tg_host *host, const tg_node *node) {
    tg_emitter *e = host->e;
    LLVMValueRef leading[2] = {read_element(host, node->in[0], tg_i64(e, 0))};
    tg_branch branch = tg_emit_if(e, tg_emit_icmp(e, LLVMIntNE, leading[0], tg_i64(e, INT64_MAX)));
    if (node->in_count > 1) {
        /* A check that was written by hand can name any position. */
        tg_point here = tg_point_at(&host->scope->point, TG_NO_AXIS, NULL);
        LLVMValueRef count = tg_emit_size(&here, tg_shape_elements(host->sizes, &node->in[1]->type.shape));
        LLVMValueRef culprit = tg_emit_variable(e, tg_i64(e, 0));
        tg_branch in_range = tg_emit_if(e, tg_emit_icmp(e, LLVMIntULT, leading[0], count));
        tg_emit_set(e, culprit, read_element(host, node->in[1], leading[0]));
        tg_emit_end_if(e, &in_range);
        leading[1] = tg_emit_get(e, culprit);
    }
    emit_failure(host, node->text, leading, node->in_count, node->sizes, node->size_count);
    tg_emit_end_if(e, &branch);
}

/* ---- Memory ---- */

static LLVMValueRef obtain(tg_host *host, int service, int index, LLVMValueRef size) {
    tg_emitter *e = host->e;
    emit_overflow_check(host);
    LLVMValueRef arguments[] = {host->call, tg_i64(e, index), size};
    LLVMValueRef memory = tg_emit_service(e, service, e->pointer, arguments, TG_COUNT(arguments));
    tg_host_proceed_if(host, memory);
    return memory;
}

static LLVMValueRef *obtain_outputs(tg_host *host, const tg_region *region) {
    LLVMValueRef *outputs = TG_NEW(host->e->arena, LLVMValueRef, region->outputs.count);
    for (int i = 0; i < region->outputs.count; i++) {
        const tg_shape *shape = &region->outputs.items[i].value->type.shape;
        LLVMValueRef dims = tg_host_words(host, shape->rank);
        for (int axis = 0; axis < shape->rank; axis++)
            tg_emit_write_word(host->e, tg_host_size(host, shape->dims[axis]), dims, axis);
        outputs[i] = obtain(host, TG_WORD_OF(tg_services, output), i, dims);
    }
    return outputs;
}

static LLVMValueRef *obtain_slots(tg_host *host, const tg_plan *plan) {
    LLVMValueRef *slots = TG_NEW(host->e->arena, LLVMValueRef, plan->slots.count);
    for (int i = 0; i < plan->slots.count; i++) {
        const tg_slot *slot = &plan->slots.items[i];
        LLVMValueRef bytes = tg_host_size(host, slot->tenant_bytes.items[0]);
        for (int j = 1; j < slot->tenant_bytes.count; j++)
            bytes = tg_emit_max(host->e, bytes, tg_host_size(host, slot->tenant_bytes.items[j]));
        slots[i] = obtain(host, TG_WORD_OF(tg_services, workspace), plan->first_slot + i, bytes);
    }
    return slots;
}

/* ---- Stages ---- */

static void emit_stage(tg_host *host, const tg_stage *stage, LLVMValueRef *inputs, LLVMValueRef *outputs);

static void emit_cond(tg_host *host, const tg_step *step) {
    tg_emitter *e = host->e;
    const tg_node *node = step->node;
    const scope *s = host->scope;
    LLVMValueRef *inputs = TG_NEW(e->arena, LLVMValueRef, node->in_count);
    LLVMValueRef *results = TG_NEW(e->arena, LLVMValueRef, tg_node_result_count(node));
    for (int i = 1; i < node->in_count; i++) inputs[i - 1] = tg_host_address(host, node->in[i]);
    for (int i = 0; i < tg_node_result_count(node); i++)
        results[i] = s->slots[s->stage->plan->result_slots[node->id][i]];

    LLVMValueRef predicate = read_element(host, node->in[0], tg_i64(e, 0));
    tg_branch branch = tg_emit_if(e, LLVMBuildIsNotNull(e->builder, predicate, ""));
    emit_stage(host, step->branches[0], inputs, results);
    tg_emit_else(e, &branch);
    emit_stage(host, step->branches[1], inputs, results);
    tg_emit_end_if(e, &branch);
}

static void emit_step(tg_host *host, const tg_step *step) {
    if (step->group) {
        const tg_launch *launch = tg_launch_of(host->kernels, step->group);
        if (launch) tg_host_launch(host, launch);
    } else if (step->node->op == TG_OP_CHECK) {
        emit_check(host, step->node);
    } else {
        emit_cond(host, step);
    }
}

/* Without `outputs`, they are the program's. */
static void emit_stage(tg_host *host, const tg_stage *stage, LLVMValueRef *inputs, LLVMValueRef *outputs) {
    const tg_region *region = stage->region;
    scope *outer = host->scope, *s = TG_NEW(host->e->arena, scope, 1);
    *s = (scope){.stage = stage, .inputs = inputs};
    s->point = outer ? tg_point_at(&outer->point, TG_NO_AXIS, NULL) : tg_point_root(&host->frame);
    host->scope = s;
    for (int id = 0; id < region->nodes.count; id++)
        if (region->nodes.items[id]->op == TG_OP_REQUIRE) emit_require(host, region->nodes.items[id]);
    s->outputs = outputs ? outputs : obtain_outputs(host, region);
    s->slots = obtain_slots(host, stage->plan);
    for (int i = 0; i < stage->steps.count; i++) emit_step(host, &stage->steps.items[i]);
    host->scope = outer;
}

static LLVMValueRef *read_array(const tg_host *host, int field, LLVMTypeRef type, int count) {
    tg_emitter *e = host->e;
    LLVMValueRef array = tg_emit_read_word(e, e->pointer, host->call, field);
    LLVMValueRef *values = TG_NEW(e->arena, LLVMValueRef, count);
    for (int i = 0; i < count; i++) values[i] = tg_emit_read_word(e, type, array, i);
    return values;
}

tg_host *tg_emit_host(tg_emitter *e, const tg_kernels *kernels, const tg_stage *stage,
                      const tg_kernel_backend *backend) {
    tg_sizes *sizes = kernels->exprs.sizes;
    LLVMValueRef entry = tg_emit_function(e, TG_ENTRY_NAME, e->i8, &e->pointer, 1);
    LLVMSetLinkage(entry, LLVMExternalLinkage);
    tg_host *host = TG_NEW(e->arena, tg_host, 1);
    *host = (tg_host){.e = e, .sizes = sizes, .kernels = kernels, .backend = backend, .call = LLVMGetParam(entry, 0)};
    host->failed = tg_add_block(e, "failed");
    host->frame = (tg_frame){.e = e, .sizes = sizes, .overflow = tg_emit_variable(e, LLVMConstNull(e->i1))};
    host->frame.symbols = read_array(host, TG_WORD_OF(tg_call, symbols), e->i64, sizes->symbols.count);

    emit_stage(host, stage, read_array(host, TG_WORD_OF(tg_call, inputs), e->pointer, stage->region->inputs.count),
               NULL);
    LLVMBuildRet(e->builder, LLVMConstInt(e->i8, true, false));
    LLVMPositionBuilderAtEnd(e->builder, host->failed);
    LLVMBuildRet(e->builder, LLVMConstNull(e->i8));
    return host;
}
