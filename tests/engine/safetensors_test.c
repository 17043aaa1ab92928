/* safetensors as other programs write it, and as it is when damaged. */
#include <tengra/files.h>

#include "tests/engine/scratch_files.h"

#define TENSOR(name, dtype, shape, offsets) \
    "\"" name "\":{\"dtype\":\"" dtype "\",\"shape\":" shape ",\"data_offsets\":" offsets "}"

/* Each file has 4 bytes of data, of which the first two look like gzip's. */
static const struct {
    const char *header, *want;
} cases[] = {
    {"{" TENSOR("a", "U8", "[4]", "[0,4]") "}", "u8[4] [31, 139, 3, 4]"},
    {"{\n \"__metadata__\": {\"format\": \"pt\", \"by\": \"Zo\xc3\xab\"},\r\n" TENSOR(
         "\\u0061", "I8", "[2]", "[2,4]") "," TENSOR("b", "BF16", "[]", "[0,2]") "}  ",
     "i8[2] [3, 4]"},
    {"{" TENSOR("b", "F8_E4M3", "[3]", "[0,3]") "," TENSOR("a", "BOOL", "[]", "[3,4]") "}", "bool[] true"},
    {"{" TENSOR("b", "F32", "[]", "[0,4]") "," TENSOR("a", "F32", "[0]", "[0,0]") "}", "f32[0] []"},
    {"{" TENSOR("b", "U8", "[2]", "[0,2]") "," TENSOR("c", "U8", "[2]", "[2,4]") "}", "no tensor is called 'a'"},
    {"{" TENSOR("a", "U8", "[2]", "[0,2]") "," TENSOR("a", "U8", "[2]", "[2,4]") "}", "does not start where"},
    {"{" TENSOR("a", "U8", "[4]", "[0,4]") "," TENSOR("b", "U8", "[2]", "[2,4]") "}", "does not start where"},
    {"{" TENSOR("a", "U8", "[4]", "[-4,0]") "}", "does not start where"},
    {"{" TENSOR("a", "U8", "[8]", "[0,8]") "}", "holds 4 bytes of data, and its header claims 8"},
    {"{" TENSOR("a", "U8", "[3]", "[0,4]") "}", "holds more than"},
    {"{" TENSOR("a", "U8", "[4294967296,4294967296]", "[0,4]") "}", "overflow"},
    {"{" TENSOR("a", "U8", "[-4]", "[0,4]") "}", "is no count"},
    {"{" TENSOR("a", "U8", "4", "[0,4]") "}", "needs a dtype, a shape"},
    {"{" TENSOR("a", "F8_E4M3", "[4]", "[0,4]") "}", "no dtype for F8_E4M3"},
    {"{" TENSOR("a", "U8", "[4]", "[0]") "}", "\"a\": damaged"},
    {"{\"a\":", "of its header"},
};

START_TEST(a_file_is_read_or_explained) {
    bytes file = {0};
    uint64_t header_bytes = strlen(cases[_i].header);
    append_bytes(&file, &header_bytes, sizeof header_bytes);
    append_bytes(&file, cases[_i].header, header_bytes);
    append_bytes(&file, "\x1f\x8b\3\4", 4);
    write_file("file", file.data, file.size);
    tg_error error;
    tg_tensor *tensor = tg_tensor_load_named("file", "a", NULL, &error);
    if (tensor) tg_tensor_format(tensor, 0, error.message, sizeof error.message);
    assert_contains(error.message, cases[_i].want);
    tg_tensor_release(tensor);
}
END_TEST

START_TEST(every_truncation_is_an_error) {
    tg_tensor *tensor = tg_tensor_create(TG_BF16, 1, (int64_t[]){3}, NULL, NULL, NULL);
    ck_assert_int_eq(tg_tensor_save("a.safetensors", tensor, NULL, NULL), TG_OK);
    tg_tensor_release(tensor);
    bytes file = read_file("a.safetensors");
    for (size_t size = 0; size <= file.size; size++) {
        write_file("part", file.data, size);
        tensor = tg_tensor_load("part", NULL, NULL);
        ck_assert((tensor != NULL) == (size == file.size));
        tg_tensor_release(tensor);
    }
}
END_TEST

void add_tests(TCase *tests) {
    run_in_scratch_folders(tests);
    tcase_add_loop_test(tests, a_file_is_read_or_explained, 0, TG_COUNT(cases));
    tcase_add_test(tests, every_truncation_is_an_error);
}
