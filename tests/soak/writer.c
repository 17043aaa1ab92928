#include "tests/soak/writer.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    ATTEMPTS = 4,
    FEATURED_ATTEMPTS = 40,
    MOST_STEPS_AROUND = 3,
    MOST_FUSING_STEPS = 8,
    DTYPES_PER_SEED = 3,
    NOT_FEATURED = -1
};

/* What a recipe asks of its subject. */
typedef struct wish {
    tg_dtype_class dtypes;
    int least_rank, most_rank;
    tg_layout layout;
    bool takes_any_layout, is_tiny, is_image;
} wish;

static wish read_wish(const char *text, const tg_op *op) {
    wish h = {op->dtypes ? op->dtypes : TG_ANY_DTYPE, 0, 4, TG_DENSE, false, false, false};
    for (; *text; text++) {
        switch (*text) {
        case 'a': h.dtypes = TG_ANY_DTYPE; break;
        case 'b': h.dtypes = TG_BOOLEAN; break;
        case 'f': h.dtypes = TG_FLOAT; break;
        case 'i': h.dtypes = TG_INTEGER; break;
        case 'n': h.dtypes = TG_NUMBER; break;
        case 's': h.dtypes = TG_TEXT; break;
        case 'R': h.layout = TG_RAGGED; break;
        case 'S': h.layout = TG_SPARSE; break;
        case '*': h.takes_any_layout = true; break;
        case 'k': h.is_tiny = true; break;
        case 'm': h.is_image = true; break;
        case '+': h.most_rank = 4; break;
        default: h.least_rank = h.most_rank = *text - '0';
        }
    }
    return h;
}

static int fresh_subject(writer *w, const wish *h, tg_dtype dtype) {
    static const int budgets[] = {[TINY] = 40, [SMALL] = 250, [MEDIUM] = 6000, [LARGE] = 140000};
    dice *d = &w->dice;
    value v = {.dtype = dtype, .rank = h->least_rank + roll_below(d, h->most_rank - h->least_rank + 1)};
    if (v.rank == 0 || v.rank == 4) v.rank = h->least_rank + roll_below(d, h->most_rank - h->least_rank + 1);
    int64_t room = budgets[dtype == TG_STRING ? tg_min(w->draft.scale, MEDIUM) : w->draft.scale];
    int start = h->is_image ? 0 : roll_below(d, v.rank);
    for (int i = 0; i < v.rank; i++) {
        double share = pow((double)room, fmin(1, (one_in(d, 4) ? 2.0 : 1.3) / (v.rank - i)));
        int64_t most = h->is_image && i == 0 ? 3 : h->is_tiny ? tg_min(6, (int64_t)share) : (int64_t)share;
        room /= tg_max(1, v.dims[(start + i) % v.rank] = choose_size(d, most, !one_in(d, 3)));
    }
    return add_input(w, &v);
}

static int cast_to(writer *w, int x, tg_dtype dtype) {
    if (x >= 0 && w->draft.values[x].dtype == TG_STRING && dtype != TG_STRING)
        x = add_recipe(w, "string_length($x)", NULL, x);
    if (x < 0 || w->draft.values[x].dtype == dtype) return x;
    char text[32];
    snprintf(text, sizeof text, "cast($x, %s)", tg_dtype_name(dtype));
    return add_recipe(w, dtype == TG_STRING ? "as_string($x)" : text, NULL, x);
}

static int make_dense(writer *w, int x) {
    tg_layout layout = w->draft.values[x].layout;
    if (layout == TG_RAGGED) return add_recipe(w, "{flat_values|flat_values|ragged_to_tensor}($x)", NULL, x);
    return layout == TG_SPARSE ? add_recipe(w, "{values($x)|sparse_to_dense(sparse_reorder($x))}", NULL, x) : x;
}

static int fit_rank(writer *w, int x, const wish *h) {
    while (x >= 0 && w->draft.values[x].rank > h->most_rank)
        x = add_recipe(w, "{$x[0]|$x[..., -1]|concat(unstack($x, axis=@), 0)}", NULL, x);
    while (x >= 0 && w->draft.values[x].rank < h->least_rank)
        x = add_recipe(w, "{expand_dims($x, @)|stack([$x, $z], @)}", NULL, x);
    return x;
}

static int make_irregular(writer *w, int x, tg_layout layout) {
    if (layout == TG_RAGGED) {
        const char *text = "ragged_from_row_splits($x, `i64[{#a|#b|9}] splits #0`)";
        x = add_recipe(w, text, NULL, x);
        return x >= 0 && one_in(&w->dice, 6) ? add_recipe(w, text, NULL, x) : x;
    }
    int sparse = add_recipe(w, "sparse_from_dense(where(`bool[#*]`, $x, zeros_like($x)))", NULL, x);
    if (sparse >= 0) memcpy(w->draft.values[sparse].dims, w->draft.values[x].dims, sizeof w->draft.values[x].dims);
    return sparse;
}

