/* Each variant of a kernel is an entry point, whose parameters are the kernel's symbols and then its buffers. On the
 * host, a launcher picks the variant and counts its blocks. */
#include "codegen/cuda/launch.h"

#include <llvm-c/Target.h>
#include <string.h>

#include "codegen/cuda/contraction/weights.h"
#include "codegen/cuda/device.h"
#include "codegen/cuda/schedule.h"

enum { MOST_PARAMETERS = 4096 / sizeof(int64_t), MAP_PARAMETERS = 128 / sizeof(int64_t) };

static tg_cuda_schedule *schedule_of(const tg_kernel *kernel, const tg_target *target) {
    if (kernel->has_segments && tg_tries(target->experiments, TG_TRY_SEGMENTS)) return tg_cuda_segments;
    switch (kernel->kind) {
    case TG_MAP:
    case TG_ROW: return tg_cuda_teams;
    case TG_COLUMN: return tg_cuda_takes_lone_row(kernel, target) ? tg_cuda_contraction : tg_cuda_teams;
    case TG_TRANSPOSE: return tg_cuda_tiles;
    case TG_CONTRACTION: return tg_cuda_contraction;
    case TG_SCAN: return tg_cuda_scan;
    case TG_SORT: return tg_cuda_sort;
    case TG_SCATTER: return tg_cuda_scatter;
    case TG_ATTENTION: return tg_cuda_attention;
    }
    __builtin_unreachable();
}

int tg_cuda_define_entry(tg_cuda_emitter *cuda, tg_sizes *sizes, const tg_kernel *kernel,
                         const tg_cuda_variant *variant) {
    tg_emitter *e = cuda->device;
    const char *name = tg_arena_printf(e->arena, "%s_%s", kernel->name, variant->name);
    for (int i = cuda->entries.count - 1; LLVMGetNamedFunction(e->module, name); i--)
        if (strcmp(cuda->entries.items[i].name, name) == 0) return i;
    int count = tg_argument_count(kernel) + variant->fact_count + (variant->count_rounds != NULL);
    int most = MOST_PARAMETERS - variant->map_count * MAP_PARAMETERS;
    if (count > most)
        tg_throw(e->arena->trap, TG_UNSUPPORTED, "a kernel has %d tensors and sizes, and a GPU takes at most %d", count,
                 most);
    tg_device_kernel entry = {.name = name,
                              .word_count = count,
                              .threads = variant->threads,
                              .shared_bytes = variant->shared_bytes,
                              .map_count = variant->map_count,
                              .resident_blocks = variant->resident_blocks};
    LLVMTypeRef *types = TG_NEW(e->arena, LLVMTypeRef, count);
    LLVMValueRef *arguments = TG_NEW(e->arena, LLVMValueRef, entry.map_count + count);
    for (int i = 0; i < count; i++) types[i] = i < tg_argument_count(kernel) ? tg_argument_type(e, kernel, i) : e->i64;
    LLVMGetParams(tg_emit_device_entry(e, &entry, types), arguments);
    tg_frame frame = tg_kernel_frame(e, sizes, kernel, arguments + entry.map_count);
    frame.facts = arguments + entry.map_count + tg_argument_count(kernel);
    if (variant->count_rounds) frame.round = arguments[count - 1];
    tg_point root = tg_point_root(&frame);
    variant->emit(&root, variant);
    LLVMBuildRetVoid(e->builder);
    TG_PUSH(e->arena, &cuda->entries, entry);
    return cuda->entries.count - 1;
}

static LLVMValueRef emit_conditions(tg_point *root, const tg_conditions *conditions) {
    tg_emitter *e = root->frame->e;
    LLVMValueRef any = tg_i64(e, 0);
    for (int i = 0; i < conditions->count; i++)
        any = tg_emit_binary(e, LLVMOr, any, tg_emit_size(root, conditions->items[i]));
    return LLVMBuildIsNull(e->builder, any, "");
}

static void fail_unless(tg_emitter *e, LLVMValueRef result) {
    tg_branch failed = tg_emit_if(e, LLVMBuildIsNull(e->builder, result, ""));
    LLVMBuildRet(e->builder, LLVMConstNull(e->i8));
    tg_emit_end_if(e, &failed);
}

