/* The steps that commands share, and the one way out of the process. */
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "cli.h"

typedef struct allocation {
    struct allocation *previous;
    max_align_t memory[];
} allocation;

void finish(session *s, int status) {
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "tengra: cannot write to standard output: %s\n", strerror(errno));
        status = EXIT_FAILURE;
    }
    for (int i = 0; s->inputs && i < s->input_count; i++) tg_tensor_release(s->inputs[i]);
    tg_tensor_file_close(s->file);
    tg_context_destroy(s->context);
    tg_program_release(s->program);
    tg_profile_destroy(s->profile);
    tg_library_info_destroy(s->library);
    tg_graph_destroy(s->graph);
    tg_model_release(s->onnx);
    for (int i = 0; i < s->function_count; i++) tg_graph_destroy(s->functions[i].graph);
    tg_op_set_release(s->custom_ops);
    while (s->allocations) {
        allocation *last = s->allocations;
        s->allocations = last->previous;
        free(last);
    }
    exit(status);
}

/* A message may quote a model's names. They cannot steer the terminal, nor start a line that looks like ours. */
static void complain(const char *format, va_list arguments) {
    enum { LONGEST = 8192 };
    char message[LONGEST], escaped[sizeof "\\xff" * LONGEST];
    vsnprintf(message, sizeof message, format, arguments);
    for (char *rest = message, *line; (line = strsep(&rest, "\n"));) {
        tg_escape(line, escaped, sizeof escaped);
        fprintf(stderr, "%s%s\n", line == message ? "tengra: " : *line == ' ' ? "" : "  ", escaped);
    }
}

void fail(session *s, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    finish(s, EXIT_FAILURE);
}

void fail_usage(session *s, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try 'tengra %s%s--help'.\n", s->command ? s->command->name : "", s->command ? " " : "");
    finish(s, EXIT_USAGE);
}

void *allocate(session *s, size_t count, size_t element_bytes) {
    allocation *fresh = calloc(1, sizeof *fresh + count * element_bytes);
    if (!fresh) fail(s, "out of memory");
    fresh->previous = s->allocations;
    s->allocations = fresh;
    return fresh->memory;
}

const char *shown(session *s, const char *text) {
    size_t capacity = tg_escape(text, NULL, 0) + 1;
    char *escaped = allocate(s, capacity, 1);
    tg_escape(text, escaped, capacity);
    return escaped;
}

void print_port(session *s, const char *direction, const char *name, const char *type) {
    printf("%-6s %s: %s\n", direction, shown(s, name), shown(s, type));
}

bool is_same_file(const char *a, const char *b) {
    struct stat x, y;
    return stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

double milliseconds_of(void (*step)(session *), session *s) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    step(s);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (double)(end.tv_sec - start.tv_sec) * 1e3 + (double)(end.tv_nsec - start.tv_nsec) / 1e6;
}

void load_custom_ops(session *s) {
    tg_error error;
    s->custom_ops = tg_op_set_create(NULL, &error);
    if (!s->custom_ops) fail(s, "%s", error.message);
    for (int i = 0; i < s->flags[FLAG_CUSTOM_OPS].count; i++)
        if (tg_op_set_load(s->custom_ops, s->flags[FLAG_CUSTOM_OPS].values[i], &error) != TG_OK)
            fail(s, "%s", error.message);
}

bool runs_model(const session *s) { return takes_flag(s->command, FLAG_THREADS); }

