/* A contraction's constant right operand is laid out anew when compiling, as its schedule likes to read it. */
#ifndef TG_CODEGEN_HOST_WEIGHTS_H
#define TG_CODEGEN_HOST_WEIGHTS_H

#include "codegen/host/host.h"

/* As [panels][depth / steps][width][steps], padded with zeros to whole steps, and to a multiple of `group` columns. */
typedef struct tg_weight_layout {
    int64_t width, group, steps;
} tg_weight_layout;

/* One copy serves every kernel that reads the same elements of the same constant. */
tg_tensor *tg_host_pack_weights(tg_host *host, const tg_launch *launch, tg_weight_layout layout);

#endif
