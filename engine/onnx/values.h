/* ONNX's values that are not plain tensors: sequences and optionals. Both are resolved into tensors at import. */
#ifndef TG_ENGINE_ONNX_VALUES_H
#define TG_ENGINE_ONNX_VALUES_H

#include "ir/term.h"

/* ---- packed.c ---- */

/* A *list* has a node for each element, and costs nothing at run time. Where only a run can count or pick the elements,
 * they are *packed* end to end, and then share a rank. Neither ever changes. */
typedef struct tg_onnx_sequence {
    tg_dtype dtype;
    tg_nodes items;
    tg_node *values, *shapes; /* if it is packed: [total], and i64[count, rank] */
    tg_shape common;          /* if it is packed: the sizes that all elements are known to have, and else NULL */
} tg_onnx_sequence;

enum { TG_ONNX_LONGEST_LIST = 1024 };

/* All of the items have the dtype. */
const tg_onnx_sequence *tg_onnx_list(tg_builder *b, tg_dtype dtype, tg_nodes items);
const tg_onnx_sequence *tg_onnx_packed(tg_builder *b, tg_node *values, tg_node *shapes, tg_shape common);
/* `rank_if_empty` is for a list with no elements. */
const tg_onnx_sequence *tg_onnx_pack(tg_builder *b, const tg_onnx_sequence *s, int rank_if_empty);

static inline bool tg_onnx_is_empty_list(const tg_onnx_sequence *s) { return !s->values && !s->items.count; }
tg_size tg_onnx_length(tg_builder *b, const tg_onnx_sequence *s);
/* Positions are in range, and not negative. */
tg_node *tg_onnx_element(tg_builder *b, const tg_onnx_sequence *s, tg_size position);
/* With `inserted`, which may be NULL, in place of the elements [begin, end). */
const tg_onnx_sequence *tg_onnx_splice(tg_builder *b, const tg_onnx_sequence *s, tg_size begin, tg_size end,
                                       tg_node *inserted);
/* Of a packed one: the size that its elements have along an axis, as i64[count]. */
tg_node *tg_onnx_sizes_along(tg_builder *b, const tg_onnx_sequence *s, int axis);

/* Outside a model, a sequence is a dense or ragged value whose rows are the elements. */
const tg_onnx_sequence *tg_onnx_from_rows(tg_builder *b, tg_node *rows);
tg_node *tg_onnx_to_rows(tg_builder *b, const tg_onnx_sequence *s);

/* ---- values.c ---- */

/* A tensor or a sequence; or neither, for an input that is left out and an optional that is empty. */
typedef struct tg_onnx_value {
    tg_node *tensor;
    const tg_onnx_sequence *sequence;
    tg_node *presence; /* a bool scalar, if only a run can tell whether the optional has its value */
} tg_onnx_value;

typedef TG_LIST(tg_onnx_value) tg_onnx_value_list;

static inline bool tg_onnx_is_nothing(tg_onnx_value value) { return !value.tensor && !value.sequence; }

/* What is true of all the values that come to one place from the branches of an If, or the rounds of a loop. It decides
 * which tensors, its *parts*, carry them there. All zeros is true of no value yet. */
typedef struct tg_onnx_kind {
    bool has_tensors, has_sequences, may_be_nothing;
    bool has_rank; /* as all but empty lists have */
    tg_dtype dtype;
    int rank;
    int64_t dims[TG_MAX_RANK]; /* -1 where they are not one constant */
} tg_onnx_kind;

typedef enum tg_onnx_change { TG_ONNX_SAME, TG_ONNX_NEW_SIZES, TG_ONNX_NEW_PARTS, TG_ONNX_OTHER_RANK } tg_onnx_change;

/* Makes it true of one more value, unless that has another rank. */
tg_onnx_change tg_onnx_widen(tg_builder *b, tg_onnx_kind *kind, tg_onnx_value value);
void tg_onnx_append_parts(tg_builder *b, tg_nodes *parts, const tg_onnx_kind *kind, tg_onnx_value value);
/* The value that the next of `*parts` make. */
tg_onnx_value tg_onnx_take_parts(tg_builder *b, const tg_onnx_kind *kind, tg_node *const **parts);

#endif
