/* Giving a model its inputs from the files and the literals of -i. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "cli.h"

/* An input as the user sees it: a dense one, or all the parts of a ragged or sparse one. */
typedef struct target {
    const char *name, *type;
    int first, count;
} target;

/* What follows "WHOLE." in the name of one of its parts, or NULL. */
static const char *part_within(const char *name, const char *whole) {
    static const char *const parts[] = {"values", "row_splits", "indices", "dense_shape"};
    size_t length = strlen(whole);
    if (strncmp(name, whole, length) != 0 || name[length] != '.') return NULL;
    const char *last = name + length + 1;
    while (strncmp(last, "values.", strlen("values.")) == 0) last += strlen("values.");
    for (int i = 0; i < COUNT(parts); i++)
        if (strcmp(last, parts[i]) == 0) return name + length + 1;
    return NULL;
}

static char *copy_of(session *s, const char *text, size_t length) {
    return memcpy(allocate(s, length + 1, 1), text, length);
}

static bool ends_with(const char *text, size_t length, const char *end) {
    return length >= strlen(end) && strncmp(text + length - strlen(end), end, strlen(end)) == 0;
}

static target single(const session *s, int index) {
    return (target){input_name(s, index), input_type(s, index), index, 1};
}

/* The values' type, with a ragged axis for each vector of splits. */
static const char *ragged_type(session *s, const char *values, int ragged_rank) {
    char *type = allocate(s, strlen(values) + 2 + (size_t)ragged_rank * strlen(", ragged"), 1);
    char *end = stpcpy(mempcpy(type, values, strcspn(values, "[")), "[?");
    for (int i = 0; i < ragged_rank; i++) end = stpcpy(end, ", ragged");
    stpcpy(end, values + strcspn(values, ",]"));
    return type;
}

/* The target that starts at an input. The values come first among a whole's parts. */
static target target_at(session *s, int index) {
    target t = single(s, index);
    size_t length = strlen(t.name);
    while (ends_with(t.name, length, ".values")) length -= strlen(".values");
    const char *whole = copy_of(s, t.name, length), *part = NULL;
    if (!t.name[length]) return t;
    while (index + t.count < s->input_count && part_within(input_name(s, index + t.count), whole))
        part = part_within(input_name(s, index + t.count++), whole);
    if (!part) return t;
    t.name = whole;
    t.type = strcmp(part, "row_splits") == 0 ? ragged_type(s, t.type, t.count - 1)
                                             : copy_of(s, t.type, strcspn(t.type, "["));
    return t;
}

static tg_tensor *find_part(tg_tensor *whole, const char *part) {
    for (; strncmp(part, "values.", strlen("values.")) == 0; part += strlen("values.")) whole = tg_tensor_values(whole);
    if (strcmp(part, "values") == 0) return tg_tensor_values(whole);
    if (strcmp(part, "row_splits") == 0) return tg_tensor_row_splits(whole);
    return strcmp(part, "indices") == 0 ? tg_tensor_indices(whole) : tg_tensor_dense_shape(whole);
}

static void read_target(session *s, target t, const char *name, bool name_is_optional) {
    for (int i = t.first; i < t.first + t.count; i++)
        if (s->inputs[i]) fail(s, "input '%s' is given twice", input_name(s, i));
    tg_read_options options = read_options(s, t.name);
    options.name = name;
    options.name_is_optional = name_is_optional;
    options.type = t.type;
    tg_error error;
    tg_tensor *tensor = tg_tensor_file_read(s->file, &options, &error);
    if (!tensor) fail(s, "input '%s': %s", t.name, error.message);
    for (int i = t.first; i < t.first + t.count; i++)
        s->inputs[i] =
            tg_tensor_retain(t.count == 1 ? tensor : find_part(tensor, part_within(input_name(s, i), t.name)));
    tg_tensor_release(tensor);
    if (!s->inputs[t.first + t.count - 1])
        fail(s, "input '%s' is sparse: give an .npz of its parts, or each as -i %s=FILE", t.name,
             input_name(s, t.first));
}

