/* Ranks a kernel's instructions so that each comes after all that lead to it, and a loop's body before what follows the
 * loop. Lanes then meet again where they would on hardware, wherever LLVM has put the blocks between. */
#include "tests/cuda_standin/ptx.h"

typedef struct {
    int32_t next[2], first_source, sources_left, loop, depth;
    int32_t next_source[2]; /* edges, numbered 2 * instruction + k, form a list for each target */
    enum { UNSEEN, OPEN, CLOSED } state;
    bool goes_back[2];
} node;

enum { NONE = -1 };

static void add_edge(node *nodes, int32_t from, int k, int32_t to) {
    nodes[from].next[k] = to;
    nodes[from].next_source[k] = nodes[to].first_source;
    nodes[to].first_source = 2 * from + k;
    nodes[to].sources_left++;
}

/* What no branch leads to, such as the place that a call returns to, follows the instruction before it. */
static void add_edges(const kernel *k, node *nodes, int32_t count) {
    for (int32_t n = 0; n < count; n++) nodes[n] = (node){{NONE, NONE}, NONE, .loop = NONE};
    for (int32_t n = 0; n < count; n++)
        if (k->code[n].flow == BRANCH || k->code[n].flow == INDEXED_BRANCH) add_edge(nodes, n, 1, k->code[n].target);
    for (int32_t n = 0; n + 1 < count; n++) {
        const instruction *i = &k->code[n];
        bool leaves =
            !i->guard && (i->flow == BRANCH || i->flow == INDEXED_BRANCH || i->flow == RETURN || i->flow == EXIT);
        if (!leaves || !nodes[n + 1].sources_left) add_edge(nodes, n, 0, n + 1);
    }
}

static void find_back_edges(node *nodes, int32_t count, int32_t *stack) {
    for (int32_t root = 0; root < count; root++) {
        int32_t height = nodes[root].state == UNSEEN;
        for (stack[0] = root; height;) {
            node *n = &nodes[stack[height - 1]];
            n->state = OPEN;
            int k = 0;
            while (k < 2 && (n->next[k] == NONE || nodes[n->next[k]].state != UNSEEN)) k++;
            if (k < 2) {
                stack[height++] = n->next[k];
                continue;
            }
            for (k = 0; k < 2; k++) {
                n->goes_back[k] = n->next[k] != NONE && nodes[n->next[k]].state == OPEN;
                if (n->goes_back[k]) nodes[n->next[k]].sources_left--;
            }
            n->state = CLOSED;
            height--;
        }
    }
}

/* Deepens all that leads to the header's back edges. */
static void mark_loop(node *nodes, int32_t header, int32_t *stack) {
    int32_t height = 1;
    for (stack[0] = header; height;) {
        int32_t n = stack[--height];
        for (int32_t edge = nodes[n].first_source; edge != NONE; edge = nodes[edge / 2].next_source[edge % 2]) {
            node *source = &nodes[edge / 2];
            if (source->loop == header || (n == header && !source->goes_back[edge % 2])) continue;
            source->loop = header;
            source->depth++;
            if (edge / 2 != header) stack[height++] = edge / 2;
        }
    }
}

void rank_instructions(kernel *k) {
    int32_t count = (int32_t)k->code_count, ready_count = 0;
    node *nodes = zeroed(count * sizeof *nodes);
    int32_t *ready = zeroed(count * sizeof *ready);
    add_edges(k, nodes, count);
    find_back_edges(nodes, count, ready);
    for (int32_t n = 0; n < count; n++) mark_loop(nodes, n, ready);
    for (int32_t n = 0; n < count; n++)
        if (!nodes[n].sources_left) ready[ready_count++] = n;
    for (int32_t rank = 0; ready_count; rank++) {
        int32_t *deepest = ready;
        for (int32_t *r = ready + 1; r < ready + ready_count; r++)
            if (nodes[*r].depth != nodes[*deepest].depth ? nodes[*r].depth > nodes[*deepest].depth : *r < *deepest)
                deepest = r;
        const node *n = &nodes[*deepest];
        k->code[*deepest].rank = rank;
        *deepest = ready[--ready_count];
        for (int e = 0; e < 2; e++)
            if (n->next[e] != NONE && !n->goes_back[e] && !--nodes[n->next[e]].sources_left)
                ready[ready_count++] = n->next[e];
    }
    free(ready);
    free(nodes);
}
