/* Finding a model's inputs by name, and reading them from files. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

const char *input_name(const session *s, int index) {
    if (s->library) return tg_program_input(s->program, index)->name;
    const char *name = NULL;
    tg_graph_input(s->graph, index, &name);
    return name;
}

const char *input_type(const session *s, int index) {
    if (s->library) return tg_program_input(s->program, index)->type;
    const char *name;
    return tg_value_type(tg_graph_input(s->graph, index, &name));
}

static const char *input_names(session *s) {
    size_t size_bytes = 1;
    for (int i = 0; i < s->input_count; i++) size_bytes += strlen(input_name(s, i)) + strlen(", ");
    char *names = allocate(s, size_bytes, 1), *end = names;
    for (int i = 0; i < s->input_count; i++) end = stpcpy(stpcpy(end, i ? ", " : ""), input_name(s, i));
    return s->input_count ? names : "none";
}

int find_input(session *s, const char *argument, const char **out_value) {
    for (int i = 0; i < s->input_count; i++) {
        *out_value = value_for(argument, input_name(s, i));
        if (*out_value) return i;
    }
    const char *equals = strchr(argument, '=');
    if (equals && access(argument, F_OK) != 0)
        fail(s, "%s has no input '%.*s'; its inputs are: %s", s->model, (int)(equals - argument), argument,
             input_names(s));
    if (s->input_count != 1)
        fail(s, "say which input '%s' is for, as NAME=%s; the inputs are: %s", argument, argument, input_names(s));
    *out_value = argument;
    return 0;
}

bool is_same_whole(const tg_port *a, const tg_port *b) {
    return a && b && a->whole_name && b->whole_name && strcmp(a->whole_name, b->whole_name) == 0;
}

/* What follows "WHOLE." in the name of one of its parts, or NULL. */
static const char *part_within(const char *name, const char *whole, size_t length) {
    static const char *const parts[] = {"values", "row_splits", "indices", "dense_shape"};
    if (strncmp(name, whole, length) != 0 || name[length] != '.') return NULL;
    const char *last = name + length + 1;
    while (strncmp(last, "values.", strlen("values.")) == 0) last += strlen("values.");
    for (int i = 0; i < COUNT(parts); i++)
        if (strcmp(last, parts[i]) == 0) return name + length + 1;
    return NULL;
}

static bool has_strings(const session *s, int index) {
    return !strncmp(input_type(s, index), "string[", strlen("string["));
}

/* In an archive, a part may go by its `short_name` too. */
static void load_input(session *s, int index, const char *path, const char *short_name) {
    const char *name = input_name(s, index);
    if (s->inputs[index]) fail(s, "input '%s' is given twice", name);
    tg_error error;
    s->inputs[index] = has_strings(s, index)
                           ? load_strings(s, name, path, strcmp(input_type(s, index), "string[]") != 0, &error)
                           : tg_tensor_load_named(path, name, NULL, &error);
    if (!s->inputs[index] && short_name) s->inputs[index] = tg_tensor_load_named(path, short_name, NULL, NULL);
    if (!s->inputs[index]) fail(s, "input '%s': %s", name, error.message);
}

/* Such a file gives its tensor whatever name is asked for. */
static bool holds_one_tensor(const char *path) {
    tg_tensor *only = tg_tensor_load(path, NULL, NULL);
    tg_tensor_release(only);
    return only;
}

/* "NAME=FILE", for a ragged or sparse input. False if there is none of that name. */
static bool load_parts(session *s, const char *argument) {
    const char *equals = strchr(argument, '=');
    bool found = false;
    for (int i = 0; equals && i < s->input_count; i++) {
        int length = (int)(equals - argument);
        const char *part = part_within(input_name(s, i), argument, (size_t)length);
        if (!part) continue;
        if (has_strings(s, i))
            fail(s, "give each part of input '%.*s' by itself, and its strings as -i %s=TEXT_FILE", length, argument,
                 input_name(s, i));
        if (!found && holds_one_tensor(equals + 1))
            fail(s, "input '%.*s' has parts, but %s holds one tensor: give an .npz of them all, or each as -i %s=FILE",
                 length, argument, equals + 1, input_name(s, i));
        load_input(s, i, equals + 1, part);
        found = true;
    }
    return found;
}

/* "FILE", for all of several inputs. */
static bool load_archive(session *s, const char *path) {
    if (s->input_count < 2 || access(path, F_OK) != 0 || holds_one_tensor(path)) return false;
    const char *first = input_name(s, 0);
    size_t length = strcspn(first, ".");
    bool is_one_whole = true;
    for (int i = 0; i < s->input_count; i++) {
        if (has_strings(s, i)) return false;
        is_one_whole &= part_within(input_name(s, i), first, length) != NULL;
    }
    for (int i = 0; i < s->input_count; i++)
        load_input(s, i, path, is_one_whole ? input_name(s, i) + length + 1 : NULL);
    return true;
}

static bool names_an_input(const session *s, const char *argument) {
    for (int i = 0; i < s->input_count; i++)
        if (value_for(argument, input_name(s, i))) return true;
    return false;
}

void load_inputs(session *s) {
    const flag_uses *given = &s->flags[FLAG_INPUT];
    for (int i = 0; i < given->count; i++) {
        const char *argument = given->values[i], *path;
        if (!names_an_input(s, argument) && (load_parts(s, argument) || load_archive(s, argument))) continue;
        int index = find_input(s, argument, &path);
        load_input(s, index, path, NULL);
    }
}
