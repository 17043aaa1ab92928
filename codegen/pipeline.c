/* The pipeline, as one list. One loop runs it, and alone times, verifies and stops at a pass. */
#include "codegen/pipeline.h"

#include <string.h>

#include "codegen/cpu/launch.h"
#include "codegen/cuda/launch.h"
#include "codegen/cuda/schedule.h"
#include "codegen/llvm/object.h"
#include "codegen/signature.h"
#include "codegen/snapshot.h"
#include "ir/fuse/plan.h"
#include "ir/passes/passes.h"
#include "runtime/watch.h"

typedef struct compilation {
    tg_arena *arena;
    const tg_module *source;
    const tg_compile_settings *settings;
    bool is_inspected; /* it makes text, and no program */

    tg_placement placement;
    tg_module *module;
    tg_stage *stage;
    int slot_count;
    tg_kernels *kernels;
    tg_emitter *emitter;
    tg_host *host;
    tg_cuda_emitter *cuda;  /* NULL for the CPU */
    const char *llvm, *ptx; /* the first only if it is inspected */
    tg_object object;
} compilation;

static bool is_disabled(const compilation *c, const char *name);

static void check_numerics(compilation *c) {
    if (c->settings->check_numerics) tg_add_numeric_checks(c->module);
}

static void sink_transposes(compilation *c) {
    if (!is_disabled(c, "sink-transposes")) tg_sink_transposes(c->module);
}

static void broadcast(compilation *c) {
    if (!is_disabled(c, "broadcast")) tg_resolve_broadcasts(c->module);
}

static void simplify(compilation *c) {
    if (!is_disabled(c, "simplify")) tg_simplify(c->module);
}

static void narrow_matmuls(compilation *c) {
    tg_narrow_matmuls(c->module, tg_read_matmul_dtype(c->arena->trap, c->settings->matmul_dtype));
}

static void copy(compilation *c) { c->module = tg_clone_with_shapes(c->arena, c->source, c->settings); }
static void split_pairs(compilation *c) { tg_split_pairs(c->module); }
static void fuse(compilation *c) { c->stage = tg_fuse(c->module, !is_disabled(c, "fuse")); }
static void lower(compilation *c) { c->kernels = tg_lower(c->module, c->stage); }

static void expand(compilation *c) {
    tg_machine on_cpu = c->placement.cpu->freestanding ? TG_FOR_FREESTANDING : TG_FOR_CPU;
    const tg_target *gpu = c->placement.gpu;
    tg_expand(c->module, gpu ? TG_FOR_GPU : on_cpu, gpu ? gpu->experiments : 0);
}

static void split_reductions(compilation *c) {
    tg_split_reductions(c->module, c->placement.gpu ? c->placement.gpu->experiments : 0);
}

static void chain(compilation *c) {
    const tg_target *gpu = c->placement.gpu;
    if (is_disabled(c, "chain")) return;
    if (!gpu && !c->placement.cpu->freestanding) tg_chain_groups(c->module, c->stage);
    if (gpu && gpu->sm >= 80 && tg_tries(gpu->experiments, TG_TRY_ATTENTION))
        tg_join_attention(c->module, c->stage, tg_cuda_serves_attention);
}

static void plan_memory(compilation *c) {
    c->slot_count = tg_plan_memory(c->module, c->stage, !is_disabled(c, "plan-memory"));
}

static void emit_llvm(compilation *c) {
    c->emitter = tg_emitter_create(c->arena, c->placement.cpu);
    if (c->placement.gpu) c->cuda = tg_cuda_emitter_create(c->arena, c->placement.gpu, c->slot_count);
    c->host = tg_emit_host(c->emitter, c->kernels, c->stage, c->cuda ? &c->cuda->backend : &tg_cpu_backend,
                           c->is_inspected ? NULL : c->settings->recorder);
}

static void optimize_llvm(compilation *c) {
    tg_emitter_optimize(c->emitter);
    tg_ease_long_host(c->emitter);
    if (c->cuda) tg_emitter_optimize(c->cuda->device);
}

static void generate_ptx(compilation *c) {
    if (!c->cuda) return;
    tg_object text = tg_emitter_generate(c->cuda->device, LLVMAssemblyFile);
    c->ptx = tg_arena_printf(c->arena, "%.*s", (int)text.size_bytes, text.bytes);
}

static void generate_code(compilation *c) {
    c->object = tg_emitter_generate(c->emitter, c->is_inspected ? LLVMAssemblyFile : LLVMObjectFile);
}

