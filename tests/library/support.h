/* For the programs that tools/library_test.py links with compiled libraries. It is C99 and C++.
 * The model "mlp" has x: f32[batch, 64], y: f32[batch, 10] and best: i64[batch]. A program runs in a folder that holds
 * x.bin, and y.bin as `tengra run` gave it. */
#ifndef TESTS_LIBRARY_SUPPORT_H
#define TESTS_LIBRARY_SUPPORT_H

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 64, X_WIDTH = 64, Y_WIDTH = 10 };

static float x[BATCH * X_WIDTH], expected_y[BATCH * Y_WIDTH];

static inline void check(int holds, const char *condition, int line) {
    if (holds) return;
    fprintf(stderr, "line %d: %s\n", line, condition);
    exit(1);
}
#define CHECK(condition) check(!!(condition), #condition, __LINE__)

static inline void read_file(const char *path, void *data, size_t size_bytes) {
    FILE *file = fopen(path, "rb");
    CHECK(file && fread(data, 1, size_bytes, file) == size_bytes);
    fclose(file);
}

static inline void read_case(void) {
    read_file("x.bin", x, sizeof x);
    read_file("y.bin", expected_y, sizeof expected_y);
}

static inline int is_expected(const float *y) { return memcmp(y, expected_y, sizeof expected_y) == 0; }

static inline int count_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    CHECK(tasks);
    for (struct dirent *task; (task = readdir(tasks));) count += task->d_name[0] != '.';
    closedir(tasks);
    return count;
}

#endif
