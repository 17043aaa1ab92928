/* Sorting and searching strings. The sort merges runs that double in length, so all rows and runs are work for threads.
 * An item carries its string's first bytes, which decide most comparisons without a look at the rest. */
#include "runtime/routines/strings.h"

enum { FIRST_RUN = 8, HEAD_BYTES = 7, CYCLES_PER_STEP = 12 };

typedef struct item {
    uint64_t head; /* the first bytes, big-endian and padded with zeros; then the length, up to one more than those */
    int64_t position;
} item;

typedef struct sorter {
    const tg_string *strings;
    item *from, *to;
    int64_t row_length, run_length, runs_per_row;
    bool descending;
} sorter;

typedef struct range {
    int64_t begin, end;
} range;

static range run_at(const sorter *s, int64_t run) {
    int64_t row_start = run / s->runs_per_row * s->row_length, start = run % s->runs_per_row * s->run_length;
    return (range){row_start + start, row_start + tg_min(start + s->run_length, s->row_length)};
}

static item make_item(const sorter *s, int64_t position) {
    tg_string string = s->strings[position];
    uint64_t head = 0;
    for (int i = 0; i < HEAD_BYTES; i++) head = head << 8 | (i < string.length ? (uint8_t)string.data[i] : 0);
    head = head << 8 | (uint64_t)tg_min(string.length, HEAD_BYTES + 1);
    return (item){s->descending ? ~head : head, position};
}

static bool precedes_in_full(const sorter *s, item a, item b) {
    if ((uint8_t)(s->descending ? ~a.head : a.head) <= HEAD_BYTES) return false;
    int order = tg_compare_strings(s->strings[a.position], s->strings[b.position]);
    return s->descending ? order > 0 : order < 0;
}

static inline bool precedes(const sorter *s, item a, item b) {
    return a.head != b.head ? a.head < b.head : precedes_in_full(s, a, b);
}

static void insert_runs(const void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const sorter *s = argument;
    for (int64_t run = begin; run < end; run++) {
        range r = run_at(s, run);
        for (int64_t i = r.begin; i < r.end; i++) {
            item added = make_item(s, i);
            int64_t at = i;
            for (; at > r.begin && precedes(s, added, s->to[at - 1]); at--) s->to[at] = s->to[at - 1];
            s->to[at] = added;
        }
    }
}

static void merge_runs(const void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const sorter *s = argument;
    for (int64_t run = begin; run < end; run++) {
        range r = run_at(s, run);
        int64_t middle = tg_min(r.begin + s->run_length / 2, r.end), left = r.begin, right = middle;
        for (int64_t i = r.begin; i < r.end; i++) {
            bool takes_right = left == middle || (right < r.end && precedes(s, s->from[right], s->from[left]));
            s->to[i] = s->from[takes_right ? right : left];
            right += takes_right;
            left += !takes_right;
        }
    }
}

bool tg_routine_sort_strings(tg_routine_call *call) {
    const tg_view *x = call->inputs;
    if (!x->count) return true;
    item *items = call->scratch(call, 2 * x->count * (int64_t)sizeof(item));
    if (!items) return false;
    sorter s = {tg_strings_of(x), items, items + x->count, x->dims[x->rank - 1], .descending = call->integers[0]};
    for (s.run_length = FIRST_RUN; s.runs_per_row != 1; s.run_length *= 2) {
        s.runs_per_row = (s.row_length + s.run_length - 1) / s.run_length;
        if (!call->parallel(call, s.run_length == FIRST_RUN ? insert_runs : merge_runs, &s,
                            x->count / s.row_length * s.runs_per_row, s.run_length * CYCLES_PER_STEP, 0))
            return false;
        item *sorted = s.to;
        s.to = s.from;
        s.from = sorted;
    }
    int64_t *positions = call->outputs->data;
    for (int64_t start = 0; start < x->count; start += s.row_length)
        for (int64_t i = start; i < start + s.row_length; i++) positions[i] = s.from[i].position - start;
    return true;
}

static void search(const void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const tg_routine_call *call = argument;
    const tg_view *rows = &call->inputs[0], *values = &call->inputs[1];
    int64_t length = rows->dims[rows->rank - 1], values_per_row = 1, *positions = call->outputs->data;
    for (int axis = rows->rank - 1; axis < values->rank; axis++) values_per_row *= values->dims[axis];
    int least_after = call->integers[0] != 0;
    for (int64_t i = begin; i < end; i++) {
        const tg_string *row = tg_strings_of(rows) + i / values_per_row * length;
        range r = {0, length};
        while (r.begin < r.end) {
            int64_t middle = r.begin + (r.end - r.begin) / 2;
            if (tg_compare_strings(row[middle], tg_strings_of(values)[i]) < least_after)
                r.begin = middle + 1;
            else
                r.end = middle;
        }
        positions[i] = r.begin;
    }
}

bool tg_routine_search_strings(tg_routine_call *call) {
    enum { USUAL_STEPS = 10 };
    return call->parallel(call, search, call, call->outputs->count, (int64_t)USUAL_STEPS * CYCLES_PER_STEP, 0);
}
