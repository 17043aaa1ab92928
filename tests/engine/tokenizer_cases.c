#include "tests/engine/tokenizer_cases.h"

#include <stdio.h>

#include "tests/engine/scratch_files.h"
#include "tests/support/allocators.h"

static const char *device;

const char *const tokenizer_files[] = {"pieces.json", "bytes.json"};

/* With single quotes for double ones. */
static const char *const contents[] = {
    "{'normalizer': {'type': 'BertNormalizer'}, 'pre_tokenizer': {'type': 'BertPreTokenizer'},"
    " 'truncation': {'max_length': 6, 'strategy': 'LongestFirst', 'stride': 0},"
    " 'added_tokens': [{'id': 1, 'content': '[CLS]', 'special': true}, {'id': 2, 'content': '[SEP]', 'special': true}],"
    " 'post_processor': {'type': 'BertProcessing', 'cls': ['[CLS]', 1], 'sep': ['[SEP]', 2]},"
    " 'decoder': {'type': 'WordPiece', 'prefix': '##', 'cleanup': true},"
    " 'model': {'unk_token': '?', 'continuing_subword_prefix': '##', 'max_input_chars_per_word': 9,"
    "  'vocab': {'?': 0, '[CLS]': 1, '[SEP]': 2, 'fig': 3, '##s': 4, '!': 5}}}",
    "{'normalizer': {'type': 'NFKC'}, 'pre_tokenizer': {'type': 'ByteLevel', 'add_prefix_space': true},"
    " 'added_tokens': [{'id': 9, 'content': '!', 'lstrip': true, 'rstrip': true, 'single_word': false}],"
    " 'decoder': {'type': 'ByteLevel'},"
    " 'model': {'merges': ['i g', ['f', 'ig']],"
    "  'vocab': {'\\u0120': 0, 'f': 1, 'i': 2, 'g': 3, 's': 4, 'ig': 5, 'fig': 6, '\\u00c3': 7, '\\u00a9': 8}}}",
};

static void write_tokenizers(void) {
    for (int i = 0; i < TOKENIZER_FILE_COUNT; i++) {
        bytes file = {0};
        for (const char *c = contents[i]; *c; c++) append_bytes(&file, *c == '\'' ? "\"" : c, 1);
        write_file(tokenizer_files[i], file.data, file.size);
    }
}

static const struct {
    const char *source, *y;
} models[] = {
#define MODEL(file, source) "input x: string[n]\nt = load_tokenizer(\"" file ".json\")\n" source
    {MODEL("pieces", "output y = ragged_to_tensor(tokenize(x, t), -1)"),
     "i64[2, 6]\n[[1, 3, 4, 5, 0, 2],\n [1, 2, -1, -1, -1, -1]]"},
    {MODEL("pieces", "ids, types = tokenize_pairs(\"figs\", x[0], t)\noutput y = ids + 10 * types"),
     "i64[6] [1, 3, 2, 13, 14, 12]"},
    {MODEL("pieces", "output y = detokenize(tokenize(x, t, -1), t, false)"),
     "string[2] [\"[CLS] figs!? fig [SEP]\", \"[CLS] [SEP]\"]"},
    {MODEL("bytes", "output y = tokenize(x[0], t)"), "i64[9] [0, 5, 4, 9, 0, 7, 8, 0, 6]"},
    {MODEL("bytes", "output y = detokenize(tokenize(x, t, 6), t) == [\" igs! \\xef\\xbf\\xbd\", \"\"]"),
     "bool[2] [true, true]"},
#undef MODEL
};

START_TEST(a_program_tokenizes) {
    bool is_eager = _i % 2;
    tg_context *context =
        start_model(models[_i / 2].source, (tg_compile_options){.eager = is_eager, .device = is_eager ? NULL : device});
    for (int i = 0; i < TOKENIZER_FILE_COUNT; i++) ck_assert_int_eq(remove(tokenizer_files[i]), 0);
    const char *texts[] = {"Figs ! e\xcc\x81 fig", ""};
    tg_tensor *x = tg_tensor_create_strings(1, (int64_t[]){2}, texts, &guarded_allocator, NULL);
    tg_context_set_input(context, "x", x);
    tg_tensor_release(x);
    for (int round = 0; round < 2; round++) ck_assert_int_eq(tg_context_run(context), TG_OK);
    assert_shown(tg_context_output(context, "y"), models[_i / 2].y);
    tg_context_destroy(context);
}
END_TEST

void add_tokenizer_cases(TCase *tests, const char *chosen_device) {
    device = chosen_device;
    run_in_scratch_folders(tests);
    tcase_add_checked_fixture(tests, write_tokenizers, NULL);
    tcase_add_loop_test(tests, a_program_tokenizes, 0, 2 * TG_COUNT(models));
}
