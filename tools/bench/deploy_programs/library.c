/* Tengra ahead of time: the model is linked into the program. */
#include "contender.h"
#include "encoder.h"

struct caller {
    encoder_context *context;
    const request *sentence;
    float *result;
};

static encoder_options options = ENCODER_OPTIONS_INIT;

void load_model(const char *path, int threads) {
    (void)path;
    options.threads = threads;
}

caller *create_caller(const request *sentence) {
    caller *self = allocate(sizeof *self);
    if (encoder_context_create(&options, &self->context) != ENCODER_OK) die(encoder_error(self->context));
    self->sentence = sentence;
    self->result = allocate(sentence->result_bytes);
    return self;
}

const float *call_model(caller *self) {
    int64_t *const *inputs = self->sentence->inputs;
    if (encoder_run(self->context, 1, self->sentence->length, inputs[0], inputs[1], inputs[2], self->result) !=
        ENCODER_OK)
        die(encoder_error(self->context));
    return self->result;
}
