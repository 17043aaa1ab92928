/* A team is the threads that share one sweep: a power of two of them, within a block. Its size follows from the
 * length of the sweep, at run time if need be. */
#ifndef TG_CODEGEN_CUDA_TEAM_H
#define TG_CODEGEN_CUDA_TEAM_H

#include "codegen/emit/reduce.h"

enum { TG_BLOCK_THREADS = 256 };

typedef struct tg_team {
    LLVMValueRef size, count; /* count: the teams in a block */
    LLVMValueRef number, member;
    /* Whether members are neighbouring threads. If not, the same members of neighbouring teams are. Whichever are
     * neighbours should read neighbouring memory. */
    bool adjacent;
} tg_team;

/* The smallest size whose members, with `share` steps each, cover `length`; or else `largest`. */
LLVMValueRef tg_team_size_for(tg_emitter *e, LLVMValueRef length, int64_t share, int largest);
/* The calling thread's. */
tg_team tg_team_of_thread(tg_emitter *e, LLVMValueRef size, bool adjacent);

/* Combines the members' partials in a fixed order, and gives each the same bits. The whole block must reach it.
 * Partials are scalars if members are adjacent. */
tg_partial tg_team_reduce(tg_emitter *e, const tg_team *team, tg_expr reduction, tg_partial partial);
/* The shared memory that it needs, for partials of that many lanes. */
int tg_team_shared_bytes(bool adjacent, int lanes);

#endif
