/* The pipeline, as one list. One loop runs it, and alone times, verifies and stops at a pass. */
#include "codegen/pipeline.h"

#include <string.h>
#include <time.h>

#include "codegen/cpu/launch.h"
#include "codegen/cuda/launch.h"
#include "codegen/llvm/object.h"
#include "codegen/signature.h"
#include "ir/fuse/plan.h"
#include "ir/passes/passes.h"
#include "ir/text/tg.h"

/* Larger constants are dumped without their values. */
enum { DUMPED_ELEMENTS = 1024 };

typedef struct compilation {
    tg_arena *arena;
    const tg_module *source;
    const tg_compile_settings *settings;
    tg_text *dump; /* NULL when making a program */

    tg_placement placement;
    tg_module *module;
    tg_stage *stage;
    int slot_count;
    tg_kernels *kernels;
    tg_emitter *emitter;
    tg_host *host;
    tg_cuda_emitter *cuda; /* NULL for the CPU */
    const char *ptx;
    tg_object object;
} compilation;

static bool is_disabled(const compilation *c, const char *name);

static void sink_transposes(compilation *c) {
    if (!is_disabled(c, "sink-transposes")) tg_sink_transposes(c->module);
}

static void broadcast(compilation *c) {
    if (!is_disabled(c, "broadcast")) tg_resolve_broadcasts(c->module);
}

static void simplify(compilation *c) {
    if (!is_disabled(c, "simplify")) tg_simplify(c->module);
}

static void copy(compilation *c) { c->module = tg_clone_with_shapes(c->arena, c->source, c->settings); }
static void split_pairs(compilation *c) { tg_split_pairs(c->module); }
static void split_reductions(compilation *c) { tg_split_reductions(c->module); }
static void fuse(compilation *c) { c->stage = tg_fuse(c->module, !is_disabled(c, "fuse")); }
static void lower(compilation *c) { c->kernels = tg_lower(c->module, c->stage); }

static void expand(compilation *c) {
    tg_machine on_cpu = c->placement.cpu->freestanding ? TG_FOR_FREESTANDING : TG_FOR_CPU;
    tg_expand(c->module, c->placement.gpu ? TG_FOR_GPU : on_cpu);
}

static void chain(compilation *c) {
    if (!is_disabled(c, "chain") && !c->placement.gpu && !c->placement.cpu->freestanding)
        tg_chain_groups(c->module, c->stage);
}

static void plan_memory(compilation *c) {
    c->slot_count = tg_plan_memory(c->module, c->stage, !is_disabled(c, "plan-memory"));
}

static void emit_llvm(compilation *c) {
    c->emitter = tg_emitter_create(c->arena, c->placement.cpu);
    if (c->placement.gpu) c->cuda = tg_cuda_emitter_create(c->arena, c->placement.gpu);
    c->host = tg_emit_host(c->emitter, c->kernels, c->stage, c->cuda ? &c->cuda->backend : &tg_cpu_backend,
                           c->dump ? NULL : c->settings->recorder);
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
    c->object = tg_emitter_generate(c->emitter, c->dump ? LLVMAssemblyFile : LLVMObjectFile);
}

static void print_graph(compilation *c) { tg_module_print(c->dump, c->module, DUMPED_ELEMENTS); }
static void print_stage(compilation *c) { tg_stage_print(c->dump, c->stage); }
static void print_ptx(compilation *c) { tg_text_printf(c->dump, "%s", c->ptx); }
static void print_assembly(compilation *c) { tg_text_append(c->dump, c->object.bytes, c->object.size_bytes); }

static void print_llvm(compilation *c) {
    tg_text_printf(c->dump, "%s", tg_emitter_print(c->emitter));
    if (c->cuda) tg_text_printf(c->dump, "\n%s", tg_emitter_print(c->cuda->device));
}

static void print_kernels(compilation *c) {
    for (int i = 0; i < c->kernels->all.count; i++) tg_kernel_print(c->dump, c->kernels->all.items[i]);
}

typedef struct pass {
    const char *name;
    const char *stage; /* what users call the state after it */
    void (*run)(compilation *);
    void (*print)(compilation *);
    bool optional;
} pass;

