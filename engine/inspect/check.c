/* tg_check(). On a difference it halves the graph until it has the shortest part that shows one, whose last op is the
 * first to differ. It then tries that part after each graph pass, and with each later pass switched off. */
#include <math.h>
#include <string.h>
#include <tengra/inspect.h>

#include "codegen/signature.h"
#include "codegen/snapshot.h"
#include "engine/compile.h"
#include "engine/inspect/compare.h"
#include "engine/inspect/cut.h"
#include "engine/inspect/frame.h"
#include "engine/inspect/trial.h"
#include "ir/ports.h"

typedef struct checker {
    tg_arena *arena;
    tg_feed feed;
    tg_compile_settings compiled, eager;
    tg_tolerance tolerance;
} checker;

/* A module, what the reference makes of it, and how a run differs from that. */
typedef struct finding {
    const tg_module *module;
    tg_outcome expected;
    const char *difference; /* NULL if there is none */
    int output;             /* the first that has one, or NO_OUTPUT if one of the two runs fails */
    bool *differs;          /* by output */
    double largest_error;
} finding;

enum { NO_OUTPUT = -1 };

static finding judge(const checker *c, const tg_module *module, tg_outcome expected, tg_outcome actual) {
    finding f = {module, expected, .output = NO_OUTPUT, .differs = TG_NEW(c->arena, bool, module->main->outputs.count)};
    if (!expected.failure != !actual.failure)
        f.difference = tg_arena_printf(c->arena, "only the %s run fails: %s", actual.failure ? "compiled" : "eager",
                                       tg_escaped(c->arena, actual.failure ? actual.failure : expected.failure));
    for (int i = 0; expected.tensors && actual.tensors && i < module->main->outputs.count; i++) {
        tg_comparison comparison = tg_compare(c->arena, expected.tensors[i], actual.tensors[i], c->tolerance);
        f.largest_error = fmax(f.largest_error, comparison.largest_error);
        f.differs[i] = comparison.difference;
        if (!comparison.difference || f.difference) continue;
        f.difference = comparison.difference;
        f.output = i;
    }
    return f;
}

/* Runs `version` of the module, in those settings. */
static finding try_version(const checker *c, const tg_module *module, tg_outcome expected, const tg_module *version,
                           const tg_compile_settings *settings) {
    tg_arena *scratch = tg_arena_child(c->arena);
    finding f = judge(c, module, expected, tg_trial_run(scratch, version, settings, &c->feed));
    tg_arena_deinit(scratch);
    return f;
}

static tg_outcome evaluate(const checker *c, const tg_module *module) {
    return tg_trial_run(c->arena, module, &c->eager, &c->feed);
}

static finding try_whole(const checker *c, const tg_module *module) {
    return try_version(c, module, evaluate(c, module), module, &c->compiled);
}

/* ---- The op ---- */

/* The evaluator is slow, so one run gives what every cut should: its values by id. */
static tg_tensor **evaluate_cuts(const checker *c, const tg_cuts *cuts) {
    int count = cuts->module->main->nodes.count;
    tg_nodes values = tg_values_across_any(c->arena, cuts);
    tg_outcome all = evaluate(c, tg_cut_module(c->arena, cuts->module, count, values));
    if (all.failure) tg_throw(c->arena->trap, TG_INVALID_ARGUMENT, "a second run fails: %s", all.failure);
    tg_tensor **by_id = TG_NEW(c->arena, tg_tensor *, count);
    for (int i = 0; i < values.count; i++) by_id[values.items[i]->id] = all.tensors[i];
    return by_id;
}

static finding try_cut(const checker *c, const tg_cuts *cuts, tg_tensor *const *by_id, int end) {
    tg_nodes values = tg_values_across(c->arena, cuts, end);
    tg_outcome expected = {.tensors = TG_NEW(c->arena, tg_tensor *, values.count)};
    for (int i = 0; i < values.count; i++) expected.tensors[i] = by_id[values.items[i]->id];
    const tg_module *part = tg_cut_module(c->arena, cuts->module, end, values);
    return try_version(c, part, expected, part, &c->compiled);
}

