/* How to call each public op: by its descriptor alone, or by the recipes in recipes.def. */
#ifndef TG_TESTS_SOAK_RECIPES_H
#define TG_TESTS_SOAK_RECIPES_H

#include "engine/registry.h"
#include "tests/soak/dice.h"

typedef struct recipe {
    const char *ops, *subject, *text;
} recipe;

int op_count(void);
const tg_op *op_at(int index);
/* -1 if there is none. */
int op_index(const char *name);

/* Why random graphs leave the op out, or NULL. */
const char *reason_to_leave_out(const tg_op *op);
/* With a liking for the ops that have schedules of their own. */
int choose_op(dice *d);
/* Mostly views, which leave their index arithmetic in another op's kernel. */
int choose_fusing_op(dice *d);
const recipe *choose_recipe(dice *d, const tg_op *op);
/* Text for an argument, or NULL if its descriptor does not say enough. */
const char *recipe_for_parameter(const tg_parameter *parameter, bool is_first);
/* The first name in a recipe's list that is no op's, or NULL. */
const char *find_unknown_op(void);

#endif
