/* A container sees all of its host's cores, but is throttled if it runs on more than its quota pays for. */
#include "runtime/cores.h"
#include "runtime/libc.h"
#include "runtime/support.h"

enum { PATH_BYTES = 1024, MEMBERSHIP_BYTES = 4096, NUMBERS_BYTES = 64 };

/* Gives "" if the file cannot be read. */
static void read_text(const char *path, char *out_text, size_t capacity) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ptrdiff_t length = file < 0 ? 0 : read(file, out_text, capacity - 1);
    if (file >= 0) close(file);
    out_text[length > 0 ? length : 0] = '\0';
}

/* The first two numbers in a file. One that is not there is 0. */
typedef struct number_pair {
    int64_t first, second;
} number_pair;

static number_pair read_numbers(const char *root, const char *controller, const char *group, const char *name) {
    char path[PATH_BYTES], text[NUMBERS_BYTES] = "", *rest;
    if (snprintf(path, sizeof path, "%s/%s%s/%s", root, controller, group, name) < PATH_BYTES)
        read_text(path, text, sizeof text);
    int64_t first = strtoll(text, &rest, 10);
    return (number_pair){first, strtoll(rest, NULL, 10)};
}

/* Version 2 has one hierarchy, with no controller's name. */
static int64_t group_cores(const char *root, const char *controller, const char *group) {
    number_pair limit = read_numbers(root, controller, group, *controller ? "cpu.cfs_quota_us" : "cpu.max");
    if (limit.first > 0 && *controller) limit.second = read_numbers(root, controller, group, "cpu.cfs_period_us").first;
    return limit.first > 0 && limit.second > 0 ? (limit.first - 1) / limit.second + 1 : TG_MAX_THREADS;
}

/* Ends `*text` at the separator and moves past it, returning the part before. */
static char *cut(char **text, char separator) {
    char *part = *text, *end = strchr(part, separator);
    *text = end ? end + 1 : part + strlen(part);
    if (end) *end = '\0';
    return part;
}

static bool lists_cpu(char *controllers) {
    while (*controllers)
        if (strcmp(cut(&controllers, ','), "cpu") == 0) return true;
    return false;
}

/* A line is "ID:CONTROLLERS:GROUP". */
static int64_t hierarchy_cores(const char *root, char *line) {
    cut(&line, ':');
    char *controllers = cut(&line, ':'), *group = line;
    const char *controller = *controllers ? "cpu" : "";
    if (*controllers && !lists_cpu(controllers)) return TG_MAX_THREADS;
    int64_t cores = group_cores(root, controller, group);
    for (char *slash = strrchr(group, '/'); slash; slash = strrchr(group, '/')) {
        *slash = '\0';
        cores = tg_min(cores, group_cores(root, controller, group));
    }
    return cores;
}

int tg_cgroup_cores(const char *membership_path, const char *root) {
    char membership[MEMBERSHIP_BYTES];
    read_text(membership_path, membership, sizeof membership);
    int64_t cores = TG_MAX_THREADS;
    for (char *lines = membership; *lines;) cores = tg_min(cores, hierarchy_cores(root, cut(&lines, '\n')));
    return (int)cores;
}

int tg_usable_cores(void) {
    enum { LARGEST_KERNEL_CPUS = 8192 };
    uint64_t mask[LARGEST_KERNEL_CPUS / 64] = {0};
    sched_getaffinity(0, sizeof mask, mask);
    int cores = 0;
    for (int word = 0; word < TG_COUNT(mask); word++) cores += __builtin_popcountll(mask[word]);
    return (int)tg_max(1, tg_min(cores, tg_cgroup_cores("/proc/self/cgroup", "/sys/fs/cgroup")));
}
