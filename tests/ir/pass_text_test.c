/* Runs the pass that each file in passes/ names. What it gives must also parse back. */
#include "ir/passes/passes.h"
#include "tests/ir/parsed.h"
#include "tests/support/test.h"
#include "tests/support/text_cases.h"

static const char folder[] = "tests/ir/passes";

static void split_reductions(tg_module *module) { tg_split_reductions(module, 0); }

static const struct {
    const char *name;
    void (*run)(tg_module *module);
} passes[] = {
    {"broadcast", tg_resolve_broadcasts},    {"simplify", tg_simplify},
    {"sink-transposes", tg_sink_transposes}, {"split-pairs", tg_split_pairs},
    {"split-reductions", split_reductions},
};

START_TEST(pass_gives_the_expected_text) {
    text_case test = text_case_read(folder, _i);
    parse_settings settings = {.name = strrchr(test.path, '/') + 1};
    for (int i = 0; i < TG_COUNT(passes); i++)
        if (strcmp(passes[i].name, test.name) == 0) settings.pass = passes[i].run;
    ck_assert_msg(settings.pass, "%s: there is no pass \"%s\"", test.path, test.name);
    parsed result, again;
    expect_parsed(&result, test.input, settings);
    text_case_finish(&test, result.printed);
    expect_parsed(&again, result.printed, (parse_settings){0});
    ck_assert_str_eq(again.printed, result.printed);
    tg_module_deinit(&result.module);
    tg_module_deinit(&again.module);
}
END_TEST

void add_tests(TCase *tests) { tcase_add_loop_test(tests, pass_gives_the_expected_text, 0, text_case_count(folder)); }
