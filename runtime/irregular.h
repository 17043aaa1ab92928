/* The parts of ragged and sparse tensors, by number. A program takes and gives such a tensor as one port for each dense
 * part, named as in "x.values.row_splits". */
#ifndef TG_RUNTIME_IRREGULAR_H
#define TG_RUNTIME_IRREGULAR_H

#include "runtime/tensor.h"

enum { TG_VALUES = 0, TG_ROW_SPLITS = 1, TG_INDICES = 1, TG_DENSE_SHAPE = 2 };

#define TG_BAD_SPLITS "element {} of the row splits is {}: they must start at 0, never fall, and end at {}"

static inline int tg_part_count(tg_layout layout) {
    return layout == TG_DENSE ? 0 : layout == TG_RAGGED ? 2 : TG_MOST_PARTS;
}
/* With its dot. */
const char *tg_part_name(tg_layout layout, int part);

/* For parts that are known to fit together. `row_length` is -1 unless all rows are known to have it. */
tg_tensor *tg_tensor_assemble(tg_layout layout, tg_tensor *const *parts, int64_t row_length, tg_error *error);

/* How many partitions it has. */
int tg_tensor_ragged_rank(const tg_tensor *tensor);
/* Fails, saying that `what` takes only dense tensors, unless it is one. */
bool tg_tensor_expect_dense(const tg_tensor *tensor, const char *what, tg_error *error);

/* The same tensor, with each dense part replaced by a new reference that `convert` gives. NULL if any is. */
typedef tg_tensor *tg_part_converter(const tg_tensor *part, const void *user, tg_error *error);
tg_tensor *tg_tensor_convert_parts(const tg_tensor *tensor, tg_part_converter *convert, const void *user,
                                   tg_error *error);

#endif
