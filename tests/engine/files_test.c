/* Tensor files, whole and damaged. tests/tools/cli_test.py holds them against NumPy's. */
#include <stdio.h>
#include <sys/stat.h>
#include <tengra/files.h>
#include <unistd.h>
#include <zlib.h>

#include "tests/engine/scratch_files.h"
#include "tests/support/allocators.h"

#define DICT(descr, order, shape) "{'descr': '" descr "', 'fortran_order': " order ", 'shape': " shape ", }\n"
#define DATA(text) text, sizeof(text) - 1

/* Without a dict, the data is the whole file. `want` is the dtype, the sizes and the elements, or part of the error. */
static const struct {
    const char *dict, *data;
    size_t size_bytes;
    tg_status status;
    const char *want;
} cases[] = {
    {DICT("<i2", "False", "(2,)"), DATA("\1\2\xff\xff"), TG_OK, "i16 2 : 513 -1"},
    {DICT(">i2", "False", "(2,)"), DATA("\1\2\xff\xfe"), TG_OK, "i16 2 : 258 -2"},
    {DICT(">f4", "False", "()"), DATA("\x3f\xc0\0\0"), TG_OK, "f32 : 1.5"},
    {DICT(">c8", "False", "()"), DATA("\x3f\xc0\0\0\x40\0\0\0"), TG_OK, "c64 : 1.5"},
    {DICT("|u1", "True", "(2, 3)"), DATA("\1\4\2\5\3\6"), TG_OK, "u8 2 3 : 1 2 3 4 5 6"},
    {DICT("|b1", "False", "(3L,)"), DATA("\0\1\7"), TG_OK, "bool 3 : 0 1 1"},
    {DICT("<f8", "True", "(4, 0)"), DATA(""), TG_OK, "f64 4 0 :"},
    {"{\"shape\":(1,),\"fortran_order\":False,\"descr\":\"i1\"}", DATA("\x80"), TG_OK, "i8 1 : -128"},
    {NULL, DATA("\0\0\x08\2\0\0\0\1\0\0\0\2\7\xff"), TG_OK, "u8 1 2 : 7 255"},
    {NULL, DATA("\0\0\x0c\1\0\0\0\1\0\0\1\2"), TG_OK, "i32 1 : 258"},
    {NULL, DATA("\0\0\x08\2\x7f\xff\xff\xff\0\1\0\0"), TG_BAD_FILE, "too short"},
    {NULL, DATA("\0\0\x08\x20"), TG_UNSUPPORTED, "rank 32"},
    {NULL,
     DATA("\x7f"
          "ELF\2\1\1\0"),
     TG_BAD_FILE, "not a tensor file"},
    {NULL, DATA("\x93NUMPY\4\0"), TG_UNSUPPORTED, "version 4.0"},
    {NULL, DATA("\x93NUMPY\2\0\xff\xff\xff\xff"), TG_BAD_FILE, "4294967295 bytes long"},
    {DICT("<f4", "False", "(1000000000000,)"), DATA("1234"), TG_BAD_FILE, "too short"},
    {DICT("<f4", "False", "(4294967296, 4294967296)"), DATA(""), TG_BAD_FILE, "overflow"},
    {DICT("<f4", "False", "(99999999999999999999,)"), DATA(""), TG_BAD_FILE, "fits 63 bits"},
    {DICT("<f4", "False", "(-1,)"), DATA(""), TG_BAD_FILE, "expected a size"},
    {DICT("|u1", "False", "(1,)"), DATA("12"), TG_BAD_FILE, "holds more"},
    {DICT("|O", "False", "()"), DATA("\x80\4."), TG_UNSUPPORTED, "pickled"},
    {DICT("|S0", "False", "(1000000000000,)"), DATA(""), TG_UNSUPPORTED, "'|S0'"},
    {DICT("<U1", "False", "()"), DATA("\0\xd8\0\0"), TG_BAD_FILE, "no character"},
    {DICT("<m8", "False", "()"), DATA("12345678"), TG_UNSUPPORTED, "'<m8'"},
    {"{'descr': [('a', '<f4')]}", DATA(""), TG_UNSUPPORTED, "structured"},
    {"{'descr': '<f4', 'shape': ()}", DATA("1234"), TG_BAD_FILE, "'fortran_order'"},
};