/* A copy of the words, followed by the addresses of the variant's scratch, its facts, and room for maps or a round. */
static LLVMValueRef lengthen_words(tg_cuda_emitter *cuda, tg_point *root, const tg_cuda_variant *variant,
                                   LLVMValueRef call, LLVMValueRef words, const LLVMValueRef *facts) {
    tg_emitter *e = root->frame->e;
    int count = tg_argument_count(root->frame->kernel), first_fact = count + variant->scratch.count;
    size_t bytes = (first_fact + variant->fact_count) * sizeof(int64_t) + TG_MOST_TENSOR_MAPS * sizeof(tg_tensor_map);
    LLVMValueRef longer = tg_emit_alloca(e, LLVMArrayType2(e->i64, bytes / sizeof(int64_t)));
    for (int i = 0; i < count; i++) tg_emit_write_word(e, tg_emit_read_word(e, e->i64, words, i), longer, i);
    for (int i = 0; i < variant->fact_count; i++) tg_emit_write_word(e, facts[i], longer, first_fact + i);
    for (int i = 0; i < variant->scratch.count; i++) {
        tg_cuda_scratch scratch = variant->scratch.items[i];
        LLVMValueRef size = tg_i64(e, (int64_t)tg_dtype_size(scratch.dtype));
        size = tg_emit_mul(e, size, scratch.elements ? tg_emit_size(root, scratch.elements) : facts[scratch.fact]);
        LLVMValueRef arguments[] = {call, tg_i64(e, cuda->first_scratch_slot + i), size};
        LLVMValueRef memory =
            tg_emit_service(e, TG_WORD_OF(tg_services, workspace), e->pointer, arguments, TG_COUNT(arguments));
        fail_unless(e, memory);
        tg_emit_write_word(e, memory, longer, count + i);
    }
    cuda->slot_count = (int)tg_max(cuda->slot_count, cuda->first_scratch_slot + variant->scratch.count);
    return longer;
}

static const tg_kernel *with_scratch(tg_arena *arena, const tg_kernel *kernel, const tg_cuda_variant *variant) {
    tg_kernel *longer = tg_arena_copy(arena, kernel, sizeof *kernel);
    memset(&longer->buffers, 0, sizeof longer->buffers);
    for (int i = 0; i < kernel->buffers.count; i++) TG_PUSH(arena, &longer->buffers, kernel->buffers.items[i]);
    for (int i = 0; i < variant->scratch.count; i++)
        TG_PUSH(arena, &longer->buffers, (tg_buffer){.dtype = variant->scratch.items[i].dtype});
    return longer;
}

static LLVMValueRef emit_launch(tg_host *host, tg_point *root, const tg_cuda_variant *variant, LLVMValueRef call,
                                LLVMValueRef words) {
    tg_emitter *e = host->e;
    const tg_kernel *kernel = root->frame->kernel;
    if (variant->map_count)
        variant->describe_maps(root, variant, tg_emit_address(e, e->i64, words, tg_i64(e, tg_argument_count(kernel))));
    LLVMValueRef number =
        tg_i64(e, tg_cuda_define_entry((tg_cuda_emitter *)host->backend, host->sizes, kernel, variant));
    LLVMValueRef arguments[] = {call, number, words, variant->count_blocks(root, variant)};
    return tg_emit_service(e, TG_WORD_OF(tg_services, launch_device), e->i8, arguments, TG_COUNT(arguments));
}

/* Returns the last launch that shares them. */
static const tg_cuda_variant *emit_rounds(tg_host *host, const tg_point *outside, const tg_cuda_variant *variant,
                                          LLVMValueRef call, LLVMValueRef words) {
    tg_emitter *e = host->e;
    tg_frame frame = *outside->frame;
    tg_point root = tg_point_root(&frame);
    tg_loop round = tg_emit_for(e, "round", tg_i64(e, 0), variant->count_rounds(&root, variant), tg_i64(e, 1));
    frame.round = round.index;
    tg_emit_write_word(e, round.index, words, tg_argument_count(frame.kernel) + variant->fact_count);
    for (;; variant = variant->next) {
        fail_unless(e, emit_launch(host, &root, variant, call, words));
        if (!variant->next || variant->next->count_rounds != variant->count_rounds) break;
    }
    tg_emit_end_for(e, &round);
    return variant;
}

