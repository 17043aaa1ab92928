#include "tests/soak/experiment.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <tengra/tengra.h>

#include "engine/graph.h"
#include "tests/soak/data.h"
#include "tests/soak/noise.h"
#include "tests/support/allocators.h"
#include "tests/support/test.h"

enum { MOST_NOISY_RUNS = 40, SPREADS_ALLOWED = 4, MOST_DECLARATIONS = 200, AMPLE_TRIALS = 4 };

/* What a run gave: its outputs, and then its variables. */
typedef struct answer {
    tg_status status;
    const char *error;
    tg_tensor **tensors;
} answer;

typedef struct experiment {
    const script *script;
    bool compiles;
    outcome *outcome;
    tg_trap trap;
    tg_arena arena;
    uint64_t seed;
    char cpu[16], disable[80];
    declaration declarations[MOST_DECLARATIONS];
    int declaration_count, output_count, answer_count;
    tg_graph *graph;
    tg_tensor **inputs; /* of the main region, which has those of the variables among them */
} experiment;

static _Noreturn void conclude(experiment *e, verdict found, const char *format, ...) TG_PRINTF(3);
static _Noreturn void conclude(experiment *e, verdict found, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(e->outcome->message, sizeof e->outcome->message, format, arguments);
    va_end(arguments);
    e->outcome->verdict = found;
    tg_throw(&e->trap, TG_CANCELLED, "concluded");
}

static void destroy_context(void *context) { tg_context_destroy(context); }
static void release_program(void *program) { tg_program_release(program); }
static void release_tensor(void *tensor) { tg_tensor_release(tensor); }

/* ---- Building and running ---- */

static void build(experiment *e, const script *s) {
    char seed[24];
    if (sscanf(s->text, "# seed %23s cpu %15s disable %79[a-z,-]", seed, e->cpu, e->disable) < 2)
        conclude(e, REFUSED, "the first line must be \"# seed N cpu NAME\"");
    e->seed = strtoull(seed, NULL, 10);
    e->declaration_count = 0;
    tg_text text = {.arena = &e->arena};
    for (const char *line = s->text; *line;) {
        int length = (int)strcspn(line, "\n");
        declaration *d = &e->declarations[e->declaration_count];
        bool declares = e->declaration_count < MOST_DECLARATIONS && read_declaration(line, d);
        if (declares && d->is_constant) {
            tg_text_printf(&text, "const %s: %s[%.*s] = ", d->name, tg_dtype_name(d->dtype), (int)strcspn(d->dims, "]"),
                           d->dims);
            print_data(&text, make_data(&e->arena, d, e->seed, e->seed % 8 == 0));
            tg_text_printf(&text, "\n");
        } else {
            e->declaration_count += declares;
            tg_text_printf(&text, "%.*s\n", length, line);
        }
        line += length + (line[length] == '\n');
    }
    e->graph = tg_graph_create(NULL);
    tg_arena_defer(&e->arena, tg_graph_drop, e->graph);
    tg_status status = tg_graph_parse(e->graph, script_path(), tg_text_string(&text));
    if (status != TG_OK) conclude(e, status == TG_INTERNAL ? FAILED : REFUSED, "%s", tg_graph_error(e->graph));
    e->output_count = e->graph->module.main->outputs.count;
    e->answer_count = e->output_count + e->graph->module.variables.count;
    if (!e->output_count) conclude(e, REFUSED, "there is no output");
}

static tg_program *compile(experiment *e, const tg_compile_options *options) {
    tg_program *program = tg_compile(e->graph, options);
    if (!program) conclude(e, FAILED, "%s", tg_graph_error(e->graph));
    tg_arena_defer(&e->arena, release_program, program);
    return program;
}

/* Stands for more threads than a machine may have, in an order that no pool is likely to take. */
static void run_backwards(void *user, int count, void (*task)(void *argument, int index), void *argument) {
    ((outcome *)user)->shared_kernels += count > 1;
    while (count > 0) task(argument, --count);
}

static tg_context *start(experiment *e, tg_program *program, const tg_context_options *options) {
    tg_context *context = tg_context_create(program, options, &e->trap.error);
    if (!context) tg_rethrow(&e->trap);
    tg_arena_defer(&e->arena, destroy_context, context);
    return context;
}

static tg_variable *variable_of(const experiment *e, const tg_node *input) {
    for (int i = 0; i < e->graph->module.variables.count; i++)
        if (e->graph->module.variables.items[i].input == input) return e->graph->module.variables.items[i].variable;
    return NULL;
}

