/* Keeps the last write and two of the reads since for each piece of global memory. Most allocations are only read, so
 * one gets its shadow with its first write, and the launch's earliest reads are logged for that moment. So a race can
 * be missed, but none is made up. */
#include <inttypes.h>

#include "tests/cuda_standin/global.h"

enum { PAGE_BYTES = 4096, WIDEST_ACCESS = 16, FLAG_BYTES = 4, LOGGED_READS = 1024, MOST_SHADOW_BYTES = 256 << 20 };

typedef struct {
    stamp writer, readers[2]; /* the latest, and the furthest from it */
} cell;

/* A cell is as wide as the page's narrowest access. */
typedef struct {
    cell *cells;
    const news **flags; /* what strong writes have released; NULL if there were none */
    int shift;
} page;

typedef struct shadow {
    uint64_t address, bytes;
    page *pages;
} shadow;

typedef struct logged_read {
    uint64_t addresses[WARP];
    stamp first_lane;
    lanes active;
    uint32_t bytes;
} logged_read;

global_watch *create_global_watch(void) { return zeroed(sizeof(global_watch)); }

static uint64_t pages_in(const shadow *s) { return (s->bytes + PAGE_BYTES - 1) / PAGE_BYTES; }

void destroy_global_watch(global_watch *g) {
    for (shadow *s = g->shadows; s < g->shadows + g->shadow_count; s++) {
        for (page *p = s->pages; p < s->pages + pages_in(s); p++) {
            free(p->cells);
            free(p->flags);
        }
        free(s->pages);
    }
    destroy_releases(g);
    free(g->shadows);
    free(g->log);
    free(g);
}

static void split_cells(global_watch *g, page *p, int shift) {
    size_t bytes = (PAGE_BYTES >> shift) * sizeof(cell);
    cell *cells = zeroed(bytes);
    for (int n = 0; p->cells && n < PAGE_BYTES >> shift; n++) cells[n] = p->cells[n >> (p->shift - shift)];
    free(p->cells);
    p->cells = cells;
    p->shift = shift;
    g->shadow_bytes += bytes;
}

/* The size is a power of two, and the address a multiple of it. NULL once the shadows have grown too large. */
static inline page *page_of(global_watch *g, const shadow *s, uint64_t address, uint32_t bytes) {
    page *p = &s->pages[(address - s->address) / PAGE_BYTES];
    if (!p->cells && g->shadow_bytes > MOST_SHADOW_BYTES) return NULL;
    if (!p->cells || bytes >> p->shift == 0) split_cells(g, p, __builtin_ctz(bytes));
    return p;
}

static inline void add_reader(cell *c, stamp reader) {
    if (c->readers[0].bits &&
        (!c->readers[1].bits || (c->readers[0].bits ^ reader.bits) > (c->readers[1].bits ^ reader.bits)))
        c->readers[1] = c->readers[0];
    c->readers[0] = reader;
}

static void replay_reads(global_watch *g, const shadow *s) {
    for (const logged_read *r = g->log; r < g->log + g->log_count; r++) EACH_LANE(lane, r->active) {
            uint64_t offset = r->addresses[lane] - s->address;
            if (offset >= s->bytes) break;
            const page *p = page_of(g, s, r->addresses[lane], r->bytes);
            stamp reader = r->first_lane;
            reader.thread += lane;
            for (uint32_t n = 0; p && n < r->bytes >> p->shift; n++)
                add_reader(&p->cells[(offset % PAGE_BYTES >> p->shift) + n], reader);
        }
}

static const shadow *find_shadow(global_watch *g, uint64_t address, bool creates) {
    for (const shadow *s = g->shadows; s < g->shadows + g->shadow_count; s++)
        if (address - s->address < s->bytes) return s;
    if (!creates) return NULL;
    const allocation *a = find_allocation(address, 1);
    shadow *s = APPEND(g->shadows, g->shadow_count);
    *s = (shadow){a->address, a->bytes, NULL};
    s->pages = zeroed(pages_in(s) * sizeof *s->pages);
    replay_reads(g, s);
    return s;
}

static stamp stamp_of(const instruction *i, const warp *w, int lane) {
    return (stamp){{(i->ordering & STRONG) != 0, (i->ordering & WITHIN_BLOCK) != 0, w->block->now,
                    w->number * WARP + lane, w->block->number}};
}

static inline bool races(stamp past, stamp present, const warp *w, int lane) {
    if (!past.bits) return false;
    bool same_block = past.block == present.block;
    if (same_block && past.thread == present.thread) return false;
    if (past.strong && present.strong && (same_block || (!past.within_block && !present.within_block))) return false;
    return !is_over(past, w, lane);
}

static _Noreturn void report_race(const instruction *i, const warp *w, int lane, const char *what, stamp past,
                                  const char *other) {
    fault(i, w, lane, LAUNCH_FAILED, "race: %s global memory that thread %d of %s block %s, and nothing orders the two",
          what, (int)past.thread, past.block == w->block->number ? "this" : "another", other);
}