static int latest_result(const draft *d) {
    int x = d->value_count - 1;
    while (x > 0 && d->values[x].is_input) x--;
    return x;
}

static int64_t largest_dim(const value *v) {
    int64_t largest = 0;
    for (int axis = 0; axis < v->rank; axis++) largest = tg_max(largest, v->dims[axis] < 0 ? INT64_MAX : v->dims[axis]);
    return largest;
}

/* An old value, changed to suit, or a new input. `dtype` is TG_DTYPE_COUNT if any will do. */
static int find_subject(writer *w, wish h, tg_dtype dtype, bool must_be_fresh) {
    dice *d = &w->dice;
    const value *values = w->draft.values;
    int x = must_be_fresh || !w->draft.value_count ? -1
            : one_in(d, 4)                         ? roll_below(d, w->draft.value_count)
                                                   : latest_result(&w->draft);
    if (x >= 0 && h.is_tiny && largest_dim(&values[x]) > 9) x = -1;
    if (x >= 0 && (values[x].rank < h.least_rank || values[x].rank > h.most_rank) && one_in(d, 2)) x = -1;
    if (dtype == (tg_dtype)TG_DTYPE_COUNT)
        dtype = x >= 0 && tg_dtype_is(values[x].dtype, h.dtypes) && !one_in(d, 12) ? values[x].dtype
                                                                                   : choose_dtype(d, h.dtypes);
    if (x >= 0 && values[x].layout != TG_DENSE && (h.takes_any_layout || values[x].layout == h.layout) && !one_in(d, 4))
        return cast_to(w, x, dtype);
    if (h.takes_any_layout && one_in(d, 8)) h.layout = one_in(d, 5) ? TG_SPARSE : TG_RAGGED;
    if (h.layout != TG_DENSE) h.least_rank = (int)tg_max(h.least_rank, 1);
    x = x < 0 ? fresh_subject(w, &h, dtype) : fit_rank(w, cast_to(w, make_dense(w, x), dtype), &h);
    return x >= 0 && h.layout != TG_DENSE ? make_irregular(w, x, h.layout) : x;
}

static tg_dtype dtype_in_turn(tg_dtype_class dtypes, uint64_t turn) {
    tg_dtype allowed[TG_DTYPE_COUNT] = {0};
    uint64_t count = 0;
    for (int dtype = 0; dtype < TG_DTYPE_COUNT; dtype++)
        if (tg_dtype_is((tg_dtype)dtype, dtypes)) allowed[count++] = (tg_dtype)dtype;
    return allowed[turn % (uint64_t)tg_max((int64_t)count, 1)];
}

static void record(const writer *w, writing *out, int op, int subject, int result) {
    const value *x = &w->draft.values[subject];
    out->steps[out->step_count++] = (step){op, x->dtype, x->layout, subject, result, false};
}

/* `feature` says which of the seed's dtypes it is the turn of. */
static void take_step(writer *w, writing *out, int index, int feature) {
    const tg_op *op = op_at(index);
    draft before = w->draft;
    bool is_featured = feature != NOT_FEATURED;
    uint64_t turn = before.seed / (uint64_t)op_count() * DTYPES_PER_SEED + (uint64_t)(index + feature);
    for (int attempt = 0; attempt < (is_featured ? FEATURED_ATTEMPTS : ATTEMPTS); attempt++) {
        const recipe *r = choose_recipe(&w->dice, op);
        wish h = read_wish(r->subject, op);
        if (h.is_tiny) w->draft.scale = TINY;
        if (attempt >= FEATURED_ATTEMPTS / 2) w->draft.symbol_quarters = 0;
        tg_dtype dtype =
            is_featured && attempt < FEATURED_ATTEMPTS / 4 ? dtype_in_turn(h.dtypes, turn) : (tg_dtype)TG_DTYPE_COUNT;
        int subject = find_subject(w, h, dtype, attempt >= ATTEMPTS - 1);
        int result = subject < 0 ? -1 : add_recipe(w, r->text, op, subject);
        if (result >= 0) {
            w->draft.scale = before.scale;
            record(w, out, index, subject, result);
            return;
        }
        w->draft = before;
    }
}

static bool has_gradient(const value *v) { return tg_dtype_is(v->dtype, TG_INEXACT); }

