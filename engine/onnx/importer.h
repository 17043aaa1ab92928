/* What the importer's files share. An op is a row in its family's table, and a function that reads a node's inputs and
 * attributes through the calls below. They note what was read, and a node with anything left over is refused. */
#ifndef TG_ENGINE_ONNX_IMPORTER_H
#define TG_ENGINE_ONNX_IMPORTER_H

#include "engine/onnx/schema.h"
#include "engine/onnx/values.h"
#include "engine/onnx/wire.h"
#include "engine/ops/ops.h"
#include "ir/term.h"

typedef struct tg_onnx_model {
    tg_builder *b;
    tg_arena *scratch; /* emptied when the import ends */
    tg_wire_file file;
    bool is_in_memory;
    tg_map external_files; /* location -> tg_mapping */
} tg_onnx_model;

/* ---- tensor.c ---- */

bool tg_onnx_has_dtype(int64_t code);
/* Throws TG_UNSUPPORTED for an element type that Tengra lacks. */
tg_dtype tg_onnx_dtype(tg_builder *b, int64_t code);
int tg_onnx_dtype_code(tg_dtype dtype);
/* A TensorProto, or the numbers of one field as a vector or a scalar, owned by the scratch arena. */
tg_tensor *tg_onnx_tensor(tg_onnx_model *model, tg_wire proto);
tg_tensor *tg_onnx_numbers(tg_onnx_model *model, tg_dtype dtype, int rank, const int64_t *dims,
                           tg_wire_numbers numbers);
/* A TensorProto of codes of 2, 4 or 8 bits, each replaced by its meaning. */
tg_tensor *tg_onnx_unpacked(tg_onnx_model *model, tg_wire proto, int bits, tg_dtype dtype, const tg_number *meanings);
/* A SparseTensorProto as a dense value. */
tg_node *tg_onnx_sparse_tensor(tg_onnx_model *model, tg_wire proto);
const char *tg_onnx_initializer_name(tg_wire proto, bool is_sparse);

/* ---- narrow.c ---- */

/* A TensorProto of a narrow type that Tengra lacks, as i8, u8 or f16; or NULL if it has any other type. */
tg_tensor *tg_onnx_widened(tg_onnx_model *model, tg_wire proto);

/* ---- external.c ---- */

/* Where the `size_bytes` of a tensor that is stored outside the model begin, and in which file. */
const uint8_t *tg_onnx_external_data(tg_onnx_model *model, tg_wire proto, int64_t size_bytes, tg_mapping **out_mapping);

/* ---- call.c: one node, while it is imported ---- */

typedef struct tg_onnx_attribute {
    const char *name;
    tg_wire proto;
    bool was_read;
} tg_onnx_attribute;

typedef struct tg_onnx_operand {
    tg_onnx_value value;
    bool was_read;
} tg_onnx_operand;

typedef struct tg_onnx_call {
    tg_onnx_model *model;
    tg_builder *b;
    tg_sizes *sizes;
    int opset;
    const struct tg_onnx_op *op;
    TG_LIST(tg_onnx_operand) inputs;
    TG_LIST(tg_onnx_attribute) attributes;
    int output_count;
    tg_node **outputs;
    tg_onnx_value_list whole_outputs; /* in their place, from an op that may give more than tensors */
} tg_onnx_call;

tg_node *tg_onnx_input(tg_onnx_call *c, int index) __attribute__((returns_nonnull));
tg_node *tg_onnx_optional_input(tg_onnx_call *c, int index);
/* An input of one element as a scalar, or NULL. */
tg_node *tg_onnx_optional_scalar(tg_onnx_call *c, int index);
/* An input of one integer as a size, or NULL. */
tg_size tg_onnx_optional_size(tg_onnx_call *c, const char *name, int index);
/* An input of any kind, and the next output. The second returns NULL, for the op to return. */
tg_onnx_value tg_onnx_whole_input(tg_onnx_call *c, int index);
tg_node *tg_onnx_give(tg_onnx_call *c, tg_onnx_value output);
/* Throws unless it is a plain tensor, calling it `what` and the index. */
tg_node *tg_onnx_expect_tensor(tg_builder *b, tg_onnx_value value, const char *what, int index);
/* The value of a bool scalar that decides a rank or a mode: see tg_static_size(). */
bool tg_onnx_static_truth(tg_builder *b, tg_node *flag, const char *what);

bool tg_onnx_has(const tg_onnx_call *c, const char *attribute);
/* Throws unless the node has the attribute. Returns its name, so that it can wrap one. */
const char *tg_onnx_required(tg_onnx_call *c, const char *attribute);
/* The AttributeProto, which must be of that ONNX_KIND; or an absent message. */
tg_wire tg_onnx_attribute_proto(tg_onnx_call *c, const char *attribute, int kind);
int64_t tg_onnx_int(tg_onnx_call *c, const char *attribute, int64_t if_absent);
bool tg_onnx_flag(tg_onnx_call *c, const char *attribute, bool if_absent);
double tg_onnx_float(tg_onnx_call *c, const char *attribute, double if_absent);
/* The position of the attribute's value among `choices`, which end with NULL. The first is the default. */
int tg_onnx_choice(tg_onnx_call *c, const char *attribute, const char *const *choices);

/* Refuses a request to compute in anything but f32, which is what the composites widen f16 and bf16 to. */
void tg_onnx_expect_f32_stash(tg_onnx_call *c);

/* A list of integers. `items` is NULL if it is not given. */
typedef struct tg_onnx_sizes {
    int count;
    const tg_size *items;
} tg_onnx_sizes;

typedef struct tg_onnx_ints {
    int count;
    const int64_t *items;
} tg_onnx_ints;

/* ONNX has turned many attributes into inputs. These read the attribute `name` before opset `input_since`, and from
 * then on input `index`. */
tg_onnx_sizes tg_onnx_optional_sizes(tg_onnx_call *c, const char *name, int input_since, int index);
tg_onnx_sizes tg_onnx_required_sizes(tg_onnx_call *c, const char *name, int input_since, int index);
enum { TG_ONNX_ALWAYS_INPUT = 0, TG_ONNX_NEVER_INPUT = INT32_MAX };
/* For what decides a rank or an axis: see tg_static_size(). */
tg_onnx_ints tg_onnx_constants(tg_onnx_call *c, const char *name, tg_onnx_sizes list);
static inline tg_onnx_ints tg_onnx_optional_ints(tg_onnx_call *c, const char *name, int input_since, int index) {
    return tg_onnx_constants(c, name, tg_onnx_optional_sizes(c, name, input_since, index));
}

/* ---- The ops, by family ---- */

typedef struct tg_onnx_op {
    const char *name;
    int since;             /* the first opset that has it */
    tg_dtype_class dtypes; /* of the first input */
    /* Returns the first output, and puts any others in c->outputs. */
    tg_node *(*import)(tg_onnx_call *c);
    tg_primitive primitive; /* for a function that serves several ops */
} tg_onnx_op;

/* MatMul, and Conv with the node's attributes, of any numbers. `bias` may be NULL. */
tg_node *tg_onnx_matmul(tg_builder *b, tg_node *x, tg_node *y, bool transpose_x, bool transpose_y);
tg_node *tg_onnx_convolve(tg_onnx_call *c, tg_node *x, tg_node *filter, tg_node *bias);

/* Each ends with a row of zeros. */
#define TG_ONNX_FAMILY(name, title) extern const tg_onnx_op tg_onnx_##name##_ops[];
#include "engine/onnx/families.def"
#undef TG_ONNX_FAMILY

#endif
