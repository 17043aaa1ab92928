/* Reductions of the rows that share an id, and counts. A size given as tg_ints holds one number. */
#ifndef TENGRA_OPS_SEGMENT_H
#define TENGRA_OPS_SEGMENT_H

#include <tengra/apply.h>

/* Row k combines the rows of `data` whose id is k. The ids must ascend from 0 or more, and the last sets the size. An
 * empty segment gives 0, or for a product 1. */
TG_API tg_value tg_segment_sum_at(tg_loc where, tg_graph *graph, tg_value data, tg_value segment_ids);
TG_API tg_value tg_segment_prod_at(tg_loc where, tg_graph *graph, tg_value data, tg_value segment_ids);
TG_API tg_value tg_segment_max_at(tg_loc where, tg_graph *graph, tg_value data, tg_value segment_ids);
TG_API tg_value tg_segment_min_at(tg_loc where, tg_graph *graph, tg_value data, tg_value segment_ids);
TG_API tg_value tg_segment_mean_at(tg_loc where, tg_graph *graph, tg_value data, tg_value segment_ids);
#define tg_segment_sum(...) tg_segment_sum_at(TG_HERE, __VA_ARGS__)
#define tg_segment_prod(...) tg_segment_prod_at(TG_HERE, __VA_ARGS__)
#define tg_segment_max(...) tg_segment_max_at(TG_HERE, __VA_ARGS__)
#define tg_segment_min(...) tg_segment_min_at(TG_HERE, __VA_ARGS__)
#define tg_segment_mean(...) tg_segment_mean_at(TG_HERE, __VA_ARGS__)

/* Likewise, for ids of any rank and order, which are below `num_segments`. A negative one is skipped. An empty max or
 * min gives the lowest or the highest finite value, and `sqrt_n` divides a sum by the root of its number of rows. */
TG_API tg_value tg_unsorted_segment_sum_at(tg_loc where, tg_graph *graph, tg_value data, tg_value segment_ids,
                                           tg_ints num_segments);
TG_API tg_value tg_unsorted_segment_prod_at(tg_loc where, tg_graph *graph, tg_value data, tg_value segment_ids,
                                            tg_ints num_segments);
TG_API tg_value tg_unsorted_segment_max_at(tg_loc where, tg_graph *graph, tg_value data, tg_value segment_ids,
                                           tg_ints num_segments);
TG_API tg_value tg_unsorted_segment_min_at(tg_loc where, tg_graph *graph, tg_value data, tg_value segment_ids,
                                           tg_ints num_segments);
TG_API tg_value tg_unsorted_segment_mean_at(tg_loc where, tg_graph *graph, tg_value data, tg_value segment_ids,
                                            tg_ints num_segments);
TG_API tg_value tg_unsorted_segment_sqrt_n_at(tg_loc where, tg_graph *graph, tg_value data, tg_value segment_ids,
                                              tg_ints num_segments);
#define tg_unsorted_segment_sum(...) tg_unsorted_segment_sum_at(TG_HERE, __VA_ARGS__)
#define tg_unsorted_segment_prod(...) tg_unsorted_segment_prod_at(TG_HERE, __VA_ARGS__)
#define tg_unsorted_segment_max(...) tg_unsorted_segment_max_at(TG_HERE, __VA_ARGS__)
#define tg_unsorted_segment_min(...) tg_unsorted_segment_min_at(TG_HERE, __VA_ARGS__)
#define tg_unsorted_segment_mean(...) tg_unsorted_segment_mean_at(TG_HERE, __VA_ARGS__)
#define tg_unsorted_segment_sqrt_n(...) tg_unsorted_segment_sqrt_n_at(TG_HERE, __VA_ARGS__)

/* How often each integer from 0 to the largest occurs, as i32; or the sum of its weights, if these are not NULL. The
 * lengths may be TG_DEFAULT_INTS. */
TG_API tg_value tg_bincount_at(tg_loc where, tg_graph *graph, tg_value arr, tg_value weights, tg_ints minlength,
                               tg_ints maxlength);
#define tg_bincount(...) tg_bincount_at(TG_HERE, __VA_ARGS__)

/* As i32, how often each label, a row, meets each prediction, a column. `num_classes` may be TG_DEFAULT_INTS. */
TG_API tg_value tg_confusion_matrix_at(tg_loc where, tg_graph *graph, tg_value labels, tg_value predictions,
                                       tg_ints num_classes);
#define tg_confusion_matrix(...) tg_confusion_matrix_at(TG_HERE, __VA_ARGS__)

/* As i32, how many values lie in each of the equal bins between the two of `value_range`. The outer bins take all
 * beyond them.
 */
TG_API tg_value tg_histogram_fixed_width_at(tg_loc where, tg_graph *graph, tg_value values, tg_value value_range,
                                            int64_t nbins);
#define tg_histogram_fixed_width(...) tg_histogram_fixed_width_at(TG_HERE, __VA_ARGS__)

#endif
