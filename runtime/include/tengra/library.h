/* Loading a shared library that was compiled ahead of time, as an ordinary program. This needs no LLVM:
 *
 *     tg_error error;
 *     tg_program *program = tg_program_load("out/libmlp.so", NULL, &error);
 *     if (!program) fprintf(stderr, "%s\n", error.message);
 *
 * A library is native code, and opening it runs some. Open only those that you trust. */
#ifndef TENGRA_LIBRARY_H
#define TENGRA_LIBRARY_H

#include <tengra/program.h>

typedef struct tg_load_options {
    size_t size;
    /* Needed only if the library has several. */
    const char *function;
    /* Where the weights are, if the library keeps them in a file. By default it is looked for beside the library, and
     * then where it was written. */
    const char *weights;
    /* "cuda:N" picks the GPU for a library that was compiled for one. By default it is the first. */
    const char *device;
    const tg_allocator *allocator;
} tg_load_options;

/* `path` names a file: no folders are searched. The library stays loaded until the program is gone. A file that was
 * replaced by renaming gives the new library, even while the old one is in use. Returns NULL on failure. */
TG_API tg_program *tg_program_load(const char *path, const tg_load_options *options, tg_error *error);

/* What a library says of itself. Reading it needs no weights file, no GPU and no particular CPU. */
typedef struct tg_library_info tg_library_info;

/* Returns NULL on failure. */
TG_API tg_library_info *tg_library_info_load(const char *path, const tg_allocator *allocator, tg_error *error);
/* Accepts NULL, as do all below. What they return belongs to `info`. */
TG_API void tg_library_info_destroy(tg_library_info *info);

/* Of the Tengra that compiled it. */
TG_API const char *tg_library_info_version(const tg_library_info *info);
/* 32 hexadecimal digits. */
TG_API const char *tg_library_info_model_hash(const tg_library_info *info);
TG_API const char *tg_library_info_target(const tg_library_info *info);
/* The path that the weights were written to, or NULL if they are in the library. */
TG_API const char *tg_library_info_weights(const tg_library_info *info);

/* A function's name, and its inputs and outputs. Each is NULL or 0 if an index is out of range. */
TG_API int tg_library_info_function_count(const tg_library_info *info);
TG_API const char *tg_library_info_function(const tg_library_info *info, int function);
TG_API int tg_library_info_input_count(const tg_library_info *info, int function);
TG_API int tg_library_info_output_count(const tg_library_info *info, int function);
TG_API const tg_port *tg_library_info_input(const tg_library_info *info, int function, int index);
TG_API const tg_port *tg_library_info_output(const tg_library_info *info, int function, int index);

#endif