typedef struct pass {
    tg_pass_info info;
    void (*run)(compilation *);
} pass;

#define PASS(name, stage, run, product, is_optional) {{name, stage, TG_GIVES_##product, is_optional}, run}
/* clang-format off */
static const pass pipeline[] = {
    PASS("copy",             "graph",     copy,             GRAPH,    false),
    PASS("check-numerics",   NULL,        check_numerics,   GRAPH,    false), /* while the user's ops are apart */
    PASS("split-pairs",      NULL,        split_pairs,      GRAPH,    false), /* no later pass knows complex numbers */
    PASS("sink-transposes",  NULL,        sink_transposes,  GRAPH,    true),  /* while small operands are small */
    PASS("broadcast",        NULL,        broadcast,        GRAPH,    true),
    PASS("simplify",         "optimized", simplify,         GRAPH,    true),  /* so dead uses cannot block a fusion */
    PASS("narrow-matmuls",   NULL,        narrow_matmuls,   GRAPH,    false), /* rounds weights once they are folded */
    PASS("expand",           NULL,        expand,           GRAPH,    false), /* makes reductions of its own */
    PASS("split-reductions", NULL,        split_reductions, GRAPH,    false), /* leaves one axis for fusion to sweep */
    PASS("fuse",             "fused",     fuse,             STAGE,    true),
    PASS("chain",            NULL,        chain,            STAGE,    true),  /* so that no scores are planned */
    PASS("plan-memory",      NULL,        plan_memory,      STAGE,    true),  /* fusion decides what needs memory */
    PASS("lower",            "kernels",   lower,            KERNELS,  false),
    PASS("emit-llvm",        NULL,        emit_llvm,        LLVM,     false), /* also packs constant weights */
    PASS("optimize-llvm",    "llvm",      optimize_llvm,    LLVM,     false),
    PASS("generate-ptx",     "ptx",       generate_ptx,     PTX,      false),
    PASS("generate-code",    "asm",       generate_code,    ASSEMBLY, false),
};
/* clang-format on */

const tg_pass_info *tg_pass_at(int index) { return index < TG_COUNT(pipeline) ? &pipeline[index].info : NULL; }

/* Steps through a list of names separated by commas. Returns the next one's length, or 0 at the end. */
static size_t next_name(const char **list, size_t previous_length) {
    *list += previous_length;
    *list += strspn(*list, ", ");
    return strcspn(*list, ", ");
}

static bool names_equal(const char *name, const char *chars, size_t length) {
    return name && strlen(name) == length && strncmp(name, chars, length) == 0;
}

static bool is_disabled(const compilation *c, const char *name) {
    const char *list = c->settings->disable ? c->settings->disable : "";
    for (size_t length = next_name(&list, 0); length; length = next_name(&list, length))
        if (names_equal(name, list, length)) return true;
    return false;
}

typedef enum purpose { TO_DUMP, TO_DISABLE, TO_RUN } purpose;

static bool serves(const pass *p, purpose wanted) {
    if (wanted == TO_RUN) return p->info.product == TG_GIVES_GRAPH && p->run != copy;
    return wanted == TO_DUMP || p->info.is_optional;
}

static const pass *find_pass(compilation *c, const char *name, size_t length, purpose wanted) {
    static const char *const verbs[] = {[TO_DUMP] = "dump", [TO_DISABLE] = "disable", [TO_RUN] = "run the pass"};
    tg_text choices = {.arena = c->arena};
    for (const pass *p = pipeline; p < pipeline + TG_COUNT(pipeline); p++) {
        if (!serves(p, wanted)) continue;
        const char *stage = wanted == TO_DUMP ? p->info.stage : NULL;
        if (names_equal(p->info.name, name, length) || names_equal(stage, name, length)) return p;
        tg_text_printf(&choices, "%s%s", choices.length ? ", " : "", p->info.name);
        if (stage) tg_text_printf(&choices, " (%s)", stage);
    }
    tg_throw(c->arena->trap, TG_INVALID_ARGUMENT, "cannot %s \"%.*s\": choose from %s", verbs[wanted], (int)length,
             name, tg_text_string(&choices));
}

void tg_report_pass(const tg_compile_settings *settings, const char *name, double start_seconds) {
    if (settings->on_pass) settings->on_pass(settings->user, name, tg_now_seconds() - start_seconds);
}

static void run_pass(compilation *c, const pass *p) {
    double start_seconds = tg_now_seconds();
    p->run(c);
    tg_report_pass(c->settings, p->info.name, start_seconds);
    if (c->settings->verify && p->info.product == TG_GIVES_GRAPH) tg_verify(c->module);
}

