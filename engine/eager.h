/* Eager mode: the reference evaluator follows a module's main region as it grows. Failures are thrown. */
#ifndef TG_ENGINE_EAGER_H
#define TG_ENGINE_EAGER_H

#include "ir/graph.h"

typedef struct tg_eager tg_eager;

/* The module's arena owns it. */
tg_eager *tg_eager_create(tg_module *module);
/* Gives the data for an input that is yet to be added. */
void tg_eager_feed(tg_eager *eager, const char *name, tg_tensor *tensor);
/* Has a node's tensor outlive the tg_eager_advance() that computes it. No other node may be used after that. */
void tg_eager_keep(tg_eager *eager, const tg_node *node);
/* Keeps every node that is yet to be evaluated, for an op that goes on building after tg_eager_advance(). */
void tg_eager_keep_pending(tg_eager *eager);
/* Has later reads see what others have assigned to variables. */
void tg_eager_refresh(tg_eager *eager);
/* Evaluates the nodes that were added since the last call, and makes their assignments. */
void tg_eager_advance(tg_eager *eager);
/* Borrowed. NULL unless the node was kept and has been evaluated. */
tg_tensor *tg_eager_tensor(const tg_eager *eager, const tg_node *node);

#endif
