/* Variables in a graph of pure values. Each is an input of the main region and, if it is assigned, an output of it. In
 * between, the builder follows which node the variable holds, through the regions of control flow. */
#ifndef TG_IR_STATE_H
#define TG_IR_STATE_H

#include "ir/term.h"

/* What the variable holds at this point of b->region. */
tg_node *tg_build_read(tg_builder *b, tg_variable *variable);
/* `value` has the variable's type. */
void tg_build_assign(tg_builder *b, tg_variable *variable, tg_node *value);

/* The variable that an input of the main region stands for, or NULL. */
tg_variable *tg_variable_of_input(const tg_module *module, const tg_node *input);

#endif
