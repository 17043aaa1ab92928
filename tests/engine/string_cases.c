#include "tests/engine/string_cases.h"

#include "tests/support/allocators.h"

static const char *device;

void assert_shown(const tg_tensor *tensor, const char *text) {
    char shown[512];
    tg_tensor_format(tensor, 0, shown, sizeof shown);
    ck_assert_str_eq(shown, text);
}

tg_context *start_model(const char *source, tg_compile_options options) {
    tg_graph *graph = tg_graph_create(NULL);
    tg_graph_parse(graph, "model.tg", source);
    options.size = sizeof options;
    options.verify = true;
    tg_program *program = tg_compile(graph, &options);
    ck_assert_str_eq(tg_graph_error(graph), "");
    tg_graph_destroy(graph);
    tg_context *context =
        tg_context_create(program, TG_OPTIONS(tg_context_options, .allocator = &guarded_allocator), NULL);
    tg_program_release(program);
    return context;
}

static tg_status run_on_words(tg_context *context) {
    tg_tensor *words =
        tg_tensor_create_strings(1, (int64_t[]){3}, (const char *[]){"fig", "", "pear"}, &guarded_allocator, NULL);
    tg_context_set_input(context, "x", words);
    tg_tensor_release(words);
    return tg_context_run(context);
}

/* Each runs twice, and `y` is the second result. */
static const struct {
    const char *source, *y;
} models[] = {
#define MODEL(source) "input x: string[n]\n" source
    {MODEL("output y = x[::-1]"), "string[3] [\"pear\", \"\", \"fig\"]"},
    {MODEL("const c: string[2] = [\"\\x00\\\"\", \"b\"]\noutput y = concat([c, x[:1] + \"s\"], 0)"),
     "string[3] [\"\\x00\\\"\", \"b\", \"figs\"]"},
    {MODEL("def more(i, s) { return i < n }\ndef step(i, s) { return i + 1, s + x[i] + \",\" }\n"
           "i, s = while_loop(more, step, [0, \"\"])\noutput y = s"),
     "string[] \"fig,,pear,\""},
    {MODEL("def twice(s) { return s + s }\noutput y = map_fn(twice, x)"), "string[3] [\"figfig\", \"\", \"pearpear\"]"},
    {MODEL("def yes() { return x + \"!\" }\ndef no() { return x[:1] }\noutput y = cond(x[0] == \"fig\", yes, no)"),
     "string[3] [\"fig!\", \"!\", \"pear!\"]"},
    {MODEL("var v: string[2] = \"a\"\noutput y = read_variable(v)\nassign(v, v[::-1] + x[::2])"),
     "string[2] [\"afig\", \"apear\"]"},
    {MODEL("var v: string[3] = \"a\"\nscatter_update(v, [1], v[1:2] + x[:1])\noutput y = read_variable(v)"),
     "string[3] [\"a\", \"afigfig\", \"a\"]"},
    {MODEL("output y = ragged_from_row_splits(x, [0, 2, 3]) + \".\""),
     "string[2, ragged]\n[[\"fig.\", \".\"],\n [\"pear.\"]]"},
    {MODEL("output y = lookup(x, lookup_table([\"pear\", \"fig\"]), [\"P\", \"F\"], \"?\")"),
     "string[3] [\"F\", \"?\", \"P\"]"},
#undef MODEL
};

START_TEST(an_output_outlives_its_context_and_inputs) {
    bool is_eager = _i % 2;
    tg_context *context =
        start_model(models[_i / 2].source, (tg_compile_options){.eager = is_eager, .device = is_eager ? NULL : device});
    for (int round = 0; round < 2; round++) ck_assert_int_eq(run_on_words(context), TG_OK);
    tg_tensor *y = tg_tensor_retain(tg_context_output(context, "y"));
    tg_context_destroy(context);
    assert_shown(y, models[_i / 2].y);
    for (int i = 1; i < tg_tensor_element_count(y); i++) {
        const tg_string *strings = tg_tensor_data(y);
        ck_assert_ptr_eq(strings[i].data, strings[i - 1].data + strings[i - 1].length);
    }
    tg_tensor_release(y);
}
END_TEST

START_TEST(a_failed_run_leaves_no_address_behind) {
    tg_context *context = start_model("input x: string[n]\noutput y = x + x\noutput z = substr(y, 1, 1)",
                                      (tg_compile_options){.device = device});
    tg_tensor *y = tg_tensor_create(TG_STRING, 1, (int64_t[]){3}, NULL, NULL, NULL);
    tg_context_set_output(context, "y", y);
    ck_assert_int_eq(run_on_words(context), TG_INVALID_ARGUMENT);
    assert_contains(tg_context_error(context), "pos 1 out of range for string b'' at index 1");
    tg_context_destroy(context);
    assert_shown(y, "string[3] [\"\", \"\", \"\"]");
    tg_tensor_release(y);
}
END_TEST

static tg_status only_run(const tg_allocator *allocator, void *program) {
    tg_error error;
    tg_context *context = tg_context_create(program, TG_OPTIONS(tg_context_options, .allocator = allocator), &error);
    tg_status status = context ? run_on_words(context) : error.status;
    tg_context_destroy(context);
    return status;
}

static tg_status build_and_run(const tg_allocator *allocator, void *user) {
    (void)user;
    tg_graph *graph = tg_graph_create(TG_OPTIONS(tg_graph_options, .allocator = allocator));
    tg_graph_parse(graph, "model.tg",
                   "input x: string[n]\nvar v: string[] = \"a\"\nassign(v, v + x[0])\n"
                   "output y = lookup(sort(x), lookup_table([\"fig\"]), [\"F\"]) + v");
    tg_program *program = tg_compile(graph, TG_OPTIONS(tg_compile_options, .eager = true));
    tg_error error = {.status = tg_graph_status(graph)};
    tg_graph_destroy(graph);
    tg_status status = program ? only_run(allocator, program) : error.status;
    tg_program_release(program);
    return status;
}

START_TEST(evaluating_survives_failed_allocations) { fail_each_allocation(build_and_run, NULL); }
END_TEST

START_TEST(running_survives_failed_allocations) {
    tg_graph *graph = tg_graph_create(NULL);
    tg_graph_parse(graph, "model.tg", "input x: string[n]\nvalues, ids = unique(sort(x + x) + \"s\")\noutput values");
    tg_program *program = tg_compile(graph, TG_OPTIONS(tg_compile_options, .device = device));
    tg_graph_destroy(graph);
    fail_each_allocation(only_run, program);
    tg_program_release(program);
}
END_TEST

void add_string_cases(TCase *tests, const char *chosen_device) {
    device = chosen_device;
    tcase_add_loop_test(tests, an_output_outlives_its_context_and_inputs, 0, 2 * TG_COUNT(models));
    tcase_add_test(tests, a_failed_run_leaves_no_address_behind);
    tcase_add_test(tests, evaluating_survives_failed_allocations);
    tcase_add_test(tests, running_survives_failed_allocations);
}
