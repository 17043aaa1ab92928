/* A disk that fills up at each step of writing in turn. The linker sends this program's file calls through the wrappers
 * here. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/engine/scratch_files.h"
#include "tests/engine/variable_cases.h"
#include "tests/support/process.h"

/* ---- The disk ---- */

static struct {
    long calls, full_at; /* counting from 1; 0 is never */
} disk;

static bool is_full(void) {
    if (!disk.full_at || ++disk.calls < disk.full_at) return false;
    errno = ENOSPC;
    return true;
}

/* Only the call that fills the disk, since putting back an old file takes no room. */
static bool cannot_rename(void) { return is_full() && disk.calls == disk.full_at; }

#define WRAP(result, name, ...)                                  \
    result real_##name(__VA_ARGS__) __asm__("__real_" #name);    \
    result wrapped_##name(__VA_ARGS__) __asm__("__wrap_" #name); \
    result wrapped_##name(__VA_ARGS__)

WRAP(int, open, const char *path, int flags, ...) {
    if (!(flags & O_CREAT)) return real_open(path, flags);
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = va_arg(arguments, mode_t);
    va_end(arguments);
    return is_full() ? -1 : real_open(path, flags, mode);
}

WRAP(int, mkdir, const char *path, mode_t mode) { return is_full() ? -1 : real_mkdir(path, mode); }

/* The last write that fits is cut short. */
WRAP(ssize_t, write, int file, const void *data, size_t size_bytes) {
    if (is_full()) return -1;
    return real_write(file, data, disk.calls + 1 == disk.full_at ? (size_bytes + 1) / 2 : size_bytes);
}

static bool is_written(int file) { return (fcntl(file, F_GETFL) & O_ACCMODE) != O_RDONLY; }

WRAP(int, fsync, int file) { return is_written(file) && is_full() ? -1 : 0; }

WRAP(int, close, int file) {
    bool was_written = is_written(file);
    return real_close(file) || (was_written && is_full()) ? -1 : 0;
}

WRAP(int, rename, const char *from, const char *to) { return cannot_rename() ? -1 : real_rename(from, to); }

WRAP(int, renameat2, int from_folder, const char *from, int to_folder, const char *to, unsigned flags) {
    return cannot_rename() ? -1 : real_renameat2(from_folder, from, to_folder, to, flags);
}

static uint64_t fingerprint;

static int add_to_fingerprint(const char *path, const struct stat *status, int kind) {
    (void)status;
    uint64_t hash = 0;
    for (const char *c = path; *c; c++) hash = hash * 31 + (uint8_t)*c;
    FILE *file = kind == FTW_F ? fopen(path, "rbe") : NULL;
    for (int c; file && (c = getc_unlocked(file)) != EOF;) hash = hash * 31 + (uint64_t)c;
    if (file) fclose(file);
    fingerprint += hash;
    return 0;
}

/* Of the names and the contents of all that is in the folder. */
static uint64_t fingerprint_of(const char *folder) {
    fingerprint = 0;
    ftw(folder, add_to_fingerprint, 4);
    return fingerprint;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_folder(const char *path) { nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS); }

/* ---- Writers, whose files differ by `version` ---- */

typedef tg_status writer(const char *path, int version, tg_error *error);

static tg_status save_tensor(const char *path, int version, tg_error *error) {
    tg_tensor *tensor =
        strstr(path, ".txt")
            ? tg_tensor_create_strings(1, (int64_t[]){1}, &(const char *){version ? "b" : "a"}, NULL, NULL)
            : tg_tensor_create(TG_U8, 2, (int64_t[]){1, 2}, (uint8_t[]){7, (uint8_t)version}, NULL, NULL);
    tg_status status = tg_tensor_save(path, tensor, NULL, error);
    tg_tensor_release(tensor);
    return status;
}

static tg_status save_checkpoint(const char *path, int version, tg_error *error) {
    tg_variable *variable = create_zeros(2 + version, "w");
    tg_status status = tg_checkpoint_save(path, 1, NULL, &variable, NULL, error);
    tg_variable_release(variable);
    return status;
}

static tg_graph *model(int version) {
    return parse_graph(version ? "input x: f32[2]\noutput y = x * [2, 3]" : "input z: f32[2]\noutput y = z + [4, 5]");
}

static tg_status save_graph(const char *path, int version, tg_error *error) {
    tg_graph *graph = model(version);
    tg_status status = tg_graph_save(graph, path, error);
    tg_graph_destroy(graph);
    return status;
}

static tg_status save_dump(const char *path, int version, tg_error *error) {
    tg_graph *graph = model(version);
    tg_status status = tg_dump_save(graph, "optimized", path, NULL, error);
    tg_graph_destroy(graph);
    return status;
}

