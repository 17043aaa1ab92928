/* What a compiled library holds, as one constant. Later runtimes load old libraries through it, so it is a stored
 * format. The compiler emits these structs as arrays of words, so every field is 8 bytes wide. */
#ifndef TG_RUNTIME_LIBRARY_IMAGE_H
#define TG_RUNTIME_LIBRARY_IMAGE_H

#include "runtime/abi.h"

enum { TG_IMAGE_FORMAT = 1 };

/* One of the CPUs that a library has code for. */
typedef struct tg_cpu_level {
    const char *name;     /* as in "x86-64-v3" */
    const char *features; /* all that the code may use, as LLVM lists them: "+avx,+avx2". "-name" is ignored. */
} tg_cpu_level;

typedef struct tg_library_image {
    int64_t format;
    const void *manifest; /* aligned to 8 */
    int64_t manifest_bytes;
    const void *weights;        /* aligned to TG_WEIGHT_ALIGNMENT; NULL if they are in a file, or there are none */
    const char *weights_name;   /* that file's path when it was written; NULL if there is no file */
    const tg_cpu_level *levels; /* best first */
    int64_t level_count;
    tg_entry_fn *const *entries;      /* [function * level_count + level] */
    const struct tg_backend *backend; /* NULL for the CPU, so that nothing refers to cuda/ or to dlopen */
} tg_library_image;

/* Defined by the compiler, in each library. */
#define TG_IMAGE_NAME "tg_image"
extern const tg_library_image tg_image;

/* A weights file is this header in little-endian order, zeros up to TG_WEIGHTS_OFFSET, and then the weights. */
#define TG_WEIGHTS_MAGIC "TGWEIGHT"
enum { TG_WEIGHTS_FORMAT = 1, TG_WEIGHTS_OFFSET = 4096 };

typedef struct tg_weights_header {
    char magic[8]; /* neither text has a terminator */
    int64_t format;
    char hash[32]; /* the manifest's weights_hash and weights_bytes */
    int64_t weights_bytes;
} tg_weights_header;

#endif
