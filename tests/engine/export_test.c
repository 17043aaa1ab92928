/* tg_export() as a C caller meets it. What the files hold is tested by linking them, in tests/tools/compile_test.py. */
#include <sys/mman.h>
#include <tengra/tengra.h>
#include <unistd.h>

#include "tests/engine/scratch_files.h"
#include "tests/support/allocators.h"

static tg_graph *create_layer(const tg_allocator *allocator) {
    tg_graph *g = tg_graph_create(TG_OPTIONS(tg_graph_options, .allocator = allocator));
    tg_tensor *weights = tg_tensor_create(TG_F32, 1, (int64_t[]){4}, (float[]){1, 2, 3, 4}, NULL, NULL);
    tg_value x = tg_input(g, "x", "f32[n, 4]");
    tg_output(g, "y", tg_multiply(g, x, tg_constant(g, weights)));
    tg_tensor_release(weights);
    return g;
}

static void take_file(const char *path) { ck_assert_msg(unlink(path) == 0, "there is no %s", path); }

START_TEST(writes_a_header_and_an_archive) {
    tg_graph *g = create_layer(NULL);
    tg_error error = {0};
    ck_assert_msg(tg_export(g, "layer", NULL, &error) == TG_OK, "%s", error.message);
    ck_assert_int_eq(count_files(), 2);
    take_file("layer.h");
    take_file("liblayer.a");
    tg_graph_destroy(g);
}
END_TEST

static const char *const no_shape[] = {NULL}, *const wrong_shape[] = {"x=2x5"};

static const struct {
    const char *path, *message;
    tg_export_options options;
} refusals[] = {
    {NULL, "the path is NULL", {.size = sizeof(tg_export_options)}},
    {"", "does not end in a library's name", {.size = sizeof(tg_export_options)}},
    {"out/layer", "size", {0}},
    {"out/layer", "unsupported target", {sizeof(tg_export_options), .target = ""}},
    {"out/layer", "is not supported for the target", {sizeof(tg_export_options), .cpu = ""}},
    {"out/layer", "names none", {sizeof(tg_export_options), .weights = ""}},
    {"out/layer", "shape", {sizeof(tg_export_options), .shape_count = 1}},
    {"out/layer", "shape", {sizeof(tg_export_options), .shapes = no_shape, .shape_count = 1}},
    {"out/layer", "f32[n, 4]", {sizeof(tg_export_options), .shapes = wrong_shape, .shape_count = 1}},
};

START_TEST(a_refusal_leaves_the_graph_usable) {
    tg_graph *g = create_layer(NULL);
    tg_error error = {0};
    tg_status status = tg_export(g, refusals[_i].path, &refusals[_i].options, &error);
    ck_assert_int_ne(status, TG_OK);
    ck_assert_int_eq(status, error.status);
    assert_contains(error.message, refusals[_i].message);
    ck_assert_int_eq(tg_export(g, refusals[_i].path, &refusals[_i].options, NULL), status);
    ck_assert_int_eq(count_files(), 0);
    ck_assert_int_eq(tg_graph_status(g), TG_OK);
    tg_graph_destroy(g);
}
END_TEST

static void expect_refusal(const tg_export_function *functions, int count, const char *message) {
    tg_error error = {0};
    ck_assert_int_ne(tg_export_functions(count, functions, "layer", NULL, &error), TG_OK);
    assert_contains(error.message, message);
}

START_TEST(refuses_bad_functions) {
    tg_graph *good = create_layer(NULL), *empty = tg_graph_create(NULL), *failed = create_layer(NULL);
    tg_input(failed, "z", "f31[]");
    expect_refusal(NULL, 1, "needs a function");
    expect_refusal(&(tg_export_function){"f", good}, 0, "needs a function");
    expect_refusal(&(tg_export_function){NULL, good}, 1, "name is NULL");
    expect_refusal(&(tg_export_function){"f", NULL}, 1, "graph");
    expect_refusal(&(tg_export_function){"f", empty}, 1, "has no outputs");
    expect_refusal((tg_export_function[]){{"f", good}, {"g", failed}}, 2, tg_graph_error(failed));
    tg_graph_destroy(good);
    tg_graph_destroy(empty);
    tg_graph_destroy(failed);
}
END_TEST

/* Pages that are never written cost no memory. */
START_TEST(large_weights_need_a_file) {
    enum { SIZE_BYTES = 1000 * 1000 * 1000 + 1 };
    void *zeros = mmap(NULL, SIZE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(zeros, MAP_FAILED);
    tg_tensor *table = tg_tensor_wrap(TG_U8, 1, (int64_t[]){SIZE_BYTES}, zeros, NULL, NULL, NULL, NULL);
    tg_graph *g = tg_graph_create(NULL);
    tg_output(g, "y", tg_add(g, tg_input(g, "x", "u8[]"), tg_constant(g, table)));
    expect_refusal(&(tg_export_function){"f", g}, 1, "--weights FILE");
    tg_graph_destroy(g);
    tg_tensor_release(table);
    munmap(zeros, SIZE_BYTES);
}
END_TEST

static tg_status export_layer(const tg_allocator *allocator, void *weights) {
    tg_graph *g = create_layer(allocator);
    tg_status status = tg_export(g, "out/layer", TG_OPTIONS(tg_export_options, .weights = weights), NULL);
    tg_graph_destroy(g);
    if (status == TG_OK) {
        take_file("out/layer.h");
        take_file("out/liblayer.a");
        if (weights) take_file(weights);
        ck_assert_int_eq(rmdir("out"), 0);
    }
    ck_assert_int_eq(count_files(), 0);
    return status;
}

START_TEST(running_out_of_memory_leaves_nothing) { fail_each_allocation(export_layer, _i ? "layer.weights" : NULL); }
END_TEST

void add_tests(TCase *tests) {
    run_in_scratch_folders(tests);
    tcase_add_test(tests, writes_a_header_and_an_archive);
    tcase_add_loop_test(tests, a_refusal_leaves_the_graph_usable, 0, TG_COUNT(refusals));
    tcase_add_test(tests, refuses_bad_functions);
    tcase_add_test(tests, large_weights_need_a_file);
    tcase_add_loop_test(tests, running_out_of_memory_leaves_nothing, 0, 2);
}
