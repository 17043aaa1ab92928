#include "tests/engine/scratch_files.h"

#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char folder[PATH_MAX];

static void enter(void) {
    snprintf(folder, sizeof folder, "%s/scratch.XXXXXX", binary_folder());
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static void leave(void) {
    enum { MOST_OPEN_FOLDERS = 8 };
    ck_assert(chdir("..") == 0 && nftw(folder, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0);
}

void run_in_scratch_folders(TCase *tests) { tcase_add_checked_fixture(tests, enter, leave); }

int count_files(void) {
    glob_t files = {0};
    glob("*", 0, NULL, &files);
    int count = (int)files.gl_pathc;
    globfree(&files);
    return count;
}

void write_file(const char *path, const void *data, size_t size_bytes) {
    remove(path);
    FILE *file = fopen(path, "wb");
    ck_assert_ptr_nonnull(file);
    size_t written = fwrite(data, 1, size_bytes, file);
    ck_assert(fclose(file) == 0 && written == size_bytes);
}

void append_bytes(bytes *to, const void *data, size_t size_bytes) {
    ck_assert_uint_le(to->size + size_bytes, sizeof to->data);
    memcpy(to->data + to->size, data, size_bytes);
    to->size += size_bytes;
}

bytes read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    ck_assert_ptr_nonnull(file);
    bytes all = {0};
    all.size = fread(all.data, 1, sizeof all.data, file);
    ck_assert(fclose(file) == 0 && all.size < sizeof all.data);
    return all;
}
