/* The commands that look into the compiler. */
#include <stdlib.h>
#include <string.h>

#include "cli.h"

/* Only `opt` may rewrite its model, and only one that is text already. */
static const char *output_path(session *s) {
    const char *path = flag_value(s, FLAG_OUTPUT);
    bool may_replace = s->command->run == opt_command && !names_onnx_model(s->model);
    if (path && !may_replace && is_same_file(path, s->model))
        fail_usage(s, "--output names a file to write, and '%s' is the model", path);
    return path;
}

static void write_dump(session *s, const char *stage, const char *passes) {
    const char *path = output_path(s);
    take_shapes(s, s->graph);
    tg_compile_options compiling = compile_options(s);
    tg_dump_options options = {sizeof options, flag_value(s, FLAG_FORMAT), passes, &compiling};
    tg_error error;
    if (path) {
        if (tg_dump_save(s->graph, stage, path, &options, &error) != TG_OK) fail(s, "%s", error.message);
        return;
    }
    const char *text = tg_dump(s->graph, stage, &options);
    if (!text) fail(s, "%s", tg_graph_error(s->graph));
    fputs(text, stdout);
}

void dump_command(session *s) { write_dump(s, flag_value(s, FLAG_STAGE), NULL); }

void opt_command(session *s) { write_dump(s, NULL, flag_value(s, FLAG_PASSES)); }

/* Gives every input a tensor, and returns their names. */
static const char **complete_inputs(session *s) {
    load_inputs(s);
    invent_inputs_early(s);
    const char **names = allocate(s, (size_t)s->input_count, sizeof *names);
    for (int i = 0; i < s->input_count; i++) names[i] = input_name(s, i);
    return names;
}

void explain_command(session *s) {
    const char *path = output_path(s), **names = complete_inputs(s);
    tg_compile_options compiling = compile_options(s);
    tg_explain_options options = {.size = sizeof options,
                                  .title = s->model,
                                  .no_profile = flag_value(s, FLAG_NO_PROFILE) != NULL,
                                  .threads = flag_number(s, FLAG_THREADS),
                                  .compile = &compiling};
    tg_error error;
    if (tg_explain(s->graph, s->input_count, names, s->inputs, path, &options, &error) == TG_OK) return;
    bool run_failed = strncmp(error.message, "cannot profile", strlen("cannot profile")) == 0;
    fail(s, "%s%s", error.message, run_failed ? "\nGive inputs that suit it with -i, or use --no-profile." : "");
}

void check_command(session *s) {
    tg_check_options options = {.size = sizeof options,
                                .rtol = flag_real(s, FLAG_RTOL),
                                .atol = flag_real(s, FLAG_ATOL),
                                .threads = flag_number(s, FLAG_THREADS)};
    options.exact = flag_value(s, FLAG_RTOL) && options.rtol == 0;
    const char **names = complete_inputs(s);
    tg_compile_options compiling = compile_options(s);
    options.compile = &compiling;
    tg_error error;
    tg_check_report *report = tg_check(s->graph, s->input_count, names, s->inputs, &options, &error);
    if (!report) fail(s, "%s", error.message);
    bool agrees = report->agrees;
    fputs(report->text, stdout);
    tg_check_report_destroy(report);
    if (!agrees) finish(s, EXIT_DIFFERENCE);
}

static void print_op(session *s, const char *name, bool in_full) {
    tg_error error;
    size_t length = tg_op_describe(name, s->custom_ops, NULL, 0, &error);
    char *text = allocate(s, length + 1, 1);
    if (!length || !tg_op_describe(name, s->custom_ops, text, length + 1, &error)) fail(s, "%s", error.message);
    fwrite(text, 1, in_full ? length : strcspn(text, "\n") + 1, stdout);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void ops_command(session *s) {
    load_custom_ops(s);
    if (s->operands.count) {
        print_op(s, s->operands.values[0], true);
        return;
    }
    int built_in = 0, custom = 0;
    while (tg_op_name(built_in)) built_in++;
    while (tg_op_set_name(s->custom_ops, custom)) custom++;
    size_t count = (size_t)built_in + (size_t)custom;
    const char **names = allocate(s, count, sizeof *names);
    for (int i = 0; i < built_in + custom; i++)
        names[i] = i < built_in ? tg_op_name(i) : tg_op_set_name(s->custom_ops, i - built_in);
    qsort((void *)names, count, sizeof *names, compare_names);
    for (size_t i = 0; i < count; i++) print_op(s, names[i], false);
}