/* Each test is a process, which keeps one profile so that its times stay the same. */
static tg_status save_trace(const char *path, int version, tg_error *error) {
    static tg_profile *profile;
    if (!version) {
        write_file(path, "[]", 2);
        return TG_OK;
    }
    if (!profile) {
        profile = tg_profile_create(TG_OPTIONS(tg_profile_options, .trace_events = 2, .skip_limits = true), NULL);
        tg_graph *graph = parse_graph("output y = 1");
        tg_program *program = tg_compile(graph, TG_OPTIONS(tg_compile_options, .profile = profile));
        tg_context *context = tg_context_create(program, NULL, NULL);
        tg_context_run(context);
        tg_context_destroy(context);
        tg_program_release(program);
        tg_graph_destroy(graph);
    }
    return tg_profile_save_trace(profile, path, error);
}

static tg_status export_with(const tg_export_options *options, const char *path, int version, tg_error *error) {
    tg_graph *graph = model(version);
    tg_status status = tg_export(graph, path, options, error);
    tg_graph_destroy(graph);
    return status;
}

static tg_status export_object(const char *path, int version, tg_error *error) {
    return export_with(TG_OPTIONS(tg_export_options, .freestanding = true), path, version, error);
}

static tg_status export_library(const char *path, int version, tg_error *error) {
    return export_with(TG_OPTIONS(tg_export_options, .cpu = "native", .weights = "weights"), path, version, error);
}

static const struct {
    writer *write;
    const char *path;
} writers[] = {
    {save_tensor, "t.npy"},    {save_tensor, "t.npz"},     {save_tensor, "t.safetensors"}, {save_tensor, "t.pb"},
    {save_tensor, "t.png"},    {save_tensor, "t.json"},    {save_tensor, "t.csv"},         {save_tensor, "t.txt"},
    {save_tensor, "t.npy.gz"}, {save_checkpoint, "state"}, {save_graph, "model.tg"},       {save_trace, "trace.json"},
    {save_dump, "dump.tg"},    {export_object, "out/net"}, {export_library, "out/net"},
};

/* An odd case has old files to lose. */
START_TEST(a_full_disk_is_an_error_that_changes_nothing) {
    tg_error error;
    const char *path = writers[_i / 2].path;
    if (_i % 2) ck_assert_msg(writers[_i / 2].write(path, 0, &error) == TG_OK, "%s", error.message);
    uint64_t before = fingerprint_of(".");
    int descriptors = count_descriptors();
    for (long full_at = 1;; full_at++) {
        disk.calls = 0;
        disk.full_at = full_at;
        tg_status status = writers[_i / 2].write(path, 1, &error);
        disk.full_at = 0;
        ck_assert_int_eq(count_descriptors(), descriptors);
        if (status == TG_OK) break;
        ck_assert_msg(status == TG_IO_ERROR && disk.calls >= full_at, "%s", error.message);
        assert_contains(error.message, "No space left on device");
        ck_assert_msg(fingerprint_of(".") == before, "%s: the files changed with call %ld set to fail", path, full_at);
    }

    uint64_t first_success = fingerprint_of(".");
    ck_assert_int_eq(writers[_i / 2].write(path, 1, &error), TG_OK);
    ck_assert(first_success != before && first_success == fingerprint_of("."));
    remove_folder("out");
    remove(path);
    remove("weights");
    ck_assert_int_eq(count_files(), 0);
}
END_TEST

START_TEST(a_compile_goes_on_without_its_cache) {
    char *here = getcwd(NULL, 0);
    setenv("XDG_CACHE_HOME", here, true);
    free(here);
    unsetenv("TENGRA_CACHE");
    for (long full_at = 1;; full_at++) {
        tg_graph *graph = model(1);
        disk.calls = 0;
        disk.full_at = full_at;
        tg_program *program = tg_compile(graph, NULL);
        disk.full_at = 0;
        ck_assert_msg(program, "%s", tg_graph_error(graph));
        tg_program_release(program);
        tg_graph_destroy(graph);
        bool is_empty = rmdir("tengra/programs") == 0 || errno == ENOENT;
        ck_assert_int_eq(is_empty, disk.calls >= full_at);
        remove_folder("tengra");
        if (!is_empty) break;
    }
}
END_TEST

void add_tests(TCase *tests) {
    run_in_scratch_folders(tests);
    /* The last writer generates the runtime's code in each attempt. */
    tcase_add_loop_test(tests, a_full_disk_is_an_error_that_changes_nothing, 0,
                        2 * (TG_COUNT(writers) - !testing_in_full()));
    tcase_add_test(tests, a_compile_goes_on_without_its_cache);
}
