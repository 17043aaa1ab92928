/* The C functions for tokenizers, and what damage to one can do: nothing worse than an error, or other ids. */
#include "tests/engine/scratch_files.h"
#include "tests/engine/tokenizer_cases.h"
#include "tests/support/allocators.h"

static tg_value text_constant(tg_graph *g, const char *text) {
    tg_tensor *tensor = tg_tensor_create_strings(0, NULL, &text, NULL, NULL);
    tg_value value = tg_constant(g, tensor);
    tg_tensor_release(tensor);
    return value;
}

START_TEST(the_typed_functions_reach_their_ops) {
    tg_graph *g = tg_graph_create(TG_OPTIONS(tg_graph_options, .eager = true));
    tg_value t = tg_load_tokenizer(g, "pieces.json"), text = text_constant(g, "figs figs figs"), pair[2];
    tg_value ids = tg_tokenize(g, text, t, TG_TOKENIZER_LIMIT, true);
    assert_shown(tg_value_tensor(ids), "i64[6] [1, 3, 4, 3, 4, 2]");
    assert_shown(tg_value_tensor(tg_detokenize(g, ids, t, true)), "string[] \"figs figs\"");
    assert_shown(tg_value_tensor(tg_tokenize(g, text, t, TG_NO_LIMIT, true)), "i64[8] [1, 3, 4, 3, 4, 3, 4, 2]");
    tg_tokenize_pairs(g, text, text, t, 3, false, pair);
    assert_shown(tg_value_tensor(pair[0]), "i64[3] [3, 3, 4]");
    assert_shown(tg_value_tensor(pair[1]), "i64[3] [0, 1, 1]");
    ck_assert_ptr_null(tg_tokenize(g, text, ids, TG_NO_LIMIT, true));
    assert_contains(tg_graph_error(g), "the tokenizer is not one that this version's load_tokenizer made");
    tg_graph_destroy(g);
}
END_TEST

static tg_status load_and_use(const tg_allocator *allocator, void *path) {
    tg_graph *g = tg_graph_create(TG_OPTIONS(tg_graph_options, .eager = true, .allocator = allocator));
    tg_value t = tg_load_tokenizer(g, path);
    tg_detokenize(g, tg_tokenize(g, text_constant(g, "Figs! \xef\xb7\xba\xef\xb7\xba\xef\xb7\xba"), t, 5, true), t,
                  true);
    tg_status status = tg_graph_status(g);
    tg_graph_destroy(g);
    return status;
}

START_TEST(loading_survives_failed_allocations) { fail_each_allocation(load_and_use, (void *)tokenizer_files[_i]); }
END_TEST

START_TEST(a_damaged_file_loads_or_is_refused) {
    const bytes sound = read_file(tokenizer_files[_i]);
    for (size_t at = 0; at < sound.size; at++) {
        bytes damaged = sound;
        damaged.data[at] = (uint8_t)"07-x[{\" "[at % 8];
        write_file("damaged.json", damaged.data, damaged.size);
        tg_status status = load_and_use(NULL, "damaged.json");
        ck_assert_msg(status == TG_OK || status == TG_BAD_FILE || status == TG_UNSUPPORTED, "at byte %zu", at);
    }
}
END_TEST

START_TEST(any_vector_is_safe) {
    static const int32_t values[] = {0, 1, 2, 5, 10, -1, -2, 255, INT32_MAX, INT32_MIN};
    tg_graph *g = tg_graph_create(TG_OPTIONS(tg_graph_options, .eager = true));
    tg_tensor *sound = tg_value_tensor(tg_load_tokenizer(g, tokenizer_files[_i]));
    tg_tensor *vector =
        tg_tensor_create(TG_I64, 1, tg_tensor_dims(sound), tg_tensor_data(sound), &guarded_allocator, NULL);
    tg_context *context = start_model("input t: i64[n]\nx = \"Figs ! e\\xcc\\x81\\xea\\xb0\\x81 fig's[SEP]\"\n"
                                      "ids, types = tokenize_pairs(x, x, t)\noutput y = tokenize(x, t)\n"
                                      "output z = detokenize(concat([ids, range(11, dtype=i64)], 0), t)",
                                      (tg_compile_options){0});
    tg_context_set_input(context, "t", vector);
    int32_t *words = tg_tensor_data(vector);
    int outcomes[2] = {0};
    for (int64_t at = 0; at < 2 * tg_tensor_element_count(vector); at++)
        for (int i = 0; i < TG_COUNT(values); i++) {
            int32_t kept = words[at];
            words[at] = values[i];
            tg_status status = tg_context_run(context);
            ck_assert(status == TG_OK || status == TG_INVALID_ARGUMENT);
            outcomes[status == TG_OK]++;
            words[at] = kept;
        }
    ck_assert(outcomes[0] && outcomes[1]);
    tg_context_destroy(context);
    tg_tensor_release(vector);
    tg_graph_destroy(g);
}
END_TEST

void add_tests(TCase *tests) {
    add_tokenizer_cases(tests, "cpu");
    tcase_add_test(tests, the_typed_functions_reach_their_ops);
    tcase_add_loop_test(tests, loading_survives_failed_allocations, 0, TOKENIZER_FILE_COUNT);
    tcase_add_loop_test(tests, a_damaged_file_loads_or_is_refused, 0, TOKENIZER_FILE_COUNT);
    tcase_add_loop_test(tests, any_vector_is_safe, 0, TOKENIZER_FILE_COUNT);
}
