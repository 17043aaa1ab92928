/* Finds races in the shared memory of an asynchronous kernel. Each 16 bytes keep a list of their last writes and the
 * reads since, and a new use must know that all which conflict with it are over. */
#include "tests/cuda_standin/asynchrony.h"

typedef struct {
    uint32_t time;
    lanes lanes;
    int32_t line;
    uint16_t agent, bytes; /* a bit for each byte */
    bool writes, by_async_proxy;
} past_use;

typedef struct chunk_uses {
    past_use *uses;
    uint32_t count, capacity;
} chunk_uses;

enum { CHUNKS = SHARED_END / CHUNK_BYTES };

void forget_uses(block *b) {
    asynchrony *a = b->asynchrony;
    if (!a->chunks) a->chunks = zeroed(CHUNKS * sizeof *a->chunks);
    for (int c = 0; c < CHUNKS; c++) a->chunks[c].count = 0;
}

void destroy_uses(asynchrony *a) {
    for (int c = 0; a->chunks && c < CHUNKS; c++) free(a->chunks[c].uses);
    free(a->chunks);
}

static _Noreturn void report_race(const instruction *i, const warp *w, int lane, const shared_use *use,
                                  uint32_t address, const past_use *past, int agent) {
    char other[64];
    snprintf(other, sizeof other, "thread %d", agent - FIRST_THREAD);
    fault(i, w, lane, LAUNCH_FAILED, "race: %s shared address 0x%x, which %s at PTX line %d may still be %s",
          use->writes ? "writes" : "reads", address,
          agent >= FIRST_THREAD      ? other
          : agent >= FIRST_WARPGROUP ? "the wgmma"
          : agent >= FIRST_STORER    ? "the bulk store"
                                     : "the copy",
          past->line, past->writes ? "writing" : "reading");
}

static void require_over(const instruction *i, const warp *w, int lane, const shared_use *use, uint32_t address,
                         const past_use *past) {
    int self = FIRST_THREAD + w->number * WARP + lane;
    bool by_warpgroup = use->agent >= FIRST_WARPGROUP && use->agent < FIRST_THREAD;
    bool crosses_proxies = use->by_async_proxy && past->writes && !past->by_async_proxy;
    EACH_LANE(other, past->lanes) {
        int agent = past->agent + other;
        if (past->time > use->clock[agent] && (agent != self || by_warpgroup))
            report_race(i, w, lane, use, address, past, agent);
        if (crosses_proxies && past->time > use->clock[w->block->asynchrony->agents + agent])
            fault(i, w, lane, LAUNCH_FAILED,
                  "shared address 0x%x was written at PTX line %d, and no fence.proxy.async lies between", address,
                  past->line);
    }
}

static void note_chunk(const instruction *i, const warp *w, int lane, const shared_use *use, uint32_t address,
                       uint16_t bytes) {
    chunk_uses *c = &w->block->asynchrony->chunks[address / CHUNK_BYTES];
    past_use added = {use->time, use->lanes, i->line, use->agent, bytes, use->writes, use->by_async_proxy};
    for (uint32_t n = c->count; n--;) {
        past_use *past = &c->uses[n];
        if (!(past->bytes & bytes)) continue;
        if (use->writes || past->writes) require_over(i, w, lane, use, address, past);
        if (use->writes) {
            past->bytes &= ~bytes;
        } else if (!past->writes && past->agent == use->agent && past->bytes == bytes) {
            if (past->time == use->time) added.lanes |= past->lanes;
            past->lanes &= ~added.lanes;
        }
        if (!past->bytes || !past->lanes) *past = c->uses[--c->count];
    }
    if (c->count == c->capacity) {
        c->capacity = 2 * c->capacity + 4;
        c->uses = required(realloc(c->uses, c->capacity * sizeof *c->uses));
    }
    c->uses[c->count++] = added;
}

/* The range lies within one chunk, or is made of whole ones. */
void note_use(const instruction *i, const warp *w, int lane, shared_use use, uint32_t address, uint32_t bytes) {
    if (!w->block->asynchrony->chunks) return;
    uint16_t set = bytes < CHUNK_BYTES ? ((1u << bytes) - 1) << address % CHUNK_BYTES : UINT16_MAX;
    for (uint32_t done = 0; done < bytes; done += CHUNK_BYTES) note_chunk(i, w, lane, &use, address + done, set);
}
