/* The compile cache, and fixed shapes. */
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <tengra/tengra.h>
#include <unistd.h>

#include "tests/support/allocators.h"
#include "tests/support/test.h"

static char home[] = "/tmp/tengra-cache-XXXXXX", folder[64];
static bool generated_code;

static void set_up(void) {
    ck_assert_ptr_nonnull(mkdtemp(home));
    snprintf(folder, sizeof folder, "%s/tengra/programs", home);
    setenv("XDG_CACHE_HOME", home, true);
    unsetenv("TENGRA_CACHE");
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void tear_down(void) { nftw(home, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

static void note_pass(void *user, const char *name, double seconds) {
    (void)user, (void)seconds;
    generated_code |= strcmp(name, "emit-llvm") == 0;
}

static tg_graph *model(int weight, const tg_allocator *allocator) {
    char text[128];
    snprintf(text, sizeof text, "input x: f32[n, 2]\noutput y = x @ [[1, 2], [3, %d]]", weight);
    tg_graph *graph = tg_graph_create(TG_OPTIONS(tg_graph_options, .allocator = allocator));
    tg_graph_parse(graph, "model.tg", text);
    return graph;
}

/* Compiles and runs the model, and says whether that generated code. */
static bool compiles(int weight, tg_compile_options options) {
    options.size = sizeof options;
    options.on_pass = note_pass;
    generated_code = false;
    tg_graph *graph = model(weight, NULL);
    tg_program *program = tg_compile(graph, &options);
    ck_assert_str_eq(tg_graph_error(graph), "");
    tg_graph_destroy(graph);
    ck_assert_str_eq(tg_program_input(program, 0)->type, options.shapes ? "f32[1, 2]" : "f32[n, 2]");

    tg_context *context = tg_context_create(program, NULL, NULL);
    tg_program_release(program);
    tg_tensor *x = tg_tensor_create(TG_F32, 2, (int64_t[]){1, 2}, (float[]){10, 1}, NULL, NULL);
    tg_context_set_input(context, "x", x);
    ck_assert_int_eq(tg_context_run(context), TG_OK);
    ck_assert_double_eq(tg_tensor_get(tg_context_output(context, "y"), 1), 20 + weight);
    tg_tensor_release(x);
    tg_context_destroy(context);
    return generated_code;
}

static const tg_compile_options plain;

/* Also gives the path of the first. */
static size_t count_files(char first[256]) {
    char pattern[128];
    snprintf(pattern, sizeof pattern, "%s/*", folder);
    glob_t found = {0};
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    if (count && first) snprintf(first, 256, "%s", found.gl_pathv[0]);
    globfree(&found);
    return count;
}

START_TEST(only_the_same_compilation_is_reused) {
    const tg_compile_options others[] = {
        {.disable = "fuse"},     {.matmul_dtype = "bf16"},
        {.matmul_dtype = "f16"}, {.shapes = (const char *[]){"x=1x2"}, .shape_count = 1},
#ifdef __x86_64__
        {.cpu = "x86-64"},
#endif
    };
    ck_assert(compiles(4, plain) && !compiles(4, plain));
    ck_assert(compiles(5, plain) && !compiles(4, plain));
    for (int i = 0; i < TG_COUNT(others); i++) ck_assert(compiles(4, others[i]) && !compiles(4, others[i]));
}
END_TEST

START_TEST(a_routine_blames_the_file_that_was_compiled) {
    const char *const files[] = {"first.tg", "second.tg"};
    for (int i = 0; i < TG_COUNT(files); i++) {
        tg_graph *graph = tg_graph_create(NULL);
        tg_graph_parse(graph, files[i], "input text: string[]\noutput y = string_to_number(text)");
        tg_program *program = tg_compile(graph, NULL);
        tg_context *context = tg_context_create(program, NULL, NULL);
        tg_tensor *text = tg_tensor_create_strings(0, NULL, (const char *[]){"many"}, NULL, NULL);
        tg_context_set_input(context, "text", text);
        ck_assert_int_eq(tg_context_run(context), TG_INVALID_ARGUMENT);
        assert_contains(tg_context_error(context), files[i]);
        tg_tensor_release(text);
        tg_context_destroy(context);
        tg_program_release(program);
        tg_graph_destroy(graph);
    }
}
END_TEST

START_TEST(it_can_be_switched_off) {
    ck_assert(compiles(4, (tg_compile_options){.no_cache = true}));
    setenv("TENGRA_CACHE", "off", true);
    ck_assert(compiles(4, plain));
    ck_assert_uint_eq(count_files(NULL), 0);

    setenv("TENGRA_CACHE", "lots", true);
    tg_graph *graph = model(4, NULL);
    ck_assert_ptr_null(tg_compile(graph, NULL));
    assert_contains(tg_graph_error(graph), "TENGRA_CACHE is \"lots\"");
    tg_graph_destroy(graph);
}
END_TEST

START_TEST(a_damaged_entry_is_replaced) {
    enum { PLACES = 12 };
    char path[256];
    struct stat status;
    compiles(4, plain);
    count_files(path);
    ck_assert_int_eq(stat(path, &status), 0);
    for (off_t place = 0; place <= PLACES; place++) {
        off_t at = place < 2 ? 64 + 8 * place : (status.st_size - 1) * (place - 2) / (PLACES - 2);
        int file = open(path, O_WRONLY);
        ck_assert_int_eq(_i ? ftruncate(file, at) : pwrite(file, "\x5b", 1, at) - 1, 0);
        close(file);
        ck_assert(compiles(4, plain) && !compiles(4, plain));
    }
}
END_TEST

START_TEST(an_entry_under_another_name_is_ignored) {
    char four[256], kept[256], five[256];
    compiles(4, plain);
    count_files(four);
    snprintf(kept, sizeof kept, "%s/kept", home);
    rename(four, kept);
    compiles(5, plain);
    count_files(five);
    rename(kept, five);
    ck_assert(compiles(5, plain));
}
END_TEST

START_TEST(an_unfit_folder_is_left_alone) {
    compiles(4, plain);
    chmod(folder, S_IRWXU | S_IRWXO);
    ck_assert(compiles(4, plain) && compiles(5, plain));
    ck_assert_uint_eq(count_files(NULL), 1);
    setenv("XDG_CACHE_HOME", "/dev/null/cache", true);
    ck_assert(compiles(4, plain));
}
END_TEST

START_TEST(the_least_recently_used_entry_goes) {
    char oldest[256];
    setenv("TENGRA_CACHE", "2", true);
    compiles(4, plain);
    count_files(oldest);
    compiles(5, plain);
    utimensat(AT_FDCWD, oldest, (struct timespec[]){{1, 0}, {1, 0}}, 0);
    compiles(6, plain);
    ck_assert_uint_eq(count_files(NULL), 2);
    ck_assert(!compiles(5, plain) && !compiles(6, plain) && compiles(4, plain));
}
END_TEST

START_TEST(processes_share_it) {
    enum { PROCESSES = 4, ROUNDS = 6 };
    setenv("TENGRA_CACHE", "2", true);
    for (int i = 0; i < PROCESSES; i++) {
        if (fork() != 0) continue;
        for (int round = 0; round < ROUNDS; round++) compiles(round % 3, plain);
        _exit(EXIT_SUCCESS);
    }
    for (int status; wait(&status) > 0;) ck_assert_int_eq(status, 0);
}
END_TEST

static tg_status compile_with(const tg_allocator *allocator, void *warm) {
    for (char path[256]; !*(bool *)warm && count_files(path);) remove(path);
    tg_graph *graph = model(4, allocator);
    tg_program_release(tg_compile(graph, NULL));
    tg_status status = tg_graph_status(graph);
    tg_graph_destroy(graph);
    return status;
}

START_TEST(it_survives_failed_allocations) {
    compiles(4, plain);
    fail_each_allocation(compile_with, &(bool){_i});
    ck_assert_uint_eq(count_files(NULL), 1);
}
END_TEST

static const struct {
    const char *shapes[2], *text;
} fixings[] = {
    {{"a=2x3", "b=3x5"}, "f32[2, 5]"},
    {{"b=3x5"}, "f32[m, 5]"},
    {{"a=2x3", "b=4x5"}, "inner sizes 3 and 4 differ"},
    {{"a=2x3", "c=7"}, "cannot fix the shape c=7: m is already 2"},
    {{"a=2"}, "that input is f32[m, k]"},
    {{"a=2x3x4"}, "that input is f32[m, k]"},
    {{"a=2x-3"}, "that input is f32[m, k]"},
    {{"b=3x6"}, "that input is f32[j, 5]"},
    {{"z=1"}, "the inputs are \"a\", \"b\", \"c\""},
    {{"2x3"}, "write it as NAME=1x128"},
};

START_TEST(shapes_are_fixed_or_refused) {
    tg_graph *graph = tg_graph_create(NULL);
    tg_graph_parse(graph, "model.tg", "input a: f32[m, k]\ninput b: f32[j, 5]\ninput c: f32[m]\noutput y = a @ b");
    tg_program *program = tg_compile(graph, TG_OPTIONS(tg_compile_options, .shapes = fixings[_i].shapes,
                                                       .shape_count = fixings[_i].shapes[1] ? 2 : 1));
    assert_contains(program ? tg_program_output(program, 0)->type : tg_graph_error(graph), fixings[_i].text);
    tg_program_release(program);
    tg_graph_destroy(graph);
}
END_TEST

START_TEST(an_entry_serves_variables_of_any_value) {
    for (int first = 1; first <= 2; first++) {
        char text[64];
        snprintf(text, sizeof text, "var w: i32[] = %d\nassign(w, w * 3)", first);
        tg_graph *graph = tg_graph_create(NULL);
        tg_graph_parse(graph, "case.tg", text);
        generated_code = false;
        tg_program *program = tg_compile(graph, TG_OPTIONS(tg_compile_options, .on_pass = note_pass));
        ck_assert_int_eq(generated_code, first == 1);
        tg_context *context = tg_context_create(program, NULL, NULL);
        ck_assert_int_eq(tg_context_run(context), TG_OK);
        tg_tensor *last = tg_variable_get(tg_program_variable(program, 0));
        ck_assert_double_eq(tg_tensor_get(last, 0), 3 * first);
        tg_tensor_release(last);
        tg_context_destroy(context);
        tg_program_release(program);
        tg_graph_destroy(graph);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, an_entry_serves_variables_of_any_value);
    tcase_add_test(tests, only_the_same_compilation_is_reused);
    tcase_add_test(tests, a_routine_blames_the_file_that_was_compiled);
    tcase_add_test(tests, it_can_be_switched_off);
    tcase_add_loop_test(tests, a_damaged_entry_is_replaced, 0, 2);
    tcase_add_test(tests, an_entry_under_another_name_is_ignored);
    tcase_add_test(tests, an_unfit_folder_is_left_alone);
    tcase_add_test(tests, the_least_recently_used_entry_goes);
    tcase_add_test(tests, processes_share_it);
    tcase_add_loop_test(tests, it_survives_failed_allocations, 0, 2);
    tcase_add_loop_test(tests, shapes_are_fixed_or_refused, 0, TG_COUNT(fixings));
}
