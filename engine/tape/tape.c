/* A tape's life, and recording. */
#include "engine/tape/tape.h"

#include "engine/graph.h"
#include "ir/gradient/gradient.h"

tg_tape *tg_tape_create(bool watches_variables, const tg_allocator *allocator, tg_error *error) {
    tg_tape *tape = tg_allocate_zeros(allocator, sizeof *tape, error);
    if (!tape) return NULL;
    tg_arena_init(&tape->arena, allocator, &tape->trap);
    tape->watches_variables = watches_variables;
    return tape;
}

void tg_tape_destroy(tg_tape *tape) {
    if (!tape) return;
    tg_allocator allocator = tape->arena.allocator;
    tg_arena_deinit(&tape->arena);
    tg_deallocate(&allocator, tape, sizeof *tape);
}

void tg_executor_set_tapes(tg_executor *executor, int count, tg_tape *const *tapes) {
    if (!executor) return;
    executor->tapes = tapes;
    executor->tape_count = tapes && count > 0 ? count : 0;
}

tg_variable *tg_tape_variable(const tg_tape *tape, int index) {
    return tape && index >= 0 && index < tape->variables.count ? tape->variables.items[index] : NULL;
}

static const void *address_of(tg_watched watched) {
    return watched.variable ? (const void *)watched.variable : watched.tensor;
}

static bool has_gradient(tg_watched watched) {
    return tg_has_gradient(watched.variable ? tg_variable_dtype(watched.variable) : tg_tensor_dtype(watched.tensor));
}

const tg_track *tg_tape_find(const tg_tape *tape, tg_watched watched) {
    const void *address = address_of(watched);
    return tg_map_get(&tape->tracks, (const void *)&address, sizeof address);
}

static bool follows(const tg_tape *tape, tg_watched watched) {
    return (watched.variable && tape->watches_variables && has_gradient(watched)) || tg_tape_find(tape, watched);
}

bool tg_tapes_follow(const tg_executor *executor, tg_tensor *tensor, tg_variable *variable) {
    for (int i = 0; i < executor->tape_count; i++)
        if (follows(executor->tapes[i], (tg_watched){tensor, variable})) return true;
    return false;
}

/* NULL if it can have no gradient. */
static const tg_track *follow(tg_tape *tape, tg_watched watched) {
    const tg_track *known = tg_tape_find(tape, watched);
    if (known || !has_gradient(watched)) return known;
    tg_arena *arena = &tape->arena;
    if (watched.variable)
        TG_PUSH(arena, &tape->variables, tg_arena_own_variable(arena, tg_variable_retain(watched.variable)));
    else
        tg_arena_own_tensor(arena, tg_tensor_retain(watched.tensor));
    const void *address = address_of(watched);
    tg_track *track = tg_arena_copy(arena, &(tg_track){watched, (int)tape->tracks.count}, sizeof *track);
    return *tg_map_at(arena, &tape->tracks, (const void *)&address, sizeof address) = track;
}

typedef struct entry {
    tg_tape *tape;
    tg_watched watched;
    const tg_run *run;
    const tg_custom_step *custom;
    tg_tensor *const *outputs;
    int output_count;
} entry;

static tg_status attempt(void (*body)(void *), entry *e, tg_error *error) {
    if (!e->tape) return tg_error_set(error, TG_INVALID_ARGUMENT, "the tape is NULL");
    tg_status status = tg_try(&e->tape->trap, body, e);
    if (status != TG_OK && error) *error = e->tape->trap.error;
    return status;
}

static void expect_watchable(tg_tape *tape, tg_watched watched) {
    if (!address_of(watched))
        tg_throw(&tape->trap, TG_INVALID_ARGUMENT, "a tape needs a tensor or a variable, not NULL");
    if (!tg_tensor_expect_dense(watched.tensor, "a tape", &tape->trap.error)) tg_rethrow(&tape->trap);
}

static void watch(void *argument) {
    const entry *e = argument;
    expect_watchable(e->tape, e->watched);
    follow(e->tape, e->watched);
}

tg_status tg_tape_watch(tg_tape *tape, tg_watched watched, tg_error *error) {
    return attempt(watch, &(entry){tape, watched, NULL, NULL, NULL, 0}, error);
}

static void add_source(tg_tape *tape, tg_tape_step *step, tg_watched watched) {
    TG_PUSH(&tape->arena, &step->sources, follows(tape, watched) ? follow(tape, watched) : NULL);
}

