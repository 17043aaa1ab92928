/* Turns the text of a recipe into statements. */
#include "tests/soak/draft.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/soak/data.h"

/* The choices that stay the same throughout one recipe. */
typedef struct expansion {
    writer *w;
    const tg_op *op;
    int subject, axis, local;
    value x;
    int64_t sizes[3], small_numbers[3];
    tg_dtype index_dtype;
    enum { IN_EXPRESSION, IN_TYPE, IN_FIXED_TYPE } place;
    bool has_failed;
} expansion;

int64_t choose_size(dice *d, int64_t most, bool near_most) {
    static const int sizes[] = {1,   2,   3,   4,   5,   6,   7,   8,    9,    12,   13,   15,    16,    17,    23,
                                24,  25,  31,  32,  33,  47,  48,  49,   63,   64,   65,   96,    97,    127,   128,
                                129, 161, 256, 257, 385, 513, 520, 1025, 2049, 4099, 9000, 16385, 33000, 65537, 131073};
    if (one_in(d, 60)) return 0;
    int count = 1;
    while (count < TG_COUNT(sizes) && sizes[count] <= most) count++;
    return sizes[count - 1 - roll_below(d, near_most ? tg_min(count, 4) : count)];
}

tg_dtype choose_dtype(dice *d, tg_dtype_class dtypes) {
    tg_dtype dtype = one_in(d, 3) ? TG_F32 : (tg_dtype)roll_below(d, TG_DTYPE_COUNT);
    while (!tg_dtype_is(dtype, dtypes)) dtype = (tg_dtype)roll_below(d, TG_DTYPE_COUNT);
    return dtype;
}

/* ---- Sizes and inputs ---- */

static bool is_bound(const draft *d, int64_t size) {
    char name[24];
    int length = snprintf(name, sizeof name, "n%" PRId64, size);
    for (const char *line = d->script.text; (line = strstr(line, "\ninput ")); line++)
        for (const char *at = strchr(line, '['); at && *at && *at != ']'; at++)
            if (!strncmp(at, name, (size_t)length) && word_length(at) == length) return true;
    return false;
}

/* Axes of one size share a symbol, or are all fixed, so that smaller trials still fit together. */
static void put_size(expansion *e, script *out, int64_t size) {
    const draft *d = &e->w->draft;
    dice own = dice_for(d->seed, (uint64_t)size);
    bool as_symbol =
        e->place == IN_TYPE ? roll_below(&own, 4) < d->symbol_quarters : e->place == IN_EXPRESSION && is_bound(d, size);
    e->has_failed |= size < 0;
    script_printf(out, "%s%" PRId64, as_symbol ? "n" : "", size);
}

static void put_sizes(expansion *e, script *out, const int64_t *sizes, int count) {
    for (int i = 0; i < count; i++) {
        if (i) script_printf(out, ", ");
        put_size(e, out, sizes[i]);
    }
}

static int new_value(expansion *e) {
    draft *d = &e->w->draft;
    e->has_failed |= d->value_count == MOST_VALUES - 1;
    d->values[d->value_count] = (value){0};
    return e->has_failed ? d->value_count : d->value_count++;
}

static void put_value(expansion *e, script *out, int index) {
    e->w->draft.values[index].is_used = true;
    script_printf(out, "v%d", index);
}

static void expand(expansion *e, script *out, const char *text, const char *end);
static void expand_all(expansion *e, script *out, const char *text) { expand(e, out, text, text + strlen(text)); }

static bool have_one_type(const value *a, const value *b) {
    return a->layout == b->layout && a->dtype == b->dtype && a->rank == b->rank &&
           !memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims);
}

