/* tg_tape_gradients(): the steps in reverse, each a call of the executor. */
#include "engine/tape/tape.h"
#include "engine/typed.h"

typedef struct backward {
    tg_tape *tape;
    tg_executor *executor;
    tg_arena arena;
    int target_count, source_count, track_count;
    const tg_watched *targets, *sources;
    tg_tensor *const *seeds;
    tg_tensor **gradients; /* by track */
    bool *is_source, *is_active;
} backward;

static _Noreturn void fail_as_executor(backward *w) {
    w->arena.trap->error = w->executor->error;
    tg_rethrow(w->arena.trap);
}

/* Borrowed until the executor's next call. */
static tg_tensor *execute(backward *w, const char *op, int count, const tg_arg *arguments) {
    tg_tensor *const *results;
    if (tg_execute_at((tg_loc){0}, w->executor, op, count, arguments, &results) < 0) fail_as_executor(w);
    return results[0];
}

static tg_arg as_argument(tg_watched watched) {
    return watched.variable ? tg_give_variable(watched.variable)
                            : (tg_arg){.kind = TG_ARG_TENSOR, .as.tensor = watched.tensor};
}

static tg_arg tensor_argument(tg_tensor *tensor) { return as_argument((tg_watched){tensor, NULL}); }

static void accumulate(backward *w, const tg_track *track, tg_tensor *addend) {
    if (!track || !addend || !w->is_active[track->number]) return;
    tg_watched watched = track->watched;
    tg_dtype dtype = watched.variable ? tg_variable_dtype(watched.variable) : watched.tensor->dtype;
    int rank = watched.variable ? tg_variable_rank(watched.variable) : watched.tensor->rank;
    const int64_t *dims = watched.variable ? tg_variable_dims(watched.variable) : watched.tensor->dims;
    if (addend->layout != TG_DENSE || addend->dtype != dtype || addend->rank != rank ||
        !tg_tensor_has_dims(addend, dims)) {
        tg_error *error = &w->arena.trap->error;
        tg_error_set(error, TG_INVALID_ARGUMENT, "the gradient of ");
        tg_error_append_type(error, dtype, rank, dims);
        tg_error_append(error, " cannot be ");
        tg_error_append_type(error, addend->dtype, addend->rank, addend->dims);
        tg_rethrow(w->arena.trap);
    }
    tg_tensor *before = w->gradients[track->number];
    w->gradients[track->number] = tg_tensor_retain(
        before ? execute(w, "add", TG_ARGS(tensor_argument(before), tensor_argument(addend))) : addend);
    tg_tensor_release(before);
}

static void find_active(backward *w, int step_count) {
    for (int i = 0; i < w->source_count; i++) {
        const tg_track *track = tg_tape_find(w->tape, w->sources[i]);
        if (track) w->is_source[track->number] = w->is_active[track->number] = true;
    }
    for (int s = 0; s < step_count; s++) {
        const tg_tape_step *step = w->tape->steps.items[s];
        bool is_active = false;
        for (int i = 0; i < step->sources.count; i++)
            is_active |= step->sources.items[i] && w->is_active[step->sources.items[i]->number];
        for (int i = 0; is_active && i < step->results.count; i++)
            if (step->results.items[i]) w->is_active[step->results.items[i]->number] = true;
    }
}

typedef struct held {
    tg_tensor **tensors;
    int count;
} held;

static void release_held(void *argument) {
    const held *all = argument;
    for (int i = 0; i < all->count; i++) tg_tensor_release(all->tensors[i]);
}

/* Room for references, which go with the arena. */
static tg_tensor **hold(tg_arena *arena, int count) {
    held all = {TG_NEW(arena, tg_tensor *, count), count};
    tg_arena_defer(arena, release_held, tg_arena_copy(arena, &all, sizeof all));
    return all.tensors;
}

static void pull_custom(backward *w, const tg_custom_step *custom, tg_tensor **seeds, tg_tensor **out_gradients) {
    for (int i = 0; i < custom->output_count; i++)
        if (!seeds[i])
            seeds[i] = tg_tensor_retain(execute(w, "zeros_like", TG_ARGS(tensor_argument(custom->outputs[i]))));
    if (!custom->pull(custom->user, seeds, out_gradients))
        tg_throw(w->arena.trap, TG_CANCELLED, "a custom gradient failed");
}

