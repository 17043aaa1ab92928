#include "tests/codegen/random_experiment.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "ir/text/tg.h"
#include "tests/codegen/random_graph.h"
#include "tests/support/allocators.h"

enum { SHOWN_ELEMENTS = 40 };

typedef struct experiment {
    int seed, trial;
    tg_compile_settings settings;
    const char *stage;
    tg_trap trap;
    random_graph graph;
    tg_tensor **inputs;
} experiment;

/* One way to run the graph. */
typedef struct runner {
    const char *name;
    tg_context *context;
    tg_status status;
} runner;

static tg_arena *arena_of(experiment *e) { return &e->graph.module.arena; }

static const char *module_string(tg_arena *arena, const tg_module *module, int64_t max_elements) {
    tg_text text = {.arena = arena};
    tg_module_print(&text, module, max_elements);
    return tg_text_string(&text);
}

/* A guard page ends the process, so the report is made in advance. */
static const char *report = "";
static struct sigaction usual_crash_action;

static void report_crash(int signal_number) {
    sigaction(signal_number, &usual_crash_action, NULL);
    if (write(STDERR_FILENO, report, strlen(report)) < 0) _exit(EXIT_FAILURE);
}

static void prepare_report(experiment *e) {
    tg_text text = {.arena = arena_of(e)};
    const tg_sizes *sizes = &e->graph.module.sizes;
    tg_text_printf(&text, "# seed %d\n", e->seed);
    for (int i = 0; i < sizes->symbols.count; i++) {
        tg_text_printf(&text, "# %s, by trial:", sizes->symbols.items[i]->name);
        for (int trial = 0; trial < e->graph.trial_count; trial++)
            tg_text_printf(&text, " %" PRId64, e->graph.symbols[trial][i]);
        tg_text_printf(&text, "\n");
    }
    tg_module_print(&text, &e->graph.module, SHOWN_ELEMENTS);
    report = tg_text_string(&text);
}

static void deinit_module(void *module) { tg_module_deinit(module); }
static void destroy_context(void *context) { tg_context_destroy(context); }
static void release_program(void *program) { tg_program_release(program); }

static void expect_round_trip(experiment *e) {
    e->stage = "text";
    tg_module *copy = TG_NEW(arena_of(e), tg_module, 1);
    tg_arena_defer(arena_of(e), deinit_module, copy);
    tg_module_init(copy, NULL, &e->trap);
    const char *text = module_string(arena_of(e), &e->graph.module, 0);
    tg_parse(&(tg_builder){.module = copy, .region = copy->main}, "printed.tg", text, strlen(text), NULL);
    if (strcmp(text, module_string(arena_of(e), copy, 0)) != 0)
        tg_throw(&e->trap, TG_INTERNAL, "parsed back as\n%s", module_string(arena_of(e), copy, SHOWN_ELEMENTS));
}

static tg_program *compile(experiment *e, const char *name, tg_compile_settings settings) {
    e->stage = name;
    settings.verify = true;
    tg_program *program = tg_module_compile(&e->graph.module, &settings);
    tg_arena_defer(arena_of(e), release_program, program);
    return program;
}

static runner start(experiment *e, const char *name, tg_program *program, int threads) {
    tg_context *context = tg_context_create(
        program, TG_OPTIONS(tg_context_options, .threads = threads, .allocator = &guarded_allocator), &e->trap.error);
    if (!context) tg_rethrow(&e->trap);
    tg_arena_defer(arena_of(e), destroy_context, context);
    return (runner){.name = name, .context = context};
}

static runner compile_and_start(experiment *e, const char *name, tg_compile_settings settings) {
    return start(e, name, compile(e, name, settings), 1);
}

static void run(experiment *e, runner *r) {
    const tg_region *region = e->graph.module.main;
    e->stage = r->name;
    for (int i = 0; i < region->inputs.count; i++)
        tg_context_set_input(r->context, region->inputs.items[i]->text, e->inputs[i]);
    r->status = tg_context_run(r->context);
}

static bool are_close(tg_dtype dtype, tg_number a, tg_number b, double tolerance) {
    if (!tg_dtype_is(dtype, TG_FLOAT)) return a.u == b.u;
    return a.f == b.f || (isnan(a.f) && isnan(b.f)) || fabs(a.f - b.f) <= tolerance;
}