/* Declares "TYPE[SIZES] WISH", unless an old value will do. */
static int declare(expansion *e, const char *text, const char *end, bool is_variable) {
    draft *d = &e->w->draft;
    const char *close = memchr(text, ']', (size_t)(end - text));
    bool is_free = close + 1 == end && !is_variable;
    script type = {0}, wish = {0}, line = {0};
    e->place = is_variable || !strncmp(close, "] constant", 10) ? IN_FIXED_TYPE : IN_TYPE;
    expand(e, &type, text, close + 1);
    expand(e, &wish, close + 1, end);
    e->place = IN_EXPRESSION;
    script fixed = script_with_fixed_sizes(&type);
    /* A constant that fixes a symbol leaves the smaller trials only an error to compare. */
    bool is_constant = is_free && e->subject >= 0 && one_in(&e->w->dice, fixed.length == type.length ? 3 : 20);
    if (is_constant) type = fixed;
    int index = new_value(e);
    script_printf(&line, "%s v%d: %s%s%s%s\n", is_variable ? "var" : "input", index, type.text,
                  !is_variable                                 ? ""
                  : type.text[0] == 'b' && type.text[1] == 'o' ? " = false"
                                                               : " = 0",
                  wish.length || is_constant ? " #" : "", is_constant ? " constant" : wish.text);
    declaration parsed;
    e->has_failed |= !read_declaration(line.text, &parsed);
    if (e->has_failed) return index;
    value *v = &d->values[index];
    *v = (value){.layout = TG_DENSE, .dtype = parsed.dtype, .is_input = true, .is_used = is_variable};
    for (const char *at = parsed.dims; word_length(at) && v->rank < MOST_AXES; at += strspn(at, ", ")) {
        v->dims[v->rank++] = strtoll(at + is_symbol(at), NULL, 10);
        at += word_length(at);
    }
    for (int i = 0; is_free && e->subject >= 0 && i < e->subject; i++)
        if (have_one_type(&d->values[i], v) && one_in(&e->w->dice, 3)) {
            d->value_count--;
            return i;
        }
    script_printf(&d->script, "%s", line.text);
    return index;
}

int add_input(writer *w, const value *type) {
    expansion e = {.w = w, .subject = -1, .x = *type};
    const char *text = one_in(&w->dice, 5) ? "$T[#*] positive" : "$T[#*]";
    int index = declare(&e, text, text + strlen(text), false);
    return e.has_failed ? -1 : index;
}

/* ---- Placeholders ---- */

static bool has_known_shape(const value *v) {
    for (int axis = 0; axis < v->rank; axis++)
        if (v->dims[axis] < 0) return false;
    return v->layout == TG_DENSE;
}

static void put_partner(expansion *e, script *out, bool may_broadcast) {
    dice *d = &e->w->dice;
    if (!has_known_shape(&e->x)) {
        expand_all(e, out,
                   may_broadcast && one_in(d, 2) ? "`$T[]`"
                   : e->x.layout == TG_DENSE     ? "{$x|reverse($x, [@])}"
                                                 : "with_flat_values($x, reverse(flat_values($x), [0]))");
        return;
    }
    if (may_broadcast && tg_dtype_is(e->x.dtype, TG_ARITHMETIC) && one_in(d, 6)) {
        expand_all(e, out, tg_dtype_is(e->x.dtype, TG_INTEGER) ? "{0|1|2|3|7|-1}" : "{0.0|-0.0|1|-1|2|0.5|3|inf}");
        return;
    }
    value whole = e->x;
    while (may_broadcast && e->x.rank && one_in(d, 3))
        memmove(e->x.dims, e->x.dims + 1, (size_t)--e->x.rank * sizeof(int64_t));
    for (int axis = 0; may_broadcast && axis < e->x.rank; axis++)
        if (one_in(d, 5)) e->x.dims[axis] = 1;
    expand_all(e, out, tg_dtype_is(e->x.dtype, TG_INTEGER) ? "{`$T[#*]`|`$T[#*] positive`}" : "`$T[#*]`");
    e->x = whole;
}

