/* Everything is linked as LLVM IR, so that the library keeps only what it reaches and shows only its own names. The
 * object is emitted for the oldest CPU of the architecture, and each generated function names the CPU that it is for.
 */
#include "codegen/aot/library.h"

#include "codegen/experiments.h"
#include <inttypes.h>
#include <string.h>

#include "codegen/aot/interface.h"
#include "codegen/aot/system.h"
#include "codegen/llvm/link.h"
#include "codegen/pipeline.h"
#include "runtime/abi.h"
#include "runtime/library/image.h"

typedef struct builder {
    tg_arena *arena;
    const tg_export_request *request;
    const char *prefix;
    tg_system system;
    const tg_target **levels; /* best first */
    const tg_target *gpu;
    tg_emitter *e;
    tg_bundle *bundle;
    tg_library library;
} builder;

static void set_name(LLVMValueRef value, const char *name) { LLVMSetValueName2(value, name, strlen(name)); }

/* With its dot, it cannot equal a name in anyone's C code. */
static const char *private_symbol(const builder *b, const char *name) {
    return tg_arena_printf(b->arena, "%s_tengra.%s", b->prefix, name);
}

/* ---- The functions ---- */

static const char *features_of(tg_arena *arena, const tg_target *cpu) {
    return tg_arena_own_message(arena, LLVMGetTargetMachineFeatureString(cpu->machine));
}

static void pin_to_cpu(tg_emitter *e) {
    const char *cpu = tg_arena_own_message(e->arena, LLVMGetTargetMachineCPU(e->target->machine));
    const char *features = features_of(e->arena, e->target);
    for (LLVMValueRef function = LLVMGetFirstFunction(e->module); function; function = LLVMGetNextFunction(function)) {
        if (LLVMIsDeclaration(function)) continue;
        LLVMAddTargetDependentFunctionAttr(function, "target-cpu", cpu);
        LLVMAddTargetDependentFunctionAttr(function, "target-features", features);
    }
}

static const char *entry_symbol(const builder *b, int function, int level) {
    return tg_arena_printf(b->arena, "%s.%s", b->request->functions[function].name, b->levels[level]->name);
}

static tg_program_parts add_code(builder *b, tg_arena *arena, int function, int level) {
    const tg_export_request *request = b->request;
    tg_compile_settings settings =
        tg_settings_for_function(arena, &request->settings, request->functions, request->function_count, function);
    tg_placement placement = {b->levels[level], b->gpu, b->gpu ? 0 : TG_HOST};
    tg_lowered lowered = tg_lower_to_llvm(arena, request->functions[function].module, &settings, placement);
    pin_to_cpu(lowered.emitter);
    set_name(LLVMGetNamedFunction(lowered.emitter->module, TG_ENTRY_NAME), entry_symbol(b, function, level));
    tg_emitter_link(b->e, lowered.emitter);
    b->e->used_services |= lowered.emitter->used_services;
    return lowered.parts;
}

/* Every level has the same constants, so only the first one's are kept. */
static void add_function(builder *b, int function) {
    const tg_named_module *source = &b->request->functions[function];
    tg_program_parts parts = add_code(b, b->arena, function, 0);
    tg_bundle_add(b->bundle, source->name, source->module, tg_arena_copy(b->arena, &parts, sizeof parts));
    tg_bundle_add_variables(b->bundle);
    if (!b->request->weights && b->bundle->weights_bytes > TG_MOST_EMBEDDED_BYTES)
        tg_throw(b->arena->trap, TG_UNSUPPORTED,
                 "the weights take at least %" PRId64 " bytes, and a library can embed only 1 GB: "
                 "put them in a file with --weights FILE (tg_export_options.weights)",
                 b->bundle->weights_bytes);

    tg_arena *scratch = tg_arena_child(b->arena);
    for (int level = 1; level < b->system.cpu_count; level++) {
        add_code(b, scratch, function, level);
        tg_arena_deinit(scratch);
    }
}

static const char *describe_target(const builder *b) {
    tg_text text = {.arena = b->arena};
    tg_text_printf(&text, "%s (", b->system.triple);
    for (int i = 0; i < b->system.cpu_count; i++) tg_text_printf(&text, "%s%s", i ? ", " : "", b->system.cpus[i]);
    if (b->gpu) tg_text_printf(&text, "; cuda %s%s", b->gpu->name, b->gpu->allows_tf32 ? ", tf32" : "");
    if (b->gpu && b->gpu->experiments)
        tg_text_printf(&text, ", experimental %s", tg_experiments_print(b->arena, b->gpu->experiments));
    tg_dtype matmul_dtype = tg_read_matmul_dtype(b->arena->trap, b->request->settings.matmul_dtype);
    if (matmul_dtype != TG_F32) tg_text_printf(&text, "; matmuls in %s", tg_dtype_name(matmul_dtype));
    tg_text_printf(&text, ")");
    return tg_text_string(&text);
}

