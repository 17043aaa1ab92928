/* The form in which compilers see variables: as the last inputs and outputs of the main region. */
#ifndef TG_IR_PORTS_H
#define TG_IR_PORTS_H

#include "ir/graph.h"

/* The main region in that form, which shares the module's nodes. */
const tg_region *tg_main_with_variables(tg_arena *arena, const tg_module *module, tg_variable_ports *out_ports);

/* In a copy, the variable that one of the main region's inputs or outputs stands for; or NULL. */
tg_variable *tg_variable_at_input(const tg_module *module, int input);
tg_variable *tg_variable_at_output(const tg_module *module, int output);

/* In a copy that assigns to none, turns each variable into a constant with its present value. */
void tg_freeze_variables(tg_module *module);

/* What a variable holds now, on the host. The arena owns it. */
tg_tensor *tg_variable_on_host(tg_arena *arena, tg_variable *variable);
/* The variable's name, with a number added if `taken` has it. */
const char *tg_unique_variable_name(tg_arena *arena, tg_map *taken, const tg_variable *variable);

#endif