static void put_axes(expansion *e, script *out, bool all) {
    int axes[MOST_AXES] = {0}, count = 0;
    for (int axis = 0; axis < e->x.rank; axis++) {
        if (!all && one_in(&e->w->dice, 2)) continue;
        int other = roll_below(&e->w->dice, count + 1);
        axes[count++] = axes[other];
        axes[other] = axis;
    }
    script_printf(out, "[");
    for (int i = 0; i < count; i++) script_printf(out, "%s%d", i ? ", " : "", axes[i]);
    script_printf(out, "]");
}

static void put_choice(expansion *e, script *out, const char *text, const char *end);

static bool put_argument(expansion *e, script *out, const tg_parameter *parameter, bool by_name) {
    bool is_first = parameter == e->op->parameters;
    const char *text = recipe_for_parameter(parameter, is_first);
    if (!text && !parameter->choices) return false;
    script_printf(out, "%s%s%s%s", is_first ? "" : ", ", by_name ? parameter->name : "", by_name ? "=" : "",
                  text ? "" : "\"");
    if (text) {
        expand_all(e, out, text);
    } else {
        put_choice(e, out, parameter->choices, parameter->choices + strlen(parameter->choices));
        script_printf(out, "\"");
    }
    return true;
}

/* Some of the optional arguments that follow those of the call that is open. */
static void put_more(expansion *e, script *out) {
    int given = 1;
    for (int at = out->length - 1, depth = 0; at >= 0 && depth >= 0; at--) {
        char c = out->text[at];
        depth += (c == ')' || c == ']') - (c == '(' || c == '[');
        given += depth == 0 && c == ',';
    }
    for (const tg_parameter *parameter = e->op->parameters; parameter->name; parameter++)
        if (--given < 0 && parameter->presence != TG_REQUIRED && one_in(&e->w->dice, 2))
            put_argument(e, out, parameter, true);
}

static void put_call(expansion *e, script *out) {
    script_printf(out, "%s(", e->op->name);
    const tg_parameter *parameter = e->op->parameters;
    for (; parameter->name && parameter->presence == TG_REQUIRED; parameter++)
        e->has_failed |= !put_argument(e, out, parameter, false);
    put_more(e, out);
    script_printf(out, ")");
}

static bool take(const char **text, const char *word) {
    size_t length = strlen(word);
    if (strncmp(*text, word, length) != 0) return false;
    *text += length;
    return true;
}

/* What follows a '$'. These return the rest of the text. */
static const char *put_named(expansion *e, script *out, const char *text) {
    if (take(&text, "x"))
        put_value(e, out, e->subject);
    else if (take(&text, "y"))
        put_partner(e, out, true);
    else if (take(&text, "z"))
        put_partner(e, out, false);
    else if (take(&text, "r"))
        script_printf(out, "v%d", new_value(e));
    else if (take(&text, "t"))
        script_printf(out, "t%d", e->local);
    else if (take(&text, "T"))
        script_printf(out, "%s", tg_dtype_name(e->x.dtype));
    else if (take(&text, "I"))
        script_printf(out, "%s", tg_dtype_name(e->index_dtype));
    else if (take(&text, "D"))
        script_printf(out, "%s", tg_dtype_name(choose_dtype(&e->w->dice, TG_NOT_TEXT)));
    else if (take(&text, "op"))
        script_printf(out, "%s", e->op->name);
    else if (take(&text, "axes"))
        put_axes(e, out, false);
    else if (take(&text, "perm"))
        put_axes(e, out, true);
    else if (take(&text, "more"))
        put_more(e, out);
    else if (take(&text, "call"))
        put_call(e, out);
    else
        e->has_failed = true;
    return text;
}

static void put_dim(expansion *e, script *out, int axis) {
    axis += axis < 0 ? e->x.rank : 0;
    put_size(e, out, axis >= 0 && axis < e->x.rank ? e->x.dims[axis] : -1);
}

