/* The commands that run a model, or say what it and the machine have. */
#include <stdlib.h>
#include <string.h>

#include "cli.h"

/* The outputs, with each ragged or sparse one whole. */
typedef struct results {
    int count;
    const char **names;
    tg_tensor **tensors;
} results;

static results collect_outputs(session *s) {
    int ports = tg_program_output_count(s->program);
    results all = {0, allocate(s, (size_t)ports, sizeof(const char *)),
                   allocate(s, (size_t)ports, sizeof(tg_tensor *))};
    for (int i = 0; i < ports; i++) {
        const tg_port *port = tg_program_output(s->program, i);
        if (is_same_whole(port, tg_program_output(s->program, i + 1))) continue;
        const char *name = all.names[all.count] = port->whole_name ? port->whole_name : port->name;
        all.tensors[all.count] = tg_context_output(s->context, name);
        if (!all.tensors[all.count++]) fail(s, "output '%s': %s", name, tg_context_error(s->context));
    }
    return all;
}

static void print_outputs(session *s) {
    enum { MOST_ELEMENTS = 1000 };
    results all = collect_outputs(s);
    for (int i = 0; i < all.count; i++) {
        size_t capacity = tg_tensor_format(all.tensors[i], MOST_ELEMENTS, NULL, 0) + 1;
        char *text = allocate(s, capacity, 1);
        tg_tensor_format(all.tensors[i], MOST_ELEMENTS, text, capacity);
        printf("%s: %s\n", shown(s, all.names[i]), text);
    }
}

static void save_outputs(session *s, const char *path) {
    results all = collect_outputs(s);
    tg_write_options options = {sizeof options, .compress = flag_value(s, FLAG_COMPRESS) != NULL};
    tg_error error;
    if (tg_tensor_file_write(path, all.count, all.names, all.tensors, &options, &error) != TG_OK)
        fail(s, "%s", error.message);
}

void run_command(session *s) {
    load_inputs(s);
    for (int i = 0; i < s->input_count; i++)
        if (!s->inputs[i]) refuse_missing_input(s, i);
    fix_input_shapes(s);
    compile_model(s);
    bind_inputs(s);
    run_model(s);
    const char *path = flag_value(s, FLAG_OUTPUT);
    if (path)
        save_outputs(s, path);
    else
        print_outputs(s);
}

static int compare_times(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static void print_input_shapes(session *s) {
    for (int i = 0; i < s->input_count; i++) {
        const tg_tensor *tensor = s->inputs[i];
        printf("input       %s: %s[", shown(s, input_name(s, i)), tg_dtype_name(tg_tensor_dtype(tensor)));
        for (int axis = 0; axis < tg_tensor_rank(tensor); axis++)
            printf("%s%lld", axis ? ", " : "", (long long)tg_tensor_dims(tensor)[axis]);
        puts("]");
    }
}

static void start_profile(session *s) {
    enum { TRACE_EVENTS = 50000 };
    const char *trace = flag_value(s, FLAG_TRACE);
    if (!trace && !flag_value(s, FLAG_PROFILE)) return;
    if (s->library) fail(s, "%s is already compiled: profile the model that it was made from, or use perf", s->model);
    tg_error error;
    s->profile = tg_profile_create(TG_OPTIONS(tg_profile_options, .trace_events = trace ? TRACE_EVENTS : 0), &error);
    if (!s->profile) fail(s, "%s", error.message);
}

static void report_profile(session *s) {
    tg_error error;
    const char *trace = flag_value(s, FLAG_TRACE);
    if (trace && tg_profile_save_trace(s->profile, trace, &error) != TG_OK) fail(s, "%s", error.message);
    if (!flag_value(s, FLAG_PROFILE)) return;
    const tg_profile_summary *summary = tg_profile_read(s->profile, &error);
    if (!summary) fail(s, "%s", error.message);
    printf("\n%s", summary->table);
}

/* The most that has been resident, or 0 if the system does not say. getrusage() would count the parent's memory too. */
static double peak_megabytes(void) {
    static const char label[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "re");
    if (!status) return 0;
    double kibibytes = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, label, strlen(label)) == 0) kibibytes = strtod(line + strlen(label), NULL);
    fclose(status);
    return kibibytes * 1024 / 1e6;
}

void bench_command(session *s) {
    enum { FEWEST_RUNS = 5, MOST_RUNS = 100000, BUDGET_MS = 1000 };
    int wanted = flag_number(s, FLAG_RUNS);
    s->stays_on_device = true;
    start_profile(s);
    load_inputs(s);
    if (flag_value(s, FLAG_FIX_SHAPES)) invent_inputs_early(s);
    double compile_ms = milliseconds_of(compile_model, s), peak_mb = peak_megabytes();
    if (!flag_value(s, FLAG_FIX_SHAPES)) invent_inputs(s);
    bind_inputs(s);
    double first_ms = milliseconds_of(run_model, s);
    tg_profile_reset(s->profile);

    int fewest = wanted ? wanted : FEWEST_RUNS, most = wanted ? wanted : MOST_RUNS, runs = 0;
    double *times_ms = allocate(s, (size_t)most, sizeof *times_ms), total_ms = 0;
    for (; runs < fewest || (runs < most && total_ms < BUDGET_MS); runs++) {
        times_ms[runs] = milliseconds_of(run_model, s);
        total_ms += times_ms[runs];
    }
    qsort(times_ms, (size_t)runs, sizeof *times_ms, compare_times);

    print_input_shapes(s);
    printf("%-12s%.4f ms\n", s->library ? "load" : "compile", s->library ? s->load_ms : compile_ms);
    if (peak_mb > 0) printf("peak        %.1f MB of memory by then\n", peak_mb);
    printf("first call  %.4f ms\n", first_ms);
    printf("median      %.4f ms (%d calls)\n", (times_ms[(runs - 1) / 2] + times_ms[runs / 2]) / 2, runs);
    printf("minimum     %.4f ms\n", times_ms[0]);
    report_profile(s);
}

static void describe_graph(session *s) {
    const char *name;
    for (int i = 0; i < s->input_count; i++) print_port(s, "input", input_name(s, i), input_type(s, i));
    for (int i = 0; i < tg_graph_output_count(s->graph); i++) {
        const char *type = tg_value_type(tg_graph_output(s->graph, i, &name));
        print_port(s, "output", name, type);
    }
}

void info_command(session *s) {
    if (s->library)
        describe_library(s);
    else
        describe_graph(s);
}

void devices_command(session *s) {
    tg_error error;
    int count = tg_device_count(&error);
    puts("cpu");
    if (!count) printf("No GPU can be used: %s\n", error.message);
    for (int i = 0; i < count; i++) {
        tg_device_info info = {.size = sizeof info};
        if (tg_device_describe(i, &info, &error) != TG_OK) fail(s, "%s", error.message);
        printf("%s  %s, sm_%d, %d multiprocessors, %zu MiB%s\n", info.name, info.model, info.capability,
               info.multiprocessors, info.memory_bytes >> 20, info.supported ? "" : " (too old for Tengra)");
    }
}
