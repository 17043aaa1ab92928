#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "runtime/cores.h"
#include "tests/support/test.h"

enum { PATH_BYTES = 4096 };

static const struct {
    const char *membership;
    const char *files[2][2];
    int want;
} cases[] = {
    {"", {{0}}, TG_MAX_THREADS},
    {"nonsense", {{0}}, TG_MAX_THREADS},
    {"0::/\n", {{"cpu.max", "max 100000\n"}}, TG_MAX_THREADS},
    {"0::/\n", {{"cpu.max", "150000 100000\n"}}, 2},
    {"0::/\n", {{"cpu.max", "150000 0\n"}}, TG_MAX_THREADS},
    {"0::/a/b\n", {{"a/b/cpu.max", "800000 100000\n"}, {"a/cpu.max", "300000 100000\n"}}, 3},
    {"3:cpuset:/\n2:cpu,cpuacct:/outside\n",
     {{"cpu/cpu.cfs_quota_us", "500\n"}, {"cpu/cpu.cfs_period_us", "1000\n"}},
     1},
    {"2:cpu:/\n", {{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "1000\n"}}, TG_MAX_THREADS},
};

static void write_file(const char *root, const char *name, const char *text, char out_path[PATH_BYTES]) {
    snprintf(out_path, PATH_BYTES, "%s/%s", root, name);
    for (char *slash = strchr(out_path + strlen(root), '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(out_path, S_IRWXU);
        *slash = '/';
    }
    FILE *file = fopen(out_path, "w");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

START_TEST(the_tightest_quota_counts) {
    char root[PATH_BYTES / 2], path[PATH_BYTES];
    snprintf(root, sizeof root, "%s/cgroup-XXXXXX", binary_folder());
    ck_assert_ptr_nonnull(mkdtemp(root));
    for (int i = 0; i < 2 && cases[_i].files[i][0]; i++)
        write_file(root, cases[_i].files[i][0], cases[_i].files[i][1], path);
    write_file(root, "membership", cases[_i].membership, path);
    int cores = tg_cgroup_cores(path, root);
    nftw(root, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    ck_assert_int_eq(cores, cases[_i].want);
}
END_TEST

START_TEST(the_affinity_mask_counts) {
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(sched_getcpu(), &mask);
    ck_assert_int_eq(sched_setaffinity(0, sizeof mask, &mask), 0);
    ck_assert_int_eq(tg_usable_cores(), 1);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_tightest_quota_counts, 0, TG_COUNT(cases));
    tcase_add_test(tests, the_affinity_mask_counts);
}
