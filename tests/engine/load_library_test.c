/* tg_program_load() and tg_library_info_load(), on libraries that are exported here and on files that are not. */
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <tengra/tengra.h>

#include "tests/engine/scratch_files.h"
#include "tests/support/allocators.h"

/* y = x * [factor, 2 * factor] */
static tg_graph *scaling(float factor) {
    tg_graph *g = tg_graph_create(NULL);
    tg_tensor *weights = tg_tensor_create(TG_F32, 1, (int64_t[]){2}, (float[]){factor, 2 * factor}, NULL, NULL);
    tg_output(g, "y", tg_multiply(g, tg_input(g, "x", "f32[n, 2]"), tg_constant(g, weights)));
    tg_tensor_release(weights);
    return g;
}

/* The functions are "first", which scales by `factor`, and perhaps "second", by ten times that. */
static void export_library(const char *name, int count, float factor, const char *weights) {
    tg_export_function functions[] = {{"first", scaling(factor)}, {"second", scaling(10 * factor)}};
    tg_error error;
    tg_status status = tg_export_functions(count, functions, name,
                                           TG_OPTIONS(tg_export_options, .shared = true, .weights = weights), &error);
    ck_assert_msg(status == TG_OK, "%s", error.message);
    for (int i = 0; i < TG_COUNT(functions); i++) tg_graph_destroy(functions[i].graph);
}

static tg_program *load(const char *path, const tg_load_options *options) {
    tg_error error;
    tg_program *program = tg_program_load(path, options, &error);
    ck_assert_msg(program, "%s", error.message);
    return program;
}

static void expect_factor_and_release(tg_program *program, float factor) {
    tg_context *context = tg_context_create(program, NULL, NULL);
    tg_program_release(program);
    tg_tensor *x = tg_tensor_create(TG_F32, 2, (int64_t[]){2, 2}, (float[]){1, 1, 3, 5}, NULL, NULL);
    tg_context_set_input(context, "x", x);
    ck_assert_msg(tg_context_run(context) == TG_OK, "%s", tg_context_error(context));
    const float want[] = {factor, 2 * factor, 3 * factor, 10 * factor};
    ck_assert_mem_eq(tg_tensor_data(tg_context_output(context, "y")), want, sizeof want);
    tg_tensor_release(x);
    tg_context_destroy(context);
}

static void expect_refusal(const char *path, const tg_load_options *options, tg_status status, const char *part) {
    tg_error error;
    ck_assert_ptr_null(tg_program_load(path, options, NULL));
    ck_assert_ptr_null(tg_program_load(path, options, &error));
    assert_contains(error.message, part);
    ck_assert_int_eq(error.status, status);
}

START_TEST(functions_are_listed_and_chosen) {
    export_library("two", 2, 1, NULL);
    tg_library_info *info = tg_library_info_load("libtwo.so", NULL, NULL);
    ck_assert_str_eq(tg_library_info_version(info), tg_version());
    ck_assert_uint_eq(strspn(tg_library_info_model_hash(info), "0123456789abcdef"), 32);
    assert_contains(tg_library_info_target(info), "linux");
    ck_assert_ptr_null(tg_library_info_weights(info));
    ck_assert_int_eq(tg_library_info_function_count(info), 2);
    ck_assert_str_eq(tg_library_info_function(info, 1), "second");
    ck_assert(tg_library_info_input_count(info, 0) == 1 && tg_library_info_output_count(info, 0) == 1 &&
              !tg_library_info_input_count(info, 2));
    ck_assert_str_eq(tg_library_info_input(info, 1, 0)->type, "f32[n, 2]");
    ck_assert_str_eq(tg_library_info_output(info, 0, 0)->name, "y");
    ck_assert(!tg_library_info_function(info, 2) && !tg_library_info_input(info, 0, 1) &&
              !tg_library_info_output(info, -1, 0) && !tg_library_info_input(NULL, 0, 0));
    tg_library_info_destroy(info);

    expect_factor_and_release(load("libtwo.so", TG_OPTIONS(tg_load_options, .function = "first")), 1);
    expect_factor_and_release(load("libtwo.so", TG_OPTIONS(tg_load_options, .function = "second", .device = "cpu")),
                              10);
    expect_refusal("libtwo.so", NULL, TG_INVALID_ARGUMENT,
                   "libtwo.so: say which function to load; the functions are: first, second");
    expect_refusal("libtwo.so", TG_OPTIONS(tg_load_options, .function = "third"), TG_INVALID_ARGUMENT,
                   "no function 'third'");
    expect_refusal("libtwo.so", TG_OPTIONS(tg_load_options, .function = "first", .device = "cuda"), TG_INVALID_ARGUMENT,
                   "compiled for the CPU");
}
END_TEST

