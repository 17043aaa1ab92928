/* A manifest describes compiled functions in flat bytes that hold no pointers: all that a program needs beside its
 * code and its weights. Compiled libraries and the compile cache both store one. */
#ifndef TG_RUNTIME_MANIFEST_H
#define TG_RUNTIME_MANIFEST_H

#include "runtime/program.h"

/* Covers the layout of a manifest, and abi.h. Whatever adds to either must still read and run every earlier format. */
enum { TG_MANIFEST_FORMAT = 2 };

/* Each constant starts at a multiple of this within the weights. */
enum { TG_WEIGHT_ALIGNMENT = 64 };

typedef struct tg_weight_range {
    int64_t offset, size_bytes;
} tg_weight_range;

typedef struct tg_manifest_function {
    const char *name;
    tg_program_parts parts; /* without constants, variables, entry and code; a device's ordinal is 0 */
    const tg_weight_range *constants;
} tg_manifest_function;

typedef struct tg_manifest {
    const char *version;      /* of the Tengra that wrote it */
    const char *target;       /* for people */
    const char *model_hash;   /* of the graphs: 32 hexadecimal digits */
    const char *weights_hash; /* likewise */
    int64_t weights_bytes;
    const tg_manifest_function *functions;
    int function_count;
} tg_manifest;

/* Checks every length and index. The result points into `bytes`, which are aligned to 8. NULL on failure. */
tg_manifest *tg_manifest_read(const void *bytes, size_t size_bytes, const tg_allocator *allocator, tg_error *error);
void tg_manifest_destroy(tg_manifest *manifest);

typedef struct tg_manifest_binding {
    tg_entry_fn *entry;
    const void *weights;
    tg_variable *const *variables;    /* the program's; or NULL, for new ones that start as the weights say */
    bool lends_weights;               /* they outlive all that is read from those, which so need no copy */
    int ordinal;                      /* of the GPU, if the function is for one */
    const struct tg_backend *backend; /* for such a function, and else NULL; see backend.h */
    void *owner;                      /* keeps the manifest, the code and the weights alive; may be NULL */
    void (*release)(void *owner);     /* called when the program goes, or at once on failure; may be NULL */
} tg_manifest_binding;

tg_program *tg_manifest_program(const tg_manifest_function *function, const tg_manifest_binding *binding,
                                const tg_allocator *allocator, tg_error *error);

#endif