/* What follows a '#'. */
static const char *put_numbered(expansion *e, script *out, const char *text) {
    char c = *text++;
    int others = (int)tg_max(e->x.rank - 1, 0);
    if (c >= 'a' && c <= 'c')
        put_size(e, out, e->sizes[c - 'a']);
    else if (c >= 'p' && c <= 'r')
        script_printf(out, "%" PRId64, e->small_numbers[c - 'p']);
    else if (c == '@')
        put_dim(e, out, e->axis);
    else if (c == '-')
        put_dim(e, out, '0' - *text++);
    else if (c == '*')
        put_sizes(e, out, e->x.dims, e->x.rank);
    else if (c == '+' || c == '<') {
        script_printf(out, "%s", c == '+' && others ? ", " : "");
        put_sizes(e, out, e->x.dims + (c == '+'), others);
        script_printf(out, "%s", c == '<' && others ? ", " : "");
    } else
        put_dim(e, out, c - '0');
    return text;
}

/* The first '|' or '}' that is in no inner choice. */
static const char *end_of_option(const char *text, const char *end) {
    for (int depth = 0; text < end; text++) {
        if (*text == '\\')
            text++;
        else if (depth == 0 && (*text == '|' || *text == '}'))
            break;
        else
            depth += (*text == '{') - (*text == '}');
    }
    return text;
}

static void put_choice(expansion *e, script *out, const char *text, const char *end) {
    const char *chosen = text;
    for (int seen = 1; text <= end; text = end_of_option(text, end) + 1)
        if (one_in(&e->w->dice, seen++)) chosen = text;
    expand(e, out, chosen, end_of_option(chosen, end));
}

static void expand(expansion *e, script *out, const char *text, const char *end) {
    while (text < end && !e->has_failed) {
        char c = *text++;
        const char *close = text;
        switch (c) {
        case '$': text = put_named(e, out, text); break;
        case '#': text = put_numbered(e, out, text); break;
        case '@': script_printf(out, "%d", e->axis); break;
        case ';': script_printf(out, "\n"); break;
        case '\\': script_printf(out, "%c", *text++); break;
        case '{':
            while (*(close = end_of_option(close, end)) == '|') close++;
            put_choice(e, out, text, close);
            text = close + 1;
            break;
        case '`': {
            bool is_variable = take(&text, "var ");
            close = strchr(text, '`');
            put_value(e, out, declare(e, text, close, is_variable));
            text = close + 1;
            break;
        }
        default: script_printf(out, "%c", c);
        }
    }
}

/* For the reader, and so that the shrinker can put an input in the statement's place. */
static void note_type(expansion *e, const value *v) {
    script *s = &e->w->draft.script;
    if (!has_known_shape(v)) return;
    s->length--;
    e->place = IN_TYPE;
    script_printf(s, " # %s[", tg_dtype_name(v->dtype));
    put_sizes(e, s, v->dims, v->rank);
    script_printf(s, "]\n");
}

int add_recipe(writer *w, const char *text, const tg_op *op, int subject) {
    static const int most_sizes[] = {[TINY] = 5, [SMALL] = 17, [MEDIUM] = 65, [LARGE] = 257};
    draft *d = &w->draft;
    expansion e = {.w = w, .op = op, .subject = subject, .local = d->local_count++, .x = d->values[subject]};
    e.axis = roll_below(&w->dice, 2 * (int64_t)e.x.rank) - e.x.rank;
    e.index_dtype = one_in(&w->dice, 2) ? TG_I32 : TG_I64;
    for (int i = 0; i < TG_COUNT(e.sizes); i++) {
        e.sizes[i] = choose_size(&w->dice, most_sizes[d->scale], false);
        e.small_numbers[i] = 1 + roll_below(&w->dice, 3);
    }
    int first = d->value_count;
    script statements = {0};
    if (!strstr(text, "$r")) expand_all(&e, &statements, "$r = ");
    expand_all(&e, &statements, text);
    script_printf(&d->script, "%s\n", statements.text);
    if (e.has_failed || !check_draft(w, first)) return -1;
    int result = -1, result_count = 0;
    for (int i = d->value_count - 1; i >= first; i--)
        if (!d->values[i].is_input) result = i, result_count++;
    if (result_count == 1) note_type(&e, &d->values[result]);
    return result;
}
