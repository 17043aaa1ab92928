/* Which stream a random op draws from. With any seed, the key is the global one and the counter's high half the op's.
 */
#include <errno.h>
#include <string.h>
#include <sys/random.h>

#include "engine/random/seeds.h"
#include "runtime/variable.h"

enum { DEFAULT_GLOBAL_SEED = 87654321 };

tg_variable *tg_state_from_words(const int64_t words[TG_STATE_WORDS], const tg_allocator *allocator, tg_error *error) {
    tg_tensor *tensor = tg_tensor_create(TG_I64, 1, (int64_t[]){TG_STATE_WORDS}, words, allocator, error);
    tg_variable *variable = tensor ? tg_variable_create(tensor, "random_state", error) : NULL;
    tg_tensor_release(tensor);
    return variable;
}

tg_variable *tg_random_state_create(const int64_t *seed, const tg_allocator *allocator, tg_error *error) {
    int64_t words[TG_STATE_WORDS];
    if (seed) {
        words[0] = *seed;
        words[1] = words[2] = *seed < 0 ? -1 : 0;
    } else if (getentropy(words, sizeof words) != 0) {
        tg_error_set(error, TG_IO_ERROR, "cannot get entropy from the system: %s", strerror(errno));
        return NULL;
    }
    return tg_state_from_words(words, allocator, error);
}

tg_seeds *tg_seeds_create(const tg_allocator *allocator, tg_error *error) {
    tg_seeds *seeds = tg_allocate_zeros(allocator, sizeof *seeds, error);
    if (!seeds) return NULL;
    seeds->allocator = tg_allocator_or_default(allocator);
    tg_arena_init(&seeds->call_arena, &seeds->allocator, &seeds->trap);
    tg_arena_init(&seeds->graph_arena, &seeds->allocator, &seeds->trap);
    return seeds;
}

static void release_stream(tg_graph_stream state) {
    tg_variable_release(state.variable);
    tg_tensor_release(state.start);
}

void tg_seeds_destroy(tg_seeds *seeds) {
    if (!seeds) return;
    for (int i = 0; i < seeds->graph_streams.count; i++) release_stream(seeds->graph_streams.items[i]);
    tg_variable_release(seeds->unseeded);
    tg_arena_deinit(&seeds->call_arena);
    tg_arena_deinit(&seeds->graph_arena);
    tg_allocator allocator = seeds->allocator;
    tg_deallocate(&allocator, seeds, sizeof *seeds);
}

void tg_seeds_sweep(tg_seeds *seeds) {
    tg_graph_stream *states = seeds->graph_streams.items;
    seeds->swept_count = 0;
    for (int i = 0; i < seeds->graph_streams.count; i++)
        if (tg_variable_is_shared(states[i].variable))
            states[seeds->swept_count++] = states[i];
        else
            release_stream(states[i]);
    seeds->graph_streams.count = seeds->swept_count;
}

void tg_seeds_forget_calls(tg_seeds *seeds) {
    tg_arena_deinit(&seeds->call_arena);
    seeds->call_states = (tg_map){0};
    seeds->call_streams = (tg_call_streams){0};
    seeds->waiting = (tg_saved_streams){0};
}

tg_status tg_seeds_set(tg_seeds *seeds, const int64_t *global_seed, tg_error *error) {
    if (!seeds) return tg_error_set(error, TG_INVALID_ARGUMENT, "'seeds' is NULL");
    tg_lock_take(&seeds->lock);
    seeds->is_set = global_seed;
    if (global_seed) tg_twister_init(&seeds->op_seeds, seeds->global_seed = *global_seed);
    tg_seeds_forget_calls(seeds);
    tg_seeds_sweep(seeds);
    for (int i = 0; i < seeds->graph_streams.count; i++)
        if (seeds->graph_streams.items[i].start)
            tg_variable_set(seeds->graph_streams.items[i].variable, seeds->graph_streams.items[i].start, NULL);
    tg_lock_give(&seeds->lock);
    return TG_OK;
}

