#include "tests/fuzz/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "codegen/package.h"

static bool is_sandboxed;

void set_sandboxed(bool is_on) { is_sandboxed = is_on; }

const char *scratch_folder(void) {
    static file_path folder;
    if (*folder.text) return folder.text;
    mkdir("scratch", S_IRWXU);
    if (!realpath("scratch", folder.text)) fault("cannot make a scratch folder: %s", strerror(errno));
    return folder.text;
}

file_path scratch_path(const char *name) {
    file_path path;
    if (snprintf(path.text, sizeof path.text, "%s/%s", scratch_folder(), name) >= (int)sizeof path.text)
        fault("the path of %s is too long", name);
    return path;
}

void write_whole_file(const char *path, fuzz_input contents) {
    remove(path); /* a file system flushes what is written after a truncation */
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(contents.bytes, 1, contents.size_bytes, file) != contents.size_bytes || fclose(file) != 0)
        fault("cannot write %s: %s", path, strerror(errno));
}

fuzz_input read_whole_file(const char *path) {
    struct stat facts;
    FILE *file = fopen(path, "rb");
    if (!file || fstat(fileno(file), &facts) != 0) fault("cannot open %s: %s", path, strerror(errno));
    size_t size_bytes = (size_t)facts.st_size;
    uint8_t *bytes = malloc(size_bytes);
    if (fread(bytes, 1, size_bytes, file) != size_bytes) fault("cannot read %s", path);
    fclose(file);
    return (fuzz_input){bytes, size_bytes};
}

/* Nothing makes links there, so a path's text decides. */
static bool is_in_scratch_folder(const char *path) {
    size_t length = strlen(scratch_folder());
    return strncmp(path, scratch_folder(), length) == 0 && path[length] == '/' && !strstr(path + length, "..");
}

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp, readability-identifier-naming) */

int __real_open(const char *path, int flags, ...);
void *__real_dlopen(const char *path, int flags);
__typeof__(__real_open) __wrap_open;
__typeof__(__real_dlopen) __wrap_dlopen;
__typeof__(tg_package_load) __wrap_tg_package_load;

int __wrap_open(const char *path, int flags, ...) {
    bool only_reads = (flags & O_ACCMODE) == O_RDONLY && !(flags & (O_CREAT | O_TRUNC));
    if (!is_sandboxed || (only_reads && is_in_scratch_folder(path))) return __real_open(path, flags, S_IRUSR | S_IWUSR);
    errno = EACCES;
    return -1;
}

/* A name that cannot exist leaves dlerror() something to say. */
void *__wrap_dlopen(const char *path, int flags) { return __real_dlopen(is_sandboxed ? "/dev/null/" : path, flags); }

tg_entry_fn *__wrap_tg_package_load(tg_package *package, tg_object object, const tg_module *source) {
    (void)package;
    (void)source;
    free(exact_copy((fuzz_input){(const uint8_t *)object.bytes, object.size_bytes}));
    return refuse_to_run;
}

/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp, readability-identifier-naming) */
