/* The pipeline, as one list. One loop runs it, and alone skips, times, verifies and stops at a pass. */
#include "codegen/compile.h"

#include <string.h>
#include <time.h>

#include "codegen/cpu/launch.h"
#include "codegen/cuda/launch.h"
#include "codegen/llvm/object.h"
#include "codegen/package.h"
#include "codegen/placement.h"
#include "ir/fuse/plan.h"
#include "ir/passes/passes.h"
#include "ir/text/tg.h"

/* Larger constants are dumped without their values. */
enum { DUMPED_ELEMENTS = 1024 };

typedef struct compilation {
    tg_arena arena;
    const tg_module *source;
    const tg_compile_settings *settings;
    const char *dump_stage; /* NULL when making a program */
    tg_text *dump;

    tg_placement placement;
    tg_module *module;
    tg_stage *stage;
    int slot_count;
    tg_kernels *kernels;
    tg_emitter *emitter;
    tg_host *host;
    tg_cuda_backend *cuda; /* NULL for the CPU */
    const char *ptx;
    tg_object object;
    tg_program *program;
} compilation;

static bool is_disabled(const compilation *c, const char *name);

static void broadcast(compilation *c) {
    if (!is_disabled(c, "broadcast")) tg_resolve_broadcasts(c->module);
}

static void simplify(compilation *c) {
    if (!is_disabled(c, "simplify")) tg_simplify(c->module);
}

static void copy(compilation *c) { c->module = tg_module_clone(&c->arena, c->source); }
static void split_reductions(compilation *c) { tg_split_reductions(c->module); }
static void fuse(compilation *c) { c->stage = tg_fuse(c->module, !is_disabled(c, "fuse")); }
static void lower(compilation *c) { c->kernels = tg_lower(c->module, c->stage); }

static void plan_memory(compilation *c) {
    c->slot_count = tg_plan_memory(c->module, c->stage, !is_disabled(c, "plan-memory"));
}

static void emit_llvm(compilation *c) {
    c->emitter = tg_emitter_create(&c->arena, c->placement.cpu);
    if (c->placement.gpu) c->cuda = tg_cuda_backend_create(&c->arena, c->placement.gpu);
    c->host = tg_emit_host(c->emitter, c->kernels, c->stage, c->cuda ? &c->cuda->backend : &tg_cpu_backend);
}

static void optimize_llvm(compilation *c) {
    tg_emitter_optimize(c->emitter);
    if (c->cuda) tg_emitter_optimize(c->cuda->device);
}

static void generate_ptx(compilation *c) {
    if (!c->cuda) return;
    tg_object text = tg_emitter_generate(c->cuda->device, LLVMAssemblyFile);
    c->ptx = tg_arena_printf(&c->arena, "%.*s", (int)text.size_bytes, text.bytes);
}

static void generate_code(compilation *c) {
    c->object = tg_emitter_generate(c->emitter, c->dump ? LLVMAssemblyFile : LLVMObjectFile);
}

static void load(compilation *c) {
    tg_package *package = tg_package_create(&c->arena, c->source);
    tg_package_add_constants(package, c->host->constants.items, c->host->constants.count);
    if (c->cuda)
        tg_package_add_device_code(
            package, &(tg_device_code){c->placement.ordinal, c->ptx, c->cuda->entries.items, c->cuda->entries.count});
    package->parts.slot_count = c->slot_count;
    package->parts.entry = (tg_entry_fn *)tg_jit_load(&package->arena, c->object, TG_ENTRY_NAME);
    c->program = tg_package_finish(package);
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
    {"broadcast",        NULL,        broadcast,        print_graph,    true},
    {"simplify",         "optimized", simplify,         print_graph,    true},  /* so dead uses cannot block a fusion */
    {"split-reductions", NULL,        split_reductions, print_graph,    false}, /* leaves one axis for fusion to sweep */
    {"fuse",             "fused",     fuse,             print_stage,    true},
    {"plan-memory",      NULL,        plan_memory,      print_stage,    true},  /* fusion decides what needs memory */
    {"lower",            "kernels",   lower,            print_kernels,  false},
    {"emit-llvm",        NULL,        emit_llvm,        print_llvm,     false}, /* also packs constant weights */
    {"optimize-llvm",    "llvm",      optimize_llvm,    print_llvm,     false},
    {"generate-ptx",     "ptx",       generate_ptx,     print_ptx,      false},
    {"generate-code",    "asm",       generate_code,    print_assembly, false},
    {"load",             NULL,        load,             NULL,           false},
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
    tg_text choices = {.arena = &c->arena};
    for (const pass *p = pipeline; p < pipeline + TG_COUNT(pipeline); p++) {
        if (to_dump ? !p->print : !p->optional) continue;
        const char *stage = to_dump ? p->stage : NULL;
        if (names_equal(p->name, name, length) || names_equal(stage, name, length)) return p;
        tg_text_printf(&choices, "%s%s", choices.length ? ", " : "", stage ? stage : p->name);
    }
    tg_throw(c->arena.trap, TG_INVALID_ARGUMENT, "cannot %s \"%.*s\": choose from %s", to_dump ? "dump" : "disable",
             (int)length, name, tg_text_string(&choices));
}

static double now_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void run_passes(compilation *c, const pass *last) {
    const tg_compile_settings *settings = c->settings;
    for (const pass *p = pipeline; p <= last; p++) {
        double start = now_seconds();
        p->run(c);
        if (settings->on_pass) settings->on_pass(settings->user, p->name, now_seconds() - start);
        if (settings->verify && p->print == print_graph) tg_verify(c->module);
    }
}

static void run(void *argument) {
    compilation *c = argument;
    const char *disabled = c->settings->disable ? c->settings->disable : "";
    for (size_t length = next_name(&disabled, 0); length; length = next_name(&disabled, length))
        find_pass(c, disabled, length, false);

    if (c->dump) {
        const pass *last = find_pass(c, c->dump_stage, strlen(c->dump_stage), true);
        c->placement = tg_place_for_dump(&c->arena, c->settings, last->print == print_ptx);
        run_passes(c, last);
        last->print(c);
        return;
    }
    c->placement = tg_place_here(&c->arena, c->settings);
    if (c->settings->eager) {
        tg_package *package = tg_package_create(&c->arena, c->source);
        tg_package_interpret(package, c->source);
        c->program = tg_package_finish(package);
    } else {
        run_passes(c, &pipeline[TG_COUNT(pipeline) - 1]);
    }
}

static void run_and_clean_up(compilation *c) {
    tg_trap *trap = c->source->arena.trap;
    tg_arena_init(&c->arena, &c->source->arena.allocator, trap);
    tg_status status = tg_try(trap, run, c);
    tg_arena_deinit(&c->arena);
    if (status != TG_OK) tg_rethrow(trap);
}

tg_program *tg_module_compile(const tg_module *module, const tg_compile_settings *settings) {
    compilation c = {.source = module, .settings = settings};
    run_and_clean_up(&c);
    return c.program;
}

void tg_module_dump(tg_text *text, const tg_module *module, const char *stage, const tg_compile_settings *settings) {
    run_and_clean_up(&(compilation){.source = module, .settings = settings, .dump_stage = stage, .dump = text});
}