void refuse_rival(const instruction *i, const warp *w, int lane) {
    report_race(i, w, lane, "writes", w->block->grid->watch->rivals[lane], "gave another value");
}

/* A strong write is also over for whoever follows a strong read of it. */
static bool was_observed(const cell *c, const warp *w, int lane) {
    for (int n = 0; n < COUNT(c->readers) && c->writer.strong; n++)
        if (c->readers[n].strong && is_over(c->readers[n], w, lane)) return true;
    return false;
}

/* Returns whether a write has a rival. */
static inline bool note_cell(const instruction *i, const warp *w, int lane, cell *c, stamp present, access_kind kind) {
    bool rivalled = races(c->writer, present, w, lane) && !was_observed(c, w, lane);
    if (rivalled && kind != WRITE) report_race(i, w, lane, "reads", c->writer, "wrote");
    if (kind == READ) {
        if (c->writer.bits && i->ordering & NONCOHERENT)
            fault(i, w, lane, LAUNCH_FAILED, "ld.global.nc reads what this launch has written");
        add_reader(c, present);
        return false;
    }
    if (rivalled) w->block->grid->watch->rivals[lane] = c->writer;
    for (int n = 0; n < COUNT(c->readers); n++)
        if (races(c->readers[n], present, w, lane)) report_race(i, w, lane, "writes", c->readers[n], "read");
    *c = (cell){.writer = present};
    return rivalled;
}

/* An atomic keeps what earlier writes released, and so does a thread that writes its own flag again. */
static void pass_news(const instruction *i, const warp *w, lanes active, int lane, page *p, uint32_t offset,
                      memory_access a) {
    if (!p->flags) p->flags = zeroed(PAGE_BYTES / FLAG_BYTES * sizeof *p->flags);
    const news **flag = &p->flags[offset / FLAG_BYTES];
    stamp last = p->cells[offset >> p->shift].writer;
    bool counts = (i->ordering & (STRONG | WITHIN_BLOCK)) == STRONG;
    bool keeps = a.kind == ATOMIC || a.bytes < FLAG_BYTES ||
                 (last.block == w->block->number && (int)last.thread == w->number * WARP + lane);
    if (a.kind != WRITE && counts) receive_news(i, w, lane, *flag);
    if (a.kind == READ) return;
    if (!keeps) *flag = NULL;
    if (counts) *flag = send_news(i, w, active, lane, *flag);
}

static void log_read(global_watch *g, stamp first_lane, lanes active, const uint64_t *addresses, uint32_t bytes) {
    if (g->log_count == LOGGED_READS) return;
    logged_read *r = APPEND(g->log, g->log_count);
    memcpy(r->addresses, addresses, sizeof r->addresses);
    r->first_lane = first_lane;
    r->active = active;
    r->bytes = bytes;
}

lanes note_global_access(const instruction *i, const warp *w, lanes active, const uint64_t *addresses,
                         memory_access a) {
    global_watch *g = w->block->grid->watch;
    if (!g) return 0;
    const shadow *s = find_shadow(g, addresses[__builtin_ctz(active)], a.kind != READ);
    stamp first_lane = stamp_of(i, w, 0);
    if (!s) {
        log_read(g, first_lane, active, addresses, a.bytes);
        return 0;
    }
    lanes rivalled = 0;
    EACH_LANE(lane, active) {
        if (addresses[lane] - s->address >= s->bytes) s = find_shadow(g, addresses[lane], true);
        page *p = page_of(g, s, addresses[lane], a.bytes);
        if (!p) continue;
        uint32_t offset = (addresses[lane] - s->address) % PAGE_BYTES;
        if (i->ordering & STRONG || p->flags) pass_news(i, w, active, lane, p, offset, a);
        stamp present = first_lane;
        present.thread += lane;
        present.time = w->block->now;
        for (cell *c = p->cells + (offset >> p->shift), *end = c + (a.bytes >> p->shift); c < end; c++)
            rivalled |= (lanes)note_cell(i, w, lane, c, present, a.kind) << lane;
    }
    return rivalled;
}

bool note_global_range(const instruction *i, const warp *w, int lane, uint64_t address, uint32_t bytes, bool writes) {
    global_watch *g = w->block->grid->watch;
    if (!g || !find_shadow(g, address, writes)) return false;
    uint64_t addresses[WARP] = {0};
    bool rivalled = false;
    for (uint32_t done = 0, piece = WIDEST_ACCESS; done < bytes; done += piece) {
        while (piece > bytes - done) piece /= 2;
        addresses[lane] = address + done;
        rivalled |= note_global_access(i, w, 1u << lane, addresses,
                                       (memory_access){.bytes = piece, .kind = writes ? WRITE : READ}) != 0;
    }
    return rivalled;
}
