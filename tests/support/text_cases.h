/* Tests that are text files. Each .tg file of a folder is one case:
 *
 *     # NAME: what it shows
 *     the input
 *     --- expect
 *     the text that NAME makes of it
 *
 * With TENGRA_TEST_UPDATE set, a case that differs is rewritten, for you to review. */
#ifndef TG_TESTS_SUPPORT_TEXT_CASES_H
#define TG_TESTS_SUPPORT_TEXT_CASES_H

typedef struct text_case {
    char *path, *name, *input, *expected;
} text_case;

/* `folder` is relative to the source tree. An empty one counts as one case, which fails. */
int text_case_count(const char *folder);
text_case text_case_read(const char *folder, int index);
/* Asserts that `actual` is what the case expects, and frees the case. */
void text_case_finish(text_case *test, const char *actual);

#endif
