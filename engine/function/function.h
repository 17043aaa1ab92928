/* The inside of a traced function. Its variants form a list that only grows, so a call takes no lock. */
#ifndef TG_ENGINE_FUNCTION_FUNCTION_H
#define TG_ENGINE_FUNCTION_FUNCTION_H

#include <tengra/function.h>

#include "engine/function/variant.h"

/* What the signature says of one input. */
typedef struct tg_declaration {
    const char *name;
    const char *type; /* NULL if it follows the call */
    bool has_any_rank;
    tg_dtype dtype; /* of such an input */
} tg_declaration;

struct tg_function {
    tg_arena arena;
    tg_trap trap; /* only for making it */
    tg_body *trace;
    void *user;
    tg_op_set *custom_ops;
    int input_count;
    tg_declaration *inputs;
    tg_variant *_Atomic variants; /* oldest first, so that a call keeps its variant, and its bits */
};

/* Replays a trace for these inputs, or else traces anew, and adds the result to the list. NULL on failure. */
tg_variant *tg_function_specialize(tg_function *function, tg_tensor *const *inputs, tg_error *error);

#endif
