/* Turns the arguments of a call from C into the terms that .tg text would have given. */
#ifndef TG_ENGINE_TERMS_H
#define TG_ENGINE_TERMS_H

#include <tengra/apply.h>

#include "engine/registry.h"

enum { TG_MOST_NESTING = TG_MAX_RANK + 4 };

/* Lists of every kind, and slices. */
bool tg_arg_is_list(const tg_arg *arg);
int tg_arg_item_count(const tg_arg *list);
tg_arg tg_arg_item(const tg_arg *list, int index);

/* What differs between a graph and an executor. */
typedef struct tg_term_maker {
    tg_builder *b;
    /* For a value, a tensor or an array. */
    tg_node *(*node)(struct tg_term_maker *self, const tg_arg *arg, const char *name);
    const tg_callable *(*function)(struct tg_term_maker *self, const tg_arg *arg, const char *name);
    /* What a variable holds now, for where an op takes a tensor. If this is NULL, the op reads it. */
    tg_tensor *(*read)(struct tg_term_maker *self, tg_variable *variable);
} tg_term_maker;

/* In the module's arena. Throws on a mistake. */
const tg_term *tg_make_terms(tg_term_maker *maker, const tg_op *op, const tg_arg *arguments, int count);

#endif