static bool is_literal(const char *value) {
    if (!*value || access(value, F_OK) == 0) return false;
    char *end;
    (void)strtod(value, &end);
    return !*end || strchr("[{\"", *value) || strcasecmp(value, "true") == 0 || strcasecmp(value, "false") == 0;
}

/* Sets s->file. Returns the name in "FILE:NAME", or NULL. `label` starts a message. */
static const char *open_source(session *s, const char *label, const char *value) {
    tg_tensor_file_close(s->file);
    s->file = NULL;
    tg_file_options options = file_options(s);
    tg_error error;
    const char *name = NULL;
    if (is_literal(value)) {
        s->file = tg_tensor_file_open_bytes("the literal", value, strlen(value),
                                            TG_OPTIONS(tg_file_options, .format = "json"), &error);
    } else {
        const char *path = value;
        for (const char *colon = value; access(path, F_OK) != 0 && (colon = strchr(colon, ':')); name = ++colon)
            path = copy_of(s, value, (size_t)(colon - value));
        s->file = tg_tensor_file_open(access(path, F_OK) == 0 ? path : value, &options, &error);
    }
    if (!s->file) fail(s, "%s: %s", label, error.message);
    return name;
}

static void feed(session *s, target t, const char *value) {
    char *label = allocate(s, strlen(t.name) + sizeof "input ''", 1);
    stpcpy(stpcpy(stpcpy(label, "input '"), t.name), "'");
    const char *name = open_source(s, label, value);
    read_target(s, t, name ? name : t.name, !name);
}

/* "NAME=VALUE". False if no input has that name. */
static bool feed_named(session *s, const char *argument) {
    for (int i = 0; i < s->input_count; i++) {
        const target choices[] = {single(s, i), target_at(s, i)};
        for (int j = 0; j < COUNT(choices); j++) {
            const char *value = value_for(argument, choices[j].name);
            if (!value) continue;
            feed(s, choices[j], value);
            return true;
        }
    }
    return false;
}

/* A file feeds the inputs that are left and that it names. The last must name them all, if all are needed. */
static void feed_by_names(session *s, const char *argument, bool must_complete) {
    tg_error error;
    bool has_choice = open_source(s, "-i", argument), has_fed = false;
    const char *const *names = tg_tensor_file_names(s->file, &error);
    if (!names) fail(s, "%s", error.message);
    if (has_choice) refuse_unnamed_input(s, argument);
    if (!*names)
        fail(s, "%s has no header or names: say which input it is for, as NAME=%s; the inputs are: %s", argument,
             argument, input_names(s));
    for (int i = 0; i < s->input_count;) {
        target t = target_at(s, i);
        i += t.count;
        if (s->inputs[t.first] || (!must_complete && !tg_tensor_file_has(s->file, t.name))) continue;
        read_target(s, t, t.name, false);
        has_fed = true;
    }
    if (!has_fed) fail(s, "%s names none of the inputs that are left", argument);
}

void load_inputs(session *s) {
    const flag_uses *given = &s->flags[FLAG_INPUT];
    const char **unnamed = allocate(s, (size_t)given->count, sizeof *unnamed);
    int count = 0;
    for (int i = 0; i < s->flags[FLAG_BLANK].count; i++) {
        const char *blank = s->flags[FLAG_BLANK].values[i];
        bool is_known = !strchr(blank, '=');
        for (int j = 0; j < s->input_count; j++)
            is_known |= value_for(blank, input_name(s, j)) || value_for(blank, target_at(s, j).name);
        if (!is_known) refuse_unnamed_input(s, blank);
    }
    for (int i = 0; i < given->count; i++)
        if (!feed_named(s, given->values[i])) unnamed[count++] = given->values[i];
    for (int i = 0; i < count; i++) {
        bool misnames = strchr(unnamed[i], '=') && !is_literal(unnamed[i]) && access(unnamed[i], F_OK) != 0;
        if (misnames || !s->input_count) refuse_unnamed_input(s, unnamed[i]);
        target first = target_at(s, 0);
        if (first.count == s->input_count)
            feed(s, first, unnamed[i]);
        else
            feed_by_names(s, unnamed[i], i == count - 1 && s->command->run == run_command);
    }
    tg_tensor_file_close(s->file);
    s->file = NULL;
}