/* Of the result of a step, or of the latest value, for that step's subject and for an input. */
static bool differentiate(writer *w, writing *out, int step_index) {
    step *s = &out->steps[step_index];
    draft before = w->draft;
    const value *values = w->draft.values;
    int y = one_in(&w->dice, 2) ? s->result : latest_result(&before), x = s->subject,
        other = roll_below(&w->dice, y + 1);
    if (!has_gradient(&values[y])) y = s->result;
    while (x > 0 && values[x].layout != TG_DENSE) x--;
    while (x > 0 && s->layout != TG_DENSE && !has_gradient(&values[x])) x--;
    if (!has_gradient(&values[y]) || !has_gradient(&values[x]) || values[x].is_alias) return false;
    if (!has_gradient(&values[other]) || values[other].layout != TG_DENSE || values[other].is_alias) other = x;
    y = values[y].layout == TG_DENSE ? y : add_recipe(w, "flat_values($x)", NULL, y);
    char text[80];
    snprintf(text, sizeof text, "$r, $r = gradients([$x], [v%d, v%d], [$z])", x, other);
    int result = y < 0 ? -1 : add_recipe(w, text, NULL, y);
    if (result < 0 || !has_gradient(&values[result])) {
        w->draft = before;
        return false;
    }
    s->is_differentiated = true;
    w->draft.values[result + 1].is_used = other == x;
    record(w, out, op_index("gradients"), y, result);
    return true;
}

static void write_header(writer *w) {
    static const char *const cpus[] = {
        "native", "native",    "native", "native",
#ifdef __x86_64__
        "x86-64", "x86-64-v2",
#endif
    };
    static const char *const passes[] = {"sink-transposes", "broadcast", "simplify", "fuse", "chain", "plan-memory"};
    script *s = &w->draft.script;
    script_printf(s, "# seed %" PRIu64 " cpu %s", w->draft.seed, ROLL_ITEM(&w->dice, cpus));
    if (one_in(&w->dice, 6)) script_printf(s, " disable %s", ROLL_ITEM(&w->dice, passes));
    script_printf(s, "\n");
}

/* Any ops, or now and then a long run of those that fuse. */
static void take_steps_around(writer *w, writing *out) {
    bool fuses = one_in(&w->dice, 3);
    for (int left = fuses ? 3 + roll_below(&w->dice, MOST_FUSING_STEPS - 2)
                          : roll_below(&w->dice, MOST_STEPS_AROUND + 1);
         left > 0; left--)
        take_step(w, out, fuses && !one_in(&w->dice, 4) ? choose_fusing_op(&w->dice) : choose_op(&w->dice),
                  NOT_FEATURED);
}

static void take_steps(writer *w, writing *out) {
    int op = featured_op(w->draft.seed), central = roll_below(&w->dice, DTYPES_PER_SEED);
    if (reason_to_leave_out(op_at(op))) op = choose_op(&w->dice);
    take_steps_around(w, out);
    int first = out->step_count;
    for (int i = 0; i < DTYPES_PER_SEED; i++) {
        take_step(w, out, op, (central + i) % DTYPES_PER_SEED);
        if (i == 0) take_steps_around(w, out);
    }
    for (int i = first, end = out->step_count, left = roll_below(&w->dice, 3); i < end && left > 0; i++)
        if (out->steps[i].op == op || one_in(&w->dice, 3)) left -= differentiate(w, out, i);
    if (out->step_count && one_in(&w->dice, 4)) differentiate(w, out, out->step_count - 1); /* often a second order */
}

void write_script(uint64_t seed, bool bare, writing *out_writing) {
    static const scale scales[] = {TINY, SMALL, SMALL, SMALL, MEDIUM, MEDIUM, MEDIUM, LARGE};
    static const int symbol_quarters[] = {0, 0, 2, 4};
    writing *out = out_writing;
    *out = (writing){0};
    writer w = {.draft = {.seed = seed}, .dice = dice_for(seed, UINT64_MAX), .workbench = &out->workbench};
    w.draft.scale = bare ? TINY : ROLL_ITEM(&w.dice, scales);
    w.draft.symbol_quarters = ROLL_ITEM(&w.dice, symbol_quarters);
    write_header(&w);
    if (bare)
        take_step(&w, out, featured_op(seed), 0);
    else
        take_steps(&w, out);
    if (out->workbench.has_failed) return;
    for (int i = 0; i < w.draft.value_count; i++) {
        const value *v = &w.draft.values[i];
        if (!v->is_input && (!v->is_used || one_in(&w.dice, 8))) script_printf(&w.draft.script, "output v%d\n", i);
    }
    out->workbench.script = w.draft.script;
}
