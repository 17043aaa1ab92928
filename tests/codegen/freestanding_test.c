/* Random graphs become objects for microcontrollers, which must need no library and hold no writable data. */
#include "codegen/aot/freestanding.h"

#include <llvm-c/Object.h>
#include <string.h>

#include "ir/support/text.h"
#include "tests/codegen/random_experiment.h"
#include "tests/codegen/random_graph.h"

static const struct {
    const char *triple, *cpu;
} cores[] = {
    {"thumbv7m-none-eabi", "cortex-m3"},
    {"thumbv7em-none-eabi", "cortex-m4"},
    {"thumbv7em-none-eabi", "cortex-m7"},
    {"thumbv7em-none-eabihf", "cortex-m4"},
    {"thumbv7em-none-eabihf", "cortex-m7"},
    {"thumbv8m.main-none-eabi", "cortex-m33"},
    {"thumbv8m.main-none-eabihf", "cortex-m33"},
    {"riscv32-unknown-elf", "rv32imac"},
    {"riscv32-unknown-elf", "rv32imafc"},
    {"riscv32-unknown-elf", "rv32gc"},
    {"riscv64-unknown-elf", "rv64imac"},
    {"riscv64-unknown-elf", "rv64gc"},
    {"x86_64-linux-gnu", "x86-64"},
    {"aarch64-linux-gnu", "aarch64"},
};

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

/* Helpers start with two underscores. So do some that libgcc lacks: those for halves, memory and overflow. */
static bool is_helper(const char *name) {
    static const char *const absent[] = {"hf", "bf", "2h", "h2", "mem", "mulo"};
    for (int i = 0; i < TG_COUNT(absent); i++)
        if (strstr(name, absent[i])) return false;
    return starts_with(name, "__");
}

static void assert_self_contained(tg_object object) {
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(object.bytes, object.size_bytes, "", false);
    char *why = NULL;
    LLVMBinaryRef file = LLVMCreateBinary(buffer, NULL, &why);
    ck_assert_msg(file, "%s", why);
    LLVMSectionIteratorRef section = LLVMObjectFileCopySectionIterator(file);
    LLVMSymbolIteratorRef symbol = LLVMObjectFileCopySymbolIterator(file);
    for (; !LLVMObjectFileIsSectionIteratorAtEnd(file, section); LLVMMoveToNextSection(section)) {
        static const char *const writable[] = {".data", ".bss", ".sdata", ".sbss", ".got"};
        const char *name = LLVMGetSectionName(section);
        for (int i = 0; name && i < TG_COUNT(writable); i++) ck_assert_msg(!starts_with(name, writable[i]), "%s", name);
    }
    for (; !LLVMObjectFileIsSymbolIteratorAtEnd(file, symbol); LLVMMoveToNextSymbol(symbol)) {
        const char *name = LLVMGetSymbolName(symbol);
        LLVMMoveToContainingSection(section, symbol);
        bool is_undefined = LLVMObjectFileIsSectionIteratorAtEnd(file, section) && strcmp(name, "tengra") != 0;
        ck_assert_msg(!is_undefined || is_helper(name), "needs %s", name);
    }
    LLVMDisposeSymbolIterator(symbol);
    LLVMDisposeSectionIterator(section);
    LLVMDisposeBinary(file);
    LLVMDisposeMemoryBuffer(buffer);
}

typedef struct experiment {
    int seed;
    tg_trap trap;
    random_graph graph;
} experiment;

static const char *shape_option(random_graph *graph, int input) {
    const tg_tensor *tensor = random_graph_input(graph, 0, input);
    tg_text text = {.arena = &graph->module.arena};
    tg_text_printf(&text, "%s=", graph->module.main->inputs.items[input]->text);
    for (int axis = 0; axis < tg_tensor_rank(tensor); axis++)
        tg_text_printf(&text, "%s%lld", axis ? "x" : "", (long long)tg_tensor_dims(tensor)[axis]);
    return tg_text_string(&text);
}

static bool takes_sizes_from_data(const tg_region *region) {
    for (int id = 0; id < region->nodes.count; id++) {
        const tg_node *node = region->nodes.items[id];
        if (node->op == TG_OP_WHILE || (node->op != TG_OP_INPUT && node->binding_count)) return true;
        for (int i = 0; i < node->region_count; i++)
            if (takes_sizes_from_data(node->regions[i])) return true;
    }
    return false;
}

static void compile(void *argument) {
    experiment *x = argument;
    tg_allocator allocator = tg_allocator_or_default(NULL);
    tg_module *module = &x->graph.module;
    for (uint64_t seed = (uint64_t)x->seed;; seed += UINT32_MAX) {
        random_graph_make(&x->graph, seed, &allocator, &x->trap);
        if (!takes_sizes_from_data(module->main)) break;
        tg_module_deinit(module);
    }
    int count = module->main->inputs.count, core = x->seed % TG_COUNT(cores);
    const char **shapes = TG_NEW(&module->arena, const char *, count);
    for (int i = 0; i < count; i++) shapes[i] = shape_option(&x->graph, i);
    tg_compile_settings settings = {.cpu = cores[core].cpu, .shapes = shapes, .shape_count = count};
    const tg_named_module functions[] = {{"first", module}, {"second", module}};
    int function_count = x->seed % 5 ? 1 : 2;
    tg_freestanding made =
        tg_compile_freestanding(&module->arena, "model", functions, function_count, cores[core].triple, &settings);
    assert_self_contained(made.object);
    ck_assert((strstr(made.header, "model_second(") != NULL) == (function_count == 2));
}

START_TEST(a_random_graph_needs_only_helpers) {
    experiment x = {.seed = _i};
    tg_status status = tg_try(&x.trap, compile, &x);
    /* An argmax over no elements fails at the run, or here once its size is fixed. */
    bool is_refuted = status == TG_INVALID_ARGUMENT && strstr(x.trap.error.message, "is empty");
    ck_assert_msg(status == TG_OK || is_refuted, "seed %d: %s", _i, x.trap.error.message);
    tg_arena_deinit(&x.graph.module.arena);
}
END_TEST

void add_tests(TCase *tests) {
    seed_range seeds = seeds_to_run(2 * TG_COUNT(cores), 500);
    tcase_add_loop_test(tests, a_random_graph_needs_only_helpers, seeds.begin, seeds.end);
}
