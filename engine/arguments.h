/* Turns what a caller wrote into what an op's parameters take. */
#ifndef TG_ENGINE_ARGUMENTS_H
#define TG_ENGINE_ARGUMENTS_H

#include "engine/registry.h"

/* Fills call->in from one term for each parameter, which is NULL where an optional one was left out. */
void tg_convert_arguments(tg_builder *b, tg_op_call *call, const tg_term *const *terms);
/* As a tensor argument called `name`. Numbers and lists take `*dtype`, or their own if that is NULL. */
tg_node *tg_term_to_tensor(tg_builder *b, const char *name, const tg_term *term, const tg_dtype *dtype);
/* Whether it is made of numbers and arrays, of a kind that the dtype can stand for. */
bool tg_term_adapts_to(tg_builder *b, const char *name, const tg_term *term, tg_dtype dtype);

/* The term, with each variable in it replaced by what that holds. */
const tg_term *tg_read_variables(tg_builder *b, const tg_term *term);

#endif
