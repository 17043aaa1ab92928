/* Error messages. They live in the caller's tg_error, so reporting a failure never needs memory. */
#include "runtime/libc.h"
#include "runtime/support.h"

static void append_v(tg_error *error, const char *format, va_list arguments) {
    size_t length = strlen(error->message), room = sizeof error->message - length;
    if ((size_t)vsnprintf(error->message + length, room, format, arguments) >= room)
        memcpy(error->message + sizeof error->message - sizeof "...", "...", sizeof "...");
}

void tg_error_append(tg_error *error, const char *format, ...) {
    if (!error) return;
    va_list arguments;
    va_start(arguments, format);
    append_v(error, format, arguments);
    va_end(arguments);
}

void tg_error_append_type(tg_error *error, tg_dtype dtype, int rank, const int64_t *dims) {
    tg_error_append(error, "%s[", tg_dtype_name(dtype));
    for (int axis = 0; axis < rank; axis++) tg_error_append(error, "%s%lld", axis ? ", " : "", (long long)dims[axis]);
    tg_error_append(error, "]");
}

tg_status tg_error_set_v(tg_error *error, tg_status status, const char *format, va_list arguments) {
    if (!error) return status;
    tg_error fresh = {status, ""}; /* the arguments may quote the old message */
    append_v(&fresh, format, arguments);
    *error = fresh;
    return status;
}

tg_status tg_error_set(tg_error *error, tg_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tg_error_set_v(error, status, format, arguments);
    va_end(arguments);
    return status;
}

tg_status tg_error_set_values(tg_error *error, tg_status status, const char *message, const int64_t *values) {
    tg_error_set(error, status, "%s", "");
    for (const char *next = message; *next; next++) {
        if (next[0] == '{' && next[1] == '}') {
            tg_error_append(error, "%lld", (long long)*values++);
            next++;
        } else {
            tg_error_append(error, "%c", *next);
            next += next[0] == '{' && next[1] == '{';
        }
    }
    return status;
}
