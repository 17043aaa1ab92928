/* Ops that pad, rotate, repeat and regroup axes. */
#ifndef TENGRA_OPS_REARRANGE_H
#define TENGRA_OPS_REARRANGE_H

#include <tengra/apply.h>

/* `paddings` holds, axis by axis, how many copies of the scalar `constant_values` go before and after. NULL is zero. */
TG_API tg_value tg_pad_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_ints paddings, tg_value constant_values);
#define tg_pad(...) tg_pad_at(TG_HERE, __VA_ARGS__)

/* Pads with the mirror image of the ends: with the outermost elements if `symmetric`, and else without. */
TG_API tg_value tg_mirror_pad_at(tg_loc where, tg_graph *graph, tg_value tensor, tg_ints paddings, bool symmetric);
#define tg_mirror_pad(...) tg_mirror_pad_at(TG_HERE, __VA_ARGS__)

/* Moves the elements on by shift[i] along axis[i]. Those that pass one end come in at the other. */
TG_API tg_value tg_roll_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints shift, tg_ints axis);
#define tg_roll(...) tg_roll_at(TG_HERE, __VA_ARGS__)

/* Repeats each element along an axis. `repeats` has one integer for all, or one for each. */
TG_API tg_value tg_repeat_at(tg_loc where, tg_graph *graph, tg_value input, tg_value repeats, int axis);
#define tg_repeat(...) tg_repeat_at(TG_HERE, __VA_ARGS__)

/* In slice i along `batch_axis`, reverses the first seq_lengths[i] elements along `seq_axis`. */
TG_API tg_value tg_reverse_sequence_at(tg_loc where, tg_graph *graph, tg_value input, tg_value seq_lengths,
                                       int seq_axis, int batch_axis);
#define tg_reverse_sequence(...) tg_reverse_sequence_at(TG_HERE, __VA_ARGS__)

/* Moves square blocks of an image [batch, height, width, depth] into its depth, and back. */
TG_API tg_value tg_space_to_depth_at(tg_loc where, tg_graph *graph, tg_value input, int block_size);
TG_API tg_value tg_depth_to_space_at(tg_loc where, tg_graph *graph, tg_value input, int block_size);
#define tg_space_to_depth(...) tg_space_to_depth_at(TG_HERE, __VA_ARGS__)
#define tg_depth_to_space(...) tg_depth_to_space_at(TG_HERE, __VA_ARGS__)

/* Pads the axes after the first with zeros, and moves their blocks into the first. */
TG_API tg_value tg_space_to_batch_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints block_shape,
                                     tg_ints paddings);
#define tg_space_to_batch(...) tg_space_to_batch_at(TG_HERE, __VA_ARGS__)

/* The way back, which crops where that pads. */
TG_API tg_value tg_batch_to_space_at(tg_loc where, tg_graph *graph, tg_value input, tg_ints block_shape, tg_ints crops);
#define tg_batch_to_space(...) tg_batch_to_space_at(TG_HERE, __VA_ARGS__)

#endif
