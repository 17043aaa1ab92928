/* Reading JSON with messages that name the place. */
#include <string.h>

#include "engine/tokenizer/loader.h"

static _Noreturn void blame(tg_field f, const tg_error *error) {
    tg_throw(f.loader->arena->trap, error->status, "%s: %s %s", f.loader->path, *f.name ? f.name : "the file",
             error->message);
}

void tg_field_fail(tg_field f, const char *format, ...) {
    tg_error error;
    va_list arguments;
    va_start(arguments, format);
    tg_error_set_v(&error, TG_BAD_FILE, format, arguments);
    va_end(arguments);
    blame(f, &error);
}

void tg_field_refuse(tg_field f, const char *format, ...) {
    tg_error error;
    va_list arguments;
    va_start(arguments, format);
    tg_error_set_v(&error, TG_UNSUPPORTED, format, arguments);
    va_end(arguments);
    blame(f, &error);
}

void tg_field_expect(tg_field f, json_type type) {
    if (json_object_is_type(f.json, type)) return;
    if (!f.json) tg_field_fail(f, "is missing");
    tg_field_fail(f, "has the type %s, not %s", json_type_to_name(json_object_get_type(f.json)),
                  json_type_to_name(type));
}

static int position_among(const char *choices, const char *word) {
    for (int position = 0;; position++) {
        size_t length = strcspn(choices, "|");
        if (length == strlen(word) && !strncmp(choices, word, length)) return position;
        if (!choices[length]) return -1;
        choices += length + 1;
    }
}

void tg_field_expect_only(tg_field f, const char *keys) {
    tg_field_expect(f, json_type_object);
    struct json_object_iterator member = json_object_iter_begin(f.json);
    for (int left = json_object_object_length(f.json); left > 0; left--, json_object_iter_next(&member))
        if (position_among(keys, json_object_iter_peek_name(&member)) < 0)
            tg_field_refuse(f, "has the unknown field \"%s\"", json_object_iter_peek_name(&member));
}

tg_field tg_field_member(tg_field object, const char *key) {
    tg_field_expect(object, json_type_object);
    const char *name = tg_arena_printf(object.loader->arena, "%s%s%.64s", object.name, *object.name ? "." : "", key);
    return (tg_field){object.loader, json_object_object_get(object.json, key), name};
}

int tg_field_count(tg_field list) {
    tg_field_expect(list, json_type_array);
    return (int)json_object_array_length(list.json);
}

tg_field tg_field_item(tg_field list, int position) {
    tg_field_expect(list, json_type_array);
    return (tg_field){list.loader, json_object_array_get_idx(list.json, (size_t)position),
                      tg_arena_printf(list.loader->arena, "%s[%d]", list.name, position)};
}

tg_string tg_field_string(tg_field f) {
    tg_field_expect(f, json_type_string);
    return (tg_string){json_object_get_string(f.json), json_object_get_string_len(f.json)};
}

int32_t tg_field_natural(tg_field f, int32_t highest) {
    tg_field_expect(f, json_type_int);
    int64_t value = json_object_get_int64(f.json);
    if (value < 0 || value > highest)
        tg_field_fail(f, "has %s, which is not from 0 to %d", json_object_get_string(f.json), highest);
    return (int32_t)value;
}

int tg_field_choice(tg_field f, const char *choices) {
    const char *word = tg_field_string(f).data;
    int position = position_among(choices, word);
    if (position < 0) tg_field_refuse(f, "\"%s\" is not supported, only %s", word, choices);
    return position;
}

bool tg_field_flag(tg_field object, const char *key, bool fallback) {
    tg_field f = tg_field_member(object, key);
    if (!f.json) return fallback;
    tg_field_expect(f, json_type_boolean);
    return json_object_get_boolean(f.json);
}
