/* Data-parallel work among the processes, or ranks, that `mpirun -n N` starts. The MPI library is loaded when it is
 * needed. A process that no launcher started is rank 0 of 1, and needs none. Every rank must make the same calls and
 * run the same all_reduce ops in the same order, from one thread at a time. */
#ifndef TENGRA_DISTRIBUTE_H
#define TENGRA_DISTRIBUTE_H

#include <tengra/apply.h>

/* Starts MPI unless it is running, and then also finalizes it when the process exits with status 0. Gives this rank,
 * from 0, and how many there are; either pointer may be NULL. Fails if MPI and the launcher disagree on how many. */
TG_API tg_status tg_ranks_join(int *out_rank, int *out_size, tg_error *error);

/* Gives each variable the value that it has on rank `root`. */
TG_API tg_status tg_ranks_broadcast(int count, tg_variable *const *variables, int root, const tg_allocator *allocator,
                                    tg_error *error);

/* Combines a value of one shape elementwise over all ranks, which must have joined before it runs. The reduction is
 * "sum" (or NULL), "mean", "min" or "max". */
TG_API tg_value tg_all_reduce_at(tg_loc where, tg_graph *graph, tg_value x, const char *reduction);
#define tg_all_reduce(...) tg_all_reduce_at(TG_HERE, __VA_ARGS__)

#endif
