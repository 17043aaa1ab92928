/* Tengra's JIT: the model is read and compiled, or found in the cache, when the process starts. */
#include <tengra/tengra.h>

#include "contender.h"

struct caller {
    tg_context *context;
};

static tg_program *program;
static int threads_per_call;

void load_model(const char *path, int threads) {
    tg_graph *graph = tg_graph_create(NULL);
    tg_graph_load(graph, path);
    program = tg_compile(graph, NULL);
    if (!program) die(tg_graph_error(graph));
    tg_graph_destroy(graph);
    threads_per_call = threads;
}

caller *create_caller(const request *sentence) {
    tg_error error;
    caller *self = allocate(sizeof *self);
    self->context = tg_context_create(program, TG_OPTIONS(tg_context_options, .threads = threads_per_call), &error);
    if (!self->context) die(error.message);
    for (int i = 0; i < INPUT_COUNT; i++) {
        const int64_t dims[] = {1, sentence->length};
        tg_tensor *input = tg_tensor_wrap(TG_I64, 2, dims, sentence->inputs[i], NULL, NULL, NULL, &error);
        if (!input) die(error.message);
        tg_context_set_input(self->context, input_names[i], input);
        tg_tensor_release(input);
    }
    return self;
}

const float *call_model(caller *self) {
    if (tg_context_run(self->context) != TG_OK) die(tg_context_error(self->context));
    return tg_tensor_data(tg_context_output(self->context, OUTPUT_NAME));
}