/* It looks only at what leads to the difference. */
static finding shorten(const checker *c, finding shortest) {
    tg_cuts cuts = tg_find_cuts(c->arena, shortest.module, shortest.differs);
    tg_tensor **by_id = evaluate_cuts(c, &cuts);
    for (int agrees = -1, differs = cuts.ends.count - 1; differs - agrees > 1;) {
        int middle = agrees + (differs - agrees) / 2;
        finding f = try_cut(c, &cuts, by_id, cuts.ends.items[middle]);
        if (f.difference) shortest = f;
        *(f.difference ? &differs : &agrees) = middle;
    }
    return shortest;
}

/* The node whose value differs, or for a failure the last one. */
static const tg_node *culprit_of(const finding *f) {
    if (f->output != NO_OUTPUT) return f->module->main->outputs.items[f->output].value;
    const tg_region *region = f->module->main;
    int id = region->nodes.count - 1;
    while (id > 0 && region->nodes.items[id]->op == TG_OP_INPUT) id--;
    return region->nodes.items[id];
}

/* The last cond or loop that the node's op has built. */
static const tg_node *owner_within(const tg_node *node) {
    tg_node *const *nodes = node->region->nodes.items;
    for (int id = node->id; id >= 0 && tg_is_same_op(&nodes[id]->origin, &node->origin); id--)
        if (nodes[id]->region_count) return nodes[id];
    return NULL;
}

static bool is_true(const checker *c, const tg_module *module, tg_node *predicate) {
    tg_outcome outcome = evaluate(c, tg_cut_module(c->arena, module, predicate->id + 1, (tg_nodes){&predicate, 1, 1}));
    return outcome.tensors && tg_tensor_get(outcome.tensors[0], 0) != 0;
}

/* Goes on into the branch that is taken, or a loop's first round, for as long as the difference shows there. */
static finding find_first_op(const checker *c, finding f) {
    for (;;) {
        f = shorten(c, f);
        const tg_node *owner = owner_within(culprit_of(&f));
        bool holds = owner && is_true(c, f.module, owner->in[0]);
        if (!owner || (!holds && owner->op == TG_OP_WHILE)) return f;
        finding inner = try_whole(c, tg_cut_into_region(c->arena, f.module, owner, holds ? 0 : 1));
        if (!inner.difference || inner.expected.failure) return f;
        f = inner;
    }
}

/* ---- The pass ---- */

typedef struct verdict {
    const char *pass, *evidence;
} verdict;

typedef enum answer { AGREES, DIFFERS, CANNOT_BE_EVALUATED } answer;

static answer try_after(const checker *c, const finding *f, const tg_pass_info *pass) {
    tg_arena *scratch = tg_arena_child(c->arena);
    tg_snapshot after = tg_snapshot_at(scratch, f->module, &c->compiled, pass->name);
    answer result = CANNOT_BE_EVALUATED;
    if (after.can_be_evaluated)
        result = try_version(c, f->module, f->expected, after.module, &c->eager).difference ? DIFFERS : AGREES;
    tg_arena_deinit(scratch);
    return result;
}

static bool agrees_without(const checker *c, const finding *f, const tg_pass_info *pass) {
    tg_compile_settings settings = c->compiled;
    settings.disable = tg_arena_printf(c->arena, "%s,%s", pass->name, settings.disable ? settings.disable : "");
    return !try_version(c, f->module, f->expected, f->module, &settings).difference;
}

