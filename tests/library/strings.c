/* Strings in and out of the library "words", whose model is in tools/string_ports_test.py. */
#include "support.h"
#include "words.h"

static int is(words_string string, const char *text) {
    return string.length == (int64_t)strlen(text) && memcmp(string.data, text, strlen(text)) == 0;
}

int main(void) {
    words_context *context;
    words_string text[2], plural[2], backward[2], again[2];
    float score[2];
    words_run_outputs outputs;
    text[0] = words_string_of("pear");
    text[1] = words_string_of("kiwi");
    CHECK(words_context_create(NULL, &context) == WORDS_OK);
    CHECK(words_run(context, 2, text, plural, backward, score) == WORDS_OK);
    CHECK(is(plural[0], "pears") && is(backward[0], "kiwi") && score[0] == 2 && score[1] == -1);

    CHECK(words_run(context, 2, plural, text, again, score) == WORDS_OK);
    CHECK(is(text[1], "kiwiss") && is(again[0], "kiwis") && is(again[1], "pears"));

    CHECK(words_run_alloc(context, 2, text, &outputs) == WORDS_OK);
    text[1].length = -1;
    CHECK(words_run(context, 2, text, plural, backward, score) == WORDS_INVALID_ARGUMENT);
    CHECK(strstr(words_error(context), "string 1 has a negative length"));
    words_context_destroy(context);
    CHECK(outputs.plural.count == 2 && is(outputs.plural.data[0], "pearsss"));
    words_run_free(&outputs);
    return 0;
}
