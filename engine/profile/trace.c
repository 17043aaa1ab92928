/* Chrome's trace format: one complete event for each run and each launch, which nest by their times. Numbers are
 * written as integers, so no locale can change them. */
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "engine/files/json_tree.h"
#include "engine/profile/profile.h"
#include "ir/support/output.h"
#include "ir/support/text.h"
#include "runtime/routines/text/utf.h"

/* A model's names may be any bytes, and JSON must be UTF-8. */
static const char *quote(tg_arena *arena, const char *string) {
    tg_text valid = {.arena = arena};
    tg_string bytes = {string, (int64_t)strlen(string)};
    for (int64_t at = 0, start = 0; at < bytes.length; start = at) {
        bool is_valid = tg_read_character(TG_UTF8, bytes, &at) != TG_MALFORMED;
        tg_text_append(&valid, is_valid ? string + start : "?", is_valid ? (size_t)(at - start) : 1);
    }
    json_object *json = json_object_new_string(tg_text_string(&valid));
    if (json) tg_arena_own_json(arena, json);
    const char *quoted = json ? json_object_to_json_string_ext(json, JSON_C_TO_STRING_NOSLASHESCAPE) : NULL;
    if (!quoted) tg_throw(arena->trap, TG_OUT_OF_MEMORY, "out of memory for a trace");
    return quoted;
}

/* The fields that all of a site's events share. It leaves "args" open. */
static const char *site_fields(tg_arena *arena, const tg_site *site) {
    const char *variant = site->tally.variant;
    if (*variant) variant = tg_arena_printf(arena, ",\"last variant\":%s", quote(arena, variant));
    return tg_arena_printf(arena, "\"name\":%s,\"args\":{\"ops\":%s,\"places\":%s,\"last shapes\":%s%s",
                           quote(arena, site->name), quote(arena, site->ops), quote(arena, site->places),
                           quote(arena, tg_site_shapes(arena, site)), variant);
}

static void print_microseconds(tg_text *text, const char *field, double seconds) {
    int64_t nanoseconds = llround(seconds * 1e9);
    tg_text_printf(text, "\"%s\":%" PRId64 ".%03d,", field, nanoseconds / 1000, (int)(nanoseconds % 1000));
}

void tg_write_trace(tg_arena *arena, const tg_records *records, const char *path) {
    const char **fields = TG_NEW(arena, const char *, records->site_count);
    double first_seconds = INFINITY;
    for (int i = 0; i < records->event_count; i++)
        first_seconds = fmin(first_seconds, records->events[i].start_seconds);
    tg_text text = {.arena = arena};
    tg_text_printf(&text, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    for (int i = 0; i < records->event_count; i++) {
        const tg_event *event = &records->events[i];
        if (!fields[event->site]) fields[event->site] = site_fields(arena, &records->sites[event->site]);
        tg_text_printf(&text, "%s\n{\"ph\":\"X\",\"pid\":%d,\"tid\":%d,", i ? "," : "", getpid(), event->thread);
        print_microseconds(&text, "ts", event->start_seconds - first_seconds);
        print_microseconds(&text, "dur", event->seconds);
        tg_text_printf(&text, "%s,\"flops\":%.0f}}", fields[event->site], event->flops);
    }
    tg_text_printf(&text, "\n]}\n");
    tg_output_file *file = tg_output_open(arena, path);
    tg_output_write(file, text.chars, text.length);
    tg_output_commit(file);
}