static const char *print_llvm(const compilation *c) {
    const char *host = tg_emitter_print(c->emitter);
    return c->cuda ? tg_arena_printf(c->arena, "%s\n%s", host, tg_emitter_print(c->cuda->device)) : host;
}

static void run_passes(compilation *c, const pass *last) {
    tg_read_matmul_dtype(c->arena->trap, c->settings->matmul_dtype); /* even if its pass is not reached */
    const char *disabled = c->settings->disable ? c->settings->disable : "";
    for (size_t length = next_name(&disabled, 0); length; length = next_name(&disabled, length))
        find_pass(c, disabled, length, TO_DISABLE);
    for (const pass *p = pipeline; p <= last; p++) {
        run_pass(c, p);
        /* Generating code uses the module up. */
        bool is_last_llvm = p->info.product == TG_GIVES_LLVM && (p == last || p[1].info.product != TG_GIVES_LLVM);
        if (c->is_inspected && is_last_llvm) c->llvm = print_llvm(c);
    }
}

static tg_lowered lower_through(compilation *c, const char *last) {
    run_passes(c, find_pass(c, last, strlen(last), TO_DUMP));
    tg_lowered lowered = {c->module, c->stage, c->emitter, tg_describe_signature(c->arena, c->module), c->object};
    lowered.parts.constants = c->host->constants.items;
    lowered.parts.constant_count = c->host->constants.count;
    lowered.parts.slot_count = c->cuda ? c->cuda->slot_count : c->slot_count;
    if (c->cuda) {
        tg_device_code code = {c->placement.ordinal, c->ptx, c->cuda->entries.items, c->cuda->entries.count,
                               c->placement.gpu->experiments};
        lowered.parts.device = tg_arena_copy(c->arena, &code, sizeof code);
    }
    return lowered;
}

tg_lowered tg_lower_to_llvm(tg_arena *arena, const tg_module *source, const tg_compile_settings *settings,
                            tg_placement placement) {
    return lower_through(&(compilation){arena, source, settings, .placement = placement}, "generate-ptx");
}

tg_lowered tg_lower_to_object(tg_arena *arena, const tg_module *source, const tg_compile_settings *settings,
                              tg_placement placement) {
    return lower_through(&(compilation){arena, source, settings, .placement = placement}, "generate-code");
}

static tg_snapshot take_snapshot(const compilation *c, const pass *last) {
    const tg_target *gpu = c->placement.gpu;
    const char *cpu =
        strcmp(c->placement.cpu->name, "native") == 0 ? tg_native_level(c->arena) : c->placement.cpu->name;
    return (tg_snapshot){.pass = &last->info,
                         .module = c->module,
                         .can_be_evaluated = last->info.product == TG_GIVES_GRAPH && tg_join_ports(c->module),
                         .stage = c->stage,
                         .kernels = c->kernels,
                         .llvm = c->llvm,
                         .ptx = c->ptx,
                         .assembly = c->object.bytes,
                         .target = gpu ? tg_arena_printf(c->arena, "sm_%d", gpu->sm) : cpu,
                         .runs_here = c->placement.cpu->runs_here};
}

tg_snapshot tg_snapshot_at(tg_arena *arena, const tg_module *source, const tg_compile_settings *settings,
                           const char *stage) {
    compilation c = {arena, source, settings, .is_inspected = true};
    const pass *last = find_pass(&c, stage, strlen(stage), TO_DUMP);
    c.placement = tg_place_for_dump(arena, settings, last->info.product == TG_GIVES_PTX);
    run_passes(&c, last);
    return take_snapshot(&c, last);
}

tg_snapshot tg_snapshot_after(tg_arena *arena, const tg_module *source, const tg_compile_settings *settings,
                              const char *passes) {
    tg_compile_settings all_enabled = *settings;
    all_enabled.disable = NULL;
    all_enabled.check_numerics = true;
    compilation c = {arena, source, &all_enabled, .is_inspected = true};
    c.placement = tg_place_for_dump(arena, settings, false);
    const pass *last = pipeline;
    run_pass(&c, last);
    for (size_t length = next_name(&passes, 0); length; length = next_name(&passes, length)) {
        last = find_pass(&c, passes, length, TO_RUN);
        if (last->run != check_numerics && last->run != split_pairs) split_pairs(&c); /* which it relies on */
        run_pass(&c, last);
    }
    return take_snapshot(&c, last);
}
