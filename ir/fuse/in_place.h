/* When a value may be written over another that is no longer needed. */
#ifndef TG_IR_FUSE_IN_PLACE_H
#define TG_IR_FUSE_IN_PLACE_H

#include "ir/fuse/fuse.h"

/* True if the group reads each element of `source` only where it stores the same element of an equally large target. */
bool tg_may_overwrite(tg_sizes *sizes, const tg_group *group, const tg_group_store *store, const tg_node *source);
/* True for a group that only moves the elements of the one value that it reads. */
bool tg_group_only_copies(const tg_group *group);

/* Moves the steps that write a variable's last value, and those that follow from them, after all others that do not
 * need them: so after the checks, and after other readers of the old value. Sets the stage's `settled_step`. */
void tg_defer_assignments(tg_arena *scratch, tg_stage *stage, int assigned_count);

#endif
