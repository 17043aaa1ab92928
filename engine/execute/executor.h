/* The inside of an executor. Each op is first built in a scratch module, on the real sizes, which finds its mistakes
 * and tells how much work it is. */
#ifndef TG_ENGINE_EXECUTE_EXECUTOR_H
#define TG_ENGINE_EXECUTE_EXECUTOR_H

#include <tengra/tape.h>

#include "codegen/compile.h"
#include "engine/custom/custom.h"
#include "engine/terms.h"
#include "ir/compound.h"
#include "ir/eval/eval.h"
#include "runtime/experiments.h"
#include "runtime/pool.h"

typedef TG_LIST(tg_tensor *) tg_tensors;

struct tg_executor {
    tg_executor_options options;
    tg_allocator allocator;
    tg_trap trap;
    tg_error error;
    tg_device *device; /* NULL for the CPU */
    tg_pool *pool;     /* lent to each context for its run */
    tg_watch own_watch;
    tg_watch *watch;              /* that one, which is lent too, or NULL if there is no `should_stop` */
    struct tg_budget *own_budget; /* NULL if there is no limit */
    bool waiting;
    tg_dtype matmul_dtype;
    tg_experiments experiments; /* if the options name them */

    tg_arena arena;
    tg_map ops; /* by name */
    tg_tensors results, spare_results;

    tg_tape *const *tapes; /* that are recording */
    int tape_count;

    tg_arena kernel_arena;
    tg_map kernels; /* see kernels.c */
};

/* One op, on its way through the executor. */
typedef struct tg_execution {
    tg_executor *executor;
    tg_builder b;
    tg_tensors inputs; /* of the scratch module */
    tg_op_call call;
    tg_tensor *const *at_hand; /* for each part of irregular results: itself, or NULL if it must be computed */
    int part_count;
    bool is_taped;            /* a tape follows one of its operands */
    tg_variable *last_read;   /* for the next operand to take note of */
    tg_map variables_by_node; /* that inputs were read from, if it is taped */
    bool reads_variable;
} tg_execution;

/* A graph that the executor keeps, and compiles when it is first needed. */
typedef struct tg_kernel_entry {
    tg_graph *graph;
    tg_context *context;
    const void *facts; /* whatever its maker needs again */
} tg_kernel_entry;

/* One run of a graph, as a tape sees it. */
typedef struct tg_run {
    tg_graph *graph;
    tg_tensors inputs;                /* in the order of tg_main_with_variables() */
    TG_LIST(tg_variable *) read_from; /* for each, the variable that held it, or NULL */
} tg_run;

/* Runs `body` as one public call. Returns how many results it adds, or -1 if it throws. */
int tg_executor_serve(tg_executor *executor, void (*body)(void *), void *argument, tg_tensor *const **out_results);

/* The rest throws. */

/* Room for references that the executor will own. */
tg_tensor **tg_executor_add_results(tg_executor *executor, int count);
/* Replaces the results by tensors like the nodes. Their parts are `parts`, with the results in place of each NULL. */
void tg_executor_assemble(tg_executor *executor, tg_arena *arena, tg_nodes like, tg_tensor **parts, int part_count);
/* Tells the binding that a long wait begins or ends. A throw ends it too. */
void tg_executor_wait(tg_executor *executor, bool begins);

tg_compile_settings tg_executor_settings(const tg_executor *executor);
/* The tensor, or if it is on a GPU that is not the executor's, a copy on the host that the arena owns. */
tg_tensor *tg_executor_reach(const tg_executor *executor, tg_arena *arena, tg_tensor *tensor);
/* The entry for a key, which has no graph if it is new. It lasts until the next one is asked for. */
tg_kernel_entry *tg_executor_entry(tg_executor *executor, const tg_text *key);
/* An empty graph that throws through the executor's trap. The arena owns it. */
tg_graph *tg_executor_graph(tg_executor *executor, tg_arena *arena);
/* Has the executor hold a reference for as long as its entries last. */
tg_graph *tg_executor_keep(tg_executor *executor, tg_graph *graph);
tg_context *tg_executor_context(tg_executor *executor, tg_kernel_entry *entry);
/* Whether the reference evaluator would take little time. `symbols` may be NULL. */
bool tg_is_small_work(const tg_region *region, const int64_t *symbols);
/* The module to evaluate: that one, or a copy that checks numerics or narrows products, which the arena owns. */
const tg_module *tg_executor_module(const tg_executor *executor, tg_arena *arena, const tg_module *module);
tg_evaluator tg_executor_evaluator(tg_executor *executor, tg_arena *arena, const tg_module *module);
/* Replaces each result that something else holds too by a view of it, so that a tape can tell the two apart. */
void tg_executor_separate_results(tg_executor *executor);
/* A context that tg_executor_run() can use on any executor of the same device. */
tg_context *tg_executor_create_context(tg_executor *executor, tg_program *program);
/* As tg_context_run_once(). It leaves a failure in the trap, for the caller to throw. */
bool tg_executor_run(tg_executor *executor, tg_context *context, tg_tensor *const *inputs, tg_tensor **out_results);

/* Gives the results if they need no computing, being known or sharing an operand's memory. */
bool tg_execute_as_views(tg_execution *e, tg_nodes results);
/* Does an op that only has a variable hold one of its operands. */
bool tg_execute_as_assignment(tg_execution *e, tg_nodes results);
/* tg_eval_region(), for a scratch module that uses variables. */
void tg_evaluate_with_variables(tg_execution *e, const tg_evaluator *evaluator, tg_tensor **out_results);
/* tg_variable_get(). The module owns the tensor. */
tg_tensor *tg_execution_read(tg_execution *e, tg_variable *variable);
/* Gives the results from a compiled program that serves all calls like this one. */
void tg_execute_compiled(tg_execution *e);
/* The graph of that program, which the executor owns, and what it takes. Compiles nothing. */
tg_run tg_execution_run(tg_execution *e);
/* What a node of the scratch module holds, where it already is, or else on the host. The module owns it. */
tg_tensor *tg_execution_tensor(tg_execution *e, const tg_node *node);

#endif