/* ---- The image ---- */

static LLVMValueRef add_constant(tg_emitter *e, LLVMValueRef value) {
    LLVMValueRef global = LLVMAddGlobal(e->module, LLVMTypeOf(value), "");
    LLVMSetInitializer(global, value);
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    LLVMSetAlignment(global, sizeof(int64_t));
    return global;
}

static LLVMValueRef add_bytes(tg_emitter *e, const char *bytes, size_t size_bytes) {
    return add_constant(e, LLVMConstStringInContext2(e->context, bytes, size_bytes, true));
}

static LLVMValueRef add_string(tg_emitter *e, const char *string) {
    return string ? add_bytes(e, string, strlen(string) + 1) : LLVMConstNull(e->pointer);
}

static LLVMValueRef add_words(tg_emitter *e, LLVMValueRef *words, int count) {
    return add_constant(e, LLVMConstStructInContext(e->context, words, (unsigned)count, false));
}

/* The address of something that is defined elsewhere in the library, or NULL if `symbol` is. */
static LLVMValueRef refer_to(tg_emitter *e, const char *symbol) {
    if (!symbol) return LLVMConstNull(e->pointer);
    LLVMValueRef global = LLVMAddGlobal(e->module, e->i8, symbol);
    LLVMSetVisibility(global, LLVMHiddenVisibility);
    return global;
}

#define WORD(type, field) (offsetof(type, field) / sizeof(int64_t))
#define WORDS(type) ((int)(sizeof(type) / sizeof(int64_t)))

static LLVMValueRef add_levels(const builder *b) {
    LLVMValueRef levels[TG_MOST_CPUS][WORDS(tg_cpu_level)];
    for (int i = 0; i < b->system.cpu_count; i++) {
        levels[i][WORD(tg_cpu_level, name)] = add_string(b->e, b->levels[i]->name);
        levels[i][WORD(tg_cpu_level, features)] = add_string(b->e, features_of(b->arena, b->levels[i]));
    }
    return add_words(b->e, levels[0], b->system.cpu_count * WORDS(tg_cpu_level));
}

static LLVMValueRef add_entries(const builder *b) {
    int levels = b->system.cpu_count, count = b->request->function_count * levels;
    LLVMValueRef *entries = TG_NEW(b->arena, LLVMValueRef, count);
    for (int i = 0; i < count; i++)
        entries[i] = LLVMGetNamedFunction(b->e->module, entry_symbol(b, i / levels, i % levels));
    return add_words(b->e, entries, count);
}

static void add_image(const builder *b) {
    tg_emitter *e = b->e;
    tg_text manifest = tg_manifest_encode(b->arena, &b->library.manifest);
    LLVMValueRef words[WORDS(tg_library_image)];
    words[WORD(tg_library_image, format)] = tg_i64(e, TG_IMAGE_FORMAT);
    words[WORD(tg_library_image, manifest)] = add_bytes(e, manifest.chars, manifest.length);
    words[WORD(tg_library_image, manifest_bytes)] = tg_i64(e, (int64_t)manifest.length);
    words[WORD(tg_library_image, weights)] = refer_to(e, b->library.archive.weights_symbol);
    words[WORD(tg_library_image, weights_name)] = add_string(e, b->request->weights);
    words[WORD(tg_library_image, levels)] = add_levels(b);
    words[WORD(tg_library_image, level_count)] = tg_i64(e, b->system.cpu_count);
    words[WORD(tg_library_image, entries)] = add_entries(b);
    words[WORD(tg_library_image, backend)] = refer_to(e, b->gpu ? "tg_cuda_backend" : NULL);
    LLVMValueRef image = add_words(e, words, TG_COUNT(words));
    set_name(image, TG_IMAGE_NAME);
    LLVMSetLinkage(image, LLVMExternalLinkage);
}

/* ---- What the library shows ---- */

/* The table alone would keep them, and all that they reach. */
static void drop_unused_services(const tg_emitter *e, LLVMModuleRef runtime) {
    LLVMValueRef table = LLVMGetNamedGlobal(runtime, "tg_cpu_services"), all = LLVMGetInitializer(table);
    LLVMValueRef kept[WORDS(tg_services)];
    for (int word = 0; word < TG_COUNT(kept); word++)
        kept[word] = e->used_services >> word & 1 ? LLVMGetOperand(all, (unsigned)word) : LLVMConstNull(e->pointer);
    LLVMSetInitializer(table, LLVMConstNamedStruct(LLVMTypeOf(all), kept, TG_COUNT(kept)));
}

