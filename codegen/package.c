#include "codegen/package.h"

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

static tg_port describe(tg_arena *arena, const char *name, const tg_type *type) {
    int rank = type->shape.rank;
    int64_t *dims = TG_NEW(arena, int64_t, rank);
    const char **dim_names = TG_NEW(arena, const char *, rank);
    for (int axis = 0; axis < rank; axis++) {
        tg_size dim = type->shape.dims[axis];
        dims[axis] = tg_size_is_constant(dim) ? dim->value : -1;
        dim_names[axis] = tg_size_string(arena, dim);
    }
    return (tg_port){
        tg_arena_printf(arena, "%s", name), tg_type_string(arena, type), type->dtype, rank, dims, dim_names};
}

static const int *bound_symbols(tg_arena *arena, const tg_shape *shape) {
    int *symbols = TG_NEW(arena, int, shape->rank);
    for (int axis = 0; axis < shape->rank; axis++)
        symbols[axis] = tg_size_is_constant(shape->dims[axis]) ? -1 : (int)shape->dims[axis]->value;
    return symbols;
}

static void describe_signature(tg_package *package, const tg_module *module) {
    tg_arena *arena = &package->arena;
    const tg_region *region = module->main;
    tg_port *inputs = TG_NEW(arena, tg_port, region->inputs.count);
    tg_port *outputs = TG_NEW(arena, tg_port, region->outputs.count);
    const int **input_symbols = TG_NEW(arena, const int *, region->inputs.count);
    for (int i = 0; i < region->inputs.count; i++) {
        const tg_node *input = region->inputs.items[i];
        inputs[i] = describe(arena, input->text, &input->type);
        input_symbols[i] = bound_symbols(arena, &input->type.shape);
    }
    for (int i = 0; i < region->outputs.count; i++)
        outputs[i] = describe(arena, region->outputs.items[i].name, &region->outputs.items[i].value->type);
    package->parts = (tg_program_parts){.inputs = inputs,
                                        .outputs = outputs,
                                        .input_count = region->inputs.count,
                                        .output_count = region->outputs.count,
                                        .input_symbols = input_symbols,
                                        .symbol_count = module->sizes.symbols.count,
                                        .code = package,
                                        .release_code = release_package};
}

tg_package *tg_package_create(tg_arena *owner, const tg_module *module) {
    shared_package *shared = tg_allocate(&owner->allocator, sizeof *shared, &owner->trap->error);
    if (!shared) tg_rethrow(owner->trap);
    *shared = (shared_package){.holders = 1};
    tg_arena_init(&shared->package.arena, &owner->allocator, owner->trap);
    tg_arena_defer(owner, release_package, shared);
    describe_signature(&shared->package, module);
    return &shared->package;
}

void tg_package_add_constants(tg_package *package, tg_tensor *const *constants, int count) {
    tg_tensor **kept = TG_NEW(&package->arena, tg_tensor *, count);
    for (int i = 0; i < count; i++) kept[i] = tg_arena_own_tensor(&package->arena, tg_tensor_retain(constants[i]));
    package->parts.constants = kept;
    package->parts.constant_count = count;
}

void tg_package_add_device_code(tg_package *package, const tg_device_code *code) {
    tg_arena *arena = &package->arena;
    tg_device_kernel *kernels = tg_arena_copy(arena, code->kernels, (size_t)code->kernel_count * sizeof *kernels);
    for (int i = 0; i < code->kernel_count; i++) kernels[i].name = tg_arena_printf(arena, "%s", kernels[i].name);
    tg_device_code *kept = tg_arena_copy(arena, code, sizeof *code);
    kept->ptx = tg_arena_printf(arena, "%s", code->ptx);
    kept->kernels = kernels;
    package->parts.device = kept;
}

tg_program *tg_package_finish(tg_package *package) {
    tg_trap *trap = package->arena.trap;
    ((shared_package *)package)->holders++;
    tg_program *program = tg_program_create(&package->parts, &package->arena.allocator, &trap->error);
    if (!program) tg_rethrow(trap);
    return program;
}
