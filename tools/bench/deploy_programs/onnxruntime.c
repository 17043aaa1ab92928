/* ONNX Runtime through its C API, from the library that $ONNXRUNTIME_LIBRARY names. Its wheel has no header, but the
 * API is one table of functions that only ever grows at its end, so the few that are needed are declared here. */
#include <dlfcn.h>
#include <stdlib.h>

#include "contender.h"

/* Version 1 of the table, whose gaps are named for where they start. A `void *` result is NULL or a failure. */
typedef void (*unused)(void);
typedef struct ort_api {
    unused from_0[2];
    const char *(*error_message)(const void *status);
    void *(*create_environment)(int log_level, const char *log_name, void **out_environment);
    unused from_4[2];
    void *(*disable_telemetry)(const void *environment);
    void *(*create_session)(const void *environment, const char *path, const void *options, void **out_session);
    unused from_8[1];
    void *(*run)(void *session, const void *options, const char *const *input_names, void *const *inputs,
                 size_t input_count, const char *const *output_names, size_t output_count, void **outputs);
    void *(*create_session_options)(void **out_options);
    unused from_11[12];
    void *(*set_optimization_level)(void *options, int level);
    void *(*set_intra_op_threads)(void *options, int threads);
    unused from_25[24];
    void *(*wrap_tensor)(const void *place, void *data, size_t size_bytes, const int64_t *dims, size_t rank, int dtype,
                         void **out_value);
    unused from_50[19];
    void *(*create_cpu_place)(int allocator_type, int memory_type, void **out_place);
} ort_api;

typedef struct ort_api_base {
    const ort_api *(*get_api)(uint32_t version);
} ort_api_base;

enum { API_VERSION = 1, LOG_ERRORS = 3, OPTIMIZE_NOTHING = 0, ORT_F32 = 1, ORT_I64 = 7 };

struct caller {
    void *inputs[INPUT_COUNT], *output;
    float *result;
};

static const ort_api *api;
static void *session;

static void check(const void *status) {
    if (status) die(api->error_message(status));
}

static const ort_api *load_api(void) {
    const char *path = getenv("ONNXRUNTIME_LIBRARY");
    if (!path) die("ONNXRUNTIME_LIBRARY is not set");
    void *library = dlopen(path, RTLD_LAZY);
    const ort_api_base *(*get_base)(void) = NULL;
    if (library) *(void **)&get_base = dlsym(library, "OrtGetApiBase");
    if (!get_base) die(dlerror());
    return get_base()->get_api(API_VERSION);
}

void load_model(const char *path, int threads) {
    void *environment, *options;
    api = load_api();
    check(api->create_environment(LOG_ERRORS, "bench", &environment));
    check(api->disable_telemetry(environment));
    check(api->create_session_options(&options));
    check(api->set_intra_op_threads(options, threads));
    if (getenv("ONNXRUNTIME_OPTIMIZED")) check(api->set_optimization_level(options, OPTIMIZE_NOTHING));
    check(api->create_session(environment, path, options, &session));
}

/* The output is the caller's, so that a call allocates none. */
caller *create_caller(const request *sentence) {
    caller *self = allocate(sizeof *self);
    size_t length = (size_t)sentence->length;
    const int64_t dims[] = {1, sentence->length, (int64_t)(sentence->result_bytes / sizeof(float) / length)};
    void *place;
    check(api->create_cpu_place(0, 0, &place));
    for (int i = 0; i < INPUT_COUNT; i++)
        check(
            api->wrap_tensor(place, sentence->inputs[i], length * sizeof(int64_t), dims, 2, ORT_I64, &self->inputs[i]));
    self->result = allocate(sentence->result_bytes);
    check(api->wrap_tensor(place, self->result, sentence->result_bytes, dims, 3, ORT_F32, &self->output));
    return self;
}

const float *call_model(caller *self) {
    const char *output_name = OUTPUT_NAME;
    check(api->run(session, NULL, input_names, self->inputs, INPUT_COUNT, &output_name, 1, &self->output));
    return self->result;
}
