/* A recording is the public calls that built a graph, so that they can be made again on inputs of other sizes and
 * ranks. It holds what the caller asked about shapes too, since other answers might have led to other calls. */
#ifndef TG_ENGINE_FUNCTION_RECORDING_H
#define TG_ENGINE_FUNCTION_RECORDING_H

#include <tengra/model.h>

#include "engine/graph.h"

enum { TG_READS_RANK = -1 };

typedef struct tg_recorded_call {
    enum { TG_CALLED_OP, TG_CALLED_MODEL, TG_CALLED_OUTPUT, TG_CALLED_READ } kind;
    tg_loc where;
    const char *name; /* of the op or the output; NULL for what a body yields */
    const tg_arg *arguments;
    const tg_value *results;
    int count, result_count;
    tg_value value; /* that is output or read */
    int axis;
    int64_t answer;
    tg_model *model;
    const tg_value *inputs; /* of the model. These and its results may be NULL. */
} tg_recorded_call;

/* One run of a body, or of the whole trace. It lives in its graph's arena. */
typedef struct tg_recording {
    const tg_value *parameters;
    int parameter_count;
    TG_LIST(tg_recorded_call) calls;
    bool hides_rank; /* of something that it yields */
} tg_recording;

/* The `user` of a body among recorded arguments. */
typedef struct tg_recorded_body {
    tg_body *build;
    void *user;
    TG_LIST(tg_recording *) runs;
} tg_recorded_body;

/* As tg_apply_at(). */
int tg_record_op(tg_loc where, tg_graph *graph, const char *op, const tg_arg *arguments, int count,
                 const tg_value **out_results);
/* These do nothing unless the graph is recording. The last returns `answer`, and the others throw. */
void tg_record_model_call(tg_graph *graph, const tg_recorded_call *call);
void tg_record_output(tg_graph *graph, const char *name, tg_value value);
void tg_record_constant(tg_graph *graph, tg_tensor *given, tg_value constant);
int64_t tg_record_reading(tg_value value, int axis, int64_t answer);

/* A copy in the arena of arguments and all that they point to, in which `visit` has seen each one that is no list.
 * What is malformed stays so, for the op to refuse. */
typedef void tg_arg_visitor(void *user, tg_arg *arg);
const tg_arg *tg_copy_arguments(tg_arena *arena, const tg_arg *arguments, int count, tg_arg_visitor *visit, void *user);

/* Makes the recorded calls of `traced` in `graph`, on these parameters. The graph fails unless they all still apply. */
void tg_replay(tg_graph *graph, const tg_graph *traced, const tg_recording *recording, const tg_value *parameters);

#endif