static void make_inputs(experiment *e) {
    const tg_region *region = e->graph->module.main;
    e->inputs = TG_NEW(&e->arena, tg_tensor *, region->inputs.count);
    for (int i = 0; i < region->inputs.count; i++) {
        tg_variable *variable = variable_of(e, region->inputs.items[i]);
        const char *name = variable ? tg_variable_name(variable) : region->inputs.items[i]->text;
        for (const declaration *d = e->declarations; d < e->declarations + e->declaration_count; d++)
            if (!strcmp(d->name, name)) e->inputs[i] = make_data(&e->arena, d, e->seed, e->outcome->trial);
        if (!e->inputs[i]) conclude(e, REFUSED, "cannot make data for %s", name);
    }
}

static answer run(experiment *e, stage now, tg_context *context) {
    const tg_module *module = &e->graph->module;
    e->outcome->stage = now;
    for (int i = 0; i < module->main->inputs.count; i++) {
        tg_variable *variable = variable_of(e, module->main->inputs.items[i]);
        const tg_tensor *x = e->inputs[i];
        if (variable) { /* a copy that nobody else holds, so that it is written in place */
            tg_tensor *copy = tg_tensor_create(tg_tensor_dtype(x), tg_tensor_rank(x), tg_tensor_dims(x),
                                               tg_tensor_data(x), &guarded_allocator, NULL);
            tg_variable_set(variable, copy, NULL);
            tg_tensor_release(copy);
        } else {
            tg_context_set_input(context, module->main->inputs.items[i]->text, e->inputs[i]);
        }
    }
    answer a = {tg_context_run(context), tg_context_error(context), TG_NEW(&e->arena, tg_tensor *, e->answer_count)};
    if (a.status == TG_INTERNAL) conclude(e, FAILED, "%s", a.error);
    if (a.status == TG_OUT_OF_MEMORY && now == EVALUATING) conclude(e, TOO_COSTLY, "%s", a.error);
    for (int i = 0; a.status == TG_OK && i < e->answer_count; i++) {
        if (i < e->output_count) {
            a.tensors[i] = tg_context_output(context, module->main->outputs.items[i].name);
        } else {
            a.tensors[i] = tg_variable_get(module->variables.items[i - e->output_count].variable);
            tg_arena_defer(&e->arena, release_tensor, a.tensors[i]);
        }
    }
    return a;
}

/* ---- Comparing ---- */

static bool have_one_type(const tg_tensor *a, const tg_tensor *b) {
    return tg_tensor_dtype(a) == tg_tensor_dtype(b) && tg_tensor_rank(a) == tg_tensor_rank(b) &&
           !memcmp(tg_tensor_dims(a), tg_tensor_dims(b), (size_t)tg_tensor_rank(a) * sizeof(int64_t));
}

/* Each part of a complex number counts by itself. */
static int64_t part_count(const tg_tensor *x) {
    return tg_tensor_element_count(x) * (tg_dtype_is(tg_tensor_dtype(x), TG_COMPLEX) ? 2 : 1);
}

/* 0 only for the same value, and infinite for any difference that is not one between finite floats. */
static double distance(const tg_tensor *a, const tg_tensor *b, int64_t i) {
    if (tg_tensor_dtype(a) == TG_STRING) {
        tg_string x = tg_tensor_get_string(a, i), y = tg_tensor_get_string(b, i);
        return x.length == y.length && (!x.length || !memcmp(x.data, y.data, (size_t)x.length)) ? 0 : INFINITY;
    }
    tg_dtype dtype = tg_dtype_part(tg_tensor_dtype(a));
    if (dtype == TG_BOOL) return ((uint8_t *)tg_tensor_data(a))[i] == ((uint8_t *)tg_tensor_data(b))[i] ? 0 : INFINITY;
    tg_number x = tg_number_load(dtype, tg_tensor_data(a), i), y = tg_number_load(dtype, tg_tensor_data(b), i);
    if (x.u == y.u) return 0;
    if (!tg_dtype_is(dtype, TG_FLOAT)) return INFINITY;
    if (isnan(x.f) || isnan(y.f)) return isnan(x.f) && isnan(y.f) ? 0 : INFINITY;
    return x.f == y.f ? 0x1p-1074 : fabs(x.f - y.f);
}

