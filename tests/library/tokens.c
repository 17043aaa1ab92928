/* The library "tokens", whose model is in tools/text_ops_test.py, holds a tokenizer. */
#include "tokens.h"
#include "support.h"

int main(void) {
    tokens_context *context;
    tokens_string line = tokens_string_of("CAF\xc3\x89S, \xea\xb0\x80"), y;
    const char *wanted = "cafe ##s ? \xe1\x84\x80 ##\xe1\x85\xa1";
    CHECK(tokens_context_create(NULL, &context) == TOKENS_OK);
    CHECK(tokens_run(context, &line, &y) == TOKENS_OK);
    CHECK(y.length == (int64_t)strlen(wanted) && memcmp(y.data, wanted, strlen(wanted)) == 0);
    line = tokens_string_of("caf\xe9");
    CHECK(tokens_run(context, &line, &y) == TOKENS_INVALID_ARGUMENT);
    CHECK(strstr(tokens_error(context), "element 0 is not UTF-8"));
    tokens_context_destroy(context);
    return 0;
}
