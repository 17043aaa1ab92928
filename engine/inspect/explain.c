/* tg_explain(): the page of page/, with the compiler's state and a profile as its data. */
#include <string.h>
#include <tengra/inspect.h>

#include "engine/compile.h"
#include "engine/inspect/frame.h"
#include "engine/inspect/json.h"
#include "engine/inspect/page.h"
#include "engine/inspect/trial.h"
#include "engine/profile/profile.h"
#include "ir/support/output.h"
#include "runtime/context.h"
#include "runtime/watch.h"

typedef struct explainer {
    tg_arena *arena;
    const tg_module *module;
    tg_compile_settings settings;
    tg_snapshot snapshot;
    tg_feed feed;

    tg_run_facts facts;
    const tg_profile_summary *summary;
    const tg_context *context;
} explainer;

static void destroy_profile(void *profile) { tg_profile_destroy(profile); }

static void run(explainer *e, tg_context *context) {
    tg_status status = tg_context_run(context);
    if (status != TG_OK) tg_throw(e->arena->trap, status, "cannot profile the model: %s", tg_context_error(context));
}

/* The first run warms up, and tells how many more fit in the time. */
static void measure(explainer *e) {
    enum { FEWEST_RUNS = 3, MOST_RUNS = 100 };
    static const double budget_seconds = 0.5;
    tg_error *error = &e->arena->trap->error;
    tg_profile *profile = tg_profile_create(TG_OPTIONS(tg_profile_options, .allocator = &e->arena->allocator), error);
    if (!profile) tg_rethrow(e->arena->trap);
    tg_arena_defer(e->arena, destroy_profile, profile);
    tg_compile_settings settings = e->settings;
    settings.recorder = tg_recorder_of(profile);
    settings.on_pass = NULL;
    tg_context *context = tg_trial_open(e->arena, e->module, &settings, &e->feed);
    run(e, context);
    tg_profile_reset(profile);
    double start_seconds = tg_now_seconds();
    for (int i = 0; i < FEWEST_RUNS || (i < MOST_RUNS && tg_now_seconds() - start_seconds < budget_seconds); i++)
        run(e, context);
    e->summary = tg_profile_read(profile, error);
    if (!e->summary) tg_rethrow(e->arena->trap);
    e->facts.sites = tg_profile_every_site(profile);
    e->context = context;
}

static void find_sizes(explainer *e) {
    const tg_module *module = e->snapshot.module;
    int64_t *symbols = TG_NEW(e->arena, int64_t, module->sizes.symbols.count);
    for (int i = 0; i < module->sizes.symbols.count; i++) symbols[i] = -1;
    for (int i = 0; i < e->context->parts->input_count; i++) {
        const tg_tensor *input = e->context->inputs[i];
        for (int axis = 0; axis < input->rank; axis++)
            tg_match_input_size(module->main->inputs.items[i]->type.shape.dims[axis], input->dims[axis], symbols);
    }
    e->facts.symbols = symbols;
}

static const char *why_no_profile(const explainer *e, bool is_wanted, bool has_inputs) {
    if (!is_wanted) return "The model was not run.";
    if (!has_inputs) return "The model was given no inputs, so it was not run.";
    if (e->snapshot.ptx) return "This page has times only for the CPU. For a GPU, use tengra bench --profile.";
    return e->snapshot.runs_here ? NULL : "This machine cannot run code for that CPU.";
}

static void add_run(const explainer *e, json_object *json) {
    tg_arena *arena = e->arena;
    json_object *sizes = tg_json_add(arena, json, "sizes", json_object_new_array());
    const tg_sizes *all = &e->snapshot.module->sizes;
    for (int i = 0; e->facts.symbols && i < all->symbols.count; i++)
        if (e->facts.symbols[i] >= 0)
            tg_json_add_text(arena, sizes, NULL,
                             tg_arena_printf(arena, "%s = %lld", tg_size_string(arena, all->symbols.items[i]),
                                             (long long)e->facts.symbols[i]));
    if (!e->summary) return;
    tg_json_add(arena, json, "runs", json_object_new_int64(e->summary->runs));
    tg_json_add(arena, json, "seconds", json_object_new_double(e->summary->seconds));
    tg_json_add(arena, json, "threads", json_object_new_int(tg_context_threads(e->context)));
}

typedef struct request {
    tg_feed feed;
    const char *path;
    const tg_explain_options *options;
} request;

static void explain(tg_arena *arena, const tg_module *module, void *argument) {
    const request *r = argument;
    tg_explain_options options;
    tg_read_options_or_throw(arena, &options, sizeof options, r->options);
    explainer e = {arena, module, tg_read_compile_options(arena->trap, options.compile), .feed = r->feed};
    if (!r->path) tg_throw(arena->trap, TG_INVALID_ARGUMENT, "the path is NULL");
    if (e.settings.eager) tg_throw(arena->trap, TG_INVALID_ARGUMENT, "eager mode has no kernels to explain");
    tg_output_file *file = tg_output_open(arena, r->path);
    e.feed.running = (tg_context_options){
        .threads = options.threads, .should_stop = options.should_stop, .should_stop_user = options.should_stop_user};
    e.snapshot = tg_snapshot_at(arena, module, &e.settings, "asm");

    bool has_inputs = e.feed.count || e.snapshot.module->main->inputs.count == e.snapshot.module->variable_ports.count;
    const char *excuse = why_no_profile(&e, !options.no_profile, has_inputs);
    tg_compile_settings no_code = {.eager = true, .shapes = e.settings.shapes, .shape_count = e.settings.shape_count};
    if (!excuse)
        measure(&e);
    else if (has_inputs)
        e.context = tg_trial_open(arena, module, &no_code, &e.feed);
    if (e.context) find_sizes(&e);

    json_object *json = tg_describe_snapshot(arena, &e.snapshot, &e.facts);
    tg_json_add_text(arena, json, "title", options.title ? options.title : "Model");
    tg_json_add_text(arena, json, "version", tg_version());
    tg_json_add_text(arena, json, "why_no_profile", excuse);
    add_run(&e, json);
    static const char mark[] = "@data@";
    const char *page = tg_report_page, *at = strstr(page, mark);
    tg_text text = {.arena = arena};
    tg_text_append(&text, page, (size_t)(at - page));
    tg_print_json(&text, json, false);
    tg_text_printf(&text, "%s", at + strlen(mark));
    tg_output_write(file, text.chars, text.length);
    tg_output_commit(file);
}

tg_status tg_explain(const tg_graph *graph, int count, const char *const *names, tg_tensor *const *inputs,
                     const char *path, const tg_explain_options *options, tg_error *error) {
    return tg_inspect(graph, explain, &(request){{count, names, .tensors = inputs}, path, options}, error);
}
