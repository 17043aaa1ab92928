/* Each function is lowered as for the JIT, and given services and a public entry in LLVM IR. Inlining then leaves a
 * list of direct calls to kernels, with every address a fixed distance from an argument or a weight. */
#include "codegen/aot/freestanding.h"

#include <llvm-c/Target.h>
#include <string.h>

#include "codegen/aot/freestanding_function.h"
#include "codegen/aot/system.h"
#include "codegen/llvm/bare_metal.h"
#include "codegen/llvm/link.h"

static const char passes[] = "always-inline,function(sroa,early-cse,sroa,early-cse,simplifycfg),ipsccp,deadargelim,"
                             "function(instsimplify,simplifycfg,early-cse<memssa>,dse,adce,simplifycfg),"
                             "constmerge,globaldce,mergefunc";

/* Nothing could remember a choice among CPUs, so a hosted triple gets its oldest unless one is named. */
static const tg_target *choose_target(tg_arena *arena, const char *triple, const char *cpu) {
    const tg_target *bare = triple ? tg_target_create_bare_metal(arena, triple, cpu) : NULL;
    if (bare) return bare;
    if (triple && !strstr(triple, "-linux"))
        tg_throw(arena->trap, TG_UNSUPPORTED,
                 "unsupported target \"%s\": choose from %s, x86_64-linux-gnu, aarch64-linux-gnu", triple,
                 tg_bare_metal_triples(arena));
    tg_system system = tg_system_choose(arena, triple, cpu, false);
    tg_target *target = tg_arena_copy(arena, tg_target_create_cpu(arena, system.cpus[0]), sizeof *target);
    target->freestanding = true;
    return target;
}

static void refuse_gpu(tg_trap *trap, const tg_compile_settings *settings) {
    int ordinal;
    if (tg_device_parse(settings->device, &ordinal, &trap->error) != TG_OK) tg_rethrow(trap);
    if (ordinal != TG_HOST || tg_gpu_setting_in(settings))
        tg_throw(trap, TG_INVALID_ARGUMENT, "a freestanding object runs on the CPU, and takes no settings for a GPU");
}

static void refuse_strings(tg_trap *trap, const tg_program_parts *parts) {
    for (int i = 0; i < tg_port_count(parts); i++) {
        const tg_port *port = tg_port_at(parts, i);
        if (port->dtype == TG_STRING)
            tg_throw(trap, TG_UNSUPPORTED, "a freestanding object cannot take or give strings, but \"%s\" is %s",
                     port->name, port->type);
    }
}

static void require_static_ports(tg_trap *trap, const tg_program_parts *parts) {
    for (const tg_port *port = parts->inputs; port < parts->inputs + parts->input_count; port++)
        for (int axis = 0; axis < port->rank; axis++)
            if (port->dims[axis] < 0)
                tg_throw(
                    trap, TG_INVALID_ARGUMENT,
                    "a freestanding object needs static shapes, but input \"%s\" is %s: fix %s with --shape %s=SIZES",
                    port->name, port->type, port->dim_names[axis], port->name);
    for (const tg_port *port = parts->outputs; port < parts->outputs + parts->output_count; port++)
        for (int axis = 0; axis < port->rank; axis++)
            if (port->dims[axis] < 0)
                tg_throw(trap, TG_UNSUPPORTED,
                         "a freestanding object needs static shapes, but the size of output \"%s\" depends on data",
                         port->name);
}

static void require_addressable(const tg_freestanding_function *f) {
    tg_trap *trap = f->e->arena->trap;
    int bits = 8 * (int)LLVMPointerSize(LLVMGetModuleDataLayout(f->e->module));
    int64_t limit = bits == 32 ? INT32_MAX : INT64_MAX;
    for (int i = 0; i < tg_port_count(&f->parts); i++) {
        const tg_port *port = tg_port_at(&f->parts, i);
        if (tg_port_elements(port) >= limit / (int64_t)tg_dtype_size(port->dtype))
            tg_throw(trap, TG_UNSUPPORTED, "\"%s\" is %s, which is too large for a %d-bit target", port->name,
                     port->type, bits);
    }
    if (f->workspace_bytes >= limit)
        tg_throw(trap, TG_UNSUPPORTED, "the workspace is too large for a %d-bit target", bits);
}

static void require_few_weights(tg_trap *trap, const tg_program_parts *parts) {
    size_t size_bytes = 0;
    for (int i = 0; i < parts->constant_count; i++) size_bytes += tg_tensor_size_bytes(parts->constants[i]);
    if (size_bytes > TG_MOST_EMBEDDED_BYTES)
        tg_throw(trap, TG_UNSUPPORTED, "the weights take %zu bytes, and a freestanding object holds at most 1 GB",
                 size_bytes);
}

tg_freestanding tg_compile_freestanding(tg_arena *arena, const char *name, const tg_named_module *functions,
                                        int function_count, const char *triple, const tg_compile_settings *settings) {
    refuse_gpu(arena->trap, settings);
    tg_placement placement = {.cpu = choose_target(arena, triple, settings->cpu), .ordinal = TG_HOST};
    tg_freestanding_function *made = TG_NEW(arena, tg_freestanding_function, function_count);
    tg_c_scope globals = tg_freestanding_scope(arena, name);
    for (int i = 0; i < function_count; i++) {
        tg_compile_settings own = tg_settings_for_function(arena, settings, functions, function_count, i);
        tg_lowered lowered = tg_lower_to_llvm(arena, functions[i].module, &own, placement);
        refuse_strings(arena->trap, &lowered.parts);
        require_static_ports(arena->trap, &lowered.parts);
        require_few_weights(arena->trap, &lowered.parts);
        made[i] = (tg_freestanding_function){.name = functions[i].name,
                                             .symbol = tg_c_global(&globals, name, functions[i].name, NULL),
                                             .e = lowered.emitter,
                                             .parts = lowered.parts};
        tg_define_services(&made[i]);
        require_addressable(&made[i]);
        tg_define_public_function(&made[i]);
        if (i > 0) tg_emitter_link(made[0].e, made[i].e);
    }
    const char *header = tg_freestanding_header(&globals, name, made, function_count);
    tg_emitter_run_passes(made[0].e, passes);
    return (tg_freestanding){tg_emitter_generate(made[0].e, LLVMObjectFile), header};
}
