/* The inside of custom ops. */
#ifndef TG_ENGINE_CUSTOM_CUSTOM_H
#define TG_ENGINE_CUSTOM_CUSTOM_H

#include <tengra/custom.h>

#include "engine/registry.h"

typedef struct tg_added_op {
    tg_op op; /* first, so that its builder can find the rest */
    tg_op_builder *build;
    void *user;
    const char *symbol; /* NULL without a kernel */
} tg_added_op;

/* The builder of them all. */
tg_node *tg_build_custom(tg_builder *b, tg_op_call *call);

/* Each accepts a NULL set. */
const tg_op *tg_op_set_find(const tg_op_set *set, const char *name);
/* Lets the module use the ops, for as long as it lives. */
void tg_module_use_ops(tg_module *module, tg_op_set *set);

#endif