/* clang-format off */
static const pass pipeline[] = {
    {"copy",             "graph",     copy,             print_graph,    false},
    {"split-pairs",      NULL,        split_pairs,      print_graph,    false}, /* no later pass knows complex numbers */
    {"sink-transposes",  NULL,        sink_transposes,  print_graph,    true},  /* while small operands are small */
    {"broadcast",        NULL,        broadcast,        print_graph,    true},
    {"simplify",         "optimized", simplify,         print_graph,    true},  /* so dead uses cannot block a fusion */
    {"expand",           NULL,        expand,           print_graph,    false}, /* makes reductions of its own */
    {"split-reductions", NULL,        split_reductions, print_graph,    false}, /* leaves one axis for fusion to sweep */
    {"fuse",             "fused",     fuse,             print_stage,    true},
    {"chain",            NULL,        chain,            print_stage,    true},  /* only the CPU has a schedule for one */
    {"plan-memory",      NULL,        plan_memory,      print_stage,    true},  /* fusion decides what needs memory */
    {"lower",            "kernels",   lower,            print_kernels,  false},
    {"emit-llvm",        NULL,        emit_llvm,        print_llvm,     false}, /* also packs constant weights */
    {"optimize-llvm",    "llvm",      optimize_llvm,    print_llvm,     false},
    {"generate-ptx",     "ptx",       generate_ptx,     print_ptx,      false},
    {"generate-code",    "asm",       generate_code,    print_assembly, false},
};
/* clang-format on */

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

/* Finds a pass that can be dumped, or one that can be disabled. */
static const pass *find_pass(compilation *c, const char *name, size_t length, bool to_dump) {
    tg_text choices = {.arena = c->arena};
    for (const pass *p = pipeline; p < pipeline + TG_COUNT(pipeline); p++) {
        if (!to_dump && !p->optional) continue;
        const char *stage = to_dump ? p->stage : NULL;
        if (names_equal(p->name, name, length) || names_equal(stage, name, length)) return p;
        tg_text_printf(&choices, "%s%s", choices.length ? ", " : "", stage ? stage : p->name);
    }
    tg_throw(c->arena->trap, TG_INVALID_ARGUMENT, "cannot %s \"%.*s\": choose from %s", to_dump ? "dump" : "disable",
             (int)length, name, tg_text_string(&choices));
}

double tg_now_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

void tg_report_pass(const tg_compile_settings *settings, const char *name, double start_seconds) {
    if (settings->on_pass) settings->on_pass(settings->user, name, tg_now_seconds() - start_seconds);
}

static void run_passes(compilation *c, const pass *last) {
    const char *disabled = c->settings->disable ? c->settings->disable : "";
    for (size_t length = next_name(&disabled, 0); length; length = next_name(&disabled, length))
        find_pass(c, disabled, length, false);
    for (const pass *p = pipeline; p <= last; p++) {
        double start_seconds = tg_now_seconds();
        p->run(c);
        tg_report_pass(c->settings, p->name, start_seconds);
        if (c->settings->verify && p->print == print_graph) tg_verify(c->module);
    }
}

static tg_lowered lower_through(compilation *c, const char *last) {
    run_passes(c, find_pass(c, last, strlen(last), true));
    tg_lowered lowered = {c->module, c->stage, c->emitter, tg_describe_signature(c->arena, c->module), c->object};
    lowered.parts.constants = c->host->constants.items;
    lowered.parts.constant_count = c->host->constants.count;
    lowered.parts.slot_count = c->slot_count;
    if (c->cuda) {
        tg_device_code code = {c->placement.ordinal, c->ptx, c->cuda->entries.items, c->cuda->entries.count};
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

void tg_dump_stage(tg_arena *arena, tg_text *text, const tg_module *source, const tg_compile_settings *settings,
                   const char *stage) {
    compilation c = {arena, source, settings, .dump = text};
    const pass *last = find_pass(&c, stage, strlen(stage), true);
    c.placement = tg_place_for_dump(arena, settings, last->print == print_ptx);
    run_passes(&c, last);
    last->print(&c);
}