static bytes file_of(int index) {
    bytes file = {0};
    const char *dict = cases[index].dict;
    if (dict) {
        append_bytes(&file, DATA("\x93NUMPY\1\0"));
        append_bytes(&file, &(uint16_t){(uint16_t)strlen(dict)}, sizeof(uint16_t));
        append_bytes(&file, dict, strlen(dict));
    }
    append_bytes(&file, cases[index].data, cases[index].size_bytes);
    return file;
}

/* As two members, which gzip allows. */
static void write_gzipped(const char *path, const bytes *file) {
    const size_t cuts[] = {0, file->size / 2, file->size};
    for (int i = 0; i < 2; i++) {
        gzFile member = gzopen(path, i ? "ab" : "wb");
        gzwrite(member, file->data + cuts[i], (unsigned)(cuts[i + 1] - cuts[i]));
        ck_assert_int_eq(gzclose(member), Z_OK);
    }
}

static void expect_tensor(tg_tensor *tensor, const char *want) {
    ck_assert_ptr_nonnull(tensor);
    char text[256];
    FILE *stream = fmemopen(text, sizeof text, "w");
    fputs(tg_dtype_name(tg_tensor_dtype(tensor)), stream);
    for (int i = 0; i < tg_tensor_rank(tensor); i++) fprintf(stream, " %d", (int)tg_tensor_dims(tensor)[i]);
    fputs(" :", stream);
    for (int i = 0; i < tg_tensor_element_count(tensor); i++) fprintf(stream, " %g", tg_tensor_get(tensor, i));
    fclose(stream);
    ck_assert_str_eq(text, want);
    if (tg_tensor_dtype(tensor) == TG_BOOL) ck_assert_mem_eq(tg_tensor_data(tensor), "\0\1\1", 3);
    tg_tensor_release(tensor);
}

static void expect_failure(const char *path, const char *name, tg_status status, const char *part) {
    tg_error error;
    ck_assert_ptr_null(tg_tensor_load_named(path, name, NULL, &error));
    ck_assert_msg(error.status == status, "%s", error.message);
    assert_contains(error.message, path);
    assert_contains(error.message, part);
}

static void expect_every_truncation_fails(const char *path, const char *name) {
    bytes file = read_file(path);
    for (size_t size = 0; size < file.size; size++) {
        write_file("cut", file.data, size);
        expect_failure("cut", name, TG_BAD_FILE, size ? "truncated" : "empty");
    }
}

static tg_status load(const tg_allocator *allocator, void *path) {
    tg_error error = {0};
    tg_tensor_release(tg_tensor_load_named(path, "b", allocator, &error));
    return error.status;
}

START_TEST(reads_or_explains) {
    bytes file = file_of(_i);
    write_file("plain", file.data, file.size);
    write_gzipped("gzipped", &file);
    char *const paths[] = {"plain", "gzipped"};
    for (int i = 0; i < TG_COUNT(paths); i++) {
        if (cases[_i].status != TG_OK) {
            expect_failure(paths[i], NULL, cases[_i].status, cases[_i].want);
            continue;
        }
        expect_tensor(tg_tensor_load(paths[i], &guarded_allocator, NULL), cases[_i].want);
        expect_every_truncation_fails(paths[i], NULL);
        fail_each_allocation(load, paths[i]);
    }
}
END_TEST

START_TEST(reads_a_pipe) {
    enum { ELEMENTS = 0x3000 };
    static const uint8_t file[8 + ELEMENTS] = {0, 0, 8, 1, 0, 0, ELEMENTS >> 8, 0, [7 + ELEMENTS] = 9};
    int ends[2];
    ck_assert(pipe(ends) == 0 && write(ends[1], file, sizeof file) == sizeof file && close(ends[1]) == 0);
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    tg_tensor *tensor = tg_tensor_load(path, &guarded_allocator, NULL);
    ck_assert_double_eq(tg_tensor_get(tensor, ELEMENTS - 1), 9);
    tg_tensor_release(tensor);
    close(ends[0]);
}
END_TEST

