/* Joining, comparing and cutting strings, element by element. */
#include "runtime/routines/strings.h"

static tg_string string_at(const tg_view *input, int64_t i) { return tg_strings_of(input)[i * tg_step_of(input)]; }
static int64_t integer_at(const tg_view *input, int64_t i) { return ((int64_t *)input->data)[i * tg_step_of(input)]; }

static bool for_each_element(tg_routine_call *call, tg_task *task) {
    int64_t cycles = tg_max(tg_string_cycles(&call->inputs[0]), tg_string_cycles(&call->inputs[1]));
    return call->parallel(call, task, call, call->outputs->count, cycles, 0);
}

bool tg_routine_string_constant(tg_routine_call *call) {
    *tg_strings_of(call->outputs) = (tg_string){call->strings->data, call->strings->length};
    return true;
}

static void fill_sums(const void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const tg_routine_call *call = argument;
    for (int64_t i = begin; i < end; i++) {
        char *to = tg_put_string((char *)tg_strings_of(call->outputs)[i].data, string_at(&call->inputs[0], i));
        tg_put_string(to, string_at(&call->inputs[1], i));
    }
}

bool tg_routine_add_strings(tg_routine_call *call) {
    tg_string *sums = tg_strings_of(call->outputs);
    int64_t count = call->outputs->count, total = 0;
    for (int64_t i = 0; i < count; i++) {
        sums[i].length = string_at(&call->inputs[0], i).length + string_at(&call->inputs[1], i).length;
        if (__builtin_add_overflow(total, sums[i].length, &total)) return call->fail(call, "the strings are too long");
    }
    const char *next = call->text(call, total);
    if (!next) return false;
    for (int64_t i = 0; i < count; next += sums[i++].length) sums[i].data = next;
    return for_each_element(call, fill_sums);
}

static void compare(const void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const tg_routine_call *call = argument;
    int8_t *signs = call->outputs->data;
    bool needs_order = call->integers[0];
    for (int64_t i = begin; i < end; i++) {
        tg_string x = string_at(&call->inputs[0], i), y = string_at(&call->inputs[1], i);
        int order = needs_order ? tg_compare_strings(x, y) : !tg_same_string(x, y);
        signs[i] = (int8_t)((order > 0) - (order < 0));
    }
}

bool tg_routine_compare_strings(tg_routine_call *call) { return for_each_element(call, compare); }

bool tg_routine_substr(tg_routine_call *call) {
    enum { SHOWN_BYTES = 80 };
    for (int64_t i = 0; i < call->outputs->count; i++) {
        tg_string s = string_at(&call->inputs[0], i);
        int64_t start = integer_at(&call->inputs[1], i), length = integer_at(&call->inputs[2], i);
        if (start < -s.length || start > s.length)
            return call->fail(call, "pos %lld out of range for string b'%.*s' at index %lld", (long long)start,
                              (int)tg_min(s.length, SHOWN_BYTES), s.length ? s.data : "", (long long)i);
        if (start < 0) start += s.length;
        if (length < 0 || length > s.length - start) length = s.length - start;
        tg_strings_of(call->outputs)[i] = tg_substring(s, start, length);
    }
    return true;
}
