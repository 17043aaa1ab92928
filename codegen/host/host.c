/* Stages and their steps, and how they fail. */
#include "codegen/host/scope.h"
#include "codegen/math/elementwise.h"
#include "ir/fuse/in_place.h"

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
    const tg_host_scope *s = host->scope;
    tg_place place = s->stage->plan->places[node->id];
    switch (place.kind) {
    case TG_IN_INPUT: return s->inputs[place.index];
    case TG_IN_OUTPUT: return s->outputs[place.index];
    case TG_IN_SLOT: return tg_host_slot_memory(host, place.index);
    case TG_IN_LOOP: return s->loop_results[node->in[0]->id][node->ints[0]];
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

LLVMValueRef tg_host_variable(tg_host *host, LLVMValueRef initial) {
    tg_emitter *e = host->e;
    LLVMBasicBlockRef here = LLVMGetInsertBlock(e->builder);
    LLVMPositionBuilderBefore(e->builder, LLVMGetBasicBlockTerminator(host->setup));
    LLVMValueRef variable = tg_emit_variable(e, initial);
    LLVMPositionBuilderAtEnd(e->builder, here);
    return variable;
}

void tg_host_proceed_if(tg_host *host, LLVMValueRef result) {
    tg_emitter *e = host->e;
    LLVMBasicBlockRef next = tg_add_block(e, "next");
    LLVMBuildCondBr(e->builder, LLVMBuildIsNotNull(e->builder, result, ""), next, host->failed);
    LLVMPositionBuilderAtEnd(e->builder, next);
}

/* ---- Failing ---- */

void tg_host_fail(tg_host *host, const char *message, const LLVMValueRef *leading, int leading_count,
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

void tg_host_check_overflow(tg_host *host) {
    tg_branch overflowed = tg_emit_if(host->e, tg_emit_get(host->e, host->frame.overflow));
    tg_host_fail(host, "a size overflows 64 bits", NULL, 0, NULL, 0);
    tg_emit_end_if(host->e, &overflowed);
}

void tg_host_require(tg_host *host, const tg_node *node) {
    tg_emitter *e = host->e;
    LLVMValueRef broken = tg_emit_is_broken(&host->scope->point, node);
    tg_host_check_overflow(host);
    tg_branch branch = tg_emit_if(e, broken);
    tg_host_fail(host, node->text, NULL, 0, node->sizes + 2, node->size_count - 2);
    tg_emit_end_if(e, &branch);
}

static LLVMValueRef widened(tg_emitter *e, const tg_node *node, LLVMValueRef element) {
    return LLVMBuildIntCast2(e->builder, element, e->i64, tg_dtype_is(node->type.dtype, TG_SIGNED), "");
}

LLVMValueRef tg_host_read(tg_host *host, const tg_node *node, LLVMValueRef position) {
    tg_emitter *e = host->e;
    LLVMTypeRef element = tg_memory_type(e, node->type.dtype);
    LLVMValueRef address = tg_emit_address(e, element, tg_host_address(host, node), position);
    return widened(e, node, host->backend->emit_read(host, element, address));
}

LLVMValueRef tg_host_read_size(tg_host *host, const tg_node *node, int64_t position) {
    tg_emitter *e = host->e;
    int64_t count = tg_shape_static_elements(&node->type.shape);
    if (count < 2 || count > TG_MAX_RANK) return tg_host_read(host, node, tg_i64(e, position));
    void **shape = tg_map_at(e->arena, &host->scope->read_shapes, &node, sizeof node);
    if (!*shape) {
        LLVMTypeRef array = LLVMArrayType2(tg_memory_type(e, node->type.dtype), (uint64_t)count);
        *shape = host->backend->emit_read(host, array, tg_host_address(host, node));
    }
    return widened(e, node, LLVMBuildExtractValue(e->builder, *shape, (unsigned)position, ""));
}

/* ---- Stages ---- */

/* What the inputs' sizes alone decide is tested before the program does anything. */
static bool is_tested_first(const tg_stage *stage, const tg_node *require) {
    return !stage->owner && tg_follows_from_inputs(stage->region, require->sizes, require->size_count);
}

static void require_until(tg_host *host, int position) {
    tg_host_scope *s = host->scope;
    const tg_region *region = s->stage->region;
    for (; s->required_until < region->requirements.count; s->required_until++) {
        const tg_node *require = region->requirements.items[s->required_until];
        if (require->id >= position) return;
        if (!is_tested_first(s->stage, require)) tg_host_require(host, require);
    }
}

static void emit_launch(tg_host *host, const tg_group *group, const tg_launch *launch) {
    LLVMValueRef started = tg_host_start_timing(host, true);
    tg_host_launch(host, launch);
    tg_host_record_launch(host, started, group, launch);
}

static void emit_call(tg_host *host, const tg_node *call) {
    LLVMValueRef started = tg_host_start_timing(host, false);
    tg_host_call(host, call);
    tg_host_record_call(host, started, call);
}

static void commit_before(tg_host *host, const tg_node *written) {
    tg_host_scope *s = host->scope;
    tg_place place = s->stage->plan->places[written->id];
    bool is_over_variable = !s->stage->owner && place.kind == TG_IN_OUTPUT && s->stage->plan->in_place[place.index];
    if (!is_over_variable || s->is_committed || host->e->target->freestanding) return;
    tg_emit_service(host->e, TG_WORD_OF(tg_services, commit), host->e->none, &host->call, 1);
    s->is_committed = true;
}

static void emit_group(tg_host *host, const tg_group *group) {
    for (int i = 0; i < group->stores.count; i++) tg_host_obtain(host, group->stores.items[i].target);
    for (int i = 0; i < group->stores.count; i++) commit_before(host, group->stores.items[i].target);
    const tg_launch *launch = tg_launch_of(host->kernels, group);
    if (!launch) return;
    const tg_node *target = group->stores.items[0].target, *old = host->scope->stage->plan->overwritten[target->id];
    if (!old || !tg_group_only_copies(group)) {
        emit_launch(host, group, launch);
        return;
    }
    LLVMValueRef from = tg_host_address(host, old), to = tg_host_address(host, target);
    tg_branch moves = tg_emit_if(host->e, tg_emit_icmp(host->e, LLVMIntNE, from, to));
    tg_point outer = host->scope->point;
    host->scope->point = tg_point_at(&outer, TG_NO_AXIS, NULL); /* what the branch computes stays within it */
    emit_launch(host, group, launch);
    host->scope->point = outer;
    tg_emit_end_if(host->e, &moves);
}

static void emit_step(tg_host *host, const tg_step *step) {
    require_until(host, step->group ? step->group->position : step->node->id);
    if (step->group) {
        emit_group(host, step->group);
        return;
    }
    switch (step->node->op) {
    case TG_OP_CHECK: tg_host_check(host, step->node); break;
    case TG_OP_BIND: tg_host_bind(host, step->node); break;
    case TG_OP_CALL: emit_call(host, step->node); break;
    case TG_OP_COND: tg_host_cond(host, step); break;
    default: tg_host_while(host, step);
    }
}

void tg_host_enter(tg_host *host, const tg_stage *stage, LLVMValueRef *inputs, const tg_destination *destinations) {
    const tg_region *region = stage->region;
    tg_arena *arena = host->e->arena;
    tg_host_scope *outer = host->scope, *s = host->scope = TG_NEW(arena, tg_host_scope, 1);
    *s = (tg_host_scope){.outer = outer,
                         .stage = stage,
                         .inputs = inputs,
                         .outputs = TG_NEW(arena, LLVMValueRef, region->outputs.count),
                         .destinations = destinations,
                         .loop_results = TG_NEW(arena, LLVMValueRef *, region->nodes.count)};
    s->point = outer ? tg_point_at(&outer->point, TG_NO_AXIS, NULL) : tg_point_root(&host->frame);
    for (int i = 0; i < region->requirements.count; i++)
        if (is_tested_first(stage, region->requirements.items[i])) tg_host_require(host, region->requirements.items[i]);
    tg_host_obtain_early(host);
    for (int i = 0; i < stage->steps.count; i++) {
        if (i == stage->settled_step) require_until(host, region->nodes.count);
        emit_step(host, &stage->steps.items[i]);
    }
    require_until(host, region->nodes.count);
}

void tg_host_leave(tg_host *host) { host->scope = host->scope->outer; }

static LLVMValueRef *read_array(const tg_host *host, int field, LLVMTypeRef type, int count) {
    tg_emitter *e = host->e;
    LLVMValueRef array = tg_emit_read_word(e, e->pointer, host->call, field);
    LLVMValueRef *values = TG_NEW(e->arena, LLVMValueRef, count);
    for (int i = 0; i < count; i++) values[i] = tg_emit_read_word(e, type, array, i);
    return values;
}

tg_host *tg_emit_host(tg_emitter *e, const tg_kernels *kernels, const tg_stage *stage, const tg_kernel_backend *backend,
                      struct tg_recorder *recorder) {
    tg_sizes *sizes = kernels->exprs.sizes;
    LLVMValueRef entry = tg_emit_function(e, TG_ENTRY_NAME, e->i8, &e->pointer, 1);
    LLVMSetLinkage(entry, LLVMExternalLinkage);
    tg_host *host = TG_NEW(e->arena, tg_host, 1);
    *host = (tg_host){.e = e,
                      .sizes = sizes,
                      .kernels = kernels,
                      .backend = backend,
                      .recorder = recorder,
                      .call = LLVMGetParam(entry, 0)};
    tg_host_declare_routines(host, stage->region);
    host->setup = LLVMGetInsertBlock(e->builder);
    LLVMBasicBlockRef start = tg_add_block(e, "start");
    LLVMBuildBr(e->builder, start);
    LLVMPositionBuilderAtEnd(e->builder, start);
    host->failed = tg_add_block(e, "failed");
    host->frame = (tg_frame){.e = e, .sizes = sizes, .overflow = tg_emit_variable(e, LLVMConstNull(e->i1))};
    host->frame.symbols = read_array(host, TG_WORD_OF(tg_call, symbols), e->i64, sizes->symbols.count);

    LLVMValueRef started = tg_host_start_timing(host, false);
    tg_host_enter(host, stage, read_array(host, TG_WORD_OF(tg_call, inputs), e->pointer, stage->region->inputs.count),
                  NULL);
    tg_host_record_run(host, started);
    LLVMBuildRet(e->builder, LLVMConstInt(e->i8, true, false));
    LLVMPositionBuilderAtEnd(e->builder, host->failed);
    LLVMBuildRet(e->builder, LLVMConstNull(e->i8));
    return host;
}