static const char *describe(experiment *e, const tg_tensor *x, int64_t i) {
    tg_error text = {0};
    tg_dtype dtype = tg_dtype_part(tg_tensor_dtype(x));
    if (i < 0) {
        tg_error_append_type(&text, tg_tensor_dtype(x), tg_tensor_rank(x), tg_tensor_dims(x));
    } else if (tg_tensor_dtype(x) == TG_STRING) {
        tg_error_append(&text, "\"%.*s\"", (int)tg_tensor_get_string(x, i).length, tg_tensor_get_string(x, i).data);
    } else {
        tg_number_format(dtype, tg_number_load(dtype, tg_tensor_data(x), i), text.message);
    }
    return tg_arena_printf(&e->arena, "%s", text.message);
}

/* A way in which an answer is not the reference's. */
typedef struct difference {
    int tensor;       /* -1 for its error */
    int64_t position; /* -1 for the tensor's type */
    double distance;
} difference;

typedef TG_LIST(difference) differences;

static differences find_differences(experiment *e, const answer *want, const answer *got) {
    differences found = {0};
    if (want->status != got->status || strcmp(want->error, got->error) != 0)
        TG_PUSH(&e->arena, &found, ((difference){-1, -1, INFINITY}));
    for (int k = 0; want->status == TG_OK && got->status == TG_OK && k < e->answer_count; k++) {
        const tg_tensor *a = want->tensors[k], *b = got->tensors[k];
        if (!have_one_type(a, b)) {
            TG_PUSH(&e->arena, &found, ((difference){k, -1, INFINITY}));
        } else if (tg_tensor_dtype(a) == TG_STRING ||
                   memcmp(tg_tensor_data(a), tg_tensor_data(b), tg_tensor_size_bytes(a)) != 0) {
            for (int64_t i = 0, count = part_count(a); i < count; i++) {
                difference d = {k, i, distance(a, b, i)};
                if (d.distance > 0) TG_PUSH(&e->arena, &found, d);
            }
        }
    }
    return found;
}

static _Noreturn void report(experiment *e, const answer *want, const answer *got, const differences *found) {
    difference d = found->items[0];
    if (d.tensor < 0) conclude(e, DIFFERED, "the error is \"%s\", not \"%s\"", got->error, want->error);
    const tg_module *module = &e->graph->module;
    const char *name = d.tensor < e->output_count
                           ? module->main->outputs.items[d.tensor].name
                           : tg_variable_name(module->variables.items[d.tensor - e->output_count].variable);
    conclude(e, DIFFERED, "%s%s is %s, not %s (%d differences)", name,
             d.position < 0 ? "" : tg_arena_printf(&e->arena, " at %" PRId64, d.position),
             describe(e, got->tensors[d.tensor], d.position), describe(e, want->tensors[d.tensor], d.position),
             found->count);
}

/* How far a noisy run is from the reference, where the compiled one differs. */
static double spread_at(const answer *want, tg_tensor *const *noisy, difference d) {
    if ((want->status == TG_OK) != (noisy != NULL)) return INFINITY;
    if (d.tensor < 0) return 0;
    if (!have_one_type(want->tensors[d.tensor], noisy[d.tensor])) return INFINITY;
    return d.position < 0 ? 0 : distance(want->tensors[d.tensor], noisy[d.tensor], d.position);
}

static void expect_within_noise(experiment *e, stage blamed, const answer *want, const answer *got) {
    differences found = find_differences(e, want, got);
    e->outcome->stage = EVALUATING;
    for (int round = 0; found.count && round < MOST_NOISY_RUNS; round++) {
        tg_arena *scratch = tg_arena_child(&e->arena);
        /* A rounding can swallow a small change whole, so the later runs put the allowance into the noise itself. */
        double loudness = round < MOST_NOISY_RUNS / 2 ? 1 : SPREADS_ALLOWED;
        tg_tensor **noisy = evaluate_with_noise(scratch, &e->graph->module, e->inputs, (uint64_t)round, loudness);
        int kept = 0;
        for (int i = 0; i < found.count; i++) {
            double spread = spread_at(want, noisy, found.items[i]);
            if (found.items[i].distance > SPREADS_ALLOWED / loudness * spread) found.items[kept++] = found.items[i];
            e->outcome->loose_elements += isinf(spread) != 0;
        }
        found.count = kept;
        tg_arena_deinit(scratch);
    }
    e->outcome->stage = blamed;
    if (found.count) report(e, want, got, &found);
}

