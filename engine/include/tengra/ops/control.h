/* Control flow. */
#ifndef TENGRA_OPS_CONTROL_H
#define TENGRA_OPS_CONTROL_H

#include <tengra/apply.h>

/* Builds one branch, and stores its results. It may use any value made so far. What it makes is not usable outside. */
typedef void tg_branch(tg_graph *graph, void *user, tg_value *out_results);

/* Runs one of two branches, which give `count` results of the same types, by a bool scalar. Both are built, except in
 * an eager graph, which calls only the one that is taken. */
TG_API void tg_cond_at(tg_loc where, tg_graph *graph, tg_value predicate, tg_branch *if_true, tg_branch *if_false,
                       void *user, int count, tg_value *out_results);
#define tg_cond(...) tg_cond_at(TG_HERE, __VA_ARGS__)

#endif
