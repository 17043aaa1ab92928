/* The checkpoints that each release wrote from C still restore. tests/python/stored_test.py has the other formats. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <tengra/tengra.h>
#include <unistd.h>

#include "tests/support/test.h"

/* Between them, they have every slot. */
static const struct {
    const char *name;
    tg_optimizer_kind kind;
    tg_optimizer_options options;
} kinds[] = {
    {"sgd", TG_SGD, {sizeof(tg_optimizer_options), .momentum = 0.5}},
    {"adam", TG_ADAM, {sizeof(tg_optimizer_options), .learning_rate = 0.1, .amsgrad = true}},
    {"rmsprop", TG_RMSPROP, {sizeof(tg_optimizer_options), .learning_rate = 0.1, .momentum = 0.5, .centered = true}},
};

/* Restores if it is told to, takes some steps, saves if it is told to, and gives the weight. */
static double train(int kind, const char *restore, int steps, const char *save) {
    tg_tensor *start = tg_tensor_create(TG_F32, 0, NULL, &(float){3}, NULL, NULL);
    tg_variable *weight = tg_variable_create(start, "w", NULL);
    tg_optimizer *optimizer = tg_optimizer_create(kinds[kind].kind, 1, &weight, &kinds[kind].options, NULL);
    int count;
    tg_variable *const *state = tg_optimizer_variables(optimizer, &count);
    tg_error error;
    if (restore) ck_assert_msg(!tg_checkpoint_restore(restore, count, NULL, state, NULL, &error), "%s", error.message);
    for (int i = 0; i < steps; i++) {
        tg_graph *g = tg_graph_create(TG_OPTIONS(tg_graph_options, .eager = true));
        tg_apply_gradients(g, optimizer, (tg_value[]){tg_read_variable(g, weight)});
        ck_assert_str_eq(tg_graph_error(g), "");
        tg_graph_destroy(g);
    }
    if (save) ck_assert_int_eq(tg_checkpoint_save(save, count, NULL, state, NULL, NULL), TG_OK);
    tg_tensor *end = tg_variable_get(weight);
    double value = tg_tensor_get(end, 0);
    tg_tensor_release(end);
    tg_optimizer_destroy(optimizer);
    tg_variable_release(weight);
    tg_tensor_release(start);
    return value;
}

START_TEST(a_stored_run_resumes) {
    char path[4096];
    int minor_end = (int)(strrchr(tg_version(), '.') - tg_version());
    snprintf(path, sizeof path, "%s/tests/stored/%.*s/%s.safetensors", source_folder(), minor_end, tg_version(),
             kinds[_i].name);
    if (getenv("TENGRA_RECORD") && access(path, F_OK)) train(_i, NULL, 2, path);
    ck_assert_msg(!access(path, F_OK), "this release has no sample: see docs/compatibility.md");

    snprintf(path, sizeof path, "%s/tests/stored/*/%s.safetensors", source_folder(), kinds[_i].name);
    glob_t found;
    ck_assert_int_eq(glob(path, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        ck_assert_double_eq_tol(train(_i, found.gl_pathv[i], 2, NULL), train(_i, NULL, 4, NULL), 1e-6);
    globfree(&found);
}
END_TEST

void add_tests(TCase *tests) { tcase_add_loop_test(tests, a_stored_run_resumes, 0, TG_COUNT(kinds)); }
