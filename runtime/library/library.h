/* The functions behind every compiled library's own, which codegen/aot/wrappers.c emits. Their arguments are those of
 * the generated header, with a function's number added and its sizes and tensors gathered in arrays. */
#ifndef TG_RUNTIME_LIBRARY_LIBRARY_H
#define TG_RUNTIME_LIBRARY_LIBRARY_H

#include <tengra/program.h>

/* As NAME_options. */
typedef struct tg_library_options {
    size_t size;
    int threads, gpu;
    const char *weights_path;
    const tg_allocator *allocator;
    tg_parallel_for *parallel_for;
    void *parallel_for_user;
    bool (*should_stop)(void *user);
    void *should_stop_user;
    size_t memory_limit_bytes;
} tg_library_options;

typedef struct tg_library_context tg_library_context;

tg_status tg_library_context_create(const tg_library_options *options, tg_library_context **out_context);
void tg_library_context_destroy(tg_library_context *context);
const char *tg_library_error(const tg_library_context *context);
tg_status tg_library_shutdown(void);
const char *tg_library_cpu(void);

const char *tg_library_variable_name(const tg_library_context *context, int64_t index);
int64_t tg_library_variable_bytes(const tg_library_context *context, const char *name);
tg_status tg_library_variable_get(tg_library_context *context, const char *name, void *out_data, int64_t size_bytes);
tg_status tg_library_variable_set(tg_library_context *context, const char *name, const void *data, int64_t size_bytes);

/* NAME_FUNCTION_outputs is a word for its memory, and then for each output these words and its sizes. */
enum { TG_RESULT_DATA, TG_RESULT_COUNT, TG_RESULT_SHAPE };

typedef union tg_result_word {
    void *pointer;
    int64_t number;
} tg_result_word;

/* `sizes` is by symbol number, with -1 for a symbol that no input binds. */
tg_status tg_library_run(tg_library_context *context, int64_t function, const int64_t *sizes, void *const *inputs,
                         void *const *outputs);
/* These two expect `results` to be NULL or all zeros. */
tg_status tg_library_shapes(tg_library_context *context, int64_t function, const int64_t *sizes,
                            tg_result_word *results);
tg_status tg_library_alloc(tg_library_context *context, int64_t function, const int64_t *sizes, void *const *inputs,
                           tg_result_word *results);
void tg_library_free(tg_result_word *results);
/* Accepts NULL. */
void tg_library_clear(tg_result_word *results, int64_t size_bytes);

#endif
