/* Replays each input that once showed a fault, from found/TARGET/. It needs neither clang nor a sanitizer. */
#include <glob.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/engine/scratch_files.h"
#include "tests/fuzz/sandbox.h"

static glob_t found;

START_TEST(a_fault_stays_fixed) {
    fuzz_input input = read_whole_file(found.gl_pathv[_i]);
    char *path = strdup(found.gl_pathv[_i]);
    fuzz_target *target = fuzz_target_called(basename(dirname(path)));
    ck_assert_msg(target, "%s is no target's", found.gl_pathv[_i]);
    fuzz_run(target, input);
    free(path);
    free((void *)input.bytes);
}
END_TEST

static bool can_read(const char *path) {
    tg_tensor *tensor = tg_tensor_load(path, NULL, NULL);
    tg_tensor_release(tensor);
    return tensor != NULL;
}

static bool can_read_in_a_graph(const char *path) {
    tg_graph *graph = tg_graph_create(TG_OPTIONS(tg_graph_options, .eager = true));
    bool has_read = tg_read_file(graph, tg_string_scalar(graph, path)) != NULL;
    tg_graph_destroy(graph);
    return has_read;
}

START_TEST(the_sandbox_reads_only_its_folder_and_writes_nothing) {
    file_path inside = scratch_path("t.json"), climbing = scratch_path("../t.json");
    write_file(inside.text, "1", 1);
    write_file("t.json", "1", 1);
    char *outside = realpath("t.json", NULL);
    tg_tensor *tensor = tg_tensor_load(outside, NULL, NULL);
    ck_assert(tensor && can_read(climbing.text) && can_read_in_a_graph(outside));

    set_sandboxed(true);
    ck_assert(can_read(inside.text) && can_read_in_a_graph(inside.text));
    const char *others[] = {"t.json", outside, climbing.text};
    for (int i = 0; i < TG_COUNT(others); i++) ck_assert(!can_read(others[i]) && !can_read_in_a_graph(others[i]));
    ck_assert_int_eq(tg_tensor_save(inside.text, tensor, NULL, NULL), TG_IO_ERROR);
    set_sandboxed(false);
    tg_tensor_release(tensor);
    free(outside);
}
END_TEST

void add_tests(TCase *tests) {
    file_path pattern;
    snprintf(pattern.text, sizeof pattern.text, "%s/tests/fuzz/found/*/*", source_folder());
    if (glob(pattern.text, 0, NULL, &found) != 0) fault("nothing matches %s", pattern.text);
    run_in_scratch_folders(tests);
    tcase_add_loop_test(tests, a_fault_stays_fixed, 0, (int)found.gl_pathc);
    tcase_add_test(tests, the_sandbox_reads_only_its_folder_and_writes_nothing);
}
