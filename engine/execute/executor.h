/* The inside of an executor. Each op is first built in a scratch module, on the real sizes, which finds its mistakes
 * and tells how much work it is. */
#ifndef TG_ENGINE_EXECUTE_EXECUTOR_H
#define TG_ENGINE_EXECUTE_EXECUTOR_H

#include <tengra/eager.h>

#include "codegen/compile.h"
#include "engine/custom/custom.h"
#include "engine/terms.h"
#include "ir/compound.h"
#include "ir/eval/eval.h"
#include "runtime/pool.h"

typedef TG_LIST(tg_tensor *) tg_tensors;

struct tg_executor {
    tg_executor_options options;
    tg_allocator allocator;
    tg_trap trap;
    tg_error error;
    tg_device *device; /* NULL for the CPU */
    tg_pool *pool;     /* lent to each context for its run */
    bool waiting;

    tg_arena arena;
    tg_map ops; /* by name */
    tg_tensors results, spare_results;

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
    bool reads_variable;
} tg_execution;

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
/* What a node of the scratch module holds, where it already is, or else on the host. The module owns it. */
tg_tensor *tg_execution_tensor(tg_execution *e, const tg_node *node);

#endif
