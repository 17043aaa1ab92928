/* Turns the arguments of a call from C into the terms that .tg text would have given. */
#ifndef TG_ENGINE_TERMS_H
#define TG_ENGINE_TERMS_H

#include <tengra/apply.h>

#include "engine/registry.h"

/* What differs between a graph and an executor. */
typedef struct tg_term_maker {
    tg_builder *b;
    /* For a value, a tensor or an array. */
    tg_node *(*node)(struct tg_term_maker *self, const tg_arg *arg, const char *name);
    const tg_callable *(*function)(struct tg_term_maker *self, const tg_arg *arg, const char *name);
} tg_term_maker;

/* In the module's arena. Throws on a mistake. */
const tg_term *tg_make_terms(tg_term_maker *maker, const tg_op *op, const tg_arg *arguments, int count);

#endif