typedef struct request {
    tg_seeds *seeds;
    const char *op;
    tg_dtype dtype;
    const int64_t *op_seed;
    int64_t *position;
    tg_variable *state;
} request;

static int64_t truncated(int64_t seed) { return (seed % INT32_MAX + INT32_MAX) % INT32_MAX; }

static tg_variable *seeded_state(tg_seeds *seeds, int64_t op_seed) {
    int64_t key = seeds->is_set ? truncated(seeds->global_seed) : DEFAULT_GLOBAL_SEED, high = truncated(op_seed);
    return tg_state_from_words((int64_t[]){0, key || high ? high : INT32_MAX, key}, &seeds->allocator,
                               &seeds->trap.error);
}

tg_variable *tg_seeds_call_state(tg_seeds *seeds, const tg_call_key *key) {
    tg_arena *arena = &seeds->call_arena;
    void **known = tg_map_at(arena, &seeds->call_states, key, sizeof *key);
    if (*known) return *known;
    tg_variable *state = tg_arena_own_variable(arena, seeded_state(seeds, key->op_seed));
    TG_PUSH(arena, &seeds->call_streams, (tg_call_stream){*key, state});
    return *known = state;
}

static void find_for_call(void *argument) {
    request *r = argument;
    tg_seeds *seeds = r->seeds;
    if (r->op_seed) {
        tg_call_key key = {truncated(*r->op_seed), r->dtype, ""};
        memcpy(key.op, r->op, strnlen(r->op, sizeof key.op));
        r->state = tg_variable_retain(tg_seeds_call_state(seeds, &key));
    } else if (seeds->is_set) {
        r->state = seeded_state(seeds, tg_twister_next(&seeds->op_seeds));
    } else {
        if (!seeds->unseeded) seeds->unseeded = tg_random_state_create(NULL, &seeds->allocator, &seeds->trap.error);
        r->state = tg_variable_retain(seeds->unseeded);
    }
}

static void find_for_graph(void *argument) {
    request *r = argument;
    tg_seeds *seeds = r->seeds;
    if (seeds->graph_streams.count > 2 * seeds->swept_count) tg_seeds_sweep(seeds);
    TG_PUSH(&seeds->graph_arena, &seeds->graph_streams, (tg_graph_stream){0});
    seeds->graph_streams.count--;
    bool is_seeded = r->op_seed || seeds->is_set;
    r->state = is_seeded ? seeded_state(seeds, r->op_seed ? *r->op_seed : (*r->position)++)
                         : tg_random_state_create(NULL, &seeds->allocator, &seeds->trap.error);
    if (!r->state) return;
    tg_graph_stream *stream = &seeds->graph_streams.items[seeds->graph_streams.count++];
    *stream = (tg_graph_stream){tg_variable_retain(r->state), is_seeded ? tg_variable_get(r->state) : NULL};
    tg_seeds_resume(seeds, stream);
}

static tg_variable *serve(request *r, void (*body)(void *), const void *needed, const char *name, tg_error *error) {
    if (!r->seeds || !needed) {
        tg_error_set(error, TG_INVALID_ARGUMENT, "'%s' is NULL", r->seeds ? name : "seeds");
        return NULL;
    }
    tg_lock_take(&r->seeds->lock);
    tg_try(&r->seeds->trap, body, r);
    if (!r->state && error) *error = r->seeds->trap.error;
    tg_lock_give(&r->seeds->lock);
    return r->state;
}

tg_variable *tg_seeds_for_call(tg_seeds *seeds, const char *op, tg_dtype dtype, const int64_t *op_seed,
                               tg_error *error) {
    return serve(&(request){seeds, .op = op, .dtype = dtype, .op_seed = op_seed}, find_for_call, op, "op", error);
}

tg_variable *tg_seeds_for_graph(tg_seeds *seeds, int64_t *position, const int64_t *op_seed, tg_error *error) {
    return serve(&(request){seeds, .op_seed = op_seed, .position = position}, find_for_graph, position, "position",
                 error);
}
