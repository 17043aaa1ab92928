/* The inside of tg_seeds, for taking a snapshot of it. Whoever uses these holds its lock. */
#ifndef TG_ENGINE_RANDOM_SEEDS_H
#define TG_ENGINE_RANDOM_SEEDS_H

#include <tengra/seeds.h>

#include "engine/random/twister.h"
#include "ir/support/map.h"
#include "runtime/fork.h"

enum { TG_STATE_WORDS = 3 };

typedef struct tg_call_key {
    int64_t op_seed, dtype;
    char op[48];
} tg_call_key;

typedef struct tg_call_stream {
    tg_call_key key;
    tg_variable *variable;
} tg_call_stream;

typedef struct tg_graph_stream {
    tg_variable *variable;
    tg_tensor *start; /* NULL if it has no seed */
} tg_graph_stream;

/* Where a graph's stream stood in a snapshot. */
typedef struct tg_saved_stream {
    int64_t start[TG_STATE_WORDS]; /* zeros if it has no seed */
    tg_tensor *reached;            /* NULL once an op has taken it */
} tg_saved_stream;

typedef TG_LIST(tg_call_stream) tg_call_streams;
typedef TG_LIST(tg_saved_stream) tg_saved_streams;

struct tg_seeds {
    tg_lock lock;
    tg_allocator allocator;
    tg_trap trap;
    bool is_set;
    int64_t global_seed;
    tg_twister op_seeds;
    tg_variable *unseeded; /* for every eager call that has no seed; made when it is first needed */

    tg_arena call_arena;
    tg_map call_states; /* tg_call_key -> variable */
    tg_call_streams call_streams;
    tg_saved_streams waiting;

    tg_arena graph_arena;
    TG_LIST(tg_graph_stream) graph_streams;
    int swept_count; /* how many of those the last sweep left */
};

tg_variable *tg_state_from_words(const int64_t words[TG_STATE_WORDS], const tg_allocator *allocator, tg_error *error);
/* Borrowed. Throws if it is new and there is no memory. */
tg_variable *tg_seeds_call_state(tg_seeds *seeds, const tg_call_key *key);
/* Empties the call arena. */
void tg_seeds_forget_calls(tg_seeds *seeds);
/* Forgets the streams of graphs that are gone. */
void tg_seeds_sweep(tg_seeds *seeds);
/* Moves a stream to where the first waiting one with its start stood, or else to its start. */
void tg_seeds_resume(tg_seeds *seeds, const tg_graph_stream *stream);

#endif
