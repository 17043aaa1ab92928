/* Graphs of kernels. Of the nodes that are ready, the newest runs first, so a missing dependency gives wrong data. */
#include "tests/cuda_standin/driver.h"

typedef struct {
    launch launch;
    size_t *dependencies, dependency_count;
} node;

/* An executable graph is a copy, which knows its source by number, since that may be destroyed first. */
typedef struct {
    object object;
    uintptr_t number;
    node *nodes;
    size_t node_count;
    size_t *order; /* of an executable one */
} graph;

/* A node's handle is its graph's number and its own. */
enum { NODE_BITS = 24 };

static void destroy_nodes(object *o) {
    graph *g = (graph *)o;
    for (size_t i = 0; i < g->node_count; i++) {
        free(g->nodes[i].launch.parameters);
        free(g->nodes[i].dependencies);
    }
    free(g->nodes);
    free(g->order);
}

static graph *create(context *c, object_kind kind, uintptr_t number) {
    graph *g = new_object(c, kind, sizeof *g, destroy_nodes);
    g->number = number;
    driver.counters.live_objects++;
    return g;
}

tg_cu_handle new_graph(context *c) {
    static uintptr_t count;
    return create(c, GRAPH, ++count);
}

static result destroy(tg_cu_handle handle, object_kind kind) {
    object *o = find_object(handle, kind);
    if (!o) return INVALID_VALUE;
    destroy_object(o);
    driver.counters.live_objects--;
    return SUCCESS;
}

static result find_node(const graph *g, tg_cu_handle handle, size_t *out_index) {
    *out_index = (uintptr_t)handle - (g->number << NODE_BITS);
    return *out_index < g->node_count ? SUCCESS : INVALID_VALUE;
}

static launch copy_of(launch l) {
    l.parameters = duplicate(l.parameters, l.kernel->parameter_bytes);
    return l;
}

void append_to_graph(tg_cu_handle handle, const launch *l) {
    graph *g = handle;
    size_t last = g->node_count - 1;
    node added = {*l, duplicate(&last, sizeof last), g->node_count > 0};
    *APPEND(g->nodes, g->node_count) = added;
}

int cuGraphCreate(tg_cu_handle *out_graph, unsigned flags) {
    FALLIBLE;
    context *c;
    TRY(current_context(&c));
    if (flags) return INVALID_VALUE;
    *out_graph = new_graph(c);
    return SUCCESS;
}

int cuGraphDestroy(tg_cu_handle handle) {
    LOCKED;
    return destroy(handle, GRAPH);
}

int cuGraphAddKernelNode(tg_cu_handle *out_node, tg_cu_handle handle, const tg_cu_handle *dependencies, size_t count,
                         const tg_cu_kernel_node *given) {
    FALLIBLE;
    graph *g = find_object(handle, GRAPH);
    if (!g) return INVALID_VALUE;
    context *c;
    node added = {.dependencies = zeroed(count * sizeof(size_t)), .dependency_count = count};
    result outcome = SUCCESS;
    for (size_t i = 0; i < count && !outcome; i++) outcome = find_node(g, dependencies[i], &added.dependencies[i]);
    if (!outcome) outcome = describe_launch(given, &c, &added.launch);
    if (outcome) {
        free(added.dependencies);
        return outcome;
    }
    *out_node = (tg_cu_handle)((g->number << NODE_BITS) + g->node_count); /* NOLINT(performance-no-int-to-ptr) */
    *APPEND(g->nodes, g->node_count) = added;
    return SUCCESS;
}

static bool is_ready(const node *n, const bool *has_run) {
    for (size_t i = 0; i < n->dependency_count; i++)
        if (!has_run[n->dependencies[i]]) return false;
    return true;
}

static size_t *choose_order(const graph *g) {
    size_t *order = zeroed(g->node_count * sizeof *order);
    bool *has_run = zeroed(g->node_count);
    for (size_t turn = 0; turn < g->node_count; turn++) {
        size_t next = g->node_count - 1;
        while (has_run[next] || !is_ready(&g->nodes[next], has_run)) next--;
        has_run[order[turn] = next] = true;
    }
    free(has_run);
    return order;
}

int cuGraphInstantiateWithFlags(tg_cu_handle *out_executable, tg_cu_handle handle, unsigned long long flags) {
    FALLIBLE;
    context *c;
    TRY(current_context(&c));
    const graph *source = find_object(handle, GRAPH);
    if (!source || flags) return INVALID_VALUE;
    graph *g = *out_executable = create(c, EXECUTABLE_GRAPH, source->number);
    for (size_t i = 0; i < source->node_count; i++)
        *APPEND(g->nodes, g->node_count) = (node){.launch = copy_of(source->nodes[i].launch)};
    g->order = choose_order(source);
    driver.counters.instantiations++;
    return SUCCESS;
}

/* The handles of its nodes go with the source. */
static bool has_source(const graph *executable) {
    for (const object *o = executable->object.context->objects; o; o = o->next)
        if (o->kind == GRAPH && ((const graph *)o)->number == executable->number) return true;
    return false;
}

int cuGraphExecKernelNodeSetParams(tg_cu_handle handle, tg_cu_handle node_handle, const tg_cu_kernel_node *given) {
    FALLIBLE;
    graph *g = find_object(handle, EXECUTABLE_GRAPH);
    if (!g || !has_source(g)) return INVALID_VALUE;
    size_t index;
    context *c;
    launch l;
    TRY(find_node(g, node_handle, &index));
    TRY(describe_launch(given, &c, &l));
    free(g->nodes[index].launch.parameters);
    g->nodes[index].launch = l;
    driver.counters.node_updates++;
    return SUCCESS;
}

int cuGraphExecDestroy(tg_cu_handle handle) {
    LOCKED;
    return destroy(handle, EXECUTABLE_GRAPH);
}

/* What is queued is a copy, which later updates, and the end of the graph, leave alone. */
int cuGraphLaunch(tg_cu_handle handle, tg_cu_handle stream) {
    FALLIBLE;
    TRY(check_stream(stream));
    const graph *g = find_object(handle, EXECUTABLE_GRAPH);
    if (!g) return INVALID_VALUE;
    for (size_t turn = 0; turn < g->node_count; turn++) {
        launch l = copy_of(g->nodes[g->order[turn]].launch);
        result outcome = queue_launch(g->object.context, stream, &l);
        if (outcome) free(l.parameters);
        TRY(outcome);
    }
    driver.counters.graph_launches++;
    driver.counters.launches_in_graphs += (int64_t)g->node_count;
    return SUCCESS;
}
