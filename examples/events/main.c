/* Calls the model that ../python/events.py trains and exports. The library holds its scaling and its weights. */
#include "events.h"

#include <stdio.h>

enum { MACHINES = 3, EVENTS = 6 };

int main(void) {
    /* Degrees and shaking. The first machine is hot and shakes, but never at once. */
    const float readings[EVENTS][2] = {{78, 1}, {55, 9}, {60, 4}, {58, 3}, {80, 8}, {52, 2}};
    const int64_t row_splits[MACHINES + 1] = {0, 3, 5, 6};
    float risk[MACHINES];

    events_context *context;
    events_status status = events_context_create(NULL, &context);
    if (status == EVENTS_OK) status = events_run(context, MACHINES, EVENTS, readings[0], row_splits, risk);
    if (status != EVENTS_OK) fprintf(stderr, "%s\n", events_error(context));
    events_context_destroy(context);
    if (status != EVENTS_OK) return 1;

    for (int i = 0; i < MACHINES; i++) printf("machine %d: risk %.3f\n", i, (double)risk[i]);
    return risk[0] < 0.5f && risk[1] > 0.5f && risk[2] < 0.5f ? 0 : 1;
}
