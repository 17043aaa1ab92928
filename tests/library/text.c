/* The library "text", whose model is in tools/text_ops_test.py, has the tables of case and of powers of ten. */
#include "text.h"
#include "support.h"

int main(void) {
    text_context *context;
    text_string line = text_string_of("stra\xc3\x9f"
                                      "e 1e-300 2.5e-300"),
                y;
    const char *wanted = "STRASSE 3.50e-300";
    CHECK(text_context_create(NULL, &context) == TEXT_OK);
    CHECK(text_run(context, &line, &y) == TEXT_OK);
    CHECK(y.length == (int64_t)strlen(wanted) && memcmp(y.data, wanted, strlen(wanted)) == 0);
    line = text_string_of("a 1 b");
    CHECK(text_run(context, &line, &y) == TEXT_INVALID_ARGUMENT);
    CHECK(strstr(text_error(context), "element 1, \"b\", is not a number"));
    text_context_destroy(context);
    return 0;
}