/* So that a noisy run gives them too. */
static void output_variables(experiment *e) {
    tg_graph *graph = e->graph;
    for (int i = 0; i < graph->module.variables.count; i++) {
        const char *name = tg_arena_printf(&e->arena, "variable %d", i);
        tg_region_add_output(&graph->builder, name, graph->module.variables.items[i].current);
    }
}

/* The evaluator and the compiler share what the ops built. With numbers for its symbols, the script builds otherwise.
 */
static answer evaluate_with_fixed_sizes(experiment *e, const script *fixed) {
    build(e, fixed);
    make_inputs(e);
    return run(e, EVALUATING, start(e, compile(e, TG_OPTIONS(tg_compile_options, .eager = true)), NULL));
}

static void conduct(void *argument) {
    experiment *e = argument;
    outcome *o = e->outcome;
    script fixed = script_with_fixed_sizes(e->script);
    bool has_symbols = fixed.length < e->script->length;
    /* A symbol says what 0 does not: what the -1 of a reshape stands for, or how many groups a convolution has. */
    bool compares_sizes = has_symbols && e->compiles && !strstr(e->script->text, "n0");
    answer with_fixed_sizes = compares_sizes ? evaluate_with_fixed_sizes(e, &fixed) : (answer){0};
    o->stage = BUILDING;
    build(e, e->script);
    tg_context *reference = start(e, compile(e, TG_OPTIONS(tg_compile_options, .eager = true)), NULL);
    if (!e->compiles) {
        make_inputs(e);
        answer only = run(e, EVALUATING, reference);
        ++*(only.status == TG_OK ? &o->value_trials : &o->error_trials);
        conclude(e, AGREED, "%s", only.error);
    }
    o->stage = COMPILING;
    tg_program *program = compile(
        e, TG_OPTIONS(tg_compile_options, .verify = true, .cpu = e->cpu, .disable = *e->disable ? e->disable : NULL));
    output_variables(e);
    const tg_allocator *guarded = &guarded_allocator;
    tg_context *alone = start(e, program, TG_OPTIONS(tg_context_options, .threads = 1, .allocator = guarded));
    tg_context *threaded[] = {start(e, program, TG_OPTIONS(tg_context_options, .threads = 2, .allocator = guarded)),
                              start(e, program,
                                    TG_OPTIONS(tg_context_options, .threads = 7, .allocator = guarded,
                                               .parallel_for = run_backwards, .parallel_for_user = o))};
    /* Smaller sizes often do not fit together, and then there is only an error to compare. */
    for (o->trial = 0; o->trial < (has_symbols ? TRIAL_COUNT : FULL_SIZE_TRIALS); o->trial++) {
        if (o->value_trials == AMPLE_TRIALS || (o->trial >= AMPLE_TRIALS && !o->value_trials)) break;
        make_inputs(e);
        answer want = run(e, EVALUATING, reference), got = run(e, RUNNING, alone);
        expect_within_noise(e, RUNNING, &want, &got);
        if (compares_sizes && o->trial == 0 && (want.status == TG_OK || with_fixed_sizes.status == TG_OK))
            expect_within_noise(e, FIXING_SIZES, &want, &with_fixed_sizes);
        for (int i = 0; i < TG_COUNT(threaded); i++) {
            answer shared = run(e, RUNNING_ON_THREADS, threaded[i]);
            differences found = find_differences(e, &got, &shared);
            if (found.count) report(e, &got, &shared, &found);
        }
        ++*(want.status == TG_OK ? &o->value_trials : &o->error_trials);
        for (int k = 0; want.status == TG_OK && k < e->answer_count; k++) o->elements += part_count(want.tensors[k]);
    }
}

void run_experiment(const script *s, bool compiles, outcome *out_outcome) {
    *out_outcome = (outcome){0};
    experiment e = {.script = s, .compiles = compiles, .outcome = out_outcome};
    tg_arena_init(&e.arena, NULL, &e.trap);
    tg_status status = tg_try(&e.trap, conduct, &e);
    if (status != TG_OK && status != TG_CANCELLED) {
        out_outcome->verdict = status == TG_OUT_OF_MEMORY ? TOO_COSTLY : FAILED;
        snprintf(out_outcome->message, sizeof out_outcome->message, "%.500s", e.trap.error.message);
    }
    tg_arena_deinit(&e.arena);
}