void load_graph(session *s, const char *path, tg_graph **out_graph) {
    if (!s->custom_ops) load_custom_ops(s);
    tg_graph *graph = *out_graph = tg_graph_create(TG_OPTIONS(tg_graph_options, .custom_ops = s->custom_ops));
    tg_status status = tg_graph_load(graph, path);
    bool fixes_inputs = s->flags[FLAG_INPUT].count && !runs_model(s);
    if (fixes_inputs && (!names_onnx_model(path) || s->operands.count > 1))
        fail_usage(s, "'%s' takes -i only with one ONNX model", s->command->name);
    if (names_onnx_model(path) &&
        (status == TG_UNSUPPORTED || (status == TG_OK && (fixes_inputs || feeds_other_names(s, graph))))) {
        tg_graph_destroy(graph);
        *out_graph = NULL;
        settle_model(s, path, out_graph);
        return;
    }
    if (status != TG_OK) fail(s, "%s", tg_graph_error(graph));
    if (!tg_graph_output_count(graph)) fail(s, "%s: the model has no outputs", path);
}

static void load_source(session *s) {
    refuse_library_flags(s);
    load_graph(s, s->model, &s->graph);
    s->input_count = tg_graph_input_count(s->graph);
}

void load_model(session *s) {
    if (names_library(s->model))
        load_library(s);
    else
        load_source(s);
    if (!s->inputs) s->inputs = allocate(s, (size_t)s->input_count, sizeof(tg_tensor *));
}

static void print_pass_time(void *user, const char *name, double seconds) {
    (void)user;
    fprintf(stderr, "%-16s%10.3f ms\n", name, seconds * 1e3);
}

tg_compile_options compile_options(const session *s) {
    return (tg_compile_options){
        .size = sizeof(tg_compile_options),
        .eager = flag_value(s, FLAG_EAGER) != NULL,
        .verify = flag_value(s, FLAG_VERIFY) != NULL,
        .disable = flag_value(s, FLAG_DISABLE),
        .cpu = flag_value(s, FLAG_CPU),
        .device = flag_value(s, FLAG_DEVICE),
        .arch = flag_value(s, FLAG_ARCH),
        .tf32 = flag_value(s, FLAG_TF32) != NULL,
        .matmul_dtype = flag_value(s, FLAG_MATMUL_DTYPE),
        .experimental = flag_value(s, FLAG_EXPERIMENTAL),
        .no_cache = flag_value(s, FLAG_NO_CACHE) != NULL,
        .on_pass = flag_value(s, FLAG_TIME_PASSES) ? print_pass_time : NULL,
        .profile = s->profile,
        .check_numerics = flag_value(s, FLAG_CHECK_NUMERICS) != NULL,
        .shapes = s->fixed_shapes.values,
        .shape_count = s->fixed_shapes.count,
    };
}

void compile_model(session *s) {
    tg_context_options running = {.size = sizeof running,
                                  .threads = flag_number(s, FLAG_THREADS),
                                  .memory_limit_bytes = flag_bytes(s, FLAG_MEMORY_LIMIT)};
    tg_compile_options options = compile_options(s);
    if (!s->library) s->program = tg_compile(s->graph, &options);
    if (!s->program) fail(s, "%s", tg_graph_error(s->graph));
    tg_error error;
    s->stays_on_device &= tg_program_device(s->program) != NULL;
    running.device_outputs = s->stays_on_device;
    s->context = tg_context_create(s->program, &running, &error);
    if (!s->context) fail(s, "%s", error.message);
}

static void upload(session *s, int index) {
    tg_error error;
    tg_tensor *copy = tg_tensor_to_device(s->inputs[index], tg_program_device(s->program), &error);
    if (!copy) fail(s, "input '%s': %s", input_name(s, index), error.message);
    tg_tensor_release(s->inputs[index]);
    s->inputs[index] = copy;
}

void bind_inputs(session *s) {
    for (int i = 0; i < s->input_count; i++) {
        if (s->stays_on_device) upload(s, i);
        if (tg_context_set_input(s->context, input_name(s, i), s->inputs[i]) != TG_OK)
            fail(s, "%s", tg_context_error(s->context));
    }
}

void run_model(session *s) {
    if (tg_context_run(s->context) != TG_OK || (s->stays_on_device && tg_context_synchronize(s->context) != TG_OK))
        fail(s, "%s", tg_context_error(s->context));
}
