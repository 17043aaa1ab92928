/* Graph-to-graph passes. Each replaces module->main with an equivalent region, keeps every input and the order of
 * effects, and takes time near linear in the node count. Later stages are correct without resolving broadcasts or
 * simplifying. */
#ifndef TG_IR_PASSES_PASSES_H
#define TG_IR_PASSES_PASSES_H

#include "ir/graph.h"
#include "runtime/experiments.h"

/* Copies a module into a fresh one, with the same symbol numbers. The copy shares only tensors and variables with the
 * original, and has the form of ports.h. `fixed` gives a value to each symbol for which it is not negative, and may be
 * NULL. */
tg_module *tg_module_clone(tg_arena *owner, const tg_module *from, const int64_t *fixed);

/* Has a run fail at the first op whose result holds a NaN, or an infinity that it was not given. Expects a copy. */
void tg_add_numeric_checks(tg_module *module);

/* Leaves no value of a paired dtype. Inputs and outputs of one become plain, with a last axis of size 2. */
void tg_split_pairs(tg_module *module);
/* Gives complex inputs and outputs their dtypes back, so that the module can be evaluated or read again. Returns false,
 * and changes nothing, if that would not be enough: a port holds strings, or a routine takes or gives pairs. */
bool tg_join_ports(tg_module *module);

/* Moves transposes down to where they cancel, so that a chain of convolutions keeps one layout. */
void tg_sink_transposes(tg_module *module);

/* Gives every operand of an elementwise node the node's own shape. */
void tg_resolve_broadcasts(tg_module *module);

/* Folds constants and sizes, applies exact identities, merges equal nodes and drops unused ones. */
void tg_simplify(tg_module *module);

/* The one pass that changes results: f32 contractions get operands that are rounded to f16 or bf16, and still give f32.
 * It leaves alone those that are marked exact, are short, or take integers. With TG_F32 it does nothing. */
void tg_narrow_matmuls(tg_module *module, tg_dtype dtype);
/* False if that would change nothing. */
bool tg_has_matmuls_to_narrow(const tg_module *module, tg_dtype dtype);

/* A freestanding program runs on a CPU, but can call no routine, and knows all its sizes. */
typedef enum tg_machine { TG_FOR_CPU, TG_FOR_FREESTANDING, TG_FOR_GPU } tg_machine;

/* Rewrites scans, sorts, scatters and segments as what the target's kernels can do in parallel: see expand.h. */
void tg_expand(tg_module *module, tg_machine machine, tg_experiments experiments);

/* Leaves every reduction with exactly one axis and no f16 or bf16 operand, and cuts a long one that has few results
 * into two, the first over fixed blocks, so that it can run in parallel and still give the same bits. */
void tg_split_reductions(tg_module *module, tg_experiments experiments);

#endif