static void emit_launches(tg_host *host, tg_point *outside, const tg_cuda_variant *variant, LLVMValueRef call,
                          LLVMValueRef words) {
    tg_emitter *e = host->e;
    tg_cuda_emitter *cuda = (tg_cuda_emitter *)host->backend;
    const tg_kernel *kernel = outside->frame->kernel;
    LLVMValueRef *facts = TG_NEW(e->arena, LLVMValueRef, variant->fact_count);
    if (variant->scratch.count || variant->map_count || variant->next || variant->count_rounds || variant->fact_count) {
        tg_point inside = tg_point_at(outside, TG_NO_AXIS, NULL);
        if (variant->fact_count) variant->find_facts(&inside, variant, facts);
        words = lengthen_words(cuda, &inside, variant, call, words, facts);
        kernel = with_scratch(e->arena, kernel, variant);
    }
    tg_frame frame = tg_read_kernel_frame(host, kernel, words);
    frame.facts = facts;
    tg_point root = tg_point_root(&frame);
    for (; variant; variant = variant->next) {
        if (variant->count_rounds)
            variant = emit_rounds(host, &root, variant, call, words);
        else
            fail_unless(e, emit_launch(host, &root, variant, call, words));
    }
    LLVMBuildRet(e->builder, LLVMConstInt(e->i8, true, false));
}

static void emit_launcher(tg_host *host, const tg_launch *launch, LLVMValueRef call, LLVMValueRef words) {
    const tg_kernel *kernel = launch->kernel;
    tg_emitter *e = host->e;
    tg_cuda_emitter *cuda = (tg_cuda_emitter *)host->backend;
    tg_cuda_variants variants = {0};
    schedule_of(kernel, cuda->device->target)(&variants, host->sizes, kernel, cuda->device->target);
    tg_frame frame = tg_read_kernel_frame(host, kernel, words);
    tg_point root = tg_point_root(&frame);
    for (const tg_cuda_variant *variant = variants.items; variant < variants.items + variants.count; variant++) {
        if (!tg_could_hold(&variant->conditions)) continue;
        tg_branch applies = tg_emit_if(e, emit_conditions(&root, &variant->conditions));
        emit_launches(host, &root, variant, call, words);
        tg_emit_end_if(e, &applies);
        if (variant->conditions.count == 0) break;
    }
    LLVMBuildUnreachable(e->builder);
}

static LLVMValueRef emit_read(tg_host *host, LLVMTypeRef type, LLVMValueRef address) {
    tg_emitter *e = host->e;
    LLVMValueRef copy = tg_emit_alloca(e, type);
    int64_t size_bytes = (int64_t)LLVMStoreSizeOfType(LLVMGetModuleDataLayout(e->module), type);
    LLVMValueRef arguments[] = {host->call, copy, address, tg_i64(e, size_bytes)};
    tg_host_proceed_if(host,
                       tg_emit_service(e, TG_WORD_OF(tg_services, read_device), e->i8, arguments, TG_COUNT(arguments)));
    return tg_emit_get(e, copy);
}

static void emit_copy(tg_host *host, LLVMValueRef to, LLVMValueRef from, LLVMValueRef size_bytes) {
    tg_emitter *e = host->e;
    LLVMValueRef arguments[] = {host->call, to, from, size_bytes};
    tg_host_proceed_if(host,
                       tg_emit_service(e, TG_WORD_OF(tg_services, copy_device), e->i8, arguments, TG_COUNT(arguments)));
}

tg_cuda_emitter *tg_cuda_emitter_create(tg_arena *arena, const tg_target *target, int slot_count) {
    tg_cuda_emitter *cuda = TG_NEW(arena, tg_cuda_emitter, 1);
    cuda->backend = (tg_kernel_backend){
        .emit_launcher = emit_launcher, .emit_read = emit_read, .emit_copy = emit_copy, .repack = tg_cuda_repack};
    if (tg_tries(target->experiments, TG_TRY_REPLAY)) cuda->backend.define_check_kernel = tg_cuda_define_check_kernel;
    if (tg_tries(target->experiments, TG_TRY_ATTENTION))
        cuda->backend.define_loop_kernels = tg_cuda_define_loop_kernels;
    cuda->device = tg_emitter_create(arena, target);
    cuda->first_scratch_slot = cuda->slot_count = slot_count;
    return cuda;
}
