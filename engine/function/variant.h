/* One graph of a traced function, and the calls that it serves. */
#ifndef TG_ENGINE_FUNCTION_VARIANT_H
#define TG_ENGINE_FUNCTION_VARIANT_H

#include "engine/function/recording.h"

/* A size that building had to know. */
typedef struct tg_pin {
    tg_size size;
    int64_t value;
    bool only_if_one;
} tg_pin;

/* It lives in its graph's arena, and does not change once it is in a function's list. */
typedef struct tg_variant {
    tg_specializer specializer;
    tg_graph *graph;
    const struct tg_variant *traced; /* the variant whose recording made it, which may be itself */
    tg_recording recording;
    int input_count;
    tg_value *inputs;
    tg_form *forms;            /* of the inputs */
    tg_tensor *const *example; /* the inputs of the call that it is being built for, if there is one */

    /* What a call must have beside the inputs' types. */
    TG_LIST(tg_pin) pins;
    tg_tensor **contents; /* by input: what it must hold, or NULL */
    int symbol_count;     /* of the inputs */

    struct tg_variant *_Atomic next;
    struct tg_build *_Atomic builds; /* see function.c */
} tg_variant;

/* A variant with no inputs yet, which is its graph's specializer. Throws. */
tg_variant *tg_variant_create(tg_graph *graph, int input_count, tg_tensor *const *example);
/* The rest of its life is spent on other calls. */
void tg_variant_seal(tg_variant *variant);

/* Whether it has the dtype, the rank and the parts. */
bool tg_has_layout_of(const tg_tensor *tensor, const tg_form *form);
bool tg_variant_serves(const tg_variant *variant, tg_tensor *const *inputs);

#endif
