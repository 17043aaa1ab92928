#include "codegen/package.h"

#include "codegen/host/host.h"
#include "codegen/signature.h"
#include "ir/routines.h"
#include "runtime/backend.h"
#include "runtime/routines/routines.h"

/* Two hold a package for a while: the compilation, and then the program. */
typedef struct shared_package {
    tg_package package;
    int holders;
} shared_package;

static void release_package(void *package) {
    shared_package *shared = package;
    if (--shared->holders) return;
    tg_allocator allocator = shared->package.arena.allocator;
    tg_arena_deinit(&shared->package.arena);
    tg_deallocate(&allocator, shared, sizeof *shared);
}

tg_package *tg_package_create(tg_arena *owner) {
    shared_package *shared = tg_allocate(&owner->allocator, sizeof *shared, &owner->trap->error);
    if (!shared) tg_rethrow(owner->trap);
    *shared = (shared_package){.holders = 1};
    tg_arena_init(&shared->package.arena, &owner->allocator, owner->trap);
    tg_arena_defer(owner, release_package, shared);
    return &shared->package;
}

/* Passes add calls of their own, which a program from the cache has and its source lacks. */
static const tg_import built_in_routines[] = {
#define TG_ROUTINE(name, ...) {"tg_routine_" #name, (tg_any_fn *)tg_routine_##name},
#include "runtime/routines/routines.def"
#undef TG_ROUTINE
};

tg_entry_fn *tg_package_load(tg_package *package, tg_object object, const tg_module *source) {
    tg_arena *arena = &package->arena;
    TG_LIST(tg_import) imports = {0};
    for (int i = 0; i < TG_COUNT(built_in_routines); i++) TG_PUSH(arena, &imports, built_in_routines[i]);
    tg_calls calls = tg_list_calls(arena, source->main);
    for (int i = 0; i < calls.count; i++) {
        const tg_node *call = calls.items[i];
        if (!tg_is_built_in_routine(call->text))
            TG_PUSH(arena, &imports, (tg_import){call->text, (tg_any_fn *)call->routine});
    }
    return (tg_entry_fn *)tg_jit_load(arena, object, TG_ENTRY_NAME, imports.items, imports.count);
}

static const tg_device_code *keep_device_code(tg_arena *arena, const tg_device_code *code) {
    tg_device_kernel *kernels = tg_arena_copy(arena, code->kernels, (size_t)code->kernel_count * sizeof *kernels);
    for (int i = 0; i < code->kernel_count; i++) kernels[i].name = tg_arena_printf(arena, "%s", kernels[i].name);
    tg_device_code *kept = tg_arena_copy(arena, code, sizeof *code);
    kept->ptx = tg_arena_printf(arena, "%s", code->ptx);
    kept->kernels = kernels;
    return kept;
}

tg_program *tg_package_finish(tg_package *package, const tg_module *module, const tg_program_parts *given,
                              tg_entry_fn *entry) {
    tg_arena *arena = &package->arena;
    tg_program_parts parts = tg_describe_signature(arena, module);
    tg_tensor **constants = TG_NEW(arena, tg_tensor *, given->constant_count);
    for (int i = 0; i < given->constant_count; i++)
        constants[i] = tg_arena_own_tensor(arena, tg_tensor_retain(given->constants[i]));
    parts.constants = constants;
    parts.constant_count = given->constant_count;
    parts.slot_count = given->slot_count;
    parts.device = given->device ? keep_device_code(arena, given->device) : NULL;
    parts.entry = entry;
    parts.code = package;
    parts.release_code = release_package;

    ((shared_package *)package)->holders++;
    tg_program *program = tg_program_create(&parts, &arena->allocator, &arena->trap->error);
    if (!program) tg_rethrow(arena->trap);
    return program;
}

tg_program *tg_package_finish_stored(tg_package *package, const tg_manifest_function *function,
                                     tg_manifest_binding binding) {
    tg_arena *arena = &package->arena;
    binding.backend = &tg_cuda_backend;
    binding.owner = package;
    binding.release = release_package;
    ((shared_package *)package)->holders++;
    tg_program *program = tg_manifest_program(function, &binding, &arena->allocator, &arena->trap->error);
    if (!program) tg_rethrow(arena->trap);
    return program;
}