static verdict find_pass(const checker *c, const finding *f) {
    int graph_passes = 0, passes = 0;
    for (; tg_pass_at(passes); passes++) graph_passes += tg_pass_at(passes)->product == TG_GIVES_GRAPH;
    answer after_all = try_after(c, f, tg_pass_at(graph_passes - 1));
    for (int i = 1; after_all == DIFFERS && i < graph_passes; i++)
        if (i == graph_passes - 1 || try_after(c, f, tg_pass_at(i)) == DIFFERS)
            return (verdict){tg_pass_at(i)->name, "the graph evaluates alike before it, and differently after it"};
    /* The last first, since switching off an earlier one changes what the later ones do. */
    for (int i = passes - 1; i >= (after_all == AGREES ? graph_passes : 0); i--)
        if (tg_pass_at(i)->is_optional && agrees_without(c, f, tg_pass_at(i)))
            return (verdict){tg_pass_at(i)->name, "the results agree when it is switched off"};
    return (verdict){tg_pass_at(passes - 1)->name,
                     after_all == AGREES
                         ? "the graph evaluates alike after its passes, and the kernels differ even unfused"
                         : "no pass that can be switched off is responsible"};
}

static bool works_for(const tg_group *group, const tg_origin *origin) {
    for (int i = 0; i < group->members.count; i++) {
        const tg_origin *own = &group->members.items[i]->origin;
        if (tg_is_same_op(own, origin) && own->is_gradient == origin->is_gradient) return true;
    }
    return false;
}

static void list_kernels(tg_text *list, tg_map *listed, const tg_kernels *kernels, const tg_stage *stage,
                         const tg_origin *origin) {
    for (int i = 0; i < stage->steps.count; i++) {
        const tg_step *step = &stage->steps.items[i];
        for (int branch = 0; step->node && branch < step->node->region_count; branch++)
            list_kernels(list, listed, kernels, step->branches[branch], origin);
        const tg_launch *launch =
            step->group && works_for(step->group, origin) ? tg_launch_of(kernels, step->group) : NULL;
        if (!launch) continue;
        const char *name = tg_launch_name(list->arena, launch);
        void **is_listed = tg_map_at(list->arena, listed, name, strlen(name));
        if (!*is_listed) tg_text_printf(list, "%s%s", list->length ? ", " : "", name);
        *is_listed = list;
    }
}

/* ---- The report ---- */

static const char *or_empty(const char *text) { return text ? text : ""; }

static void name_op(const checker *c, const tg_module *whole, const finding *first, tg_check_report *report,
                    tg_text *text) {
    const tg_origin *origin = &culprit_of(first)->origin;
    tg_snapshot lowered = tg_snapshot_at(c->arena, whole, &c->compiled, "kernels");
    tg_text kernels = {.arena = c->arena};
    list_kernels(&kernels, &(tg_map){0}, lowered.kernels, lowered.stage, origin);
    report->op = tg_arena_printf(c->arena, "%s%s", origin->is_gradient ? "gradient of " : "", or_empty(origin->op));
    report->place = or_empty(origin->place);
    report->kernels = tg_text_string(&kernels);
    tg_text_printf(text, "first op  %s%s%s\n          %s\n", tg_escaped(c->arena, report->op),
                   origin->place ? " at " : "", tg_escaped(c->arena, report->place), first->difference);
    if (kernels.length) tg_text_printf(text, "kernels   %s\n", kernels.chars);
}

static void investigate(const checker *c, const finding *whole, tg_check_report *report, tg_text *text) {
    const tg_region *region = whole->module->main;
    tg_text_printf(text, "Eager and compiled differ, with rtol %g and atol %g.\n", c->tolerance.rtol,
                   c->tolerance.atol);
    if (whole->output != NO_OUTPUT) {
        const tg_variable *variable = tg_variable_at_output(whole->module, whole->output);
        report->output = variable ? tg_variable_name(variable) : region->outputs.items[whole->output].name;
        tg_text_printf(text, "%-10s%s\n", variable ? "variable" : "output", tg_escaped(c->arena, report->output));
    }
    tg_text_printf(text, "          %s\n", whole->difference);
    /* A failure of the reference leaves no values to compare with, and its message names the op. */
    finding first = whole->expected.failure ? *whole : find_first_op(c, *whole);
    if (!whole->expected.failure) name_op(c, whole->module, &first, report, text);
    verdict blamed = find_pass(c, &first);
    report->pass = blamed.pass;
    tg_text_printf(text, "pass      %s: %s\n", blamed.pass, blamed.evidence);
}