static void add_step(const entry *e, tg_tape_step *step) {
    tg_arena *arena = &e->tape->arena;
    for (int i = 0; i < e->output_count; i++)
        TG_PUSH(arena, &step->results, follow(e->tape, (tg_watched){e->outputs[i], NULL}));
    TG_PUSH(arena, &e->tape->steps, step);
}

/* A traced function holds as constants the tensors that it uses but is not passed. */
static void find_constants(tg_tape *tape, const tg_region *region, tg_tensors *constants) {
    for (int id = 0; id < region->nodes.count; id++) {
        const tg_node *node = region->nodes.items[id];
        bool is_new = node->op == TG_OP_CONSTANT && tg_tape_find(tape, (tg_watched){node->tensor, NULL});
        for (int i = 0; is_new && i < constants->count; i++) is_new = constants->items[i] != node->tensor;
        if (is_new) TG_PUSH(&tape->arena, constants, node->tensor);
        for (int i = 0; i < node->region_count; i++) find_constants(tape, node->regions[i], constants);
    }
}

static void record_run(void *argument) {
    const entry *e = argument;
    tg_tape *tape = e->tape;
    const tg_run *run = e->run;
    tg_tensors constants = {0};
    find_constants(tape, run->graph->module.main, &constants);
    bool is_followed = constants.count > 0;
    for (int i = 0; i < run->inputs.count; i++)
        is_followed |= follows(tape, (tg_watched){run->inputs.items[i], run->read_from.items[i]});
    if (!is_followed) return;

    tg_arena *arena = &tape->arena;
    tg_tape_step *step = TG_NEW(arena, tg_tape_step, 1);
    tg_arena_defer(arena, tg_graph_drop, step->run.graph = tg_graph_retain(run->graph));
    step->constants = constants;
    for (int i = 0; i < run->inputs.count; i++) {
        tg_variable *variable = run->read_from.items[i];
        TG_PUSH(arena, &step->run.inputs, tg_arena_own_tensor(arena, tg_tensor_retain(run->inputs.items[i])));
        TG_PUSH(arena, &step->run.read_from,
                variable ? tg_arena_own_variable(arena, tg_variable_retain(variable)) : NULL);
        add_source(tape, step, (tg_watched){run->inputs.items[i], variable});
    }
    for (int i = 0; i < constants.count; i++) add_source(tape, step, (tg_watched){constants.items[i], NULL});
    add_step(e, step);
}

void tg_tapes_record(tg_executor *executor, const tg_run *run) {
    tg_executor_separate_results(executor);
    for (int i = 0; i < executor->tape_count; i++) {
        entry e = {executor->tapes[i], .run = run, .outputs = executor->results.items,
                   .output_count = executor->results.count};
        if (attempt(record_run, &e, &executor->trap.error) != TG_OK) tg_rethrow(&executor->trap);
    }
}

static void record_custom(void *argument) {
    const entry *e = argument;
    const tg_custom_step *custom = e->custom;
    if (custom->release) tg_arena_defer(&e->tape->arena, custom->release, custom->user);
    if (!custom->pull || (custom->input_count > 0 && !custom->inputs) || (custom->output_count > 0 && !custom->outputs))
        tg_throw(&e->tape->trap, TG_INVALID_ARGUMENT, "a custom step needs inputs, outputs and a function");
    tg_tape_step *step = TG_NEW(&e->tape->arena, tg_tape_step, 1);
    step->custom = *custom;
    for (int i = 0; i < custom->output_count; i++) {
        expect_watchable(e->tape, (tg_watched){custom->outputs[i], NULL});
        TG_PUSH(&e->tape->arena, &step->run.inputs,
                tg_arena_own_tensor(&e->tape->arena, tg_tensor_retain(custom->outputs[i])));
    }
    step->custom.outputs = step->run.inputs.items;
    for (int i = 0; i < custom->input_count; i++) {
        expect_watchable(e->tape, custom->inputs[i]);
        add_source(e->tape, step, custom->inputs[i]);
    }
    add_step(e, step);
}

tg_status tg_tape_record(tg_tape *tape, const tg_custom_step *step, tg_error *error) {
    if (!step) return tg_error_set(error, TG_INVALID_ARGUMENT, "the step is NULL");
    if (!tape && step->release) step->release(step->user);
    return attempt(record_custom,
                   &(entry){tape, .custom = step, .outputs = step->outputs, .output_count = step->output_count}, error);
}
