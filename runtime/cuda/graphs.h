/* The CUDA graphs that a context keeps. Each has a copy of the launches that it stands for, and is launched only in
 * place of those very bytes, so none can be stale, whatever has been freed or resized since it was made. */
#ifndef TG_RUNTIME_CUDA_GRAPHS_H
#define TG_RUNTIME_CUDA_GRAPHS_H

#include "runtime/cuda/log.h"

enum { TG_FEWEST_IN_GRAPH = 4, TG_MOST_IN_GRAPH = 1024, TG_MOST_GRAPHS = 64, TG_MOST_GRAPHS_OF_A_SHAPE = 4 };
/* A graph gives way to another only once so many submissions have had no use for it. */
enum { TG_STALE_SUBMISSIONS = 1024 };

typedef struct tg_graph_cache tg_graph_cache;

/* Puts the launches on the stream, in order: as a graph if they are worth one. `*cache` starts as NULL. */
bool tg_submit_launches(tg_graph_cache **cache, const tg_gpu_launcher *launcher, tg_launches launches,
                        const tg_allocator *allocator);
/* Accepts NULL. Launches that are on the stream go on. */
void tg_graph_cache_destroy(tg_graph_cache *cache);

#endif
