/* Arrow's structs as a C producer and consumer see them. tests/python/columns_test.py covers the types. */
#include <tengra/arrow.h>
#include <tengra/irregular.h>

#include "tests/support/allocators.h"
#include "tests/support/test.h"

static int live_structs;

static void release_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
    live_structs--;
}

static void release_array(struct ArrowArray *array) {
    array->release = NULL;
    live_structs--;
}

/* A table whose column "words" is [["ab", ""], null, ["cde"]]. */
typedef struct table {
    struct ArrowSchema schema, list_schema, word_schema, *schemas[2];
    struct ArrowArray array, lists, words, *arrays[2];
    const void *no_buffers[1], *list_buffers[2], *word_buffers[3];
    int32_t list_offsets[4], word_offsets[4];
} table;

static void fill_table(table *t) {
    *t =
        (table){.schema = {"+s", .n_children = 1, .children = t->schemas, .release = release_schema},
                .list_schema = {"+l", "words", .n_children = 1, .children = t->schemas + 1},
                .word_schema = {.format = "u"},
                .schemas = {&t->list_schema, &t->word_schema},
                .array = {3, .n_buffers = 1, .n_children = 1, .buffers = t->no_buffers, .children = t->arrays,
                          .release = release_array},
                .lists = {3, 1, .n_buffers = 2, .n_children = 1, .buffers = t->list_buffers, .children = t->arrays + 1},
                .words = {3, .n_buffers = 3, .buffers = t->word_buffers},
                .arrays = {&t->lists, &t->words},
                .list_buffers = {"\5", t->list_offsets},
                .word_buffers = {NULL, t->word_offsets, "abcde"},
                .list_offsets = {0, 2, 2, 3},
                .word_offsets = {0, 2, 2, 5}};
    live_structs = 2;
}

static tg_tensor *read_words(table *t, bool fills, const tg_allocator *allocator, tg_error *error) {
    tg_tensor *fill = fills ? tg_tensor_create_strings(0, NULL, (const char *[]){"?"}, NULL, NULL) : NULL;
    tg_arrow *whole = tg_arrow_import(&t->schema, &t->array, allocator, error);
    tg_arrow *column = tg_arrow_column(whole, 0, error);
    tg_tensor *tensor = tg_tensor_from_arrow(column, fill, error);
    tg_arrow_release(whole);
    tg_arrow_release(column);
    tg_tensor_release(fill);
    return tensor;
}

static tg_status go_there_and_back(const tg_allocator *allocator, void *user) {
    table *t = user;
    fill_table(t);
    tg_error error = {0};
    struct ArrowSchema schema;
    struct ArrowArray array;
    tg_tensor *words = read_words(t, true, allocator, &error);
    if (words && tg_tensor_to_arrow(words, &schema, &array, &error) == TG_OK) {
        char text[64];
        tg_tensor_format(words, 0, text, sizeof text);
        ck_assert_str_eq(text, "string[3, ragged]\n[[\"ab\", \"\"],\n [],\n [\"cde\"]]");
        ck_assert_str_eq(schema.format, "+L");
        ck_assert_str_eq(schema.children[0]->format, "U");
        struct ArrowArray moved = *array.children[0];
        array.children[0]->release = NULL;
        array.release(&array);
        schema.release(&schema);
        ck_assert_ptr_eq(moved.buffers[2], t->word_buffers[2]);
        ck_assert_int_eq(((const int64_t *)moved.buffers[1])[3], 5);
        moved.release(&moved);
    }
    tg_tensor_release(words);
    ck_assert_int_eq(live_structs, 0);
    return error.status;
}

START_TEST(memory_is_shared_and_always_given_back) {
    table t;
    fail_each_allocation(go_there_and_back, &t);
}
END_TEST

static const char *const complaints[] = {"row 1 of column \"words\" has a null",
                                         "row 2 of column \"words\" has offsets",
                                         "row 0 of column \"words\" has offsets",
                                         "lacks a buffer",
                                         "child is too short",
                                         "out of range",
                                         "nest too deeply",
                                         "different children",
                                         "Arrow type \"+w:x\""};

START_TEST(damage_is_refused) {
    table t;
    fill_table(&t);
    if (_i == 1) t.list_offsets[3] = 4;
    if (_i == 2) t.word_offsets[1] = -1;
    if (_i == 3) t.list_buffers[1] = NULL;
    if (_i == 4) t.array.offset = 1;
    if (_i == 5) t.words.offset = INT64_MAX;
    if (_i == 6) t.schemas[1] = &t.list_schema;
    if (_i == 7) t.lists.n_children = 0;
    if (_i == 8) t.word_schema.format = "+w:x";
    tg_error error;
    ck_assert_ptr_null(read_words(&t, _i > 0, &guarded_allocator, &error));
    assert_contains(error.message, complaints[_i]);
    ck_assert_int_eq(live_structs, 0);
}
END_TEST

START_TEST(a_buffer_that_is_not_aligned_is_copied) {
    _Alignas(8) char bytes[1 + sizeof(double)];
    memcpy(bytes + 1, &(double){2.5}, sizeof(double));
    struct ArrowSchema schema = {"g", .release = release_schema};
    struct ArrowArray array = {1, .n_buffers = 2, .buffers = (const void *[]){NULL, bytes + 1},
                               .release = release_array};
    tg_arrow *arrow = tg_arrow_import(&schema, &array, NULL, NULL);
    ck_assert_int_eq(tg_arrow_column_count(arrow), -1);
    tg_tensor *tensor = tg_tensor_from_arrow(arrow, NULL, NULL);
    ck_assert_double_eq(tg_tensor_get(tensor, 0), 2.5);
    tg_tensor_release(tensor);
    tg_arrow_release(arrow);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, memory_is_shared_and_always_given_back);
    tcase_add_loop_test(tests, damage_is_refused, 0, TG_COUNT(complaints));
    tcase_add_test(tests, a_buffer_that_is_not_aligned_is_copied);
}
