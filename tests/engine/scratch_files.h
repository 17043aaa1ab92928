/* A temporary folder for tests that read and write files. */
#ifndef TG_TESTS_ENGINE_SCRATCH_FILES_H
#define TG_TESTS_ENGINE_SCRATCH_FILES_H

#include "tests/support/test.h"

/* Has each test run in an empty folder of its own. */
void run_in_scratch_folders(TCase *tests);
int count_files(void);

/* Makes a new file even if the name is taken, so that a mapping of the old one stays valid. */
void write_file(const char *path, const void *data, size_t size_bytes);

/* Some bytes that a test has put together. */
typedef struct bytes {
    size_t size;
    uint8_t data[1024];
} bytes;

void append_bytes(bytes *to, const void *data, size_t size_bytes);
bytes read_file(const char *path);

#endif
