/* The parts of tg_expand(). Each gives a value equal to that of `node`, which has its new operands and is not itself
 * in the region. How work is cut depends on shapes and the target alone, so the bits never vary from run to run. */
#ifndef TG_IR_PASSES_EXPAND_H
#define TG_IR_PASSES_EXPAND_H

#include "ir/build.h"
#include "ir/passes/passes.h"

/* Leaves no f16 or bf16 scan, and cuts a long axis into blocks, unless there are lines enough to share out. The
 * experiment `scan` cuts no row. */
tg_node *tg_expand_scan(tg_builder *b, const tg_node *node, bool for_gpu, tg_experiments experiments);
/* Leaves no argsort; or for the experiment `sort`, only ascending ones of unsigned keys. */
tg_node *tg_expand_argsort(tg_builder *b, const tg_node *node, tg_machine machine, tg_experiments experiments);
/* Leaves only scatters in which the updates of each row are neighbours, and few enough for one thread. The
 * kernels of the experiment `sort` need neither. */
tg_node *tg_expand_gpu_scatter(tg_builder *b, const tg_node *node, tg_experiments experiments);
/* Leaves only segment primitives that have several segments and several rows, and that accumulate in at least f32. */
tg_node *tg_expand_segments(tg_builder *b, const tg_node *node, tg_machine machine, tg_experiments experiments);
/* Leaves no segment_splits, but may make a scatter and a scan. */
tg_node *tg_expand_segment_splits(tg_builder *b, const tg_node *node, bool by_searching);

/* The first `count` positions of each row of u32 [rows, n] keys, in stable order, by merging. */
tg_node *tg_build_merge_sort(tg_builder *b, tg_node *keys, tg_size count, tg_machine machine);

#endif
