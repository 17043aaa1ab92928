/* Messages that blame the user's line. One format serves a failure that is found now, which shows sizes by name, and
 * one that is found at run time, which has a "{}" for each symbolic size. */
#include <inttypes.h>
#include <string.h>

#include "ir/shape/require.h"
#include "ir/shape/shape.h"

typedef struct message {
    tg_text text;
    bool for_run_time;
    TG_LIST(tg_size) sizes;
} message;

static void add_chars(message *m, const char *chars, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (chars[i] == '{' && m->for_run_time) tg_text_append(&m->text, "{", 1);
        tg_text_append(&m->text, &chars[i], 1);
    }
}

static void add_string(message *m, const char *string) { add_chars(m, string, strlen(string)); }

static void add_size(message *m, tg_size size) {
    if (m->for_run_time && !tg_size_is_constant(size)) {
        tg_text_printf(&m->text, "{}");
        TG_PUSH(m->text.arena, &m->sizes, size);
    } else {
        tg_size_print(&m->text, size);
    }
}

static void add_type(message *m, const tg_type *type) {
    tg_text_printf(&m->text, "%s[", tg_dtype_name(type->dtype));
    for (int i = 0; i < type->shape.rank; i++) {
        if (i) add_string(m, ", ");
        add_size(m, type->shape.dims[i]);
    }
    add_string(m, "]");
}

static void add_origin(message *m, tg_origin origin) {
    const char *parts[] = {origin.place, origin.op};
    for (int i = 0; i < TG_COUNT(parts); i++) {
        if (!parts[i]) continue;
        add_string(m, parts[i]);
        add_string(m, ": ");
    }
}

static void add_formatted(message *m, const char *format, va_list *arguments) {
    for (const char *next = format; *next; next++) {
        if (*next != '%' || !next[1]) {
            add_chars(m, next, 1);
            continue;
        }
        switch (*++next) {
        case 'T': add_type(m, va_arg(*arguments, const tg_type *)); break;
        case 'S': add_size(m, va_arg(*arguments, tg_size)); break;
        case 's': add_string(m, va_arg(*arguments, const char *)); break;
        case 'd': tg_text_printf(&m->text, "%d", va_arg(*arguments, int)); break;
        case 'L': tg_text_printf(&m->text, "%" PRId64, va_arg(*arguments, int64_t)); break;
        default: add_chars(m, next, 1);
        }
    }
}

void tg_print_escaped_origin(tg_text *text, tg_origin origin) {
    message m = {.text = *text, .for_run_time = true};
    add_origin(&m, origin);
    *text = m.text;
}

const char *tg_ragged_pieces_message(tg_arena *arena, const tg_node *loop) {
    tg_text text = {.arena = arena};
    tg_print_escaped_origin(&text, loop->origin);
    tg_text_printf(&text, "cannot join the pieces of result {}: axis {} has size {} in one round and {} in another");
    return tg_text_string(&text);
}

void tg_fail(tg_builder *b, tg_status status, const char *format, ...) {
    tg_error reason;
    va_list arguments;
    va_start(arguments, format);
    tg_error_set_v(&reason, status, format, arguments);
    va_end(arguments);
    const char *place = b->origin.place, *op = b->origin.op;
    tg_throw(b->module->arena.trap, status, "%s%s%s%s%s", place ? place : "", place ? ": " : "", op ? op : "",
             op ? ": " : "", reason.message);
}

void tg_reject(tg_builder *b, const char *format, ...) {
    message m = {.text = {.arena = &b->module->arena}};
    va_list arguments;
    va_start(arguments, format);
    add_formatted(&m, format, &arguments);
    va_end(arguments);
    tg_fail(b, TG_INVALID_ARGUMENT, "%s", tg_text_string(&m.text));
}

void tg_require(tg_builder *b, tg_size left, tg_relation relation, tg_size right, const char *format, ...) {
    if (tg_holds(b, left, relation, right)) return;
    tg_arena *arena = &b->module->arena;
    bool is_false = tg_claim_is_false(&b->module->sizes, tg_claim_merged(b, (tg_claim){left, relation, right}));
    message m = {.text = {.arena = arena}, .for_run_time = !is_false};
    TG_PUSH(arena, &m.sizes, left);
    TG_PUSH(arena, &m.sizes, right);
    add_origin(&m, b->origin);
    va_list arguments;
    va_start(arguments, format);
    add_formatted(&m, format, &arguments);
    va_end(arguments);
    if (is_false) tg_throw(arena->trap, TG_INVALID_ARGUMENT, "%s", tg_text_string(&m.text));
    tg_node_add(b, &(tg_node){.op = TG_OP_REQUIRE,
                              .int_count = 1,
                              .ints = &(int64_t){relation},
                              .size_count = m.sizes.count,
                              .sizes = m.sizes.items,
                              .text = tg_text_string(&m.text)});
}
