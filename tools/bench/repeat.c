/* The timed loop, in C so that ctypes' cost per call is not counted as Tengra's. */
#include <tengra/program.h>

TG_API tg_status repeat_run(tg_context *context, int64_t calls);

tg_status repeat_run(tg_context *context, int64_t calls) {
    tg_status status = TG_OK;
    for (int64_t call = 0; call < calls && status == TG_OK; call++) status = tg_context_run(context);
    return status;
}
