/* What tg_node_add() calls on to validate a node, type it, and learn from it. */
#ifndef TG_IR_SHAPE_SHAPE_H
#define TG_IR_SHAPE_SHAPE_H

#include "ir/graph.h"

/* Validates a node that is not yet in the region, and sets its type. */
void tg_infer_type(tg_builder *b, tg_node *node);
/* Sets `known` and `known_is_exact` of a node that has its type. */
void tg_infer_known(tg_sizes *sizes, tg_node *node);

/* The shape rules, one for each name in primitives.def. They may rely on what tg_infer_type() checks of every node:
 * the operand count, that operands are values, and that a given dtype and shape are valid. */
typedef void tg_shape_rule(tg_builder *b, tg_node *node);
tg_shape_rule tg_rule_mark, tg_rule_compound, tg_rule_input, tg_rule_constant, tg_rule_iota, tg_rule_size;
tg_shape_rule tg_rule_reshape, tg_rule_transpose, tg_rule_broadcast, tg_rule_slice, tg_rule_pad, tg_rule_concat;
tg_shape_rule tg_rule_window;
tg_shape_rule tg_rule_elementwise, tg_rule_gather, tg_rule_reduce, tg_rule_arg_reduce, tg_rule_contract;
tg_shape_rule tg_rule_scatter, tg_rule_search, tg_rule_argsort, tg_rule_scan;
tg_shape_rule tg_rule_segment_reduce, tg_rule_expand, tg_rule_segment_scan, tg_rule_segment_splits;
tg_shape_rule tg_rule_require, tg_rule_check, tg_rule_cond, tg_rule_while, tg_rule_bind, tg_rule_call, tg_rule_result;

/* Likewise for runtime/routines/routines.def. The results have been checked to be valid types. */
tg_shape_rule tg_rule_call_all_reduce;
tg_shape_rule tg_rule_call_text, tg_rule_call_argsort, tg_rule_call_permute;
tg_shape_rule tg_rule_call_add_strings, tg_rule_call_compare_strings, tg_rule_call_substr, tg_rule_call_hash_bucket;
tg_shape_rule tg_rule_call_string_constant, tg_rule_call_sort_strings, tg_rule_call_search_strings;
tg_shape_rule tg_rule_call_first_strings, tg_rule_call_index_keys, tg_rule_call_find_keys;
tg_shape_rule tg_rule_call_by_signature, tg_rule_call_join, tg_rule_call_decode_raw, tg_rule_call_decode_csv;

/* For the rules. All throw. */
void tg_expect_ints(tg_builder *b, const tg_node *node, int count);
void tg_expect_sizes(tg_builder *b, const tg_node *node, int count);
int tg_expect_axis(tg_builder *b, int64_t axis, const tg_type *type);
void tg_expect_some_axis(tg_builder *b, const tg_type *type);
void tg_expect_dtype(tg_builder *b, const tg_type *type, tg_dtype_class dtypes);
void tg_expect_same_dtype(tg_builder *b, const tg_type *x, const tg_type *y);
/* Appends dims [begin, end) of `from`. */
void tg_append_dims(tg_builder *b, tg_shape *to, const tg_shape *from, int begin, int end);

/* tg_fail() with TG_INVALID_ARGUMENT, and a format as tg_require()'s, in which %L also takes an int64_t. */
_Noreturn void tg_reject(tg_builder *b, const char *format, ...);
/* "PLACE: OP: ", with braces escaped as the text of a require or a check needs. */
void tg_print_escaped_origin(tg_text *text, tg_origin origin);

/* For a loop whose pieces do not fit together. The "{}"s take the result, the axis, and the two sizes. */
const char *tg_ragged_pieces_message(tg_arena *arena, const tg_node *loop);

/* Sets the bindings of the region's last node, and notes them. */
void tg_record_bindings(tg_builder *b, tg_node *node);
/* Whether none of the symbols of `size` is bound by a node of `region` itself. */
bool tg_is_bound_outside(const tg_region *region, tg_size size);
/* Whether no symbol of `size` is bound later than `symbol`. */
bool tg_is_bound_by_the_time_of(const tg_region *region, tg_size symbol, tg_size size);

/* The earlier `require` that says the same as this one, or NULL. */
tg_node *tg_find_requirement(tg_builder *b, const tg_node *require);
/* Notes what holds after `require`, the region's last node. */
void tg_record_requirement(tg_builder *b, tg_node *require);

#endif
