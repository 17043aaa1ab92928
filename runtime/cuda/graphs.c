/* Launches have the same *shape* if their kernels and grids are the same. A shape gets a graph when it comes for the
 * second time, and other parameters then update that graph's nodes. Parameters that themselves come again, as when a
 * variable and its spare take turns, get a graph of their own. A full cache keeps what is in use, so that many shapes
 * in rotation cannot make every run build a graph. */
#include "runtime/cuda/graphs.h"

enum { MOST_NODES = 16 * TG_MOST_IN_GRAPH, REMEMBERED = 256 };

typedef struct graph {
    tg_launches launches;
    uint64_t shape;
    int64_t last_use;
    tg_cu_handle source, executable; /* the nodes belong to the source, so updates need it */
    tg_cu_handle nodes[];            /* the launches' bytes follow */
} graph;

struct tg_graph_cache {
    const tg_gpu_launcher *launcher;
    const tg_allocator *allocator;
    int64_t submissions;
    graph *graphs[TG_MOST_GRAPHS];
    int graph_count, node_count;
    uint64_t seen[REMEMBERED]; /* hashes of the last shapes and launches that had no graph */
    unsigned seen_count;
};

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static uint64_t hash_shape(tg_launches launches) {
    uint64_t hash = 1;
    const tg_logged_launch *launch = tg_first_launch(launches);
    for (int i = 0; i < launches.count; i++, launch = tg_next_launch(launch))
        hash = mix(hash, (uint64_t)launch->kernel << 32 | launch->blocks);
    return hash;
}

static uint64_t hash_bytes(tg_launches launches) {
    uint64_t hash = 2, word;
    for (size_t at = 0; at < launches.size_bytes; at += sizeof word) {
        __builtin_memcpy(&word, launches.bytes + at, sizeof word);
        hash = mix(hash, word);
    }
    return hash;
}

/* Whether it had been seen already. */
static bool see(tg_graph_cache *cache, uint64_t hash) {
    for (int i = 0; i < REMEMBERED; i++)
        if (cache->seen[i] == hash) return true;
    cache->seen[cache->seen_count++ % REMEMBERED] = hash;
    return false;
}

static bool check(const tg_graph_cache *cache, int code, const char *action) {
    return tg_driver_check(&cache->launcher->gpu->driver, code, action, cache->launcher->error);
}

/* ---- Making and dropping ---- */

static size_t graph_bytes(tg_launches launches) {
    return sizeof(graph) + (size_t)launches.count * sizeof(tg_cu_handle) + launches.size_bytes;
}

static void drop(tg_graph_cache *cache, graph *g) {
    const tg_driver *driver = &cache->launcher->gpu->driver;
    int index = 0;
    while (cache->graphs[index] != g) index++;
    cache->graphs[index] = cache->graphs[--cache->graph_count];
    cache->node_count -= g->launches.count;
    if (g->executable) driver->cuGraphExecDestroy(g->executable);
    if (g->source) driver->cuGraphDestroy(g->source);
    tg_deallocate(cache->allocator, g, graph_bytes(g->launches));
}

static bool make_room(tg_graph_cache *cache, int node_count) {
    while (cache->graph_count == TG_MOST_GRAPHS || cache->node_count + node_count > MOST_NODES) {
        graph *oldest = cache->graphs[0];
        for (int i = 1; i < cache->graph_count; i++)
            if (cache->graphs[i]->last_use < oldest->last_use) oldest = cache->graphs[i];
        if (cache->submissions - oldest->last_use <= TG_STALE_SUBMISSIONS) return false;
        drop(cache, oldest);
    }
    return true;
}

/* One chain, which is the order of a stream. */
static bool instantiate(const tg_graph_cache *cache, graph *g) {
    static const char action[] = "build a graph of kernels";
    const tg_driver *driver = &cache->launcher->gpu->driver;
    tg_cu_handle made = NULL;
    if (!check(cache, driver->cuGraphCreate(&made, 0), action)) return false;
    g->source = made;
    const tg_logged_launch *logged = tg_first_launch(g->launches);
    for (int i = 0; i < g->launches.count; i++, logged = tg_next_launch(logged)) {
        tg_gpu_launch launch;
        if (!tg_gpu_prepare_launch(&launch, cache->launcher, logged->kernel, logged->words, logged->blocks))
            return false;
        const tg_cu_handle *previous = i ? &g->nodes[i - 1] : NULL;
        if (!check(cache, driver->cuGraphAddKernelNode(&g->nodes[i], g->source, previous, i > 0, &launch.node), action))
            return false;
    }
    if (!check(cache, driver->cuGraphInstantiateWithFlags(&made, g->source, 0), action)) return false;
    g->executable = made;
    return true;
}

static graph *add(tg_graph_cache *cache, tg_launches launches, uint64_t shape) {
    graph *g = tg_allocate(cache->allocator, graph_bytes(launches), cache->launcher->error);
    if (!g) return NULL;
    *g = (graph){.launches = launches, .shape = shape};
    g->launches.bytes = memcpy((void *)(g->nodes + launches.count), launches.bytes, launches.size_bytes);
    cache->graphs[cache->graph_count++] = g;
    cache->node_count += launches.count;
    if (instantiate(cache, g)) return g;
    drop(cache, g);
    return NULL;
}

