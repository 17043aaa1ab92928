/* A profile as text. A model's repeated layers share their kernels, and so their rows. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/profile/profile.h"
#include "ir/support/map.h"
#include "ir/support/text.h"

typedef struct row {
    tg_profile_site total;
    int site_count, order;
    double least_seconds; /* at the machine's limit */
} row;

typedef TG_LIST(row *) row_list;

static const char *name_of(const tg_profile_site *site) { return *site->variant ? site->variant : site->name; }

static row_list merge_sites(tg_arena *arena, const tg_profile_summary *summary) {
    row_list rows = {0};
    tg_map by_work = {0};
    for (int i = 0; i < summary->site_count; i++) {
        const tg_profile_site *site = summary->sites[i];
        const char *key = tg_arena_printf(arena, "%s %s", name_of(site), site->shapes);
        void **known = tg_map_at(arena, &by_work, key, strlen(key));
        row *r = *known;
        if (r) {
            r->total.calls += site->calls;
            r->total.seconds += site->seconds;
            r->total.flops += site->flops;
            r->total.bytes += site->bytes;
        } else {
            r = *known = tg_arena_copy(arena, &(row){*site, .order = i}, sizeof *r);
            TG_PUSH(arena, &rows, r);
        }
        r->site_count++;
        r->least_seconds += site->limit_share * site->seconds;
    }
    return rows;
}

static int slowest_first(const void *a, const void *b) {
    const row *x = *(row *const *)a, *y = *(row *const *)b;
    return x->total.seconds == y->total.seconds ? x->order - y->order : x->total.seconds < y->total.seconds ? 1 : -1;
}

static double ratio(double amount, double whole) { return whole > 0 ? amount / whole : 0; }

/* Names come from model files, which must not be able to steer a terminal. */
static void print_first_line(tg_text *text, const char *lines) {
    const char *line = tg_arena_printf(text->arena, "%.*s", (int)strcspn(lines, "\n"), lines);
    tg_text_printf(text, "%s", tg_escaped(text->arena, line));
}

static void print_row(tg_text *text, const row *r, const tg_profile_summary *summary, int width) {
    const tg_profile_site *t = &r->total;
    double runs = (double)tg_max(summary->runs, 1);
    tg_text_printf(text, "%-*s %7.6g %10.4f %6.1f%% %8.1f %7.1f", width, name_of(t), (double)t->calls / runs,
                   t->seconds / runs * 1e3, 100 * ratio(t->seconds, summary->seconds),
                   ratio(t->flops, t->seconds) / 1e9, ratio(t->bytes, t->seconds) / 1e9);
    if (r->least_seconds > 0)
        tg_text_printf(text, " %5.0f%%", 100 * ratio(r->least_seconds, t->seconds));
    else
        tg_text_printf(text, " %6s", "-");
    tg_text_printf(text, " %7" PRId64 " %7d\n    %s\n    ", t->items, t->threads, t->shapes);
    print_first_line(text, t->ops);
    if (*t->places) tg_text_printf(text, " at ");
    print_first_line(text, t->places);
    if (r->site_count > 1) tg_text_printf(text, ", and %d more like it", r->site_count - 1);
    tg_text_printf(text, "\n");
}

const char *tg_profile_table(tg_arena *arena, const tg_profile_summary *summary, double peak_flops) {
    row_list rows = merge_sites(arena, summary);
    if (!rows.count) return "No kernel has run.\n";
    qsort((void *)rows.items, (size_t)rows.count, sizeof(row *), slowest_first);
    int width = (int)strlen("kernel");
    double kernel_seconds = 0;
    bool is_on_gpu = false;
    for (int i = 0; i < rows.count; i++) {
        width = (int)tg_max(width, (int64_t)strlen(name_of(&rows.items[i]->total)));
        is_on_gpu |= *rows.items[i]->total.variant != '\0';
        kernel_seconds += rows.items[i]->total.seconds;
    }
    tg_text text = {.arena = arena};
    tg_text_printf(&text, "%-*s %7s %10s %7s %8s %7s %6s %7s %7s\n", width, "kernel", "calls", "ms", "share", "GFLOP/s",
                   "GB/s", "limit", is_on_gpu ? "blocks" : "items", "threads");
    for (int i = 0; i < rows.count; i++) print_row(&text, rows.items[i], summary, width);
    tg_text_printf(&text, "Calls and times are means over %" PRId64 " run%s of %.4f ms, %.1f%% of it in the above.",
                   summary->runs, summary->runs == 1 ? "" : "s", ratio(summary->seconds, (double)summary->runs) * 1e3,
                   100 * ratio(kernel_seconds, summary->seconds));
    if (peak_flops > 0) tg_text_printf(&text, " The FMA peak is %.0f GFLOP/s.", peak_flops / 1e9);
    if (is_on_gpu) tg_text_printf(&text, " A GPU's limit is the speed of copying alone.");
    tg_text_printf(&text, "\n");
    return text.chars;
}