START_TEST(weights_are_found_and_checked) {
    export_library("out/m", 1, 3, "out/m.weights");
    export_library("other", 1, 4, "other.weights");
    ck_assert_int_eq(rename("out", "moved"), 0);
    tg_program *earlier = load("moved/libm.so", NULL);
    expect_factor_and_release(load("moved/libm.so", NULL), 3);
    expect_factor_and_release(earlier, 3);

    ck_assert_int_eq(rename("moved/m.weights", "elsewhere"), 0);
    expect_refusal("moved/libm.so", NULL, TG_IO_ERROR, "m.weights");
    expect_refusal("moved/libm.so", TG_OPTIONS(tg_load_options, .weights = "other.weights"), TG_BAD_FILE,
                   "other.weights");
    expect_factor_and_release(load("moved/libm.so", TG_OPTIONS(tg_load_options, .weights = "elsewhere")), 3);
    tg_library_info *info = tg_library_info_load("moved/libm.so", NULL, NULL);
    assert_contains(tg_library_info_weights(info), "m.weights");
    tg_library_info_destroy(info);
    ck_assert(remove("moved/libm.so") == 0 && remove("moved/m.h") == 0);
}
END_TEST

START_TEST(a_replaced_file_gives_the_new_library) {
    tg_program *programs[3];
    for (int i = 0; i < TG_COUNT(programs); i++) {
        export_library("model", 1, (float)i + 2, NULL);
        programs[i] = load("libmodel.so", NULL);
    }
    for (int i = 0; i < TG_COUNT(programs); i++) expect_factor_and_release(programs[i], (float)i + 2);
}
END_TEST

static tg_status attempt_load(const tg_allocator *allocator, void *path) {
    tg_error error;
    tg_program *program = tg_program_load(path, TG_OPTIONS(tg_load_options, .allocator = allocator), &error);
    tg_program_release(program);
    return program ? TG_OK : error.status;
}

START_TEST(running_out_of_memory_leaks_nothing) {
    export_library("model", 1, 1, "model.weights");
    fail_each_allocation(attempt_load, "libmodel.so");
}
END_TEST

START_TEST(other_files_are_refused) {
    ck_assert_int_eq(mkfifo("pipe.so", 0600), 0);
    write_file("empty.so", "", 0);
    write_file("archive.a", "!<arch>\n", 8);
    expect_refusal(NULL, NULL, TG_INVALID_ARGUMENT, "NULL");
    expect_refusal("libc.so.6", NULL, TG_IO_ERROR, "cannot open libc.so.6: No such file");
    expect_refusal(".", NULL, TG_IO_ERROR, "not a regular file");
    expect_refusal("pipe.so", NULL, TG_IO_ERROR, "not a regular file");
    expect_refusal("empty.so", NULL, TG_BAD_FILE, "not a shared library");
    expect_refusal("archive.a", NULL, TG_BAD_FILE, "not a shared library");
}
END_TEST

START_TEST(damaged_libraries_are_refused) {
    export_library("model", 1, 1, NULL);
    static unsigned char file_bytes[1 << 20];
    FILE *file = fopen("libmodel.so", "rb");
    ck_assert_ptr_nonnull(file);
    size_t size_bytes = fread(file_bytes, 1, sizeof file_bytes, file);
    fclose(file);
    for (size_t kept = size_bytes - 1; kept >= SELFMAG; kept = kept * 7 / 8) {
        write_file("cut.so", file_bytes, kept);
        expect_refusal("cut.so", NULL, TG_BAD_FILE, "cut.so is truncated");
    }
    file_bytes[offsetof(Elf64_Ehdr, e_machine)] ^= EM_X86_64 ^ EM_AARCH64;
    write_file("foreign.so", file_bytes, size_bytes);
    expect_refusal("foreign.so", NULL, TG_UNSUPPORTED, "AArch64");
}
END_TEST

static const struct {
    const char *source;
    tg_status status;
    const char *message;
} impostors[] = {
    {"int answer = 42;", TG_BAD_FILE, "not compiled by Tengra"},
    {"long long tengra_library_image = 1000;", TG_UNSUPPORTED, "has format 1000"},
    {"long long tengra_library_image[16] = {1};", TG_BAD_FILE, "damaged"},
    {"extern int absent; int *tengra_library_image = &absent;", TG_BAD_FILE, "absent"},
};

START_TEST(other_libraries_are_refused) {
    write_file("other.c", impostors[_i].source, strlen(impostors[_i].source));
    ck_assert_int_eq(system("${CC:-cc} -shared -fPIC other.c -o other.so"), 0); // NOLINT(cert-env33-c)
    expect_refusal("other.so", NULL, impostors[_i].status, impostors[_i].message);
}
END_TEST

void add_tests(TCase *tests) {
    run_in_scratch_folders(tests);
    tcase_add_test(tests, functions_are_listed_and_chosen);
    tcase_add_test(tests, weights_are_found_and_checked);
    tcase_add_test(tests, a_replaced_file_gives_the_new_library);
    tcase_add_test(tests, running_out_of_memory_leaks_nothing);
    tcase_add_test(tests, other_files_are_refused);
    tcase_add_test(tests, damaged_libraries_are_refused);
    tcase_add_loop_test(tests, other_libraries_are_refused, 0, TG_COUNT(impostors));
}