/* A negative tolerance asks for the same bits. */
static void compare_tensors(experiment *e, const char *name, const tg_tensor *want, const tg_tensor *got,
                            double tolerance) {
    tg_dtype dtype = tg_tensor_dtype(want);
    int rank = tg_tensor_rank(want);
    if (tg_tensor_dtype(got) != dtype || tg_tensor_rank(got) != rank ||
        memcmp(tg_tensor_dims(got), tg_tensor_dims(want), (size_t)rank * sizeof(int64_t)) != 0)
        tg_throw(&e->trap, TG_INTERNAL, "%s has the wrong type", name);
    size_t width = tg_dtype_size(dtype);
    const char *want_data = tg_tensor_data(want), *got_data = tg_tensor_data(got);
    for (int64_t i = 0; i < tg_tensor_element_count(want); i++) {
        if (memcmp(want_data + i * width, got_data + i * width, width) == 0) continue;
        tg_number a = tg_number_load(dtype, want_data, i), b = tg_number_load(dtype, got_data, i);
        if (tolerance >= 0 && dtype != TG_BOOL && are_close(dtype, a, b, tolerance)) continue;
        char want_text[TG_NUMBER_TEXT_BYTES], got_text[TG_NUMBER_TEXT_BYTES];
        tg_number_format(dtype, a, want_text);
        tg_number_format(dtype, b, got_text);
        tg_throw(&e->trap, TG_INTERNAL, "element %" PRId64 " of %s is %s, not %s (tolerance %g)", i, name, got_text,
                 want_text, fmax(tolerance, 0));
    }
}

static void run_against(experiment *e, runner *r, const runner *reference, bool same_bits) {
    run(e, r);
    const char *want_error = tg_context_error(reference->context), *got_error = tg_context_error(r->context);
    if (r->status != reference->status || strcmp(got_error, want_error) != 0)
        tg_throw(&e->trap, TG_INTERNAL, "the error is \"%s\", not \"%s\"", got_error, want_error);
    const tg_region *region = e->graph.module.main;
    for (int i = 0; r->status == TG_OK && i < region->outputs.count; i++) {
        const char *name = region->outputs.items[i].name;
        compare_tensors(e, name, tg_context_output(reference->context, name), tg_context_output(r->context, name),
                        same_bits ? -1 : e->graph.tolerances.items[i]);
    }
}

/* The only failures that the generator plants. */
static void expect_planned_outcome(experiment *e, const runner *eager) {
    const char *message = tg_context_error(eager->context);
    if (eager->status != TG_OK && !strstr(message, " at node ") && !strstr(message, "empty"))
        tg_throw(&e->trap, TG_INTERNAL, "%s", message);
}

/* Few machines can run every CPU's code, but any can show that LLVM accepts it. */
static void expect_code_for_other_cpus(experiment *e) {
    static const char *const cpus[] = {"x86-64-v4", "aarch64"};
    e->stage = cpus[e->seed / 2 % TG_COUNT(cpus)];
    tg_module_dump(&(tg_text){.arena = arena_of(e)}, &e->graph.module, "asm", &(tg_compile_settings){.cpu = e->stage});
}

static void run_experiment(void *argument) {
    experiment *e = argument;
    e->stage = "generator";
    random_graph_make(&e->graph, (uint64_t)e->seed, &guarded_allocator, &e->trap);
    prepare_report(e);
    tg_verify(&e->graph.module);
    expect_round_trip(e);
    if (!e->settings.device && e->seed % 2) expect_code_for_other_cpus(e);

    tg_compile_settings plain = e->settings;
    plain.disable = "sink-transposes,broadcast,simplify,fuse,chain,plan-memory";
    runner eager = compile_and_start(e, "eager", (tg_compile_settings){.eager = true});
    runner unfused = compile_and_start(e, "unfused", plain);
    tg_program *program = compile(e, "fused", e->settings);
    runner fused = start(e, "fused", program, 1);
    runner threaded[] = {start(e, "2 threads", program, 2), start(e, "7 threads", program, 7)};

    int input_count = e->graph.module.main->inputs.count;
    e->inputs = TG_NEW(arena_of(e), tg_tensor *, input_count);
    for (e->trial = 0; e->trial < e->graph.trial_count; e->trial++) {
        for (int i = 0; i < input_count; i++) e->inputs[i] = random_graph_input(&e->graph, e->trial, i);
        run(e, &eager);
        expect_planned_outcome(e, &eager);
        run_against(e, &unfused, &eager, false);
        run_against(e, &fused, &eager, false);
        for (int i = 0; i < TG_COUNT(threaded); i++) run_against(e, &threaded[i], &fused, true);
    }
}

void run_random_experiment(int seed, tg_compile_settings settings) {
    experiment e = {.seed = seed, .settings = settings};
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = report_crash}, &usual_crash_action);
    tg_status status = tg_try(&e.trap, run_experiment, &e);
    sigaction(SIGSEGV, &usual_crash_action, NULL);
    if (status != TG_OK) fputs(report, stderr);
    report = "";
    tg_module_deinit(&e.graph.module);
    ck_assert_msg(status == TG_OK, "seed %d, trial %d, %s for %s: %s", e.seed, e.trial, e.stage,
                  settings.arch ? settings.arch : settings.cpu, e.trap.error.message);
}

seed_range seeds_to_run(int quick_count, int full_count) {
    const char *chosen = getenv("TENGRA_TEST_SEED");
    if (!chosen) return (seed_range){0, testing_in_full() ? full_count : quick_count};
    char *rest;
    int first = (int)strtol(chosen, &rest, 10);
    return (seed_range){first, (*rest == '-' ? (int)strtol(rest + 1, NULL, 10) : first) + 1};
}
