/* A model can name files, for constants, tokenizers and read_file(), and can call MPI. The linker sends Tengra's calls
 * of open() and dlopen() here, so that within the sandbox it reads only the scratch folder, and writes and loads
 * nothing. Object code is never loaded, in the sandbox or out of it. */
#ifndef TG_TESTS_FUZZ_SANDBOX_H
#define TG_TESTS_FUZZ_SANDBOX_H

#include "tests/fuzz/fuzz.h"

void set_sandboxed(bool is_on);

/* Absolute. It is "scratch" in the working folder, and is made by the first call. */
const char *scratch_folder(void);

typedef struct file_path {
    char text[4096];
} file_path;

file_path scratch_path(const char *name);
/* These are for the harness, so the sandbox does not apply. The caller frees the bytes of the second. */
void write_whole_file(const char *path, fuzz_input contents);
fuzz_input read_whole_file(const char *path);

#endif