void tg_graph_cache_destroy(tg_graph_cache *cache) {
    if (!cache) return;
    while (cache->graph_count) drop(cache, cache->graphs[0]);
    tg_deallocate(cache->allocator, cache, sizeof *cache);
}

/* ---- Matching ---- */

/* How many nodes would need an update, or -1 if the kernels differ. */
static int count_differences(tg_launches kept, tg_launches wanted) {
    if (kept.count != wanted.count || kept.size_bytes != wanted.size_bytes) return -1;
    if (memcmp(kept.bytes, wanted.bytes, kept.size_bytes) == 0) return 0;
    int differences = 0;
    const tg_logged_launch *a = tg_first_launch(kept), *b = tg_first_launch(wanted);
    for (int i = 0; i < kept.count; i++, a = tg_next_launch(a), b = tg_next_launch(b)) {
        if (a->kernel != b->kernel) return -1;
        differences += memcmp(a, b, a->size_bytes) != 0;
    }
    return differences;
}

typedef struct match {
    graph *closest; /* NULL if none has the shape */
    int differences, candidates;
} match;

static match find_closest(const tg_graph_cache *cache, tg_launches launches, uint64_t shape) {
    match best = {0};
    for (int i = 0; i < cache->graph_count; i++) {
        graph *g = cache->graphs[i];
        int differences = g->shape == shape ? count_differences(g->launches, launches) : -1;
        if (differences < 0) continue;
        best.candidates++;
        if (!best.closest || differences < best.differences) best = (match){g, differences, best.candidates};
        if (!differences) break;
    }
    return best;
}

/* Launches of the graph that are already on the stream keep their parameters. */
static bool update(const tg_graph_cache *cache, graph *g, tg_launches launches) {
    const tg_driver *driver = &cache->launcher->gpu->driver;
    tg_logged_launch *kept = tg_first_launch(g->launches), *wanted = tg_first_launch(launches);
    for (int i = 0; i < launches.count; i++, kept = tg_next_launch(kept), wanted = tg_next_launch(wanted)) {
        if (memcmp(kept, wanted, kept->size_bytes) == 0) continue;
        tg_gpu_launch launch;
        if (!tg_gpu_prepare_launch(&launch, cache->launcher, wanted->kernel, wanted->words, wanted->blocks) ||
            !check(cache, driver->cuGraphExecKernelNodeSetParams(g->executable, g->nodes[i], &launch.node),
                   "update a graph of kernels"))
            return false;
        memcpy(kept, wanted, kept->size_bytes);
    }
    return true;
}

/* ---- Submitting ---- */

static bool launch_each(const tg_gpu_launcher *launcher, tg_launches launches) {
    const tg_logged_launch *launch = tg_first_launch(launches);
    for (int i = 0; i < launches.count; i++, launch = tg_next_launch(launch))
        if (!tg_gpu_launch_kernel(launcher, launch->kernel, launch->words, launch->blocks)) return false;
    return true;
}

static bool launch_graph(const tg_graph_cache *cache, graph *g) {
    const tg_gpu_launcher *launcher = cache->launcher;
    g->last_use = cache->submissions;
    return check(cache, launcher->gpu->driver.cuGraphLaunch(g->executable, launcher->stream),
                 "launch a graph of kernels");
}

static bool submit(tg_graph_cache *cache, tg_launches launches) {
    uint64_t shape = hash_shape(launches);
    cache->submissions++;
    match found = find_closest(cache, launches, shape);
    if (found.closest && !found.differences) return launch_graph(cache, found.closest);

    bool recurs = see(cache, hash_bytes(launches));
    bool deserves_graph = found.closest ? recurs && found.candidates < TG_MOST_GRAPHS_OF_A_SHAPE : see(cache, shape);
    if (found.closest) found.closest->last_use = cache->submissions; /* so that making room spares it */
    if (deserves_graph && make_room(cache, launches.count)) {
        graph *added = add(cache, launches, shape);
        return added && launch_graph(cache, added);
    }
    if (!found.closest) return launch_each(cache->launcher, launches);
    if (update(cache, found.closest, launches)) return launch_graph(cache, found.closest);
    drop(cache, found.closest); /* the driver does not say what a failed update leaves */
    return false;
}

bool tg_submit_launches(tg_graph_cache **cache, const tg_gpu_launcher *launcher, tg_launches launches,
                        const tg_allocator *allocator) {
    if (launches.count < TG_FEWEST_IN_GRAPH) return launch_each(launcher, launches);
    if (!*cache) {
        *cache = tg_allocate_zeros(allocator, sizeof **cache, launcher->error);
        if (!*cache) return false;
        (*cache)->launcher = launcher;
        (*cache)->allocator = allocator;
    }
    return submit(*cache, launches);
}
