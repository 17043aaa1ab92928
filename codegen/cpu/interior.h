/* A sweep over something padded tests its bounds at every step, though most sweeps lie wholly inside them. One test
 * before the sweep tells, and the code for those then has no guards. */
#ifndef TG_CODEGEN_CPU_INTERIOR_H
#define TG_CODEGEN_CPU_INTERIOR_H

#include "codegen/emit/cut.h"

/* The comparisons in the guards of the kernel's loads that change along its sweep, and that can be decided before it.
 */
tg_expr_list tg_find_bound_tests(const tg_point *outer);
/* Whether they all hold at each of these steps. */
LLVMValueRef tg_emit_is_interior(const tg_point *outer, const tg_expr_list *tests, tg_interval steps);
/* A point within `outer` at which they count as true. */
tg_point tg_point_in_interior(const tg_point *outer, const tg_expr_list *tests);

#endif