static void add_runtime(const builder *b, const tg_symbol_list *interface) {
    LLVMModuleRef runtime = tg_emitter_parse(b->e, b->system.runtime->bytes, b->system.runtime->size_bytes);
    for (int i = 0; i < interface->count; i++)
        if (LLVMGetNamedFunction(runtime, interface->items[i]))
            tg_throw(b->arena->trap, TG_INVALID_ARGUMENT,
                     "the library would define %s, which it needs from the C library: give it another name",
                     interface->items[i]);
    drop_unused_services(b->e, runtime);
    tg_emitter_link_module(b->e, runtime);
}

static void internalize(LLVMValueRef first, LLVMValueRef (*next)(LLVMValueRef)) {
    for (LLVMValueRef value = first; value; value = next(value))
        if (!LLVMIsDeclaration(value) && LLVMGetLinkage(value) == LLVMExternalLinkage)
            LLVMSetLinkage(value, LLVMInternalLinkage);
}

/* A string that the linker may merge needs a symbol of its own, which takes more room than merging saves. */
static void keep_strings_apart(LLVMModuleRef module) {
    for (LLVMValueRef global = LLVMGetFirstGlobal(module); global; global = LLVMGetNextGlobal(global))
        LLVMSetUnnamedAddress(global, LLVMNoUnnamedAddr);
}

static void expose(builder *b, LLVMValueRef value, LLVMVisibility visibility) {
    size_t length;
    const char *name = LLVMGetValueName2(value, &length);
    TG_PUSH(b->arena, &b->library.archive.symbols, tg_arena_printf(b->arena, "%.*s", (int)length, name));
    LLVMSetLinkage(value, LLVMExternalLinkage);
    LLVMSetVisibility(value, visibility);
}

static void show_only(builder *b, const tg_symbol_list *interface) {
    LLVMModuleRef module = b->e->module;
    internalize(LLVMGetFirstFunction(module), LLVMGetNextFunction);
    internalize(LLVMGetFirstGlobal(module), LLVMGetNextGlobal);
    for (int i = 0; i < interface->count; i++)
        expose(b, LLVMGetNamedFunction(module, interface->items[i]), LLVMDefaultVisibility);

    LLVMValueRef image = LLVMGetNamedGlobal(module, TG_IMAGE_NAME);
    set_name(image, private_symbol(b, "image"));
    expose(b, image, LLVMHiddenVisibility);
    /* Every shared library has this one name, for loaders. Its own code never uses it, so none can be interposed. */
    if (b->request->shared)
        expose(b, LLVMAddAlias2(module, LLVMGlobalGetValueType(image), 0, image, "tengra_library_image"),
               LLVMDefaultVisibility);
}

tg_library tg_library_compile(tg_arena *arena, const tg_export_request *request, const char *prefix) {
    builder b = {arena, request, prefix, .gpu = tg_gpu_for_library(arena, &request->settings)};
    b.system = tg_system_choose(arena, request->target, request->settings.cpu, b.gpu != NULL);
    b.levels = TG_NEW(arena, const tg_target *, b.system.cpu_count);
    for (int i = 0; i < b.system.cpu_count; i++)
        b.levels[i] = tg_target_create_cpu(arena, b.system.cpus[b.system.cpu_count - 1 - i]);
    b.e = tg_emitter_create(arena, tg_target_create_cpu(arena, b.system.baseline));
    b.bundle = tg_arena_copy(arena, &(tg_bundle){.arena = arena}, sizeof *b.bundle);
    for (int i = 0; i < request->function_count; i++) add_function(&b, i);

    bool embeds_weights = !request->weights && b.bundle->weights_bytes > 0;
    b.library = (tg_library){b.system.triple,
                             tg_bundle_manifest(b.bundle, describe_target(&b)),
                             {.name = prefix,
                              .elf_machine = b.system.elf_machine,
                              .weights_symbol = embeds_weights ? private_symbol(&b, "weights") : NULL,
                              .bundle = b.bundle}};
    add_image(&b);
    tg_symbol_list interface = tg_interface_emit(b.e, prefix, &b.library.manifest);
    add_runtime(&b, &interface);
    show_only(&b, &interface);
    tg_emitter_run_passes(b.e, "globaldce");
    keep_strings_apart(b.e->module);
    b.library.archive.code = tg_emitter_generate(b.e, LLVMObjectFile);
    return b.library;
}
