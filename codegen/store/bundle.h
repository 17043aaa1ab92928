/* A bundle collects compiled functions for storing: one manifest, and one block of weights that they share. */
#ifndef TG_CODEGEN_STORE_BUNDLE_H
#define TG_CODEGEN_STORE_BUNDLE_H

#include "ir/graph.h"
#include "ir/support/output.h"
#include "runtime/manifest.h"

/* Start one as {.arena = arena}. */
typedef struct tg_bundle {
    tg_arena *arena;
    TG_LIST(tg_manifest_function) functions;
    TG_LIST(const tg_tensor *) weights; /* in order, each at the next multiple of TG_WEIGHT_ALIGNMENT */
    int64_t weights_bytes;
    tg_map by_content;
    tg_text model_hashes;
    tg_map variables, variable_names;
} tg_bundle;

/* Constants with the same bytes are stored once. `parts`, and what it points to, must outlive the bundle. */
void tg_bundle_add(tg_bundle *bundle, const char *name, const tg_module *source, const tg_program_parts *parts);
/* Stores what the last function's variables hold now, once for all functions that share one. */
void tg_bundle_add_variables(tg_bundle *bundle);

tg_manifest tg_bundle_manifest(const tg_bundle *bundle, const char *target);
/* The bytes that tg_manifest_read() takes. Their length is a multiple of 8. */
tg_text tg_manifest_encode(tg_arena *arena, const tg_manifest *manifest);
/* Writes exactly `weights_bytes`. */
void tg_bundle_write_weights(const tg_bundle *bundle, tg_output_file *file);

/* 32 hexadecimal digits that change with any node or constant, and not with what a variable holds. */
const char *tg_module_hash(tg_arena *arena, const tg_module *module);
const char *tg_bytes_hash(tg_arena *arena, const void *bytes, size_t size_bytes);

#endif
