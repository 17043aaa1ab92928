/* A snapshot of tg_seeds is a header and then a record for each stream, all in words of i64. */
#include <string.h>

#include "engine/random/seeds.h"
#include "runtime/tensor.h"

enum { VERSION = 1 };

typedef struct header {
    int64_t version, is_set, global_seed, next_word;
    uint32_t words[TG_TWISTER_WORDS];
} header;

typedef enum stream_kind { UNSEEDED_CALLS, SEEDED_CALLS, GRAPH_OP } stream_kind;

typedef struct record {
    int64_t kind;
    tg_call_key key;
    int64_t start[TG_STATE_WORDS], reached[TG_STATE_WORDS];
} record;

typedef struct request {
    tg_seeds *seeds;
    tg_arena arena;
    const tg_tensor *given;
    tg_tensor *made;
    TG_LIST(record) records;
} request;

static tg_status serve(request *r, void (*body)(void *), tg_error *error) {
    tg_seeds *seeds = r->seeds;
    if (!seeds) return tg_error_set(error, TG_INVALID_ARGUMENT, "'seeds' is NULL");
    tg_lock_take(&seeds->lock);
    tg_arena_init(&r->arena, &seeds->allocator, &seeds->trap);
    tg_seeds_sweep(seeds);
    tg_status status = tg_try(&seeds->trap, body, r);
    tg_arena_deinit(&r->arena);
    if (status != TG_OK && error) *error = seeds->trap.error;
    tg_lock_give(&seeds->lock);
    return status;
}

static const int64_t *start_of(const tg_graph_stream *stream) {
    static const int64_t none[TG_STATE_WORDS];
    return stream->start ? tg_tensor_data(stream->start) : none;
}

static record *add_record(request *r, stream_kind kind, const tg_tensor *reached) {
    TG_PUSH(&r->arena, &r->records, (record){.kind = kind});
    record *added = &r->records.items[r->records.count - 1];
    tg_tensor *on_host =
        tg_arena_own_tensor(&r->arena, tg_tensor_to_host(reached, &r->arena.allocator, &r->seeds->trap.error));
    memcpy(added->reached, tg_tensor_data(on_host), sizeof added->reached);
    return added;
}

static record *add_variable(request *r, stream_kind kind, tg_variable *variable) {
    return add_record(r, kind, tg_arena_own_tensor(&r->arena, tg_variable_get(variable)));
}

static void take(void *argument) {
    request *r = argument;
    tg_seeds *seeds = r->seeds;
    if (seeds->unseeded) add_variable(r, UNSEEDED_CALLS, seeds->unseeded);
    for (int i = 0; i < seeds->call_streams.count; i++)
        add_variable(r, SEEDED_CALLS, seeds->call_streams.items[i].variable)->key = seeds->call_streams.items[i].key;
    for (int i = 0; i < seeds->graph_streams.count; i++) {
        const tg_graph_stream *stream = &seeds->graph_streams.items[i];
        memcpy(add_variable(r, GRAPH_OP, stream->variable)->start, start_of(stream), sizeof(int64_t[TG_STATE_WORDS]));
    }
    for (int i = 0; i < seeds->waiting.count; i++) {
        const tg_saved_stream *saved = &seeds->waiting.items[i];
        if (saved->reached) memcpy(add_record(r, GRAPH_OP, saved->reached)->start, saved->start, sizeof saved->start);
    }
    size_t record_bytes = (size_t)r->records.count * sizeof(record);
    int64_t word_count = (int64_t)((sizeof(header) + record_bytes) / sizeof(int64_t));
    r->made = tg_tensor_allocate(TG_I64, 1, &word_count, &seeds->allocator, &seeds->trap.error);
    if (!r->made) tg_rethrow(&seeds->trap);
    header *h = tg_tensor_data(r->made);
    *h = (header){VERSION, seeds->is_set, seeds->global_seed, .next_word = seeds->op_seeds.next};
    memcpy(h->words, seeds->op_seeds.words, sizeof h->words);
    if (record_bytes) memcpy(h + 1, r->records.items, record_bytes);
}

tg_tensor *tg_seeds_snapshot(tg_seeds *seeds, tg_error *error) {
    request r = {.seeds = seeds};
    serve(&r, take, error);
    return r.made;
}

void tg_seeds_resume(tg_seeds *seeds, const tg_graph_stream *stream) {
    for (int i = 0; i < seeds->waiting.count; i++) {
        tg_saved_stream *saved = &seeds->waiting.items[i];
        if (!saved->reached || memcmp(saved->start, start_of(stream), sizeof saved->start) != 0) continue;
        tg_variable_set(stream->variable, saved->reached, NULL);
        saved->reached = NULL;
        return;
    }
    if (stream->start) tg_variable_set(stream->variable, stream->start, NULL);
}

static void put_back_stream(tg_seeds *seeds, const record *saved) {
    tg_error *error = &seeds->trap.error;
    tg_tensor *reached =
        tg_arena_own_tensor(&seeds->call_arena, tg_tensor_create(TG_I64, 1, (int64_t[]){TG_STATE_WORDS}, saved->reached,
                                                                 &seeds->allocator, error));
    if (saved->kind == SEEDED_CALLS) {
        tg_variable_set(tg_seeds_call_state(seeds, &saved->key), reached, NULL);
    } else if (saved->kind == UNSEEDED_CALLS) {
        tg_variable_release(seeds->unseeded);
        seeds->unseeded = tg_state_from_words(saved->reached, &seeds->allocator, error);
        if (!seeds->unseeded) tg_rethrow(&seeds->trap);
    } else {
        TG_PUSH(&seeds->call_arena, &seeds->waiting,
                (tg_saved_stream){{saved->start[0], saved->start[1], saved->start[2]}, reached});
    }
}

static bool is_snapshot(const tg_tensor *given) {
    size_t size_bytes = tg_tensor_size_bytes(given);
    if (tg_tensor_rank(given) != 1 || given->layout != TG_DENSE || given->dtype != TG_I64 || given->device ||
        size_bytes < sizeof(header) || (size_bytes - sizeof(header)) % sizeof(record))
        return false;
    const header *h = tg_tensor_data(given);
    return h->version == VERSION && h->next_word >= 0 && h->next_word <= TG_TWISTER_WORDS;
}

static void put_back(void *argument) {
    const request *r = argument;
    tg_seeds *seeds = r->seeds;
    if (!is_snapshot(r->given))
        tg_throw(&seeds->trap, TG_INVALID_ARGUMENT, "the tensor is no snapshot of random streams");
    const header *h = tg_tensor_data(r->given);
    seeds->is_set = h->is_set;
    seeds->global_seed = h->global_seed;
    seeds->op_seeds.next = (int)h->next_word;
    memcpy(seeds->op_seeds.words, h->words, sizeof h->words);
    tg_seeds_forget_calls(seeds);
    size_t count = (tg_tensor_size_bytes(r->given) - sizeof *h) / sizeof(record);
    for (size_t i = 0; i < count; i++) put_back_stream(seeds, (const record *)(h + 1) + i);
    for (int i = 0; i < seeds->graph_streams.count; i++) tg_seeds_resume(seeds, &seeds->graph_streams.items[i]);
}

tg_status tg_seeds_restore(tg_seeds *seeds, const tg_tensor *snapshot, tg_error *error) {
    return serve(&(request){seeds, .given = snapshot}, put_back, error);
}