typedef struct owned_report {
    tg_check_report report;
    tg_allocator allocator;
    size_t size_bytes;
    char strings[];
} owned_report;

static tg_check_report *keep_report(tg_arena *arena, tg_check_report report) {
    const char **strings[] = {&report.text, &report.output, &report.op, &report.place, &report.pass, &report.kernels};
    size_t size_bytes = sizeof(owned_report);
    for (int i = 0; i < TG_COUNT(strings); i++) size_bytes += strlen(or_empty(*strings[i])) + 1;
    owned_report *owned = tg_allocate(&arena->allocator, size_bytes, &arena->trap->error);
    if (!owned) tg_rethrow(arena->trap);
    char *next = owned->strings;
    for (int i = 0; i < TG_COUNT(strings); i++) {
        const char *given = or_empty(*strings[i]);
        *strings[i] = next;
        next = stpcpy(next, given) + 1;
    }
    owned->report = report;
    owned->allocator = arena->allocator;
    owned->size_bytes = size_bytes;
    return &owned->report;
}

void tg_check_report_destroy(tg_check_report *report) {
    if (!report) return;
    owned_report *owned = (owned_report *)report;
    tg_allocator allocator = owned->allocator;
    tg_deallocate(&allocator, owned, owned->size_bytes);
}

typedef struct request {
    tg_feed feed;
    const tg_check_options *options;
    tg_check_report *report;
} request;

static void check(tg_arena *arena, const tg_module *source, void *argument) {
    request *r = argument;
    tg_check_options options;
    tg_read_options_or_throw(arena, &options, sizeof options, r->options);
    if (!(options.rtol >= 0 && options.atol >= 0) || (options.exact && options.rtol > 0))
        tg_throw(arena->trap, TG_INVALID_ARGUMENT,
                 "rtol and atol must be at least 0, and an exact check takes no rtol");
    checker c = {arena,
                 r->feed,
                 tg_read_compile_options(arena->trap, options.compile),
                 {.eager = true},
                 {options.rtol, options.atol}};
    if (c.compiled.eager || c.compiled.check_numerics || c.compiled.recorder)
        tg_throw(arena->trap, TG_INVALID_ARGUMENT,
                 "a check takes none of the options eager, check_numerics and profile");
    const tg_module *module = tg_clone_with_shapes(arena, source, &c.compiled);
    c.compiled.shape_count = 0;
    c.compiled.no_cache = true;
    c.feed.running = (tg_context_options){
        .threads = options.threads, .should_stop = options.should_stop, .should_stop_user = options.should_stop_user};
    tg_dtype matmul_dtype = tg_read_matmul_dtype(arena->trap, c.compiled.matmul_dtype);
    if (!options.exact && options.rtol == 0)
        c.tolerance.rtol = tg_default_rtol(module->main, c.compiled.tf32, matmul_dtype);

    /* The compiled run comes first, so that wrong options do not wait for the evaluator. */
    tg_outcome actual = tg_trial_run(arena, module, &c.compiled, &c.feed), expected = evaluate(&c, module);
    if (expected.failure && actual.failure) tg_throw(arena->trap, TG_INVALID_ARGUMENT, "%s", expected.failure);
    finding whole = judge(&c, module, expected, actual);
    tg_check_report report = {!whole.difference, .rtol = c.tolerance.rtol, .largest_error = whole.largest_error};
    tg_text text = {.arena = arena};
    if (report.agrees)
        tg_text_printf(&text, "Eager and compiled agree: the largest error is %.2g, and rtol is %g.\n",
                       report.largest_error, report.rtol);
    else
        investigate(&c, &whole, &report, &text);
    report.text = text.chars;
    r->report = keep_report(arena, report);
}

tg_check_report *tg_check(const tg_graph *graph, int count, const char *const *names, tg_tensor *const *inputs,
                          const tg_check_options *options, tg_error *error) {
    request r = {{count, names, .tensors = inputs}, options, NULL};
    tg_inspect(graph, check, &r, error);
    return r.report;
}
