#include "tests/support/text_cases.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tests/support/test.h"

static const char divider[] = "--- expect\n";

static glob_t find_cases(const char *folder) {
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/%s/*.tg", source_folder(), folder);
    glob_t found = {0};
    glob(pattern, GLOB_NOCHECK, NULL, &found);
    return found;
}

int text_case_count(const char *folder) {
    glob_t found = find_cases(folder);
    int count = (int)found.gl_pathc;
    globfree(&found);
    return count;
}

static char *read_text(const char *path) {
    FILE *file = fopen(path, "r");
    ck_assert_msg(file, "cannot open %s", path);
    struct stat facts;
    ck_assert_int_eq(fstat(fileno(file), &facts), 0);
    size_t length = (size_t)facts.st_size;
    char *text = calloc(length + 1, 1);
    ck_assert_msg(text && fread(text, 1, length, file) == length, "cannot read %s", path);
    fclose(file);
    return text;
}

text_case text_case_read(const char *folder, int index) {
    glob_t found = find_cases(folder);
    text_case test = {.path = strdup(found.gl_pathv[index])};
    globfree(&found);
    test.input = read_text(test.path);
    char *end = strstr(test.input, divider);
    ck_assert_msg(end, "%s lacks the line %s", test.path, divider);
    ck_assert_msg(sscanf(test.input, "# %m[^:\n]:", &test.name) == 1, "%s must start with \"# NAME:\"", test.path);
    *end = '\0';
    test.expected = end + strlen(divider);
    return test;
}

static void rewrite(const text_case *test, const char *actual) {
    FILE *file = fopen(test->path, "w");
    ck_assert_msg(file, "cannot write %s", test->path);
    fprintf(file, "%s%s%s", test->input, divider, actual);
    ck_assert_int_eq(fclose(file), 0);
}

void text_case_finish(text_case *test, const char *actual) {
    if (strcmp(actual, test->expected) != 0) {
        fprintf(stderr, "%s\n%s%s--- found\n%s", test->path, divider, test->expected, actual);
        if (getenv("TENGRA_TEST_UPDATE")) rewrite(test, actual);
        ck_abort_msg("%s: the text differs", test->path);
    }
    free(test->path);
    free(test->name);
    free(test->input);
}
