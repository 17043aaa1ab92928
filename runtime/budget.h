/* A limit on memory: an allocator that counts what it has handed out. Tensors outlive the context that made them, so a
 * budget lives until it is closed and all of its bytes have come back. */
#ifndef TG_RUNTIME_BUDGET_H
#define TG_RUNTIME_BUDGET_H

#include <tengra/base.h>

typedef struct tg_budget tg_budget;

/* Puts a budget in front of `*allocator`. Returns NULL on failure, and then changes nothing. */
tg_budget *tg_budget_open(tg_allocator *allocator, size_t limit_bytes, tg_error *error);
/* The budget that an allocator is, or NULL. */
tg_budget *tg_budget_of(const tg_allocator *allocator);

/* The rest take NULL as no limit. */

/* It refuses nothing from now on: what is made from a tensor takes that tensor's allocator. */
void tg_budget_close(tg_budget *budget);
/* Whether so many more bytes would fit. If not, it records TG_OUT_OF_MEMORY and the numbers. */
bool tg_budget_has_room(const tg_budget *budget, size_t size_bytes, tg_error *error);
/* For memory from elsewhere, as a GPU's is. */
bool tg_budget_charge(tg_budget *budget, size_t size_bytes, tg_error *error);
void tg_budget_refund(tg_budget *budget, size_t size_bytes);
/* While it is waived it refuses nothing, and still counts. */
void tg_budget_waive(tg_budget *budget, bool is_waived);

#endif
