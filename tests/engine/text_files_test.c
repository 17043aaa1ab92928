/* Tables, JSON and lines, as people save them. */
#include <tengra/files.h>

#include "tests/support/allocators.h"
#include "tests/support/test.h"

#define TEXT(name, text) name, text, sizeof(text) - 1
#define CSV(text) TEXT("t.csv", text)
#define JSON(text) TEXT("t.json", text)

static const struct {
    const char *path, *text;
    size_t size_bytes;
    const char *want;
    tg_read_options read;
    tg_file_options file;
} cases[] = {
#define CASE(source, want_, ...) {source, .want = want_, .read.size = sizeof(tg_read_options), __VA_ARGS__},
#include "tests/engine/text_file_cases.def"
};

static tg_tensor *read_case(int index, const tg_allocator *allocator, tg_error *error) {
    tg_file_options options = cases[index].file;
    options.size = sizeof options;
    options.allocator = allocator;
    tg_tensor_file *file =
        tg_tensor_file_open_bytes(cases[index].path, cases[index].text, cases[index].size_bytes, &options, error);
    tg_tensor *tensor = file ? tg_tensor_file_read(file, &cases[index].read, error) : NULL;
    tg_tensor_file_close(file);
    return tensor;
}

static tg_status attempt(const tg_allocator *allocator, void *index) {
    tg_error error = {0};
    tg_tensor *tensor = read_case(*(int *)index, allocator, &error);
    tg_tensor_release(tensor);
    return tensor ? TG_OK : error.status;
}

static void squeeze_spaces(char *text) {
    char *end = text;
    for (const char *next = text; *next; next++) {
        bool is_space = *next == ' ' || *next == '\n';
        if (!is_space || end[-1] != ' ') *end++ = (char)(is_space ? ' ' : *next);
    }
    *end = 0;
}

START_TEST(reads_or_explains) {
    tg_error error;
    tg_tensor *tensor = read_case(_i, &guarded_allocator, &error);
    if (tensor) tg_tensor_format(tensor, 0, error.message, sizeof error.message);
    squeeze_spaces(error.message);
    assert_contains(error.message, cases[_i].want);
    if (tensor) fail_each_allocation(attempt, &_i);
    tg_tensor_release(tensor);
}
END_TEST

START_TEST(a_file_lists_its_names) {
    tg_tensor_file *file = tg_tensor_file_open_bytes(CSV("a,B\n1,2\n"), NULL, NULL);
    const char *const *names = tg_tensor_file_names(file, NULL);
    ck_assert(strcmp(names[0], "a") == 0 && strcmp(names[1], "B") == 0 && !names[2]);
    ck_assert(tg_tensor_file_has(file, "b") && !tg_tensor_file_has(file, "c") && !tg_tensor_file_has(file, NULL));
    tg_tensor_file_close(file);
    ck_assert_ptr_null(tg_tensor_file_read(NULL, NULL, NULL));
    ck_assert_ptr_null(tg_tensor_file_open_bytes(CSV("1"), TG_OPTIONS(tg_file_options, .decimal = 'x'), NULL));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, reads_or_explains, 0, TG_COUNT(cases));
    tcase_add_test(tests, a_file_lists_its_names);
}
