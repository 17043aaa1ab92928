/* A program with no code: its entry runs the reference evaluator. */
#include <string.h>

#include "codegen/package.h"
#include "codegen/signature.h"
#include "ir/eval/eval.h"
#include "ir/passes/passes.h"

typedef struct run {
    tg_call *call;
    tg_arena arena;
} run;

static tg_tensor *wrap_input(run *r, const tg_type *type, void *data) {
    int64_t dims[TG_MAX_RANK];
    for (int axis = 0; axis < type->shape.rank; axis++)
        tg_size_evaluate(type->shape.dims[axis], r->call->symbols, &dims[axis]);
    return tg_arena_own_tensor(&r->arena, tg_tensor_wrap(type->dtype, type->shape.rank, dims, data, NULL, NULL,
                                                         &r->arena.allocator, &r->arena.trap->error));
}

typedef struct results {
    tg_tensor **tensors;
    int count;
} results;

static void release_results(void *argument) {
    const results *all = argument;
    for (int i = 0; i < all->count; i++) tg_tensor_release(all->tensors[i]);
}

/* Before all else, as compiled code does, so that the two report the same one of several mistakes. */
static void test_input_sizes(const tg_evaluator *evaluator, const tg_region *region) {
    for (int i = 0; i < region->requirements.count; i++) {
        const tg_node *require = region->requirements.items[i];
        if (tg_follows_from_inputs(region, require->sizes, require->size_count))
            tg_eval_node(evaluator, require, NULL, &(tg_tensor *){NULL});
    }
}

static void evaluate(void *argument) {
    run *r = argument;
    tg_call *call = r->call;
    const tg_module *module = ((const tg_package *)call->code)->interpreted;
    const tg_region *region = module->main;
    int64_t *symbols = TG_NEW(&r->arena, int64_t, module->sizes.symbols.count);
    for (int i = 0; i < module->sizes.symbols.count; i++) symbols[i] = call->symbols[i];
    tg_tensor **inputs = TG_NEW(&r->arena, tg_tensor *, region->inputs.count);
    for (int i = 0; i < region->inputs.count; i++)
        inputs[i] = wrap_input(r, &region->inputs.items[i]->type, call->inputs[i]);

    results *outputs = TG_NEW(&r->arena, results, 1);
    outputs->tensors = TG_NEW(&r->arena, tg_tensor *, region->outputs.count);
    tg_arena_defer(&r->arena, release_results, outputs);
    tg_evaluator evaluator = {
        .trap = r->arena.trap, .allocator = &r->arena.allocator, .symbols = symbols, .watch = tg_call_watch(call)};
    test_input_sizes(&evaluator, region);
    tg_eval_region(&evaluator, region, inputs, outputs->tensors);
    outputs->count = region->outputs.count;

    for (int i = 0; i < outputs->count; i++) {
        const tg_tensor *output = outputs->tensors[i];
        void *memory = call->services->output(call, i, tg_tensor_dims(output));
        if (memory && tg_tensor_size_bytes(output))
            memcpy(memory, tg_tensor_data(output), tg_tensor_size_bytes(output));
        bool has_text = tg_tensor_dtype(output) == TG_STRING;
        if (!memory || (has_text && !tg_call_hold_text(call, memory, tg_tensor_element_count(output)))) {
            r->arena.trap->error = *tg_call_error(call);
            tg_rethrow(r->arena.trap);
        }
    }
}

static bool interpret(tg_call *call) {
    tg_trap trap = {0};
    run r = {.call = call};
    tg_arena_init(&r.arena, tg_call_allocator(call), &trap);
    bool succeeded = tg_try(&trap, evaluate, &r) == TG_OK;
    if (!succeeded) *tg_call_error(call) = trap.error;
    tg_arena_deinit(&r.arena);
    return succeeded;
}

tg_program *tg_package_interpret(tg_package *package, const tg_module *module, const tg_compile_settings *settings) {
    tg_module *copy = tg_clone_with_shapes(&package->arena, module, settings);
    if (settings->check_numerics) tg_add_numeric_checks(copy);
    tg_narrow_matmuls(copy, tg_read_matmul_dtype(package->arena.trap, settings->matmul_dtype));
    package->interpreted = copy;
    return tg_package_finish(package, package->interpreted, &(tg_program_parts){0}, interpret);
}
