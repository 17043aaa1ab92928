/* What the passes share: rebuilding a region node by node into a new one. Every new node goes through its shape rule,
 * and takes the origin of the old node that it stands for. */
#ifndef TG_IR_PASSES_REWRITE_H
#define TG_IR_PASSES_REWRITE_H

#include "ir/build.h"

typedef struct tg_rewriter tg_rewriter;

typedef struct tg_rewrite_rules {
    /* Looks at a region before its nodes are rewritten, and returns what becomes `state`. May be NULL. */
    void *(*prepare)(tg_rewriter *r, const tg_region *old);
    /* Returns the new value of `old`. `proto` is a copy of it that has the new operands and sizes. NULL keeps every
     * node. */
    tg_node *(*rewrite)(tg_rewriter *r, const tg_node *old, tg_node *proto);
    /* Returns what a region outputs, given the new value of an old output. May be NULL. */
    tg_node *(*output)(tg_rewriter *r, tg_node *value);
    bool drops_unused;
    /* Where the old region belongs to another module: what stands for each of its symbols, and how many sizes it has.
     */
    const tg_size *symbols;
    int symbol_count, size_count;
    void *user;
} tg_rewrite_rules;

/* One for each new region. */
struct tg_rewriter {
    tg_builder b;
    const tg_rewrite_rules *rules;
    tg_arena *scratch; /* emptied when the region is done */
    void *state;
    struct tg_renaming *renaming; /* shared by all regions */
    const bool *used_results;     /* of the current node, if it has several */
    tg_node **inlined;            /* see tg_rewrite_inline() */
};

/* Whether `test` holds of a node in the region or in one within it, so that a pass has anything to do. */
bool tg_region_has(const tg_region *region, bool (*test)(const tg_node *node));

/* Rebuilds a main region in `module`. */
tg_region *tg_rewrite(tg_module *module, const tg_region *old, const tg_rewrite_rules *rules);
/* Adds the node as it is, with its regions rewritten. Gives NULL for a `require` that already holds. */
tg_node *tg_rewrite_keep(tg_rewriter *r, const tg_node *proto);
/* Has later nodes use `size` for a symbol that the current node binds in the old region. */
void tg_rewrite_symbol(tg_rewriter *r, tg_size old_symbol, tg_size size);
/* Puts the nodes of one of the current node's regions in its place, so that its results become that region's outputs.
 * Gives NULL, for `rewrite` to return. */
tg_node *tg_rewrite_inline(tg_rewriter *r, const tg_region *old, tg_node *const *inputs);

/* What is kept of a region, by rules that drop what is unused. An input that is used and not kept is a constant. */
typedef struct tg_region_part {
    const int *inputs; /* in their new order */
    int input_count;
    tg_node *const *operands; /* what each old input is given */
    const bool *outputs;
} tg_region_part;

/* Rebuilds one of the current node's regions, or with a NULL part all of it. */
tg_region *tg_rewrite_part(const tg_rewriter *outer, const tg_region *old, const tg_region_part *part);
/* Sets the flag of each input that the region's effects or the chosen outputs need. */
void tg_mark_used_inputs(tg_arena *scratch, const tg_region *region, const bool *outputs, bool *inputs);

#endif
