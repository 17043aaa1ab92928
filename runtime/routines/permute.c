/* Fisher and Yates's shuffle, in which each step depends on the last. */
#include "runtime/routines/routines.h"

bool tg_routine_permute(tg_routine_call *call) {
    const uint32_t *words = call->inputs[0].data;
    int64_t *order = call->outputs[0].data, count = call->outputs[0].count;
    for (int64_t i = 0; i < count; i++) order[i] = i;
    for (int64_t i = 0; i < count; i++) {
        int64_t partner = i + words[i] % (uint32_t)(count - i), moved = order[partner];
        order[partner] = order[i];
        order[i] = moved;
    }
    return true;
}
