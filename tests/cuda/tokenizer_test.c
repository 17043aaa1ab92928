/* Tokenizers in programs for a GPU. */

#include "tests/cuda/counters.h"
#include "tests/engine/tokenizer_cases.h"

START_TEST(a_constant_tokenizer_is_not_downloaded) {
    enum { BYTE_TABLE_BYTES = 1024 };
    tg_context *context = start_model("input x: string[]\noutput y = tokenize(x, load_tokenizer(\"bytes.json\"))",
                                      (tg_compile_options){.device = "cuda"});
    tg_tensor *x = tg_tensor_create_strings(0, NULL, (const char *[]){"fig"}, NULL, NULL);
    tg_context_set_input(context, "x", x);
    tg_tensor_release(x);
    ck_assert_int_eq(tg_context_run(context), TG_OK);
    assert_shown(tg_context_output(context, "y"), "i64[2] [0, 6]");
    start_counting();
    ck_assert_int_eq(tg_context_run(context), TG_OK);
    ck_assert_int_lt(COUNTED(bytes_downloaded), BYTE_TABLE_BYTES);
    tg_context_destroy(context);
}
END_TEST

void add_tests(TCase *tests) {
    add_tokenizer_cases(tests, "cuda");
    tcase_add_test(tests, a_constant_tokenizer_is_not_downloaded);
}