START_TEST(explains_what_it_cannot_open) {
    expect_failure("absent", NULL, TG_IO_ERROR, "No such file");
    expect_failure(".", NULL, TG_IO_ERROR, "directory");
    ck_assert_ptr_null(tg_tensor_load(NULL, NULL, NULL));
}
END_TEST

static tg_status save_as(const char *path, tg_dtype dtype, const char *second_name, const tg_allocator *allocator,
                         tg_error *error) {
    tg_tensor *tensors[] = {tg_tensor_create(dtype, 1, (int64_t[]){2}, (int16_t[]){3, -4}, NULL, NULL),
                            tg_tensor_create(TG_F32, 0, NULL, &(float){0.5F}, NULL, NULL)};
    tg_status status =
        tg_tensor_save_named(path, second_name ? 2 : 1, (const char *[]){"a", second_name}, tensors, allocator, error);
    tg_tensor_release(tensors[0]);
    tg_tensor_release(tensors[1]);
    return status;
}

static tg_status save(const tg_allocator *allocator, void *path) {
    return save_as(path, TG_I16, strstr(path, ".npz") ? "b" : NULL, allocator, NULL);
}

START_TEST(archives_hold_tensors_by_name) {
    fail_each_allocation(save, "t.npz");
    fail_each_allocation(load, "t.npz");
    expect_tensor(tg_tensor_load_named("t.npz", "a", NULL, NULL), "i16 2 : 3 -4");
    expect_tensor(tg_tensor_load_named("t.npz", "b", NULL, NULL), "f32 : 0.5");
    expect_failure("t.npz", "c", TG_INVALID_ARGUMENT, "holds 'a', 'b'");
    expect_failure("t.npz", NULL, TG_INVALID_ARGUMENT, "holds 'a', 'b'");
    expect_every_truncation_fails("t.npz", "b");

    bytes file = read_file("t.npz");
    uint8_t *element = memmem(file.data, file.size, (int16_t[]){3, -4}, 2 * sizeof(int16_t));
    ck_assert_ptr_nonnull(element);
    ++*element;
    write_file("t.npz", file.data, file.size);
    expect_failure("t.npz", "a", TG_BAD_FILE, "CRC");
}
END_TEST

START_TEST(a_failed_save_keeps_the_old_file) {
    char *path = _i ? "t.npz" : "t.npy";
    fail_each_allocation(save, path);
    tg_error error;
    ck_assert_int_eq(save_as(path, TG_BF16, NULL, NULL, &error), TG_UNSUPPORTED);
    assert_contains(error.message, "NumPy has no dtype for bf16");
    ck_assert_int_eq(save_as(path, TG_U16, "a", NULL, NULL), TG_INVALID_ARGUMENT);
    ck_assert_int_eq(tg_tensor_save(path, NULL, NULL, NULL), TG_INVALID_ARGUMENT);
    expect_tensor(tg_tensor_load_named(path, "a", NULL, NULL), "i16 2 : 3 -4");

    ck_assert(remove(path) == 0 && mkdir(path, S_IRWXU) == 0);
    ck_assert_int_eq(save(NULL, path), TG_IO_ERROR);
    ck_assert_int_eq(count_files(), 1);
}
END_TEST

void add_tests(TCase *tests) {
    run_in_scratch_folders(tests);
    tcase_add_loop_test(tests, reads_or_explains, 0, TG_COUNT(cases));
    tcase_add_test(tests, reads_a_pipe);
    tcase_add_test(tests, explains_what_it_cannot_open);
    tcase_add_test(tests, archives_hold_tensors_by_name);
    tcase_add_loop_test(tests, a_failed_save_keeps_the_old_file, 0, 2);
}
