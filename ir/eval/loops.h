/* The loops of the reference evaluator. Each fills a result that is allocated and not empty, and cannot fail. */
#ifndef TG_IR_EVAL_LOOPS_H
#define TG_IR_EVAL_LOOPS_H

#include "ir/graph.h"

void tg_eval_iota(tg_tensor *result, int axis);
void tg_eval_copy(tg_tensor *result, const tg_tensor *x);
void tg_eval_transpose(tg_tensor *result, const tg_tensor *x, const int64_t *perm);
void tg_eval_broadcast(tg_tensor *result, const tg_tensor *x);
void tg_eval_slice(tg_tensor *result, const tg_tensor *x, const int64_t *starts, const int64_t *steps);
/* `steps` are the stride and the dilation. */
void tg_eval_window(tg_tensor *result, const tg_tensor *x, int axis, const int64_t *steps);
void tg_eval_pad(tg_tensor *result, const tg_tensor *x, const tg_tensor *fill, const int64_t *before);
void tg_eval_concat(tg_tensor *result, tg_tensor *const *parts, int count, int axis);
void tg_eval_gather(tg_tensor *result, const tg_tensor *x, const tg_tensor *indices, int axis, int batch_rank);
void tg_eval_reduce(tg_tensor *result, tg_primitive op, const tg_tensor *x, const int64_t *axes, int axis_count);
void tg_eval_contract(tg_tensor *result, const tg_tensor *x, const tg_tensor *y, int batch_rank);
void tg_eval_pair(tg_tensor *result, const tg_tensor *first, const tg_tensor *second);
void tg_eval_part(tg_tensor *result, const tg_tensor *x, int which);
void tg_eval_select(tg_tensor *result, const tg_tensor *condition, const tg_tensor *x, const tg_tensor *y);
void tg_eval_philox(tg_tensor *result, tg_tensor *const *operands);
/* A cast, or what tg_eval_scalar() takes. */
void tg_eval_elementwise(tg_tensor *result, tg_primitive op, const tg_tensor *x, const tg_tensor *y);

void tg_eval_scatter(tg_tensor *result, tg_primitive combiner, const tg_tensor *target, const tg_tensor *indices,
                     const tg_tensor *updates);
void tg_eval_search(tg_tensor *result, const tg_tensor *rows, const tg_tensor *values, bool right);
void tg_eval_argsort(tg_tensor *result, const tg_tensor *x, bool descending);
/* `block` counts only with `starts`, which may be NULL. */
void tg_eval_scan(tg_tensor *result, tg_primitive reduction, const tg_tensor *x, int axis, const tg_tensor *starts,
                  int64_t block);

void tg_eval_segment_reduce(tg_tensor *result, tg_primitive reduction, const tg_tensor *x, const tg_tensor *splits);
void tg_eval_expand(tg_tensor *result, const tg_tensor *rows, const tg_tensor *splits);
void tg_eval_segment_scan(tg_tensor *result, tg_primitive reduction, const tg_tensor *x, const tg_tensor *splits);
void tg_eval_segment_splits(tg_tensor *result, const tg_tensor *ids);

#endif
