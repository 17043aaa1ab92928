/* Finding a compiled library's weights: inside it, or in a file that is checked and mapped. */
#ifndef TG_RUNTIME_WEIGHTS_H
#define TG_RUNTIME_WEIGHTS_H

#include "runtime/library/image.h"
#include "runtime/manifest.h"

typedef struct tg_weights {
    const void *data;
    void *mapping; /* NULL if the weights are embedded */
    size_t mapping_bytes;
} tg_weights;

/* If `path` is NULL, looks for the file beside the library or executable that holds `image`, and then under the stored
 * name. A path for embedded weights is an error. */
bool tg_weights_init(tg_weights *weights, const tg_library_image *image, const tg_manifest *manifest, const char *path,
                     tg_error *error);
/* Accepts all zeros, which is also what a failure leaves. */
void tg_weights_deinit(tg_weights *weights);

#endif
