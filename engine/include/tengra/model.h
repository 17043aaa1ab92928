/* ONNX models as parts of a larger graph.
 *
 *     tg_model *encoder = tg_model_open("encoder.onnx", NULL, &error);
 *     const tg_value *outputs;
 *     if (tg_call_model(g, encoder, 2, (tg_value[]){ids, mask}, &outputs) > 0) tg_output(g, "y", outputs[0]);
 *     tg_model_release(encoder);
 *
 * Called within a tg_function, a model is compiled once for each rank or axis that arrives with its inputs. */
#ifndef TENGRA_MODEL_H
#define TENGRA_MODEL_H

#include <tengra/graph.h>

/* It never changes, so threads may share it. */
typedef struct tg_model tg_model;

/* Both refuse a model that is damaged or unsupported, with NULL. The file is mapped. The bytes are copied, errors call
 * them `name`, and they cannot have external data. */
TG_API tg_model *tg_model_open(const char *path, const tg_allocator *allocator, tg_error *error);
TG_API tg_model *tg_model_open_bytes(const char *name, const void *bytes, size_t size_bytes,
                                     const tg_allocator *allocator, tg_error *error);
/* Both accept NULL. A graph needs no reference once the call that took the model has returned. */
TG_API tg_model *tg_model_retain(tg_model *model);
TG_API void tg_model_release(tg_model *model);

typedef struct tg_model_port {
    const char *name;
    const char *type; /* as tg_input() takes it; "f32[...]" for any rank; NULL for an output that only a call types */
    tg_dtype dtype;
    int rank;            /* -1 if it is open */
    const int64_t *dims; /* -1 where a size is not fixed */
    int ragged_rank;
    bool is_sequence; /* of tensors, which are the rows of a ragged or dense value */
    bool is_optional; /* it may have no value */
    bool has_default; /* an initializer stands in if it is left out */
} tg_model_port;

/* In the model's order, but with the inputs that have defaults last. NULL if `index` is out of range. */
TG_API int tg_model_input_count(const tg_model *model);
TG_API int tg_model_output_count(const tg_model *model);
TG_API const tg_model_port *tg_model_input(const tg_model *model, int index);
TG_API const tg_model_port *tg_model_output(const tg_model *model, int index);

/* NULL if one compile serves all inputs of the declared types. Otherwise says what else must be known first: an input's
 * rank, or a value or size that decides a rank or an axis. */
TG_API const char *tg_model_must_know(const tg_model *model);

/* Adds the model's ops to the graph, with these values as its first `count` inputs. One that is optional or has a
 * default may be NULL, or beyond `count`. Returns how many outputs it has, or -1 on failure. The array belongs to the
 * graph, and holds NULL for an optional output that has no value. */
TG_API int tg_call_model_at(tg_loc where, tg_graph *graph, tg_model *model, int count, const tg_value *inputs,
                            const tg_value **out_outputs);
#define tg_call_model(...) tg_call_model_at(TG_HERE, __VA_ARGS__)

#endif
