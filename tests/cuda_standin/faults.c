/* Failures that a test asks for. */
#include <string.h>

#include "tests/cuda_standin/driver.h"

static tg_standin_fault planned;
static int64_t calls;
static const char *struck;

const char *tg_standin_inject(tg_standin_fault fault) {
    LOCKED;
    const char *last = struck;
    planned = fault;
    calls = 0;
    struck = NULL;
    return last;
}

/* On hardware no work goes on after a wait has failed, so none stays queued here if the caller cannot wait. After any
 * other failure, such as a lack of memory, what was queued before it is still to come. */
result meet_fault(const char *function) {
    if (!planned.call || ++calls < planned.call || (struck && !planned.lasts)) return SUCCESS;
    if (!struck) struck = function;
    bool leaves_no_way_to_wait = planned.lasts || strstr(function, "Synchronize") || strstr(function, "cuCtxPush");
    for (int device = 0; leaves_no_way_to_wait && device < driver.device_count; device++)
        finish_context(&driver.contexts[device]);
    return (result)planned.code;
}
