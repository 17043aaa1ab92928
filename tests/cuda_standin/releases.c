/* What threads know of other blocks' accesses. A release is a moment in the life of some lanes of a warp, and covers
 * all of their block's accesses that they knew to be over then. News of releases travels with strong writes. */
#include "tests/cuda_standin/asynchrony.h"
#include "tests/cuda_standin/global.h"

struct news {
    news *next;
    uint32_t word_count;
    uint64_t words[];
};

/* What some lanes know of their own block. */
typedef struct {
    int warp;
    lanes lanes;
    uint32_t time, block_barrier, warp_barrier;
    uint32_t *threads; /* their part of the warp's clock, if it has one */
} viewpoint;

/* Releases count from 1. Most fences are never published, so one gets its bit only when it is. */
typedef struct release_event {
    viewpoint view;
    const instruction *made_by;
    uint32_t earlier, bit; /* the one that its block published before */
    const news *known, *published;
} release_event;

typedef struct {
    int thread;
    uint32_t time;
    const news *news;
} acquisition;

typedef struct {
    const news *acquired, *unfenced;
    uint32_t last_fence;
} thread_news;

typedef struct block_news {
    acquisition *acquisitions;
    uint32_t acquisition_count;
    const news *last_union[3]; /* the lanes of a warp mostly ask for the same */
    thread_news threads[];
} block_news;

static block_news *news_of(block *b) {
    if (!b->news) b->news = zeroed(sizeof *b->news + b->threads * sizeof *b->news->threads);
    return b->news;
}

void forget_news(block *b) {
    if (b->news) free(b->news->acquisitions);
    free(b->news);
    b->news = NULL;
}

void destroy_releases(global_watch *g) {
    for (news *n = g->all_news, *next; n; n = next) {
        next = n->next;
        free(n);
    }
    for (uint32_t r = 0; r < g->release_count; r++) free(g->releases[r].view.threads);
    free(g->releases);
    free(g->latest_releases);
}

/* ---- Sets ---- */

static news *copy_news(global_watch *g, const news *from, uint32_t least_words) {
    uint32_t count = from && from->word_count > least_words ? from->word_count : least_words;
    news *n = zeroed(sizeof *n + count * sizeof *n->words);
    if (from) memcpy(n->words, from->words, from->word_count * sizeof *n->words);
    n->word_count = count;
    n->next = g->all_news;
    return g->all_news = n;
}

static bool has(const news *n, uint32_t bit) { return bit / 64 < n->word_count && n->words[bit / 64] >> bit % 64 & 1; }

static bool includes(const news *a, const news *b) {
    if (!b || a == b) return true;
    if (!a || a->word_count < b->word_count) return false;
    uint64_t missing = 0;
    for (uint32_t k = 0; k < b->word_count; k++) missing |= b->words[k] & ~a->words[k];
    return !missing;
}

static const news *united(block *owner, const news *a, const news *b) {
    const news **last = news_of(owner)->last_union;
    if (a == last[0] && b == last[1]) return last[2];
    if (includes(a, b)) return a;
    if (includes(b, a)) return b;
    news *both = copy_news(owner->grid->watch, a, b->word_count);
    for (uint32_t k = 0; k < b->word_count; k++) both->words[k] |= b->words[k];
    last[0] = a, last[1] = b;
    return last[2] = both;
}

/* ---- Order ---- */

static viewpoint view_of(const warp *w, lanes set) {
    const block *b = w->block;
    return (viewpoint){
        w->number, set, b->now, b->last_barrier, w->last_barrier, w->clock ? w->clock + FIRST_THREAD : NULL};
}

static bool sees(const viewpoint *v, int thread, uint32_t time) {
    if (time < v->block_barrier || (v->threads && time <= v->threads[thread])) return true;
    return thread / WARP == v->warp && (time < v->warp_barrier || (v->lanes >> thread % WARP & 1 && time <= v->time));
}

bool is_over(stamp s, const warp *w, int lane) {
    const block *b = w->block;
    const global_watch *g = b->grid->watch;
    viewpoint here = view_of(w, 1u << lane);
    if (s.block == b->number && sees(&here, s.thread, s.time)) return true;
    if (!b->news || s.block >= g->block_count) return false;
    for (uint32_t number = g->latest_releases[s.block]; number; number = g->releases[number - 1].earlier) {
        const release_event *r = &g->releases[number - 1];
        if (!sees(&r->view, s.thread, s.time)) continue;
        for (uint32_t n = b->news->acquisition_count; n--;) {
            const acquisition *a = &b->news->acquisitions[n];
            if (has(a->news, r->bit) && sees(&here, a->thread, a->time)) return true;
        }
    }
    return false;
}

static void acquire(const warp *w, int lane, const news *n) {
    block_news *all = news_of(w->block);
    int thread = w->number * WARP + lane;
    const news **acquired = &all->threads[thread].acquired;
    if (includes(*acquired, n)) return;
    *acquired = united(w->block, *acquired, n);
    *APPEND(all->acquisitions, all->acquisition_count) = (acquisition){thread, w->block->now, *acquired};
}

static uint32_t new_release(const instruction *i, const warp *w, lanes active) {
    block *b = w->block;
    const block_news *all = news_of(b);
    release_event r = {view_of(w, active), .made_by = i};
    for (uint32_t n = all->acquisition_count; n--;) {
        const acquisition *a = &all->acquisitions[n];
        if (sees(&r.view, a->thread, a->time)) r.known = united(b, r.known, a->news);
    }
    if (r.view.threads) r.view.threads = duplicate(r.view.threads, b->threads * sizeof *r.view.threads);
    b->now++;
    *APPEND(b->grid->watch->releases, b->grid->watch->release_count) = r;
    return b->grid->watch->release_count;
}

static const news *publish(const block *b, uint32_t number) {
    global_watch *g = b->grid->watch;
    release_event *r = &g->releases[number - 1];
    if (r->published) return r->published;
    while (g->block_count <= b->number) *APPEND(g->latest_releases, g->block_count) = 0;
    r->earlier = g->latest_releases[b->number];
    g->latest_releases[b->number] = number;
    r->bit = g->published_count++;
    news *n = copy_news(g, r->known, r->bit / 64 + 1);
    n->words[r->bit / 64] |= UINT64_C(1) << r->bit % 64;
    return r->published = n;
}

void fence_device(const instruction *i, warp *w, lanes active) {
    if (!w->block->grid->watch) return;
    thread_news *threads = news_of(w->block)->threads + w->number * WARP;
    EACH_LANE(lane, active) acquire(w, lane, threads[lane].unfenced);
    uint32_t number = new_release(i, w, active);
    EACH_LANE(lane, active) threads[lane].last_fence = number;
}

void receive_news(const instruction *i, const warp *w, int lane, const news *n) {
    if (!n) return;
    thread_news *t = &news_of(w->block)->threads[w->number * WARP + lane];
    if (i->ordering & ACQUIRES)
        acquire(w, lane, n);
    else
        t->unfenced = united(w->block, t->unfenced, n);
}

/* The lanes of one st.release share a release, which the first of them makes. */
const news *send_news(const instruction *i, const warp *w, lanes active, int lane, const news *kept) {
    block *b = w->block;
    const global_watch *g = b->grid->watch;
    uint32_t number = b->news ? b->news->threads[w->number * WARP + lane].last_fence : 0;
    if (i->ordering & RELEASES) {
        bool shares =
            lane != __builtin_ctz(active) && g->release_count && g->releases[g->release_count - 1].made_by == i;
        number = shares ? g->release_count : new_release(i, w, active);
    }
    return number ? united(b, kept, publish(b, number)) : kept;
}