static void pull_step(backward *w, const tg_tape_step *step, tg_arena *scratch) {
    bool has_seed = false, is_active = false, *is_wanted = TG_NEW(scratch, bool, step->sources.count);
    tg_tensor **seeds = hold(scratch, step->results.count), **gradients = hold(scratch, step->sources.count);
    for (int i = 0; i < step->results.count; i++) {
        const tg_track *result = step->results.items[i];
        if (!result || !w->gradients[result->number]) continue;
        has_seed = true;
        seeds[i] = w->gradients[result->number];
        w->gradients[result->number] = w->is_source[result->number] ? tg_tensor_retain(seeds[i]) : NULL;
    }
    for (int i = 0; i < step->sources.count; i++)
        is_active |= is_wanted[i] = step->sources.items[i] && w->is_active[step->sources.items[i]->number];
    if (!has_seed || !is_active) return;
    tg_tensor *const *results;
    if (!step->run.graph) {
        pull_custom(w, &step->custom, seeds, gradients);
    } else {
        if (tg_execute_derivative(w->executor, step, seeds, is_wanted, &results) < 0) fail_as_executor(w);
        for (int i = 0; i < step->sources.count; i++) gradients[i] = tg_tensor_retain(results[i]);
    }
    for (int i = 0; i < step->sources.count; i++) accumulate(w, step->sources.items[i], gradients[i]);
}

static void sweep(void *argument) {
    backward *w = argument;
    tg_arena *arena = &w->arena, *scratch = tg_arena_child(arena);
    int step_count = w->tape->steps.count; /* the tape may be recording this too */
    w->track_count = (int)w->tape->tracks.count;
    w->gradients = hold(arena, w->track_count);
    w->is_source = TG_NEW(arena, bool, w->track_count);
    w->is_active = TG_NEW(arena, bool, w->track_count);
    find_active(w, step_count);
    for (int i = 0; i < w->target_count; i++) {
        const tg_track *track = tg_tape_find(w->tape, w->targets[i]);
        if (!track || track->number >= w->track_count) continue;
        tg_tensor *seed =
            w->seeds && w->seeds[i] ? w->seeds[i] : execute(w, "ones_like", TG_ARGS(as_argument(w->targets[i])));
        accumulate(w, track, tg_arena_own_tensor(scratch, tg_tensor_retain(seed)));
    }
    for (int s = step_count - 1; s >= 0; s--) {
        pull_step(w, w->tape->steps.items[s], scratch);
        tg_arena_deinit(scratch);
    }
}

tg_status tg_tape_gradients(tg_tape *tape, tg_executor *executor, int target_count, const tg_watched *targets,
                            tg_tensor *const *seeds, int source_count, const tg_watched *sources,
                            tg_tensor **out_gradients) {
    for (int i = 0; out_gradients && i < source_count; i++) out_gradients[i] = NULL;
    if (!executor) return TG_INVALID_ARGUMENT;
    if (!tape || (target_count > 0 && !targets) || (source_count > 0 && (!sources || !out_gradients)))
        return tg_error_set(&executor->error, TG_INVALID_ARGUMENT, "the tape or an array is NULL");
    tg_trap trap = {0};
    backward w = {tape,
                  executor,
                  .target_count = target_count,
                  .source_count = source_count,
                  .targets = targets,
                  .sources = sources,
                  .seeds = seeds};
    tg_arena_init(&w.arena, &executor->allocator, &trap);
    tg_status status = tg_try(&trap, sweep, &w);
    for (int i = 0; status == TG_OK && i < source_count; i++) {
        const tg_track *track = tg_tape_find(tape, sources[i]);
        if (track && track->number < w.track_count) out_gradients[i] = tg_tensor_retain(w.gradients[track->number]);
    }
    tg_arena_deinit(&w.arena);
    tg_executor_drop_results(executor);
    if (status != TG_OK) executor->error = trap.error;
    return status;
}
