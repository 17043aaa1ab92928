/* What is known of sizes in a region: the relations that have been required, and the symbols that they merged. */
#include "ir/shape/require.h"

#include "ir/shape/shape.h"
#include "ir/size/algebra.h"

static tg_size merged_symbol(void *builder, tg_size symbol) {
    for (const tg_region *region = ((tg_builder *)builder)->region; region; region = region->parent) {
        tg_size merged = tg_map_get(&region->merged, &symbol->id, sizeof symbol->id);
        if (merged) return merged;
    }
    return symbol;
}

static bool has_merged_symbol(tg_builder *b, tg_size size) {
    for (int i = 0; i < size->count; i++)
        if (has_merged_symbol(b, size->args[i])) return true;
    return size->kind == TG_SIZE_SYMBOL && merged_symbol(b, size) != size;
}

tg_size tg_merged_size(tg_builder *b, tg_size size) {
    return has_merged_symbol(b, size) ? tg_size_substitute(&b->module->sizes, size, merged_symbol, b) : size;
}

tg_shape tg_merged_shape(tg_builder *b, const tg_shape *shape) {
    tg_shape merged = {.rank = shape->rank};
    for (int i = 0; i < shape->rank; i++) merged.dims[i] = tg_merged_size(b, shape->dims[i]);
    return merged;
}

tg_claim tg_claim_merged(tg_builder *b, tg_claim claim) {
    claim.left = tg_merged_size(b, claim.left);
    claim.right = tg_merged_size(b, claim.right);
    if (claim.relation == TG_BROADCASTS_TO &&
        (tg_size_is(claim.right, 1) || tg_size_is_never(&b->module->sizes, claim.left, 1)))
        claim.relation = TG_EQUAL;
    return claim;
}

static tg_claim claim_of(const tg_node *require) {
    return (tg_claim){require->sizes[0], (tg_relation)require->ints[0], require->sizes[1]};
}

typedef struct claim_key {
    int relation, left, right;
} claim_key;

static claim_key key_of(tg_claim claim) {
    int left = claim.left->id, right = claim.right->id;
    bool swaps = claim.relation == TG_EQUAL && right < left;
    return (claim_key){(int)claim.relation, swaps ? right : left, swaps ? left : right};
}

static tg_node *find(const tg_builder *b, tg_claim claim) {
    claim_key key = key_of(claim);
    tg_node *found = NULL;
    for (const tg_region *region = b->region; region && !found; region = region->parent)
        found = tg_map_get(&region->required, &key, sizeof key);
    return found;
}

static void remember(tg_builder *b, tg_claim claim, tg_node *require) {
    claim_key key = key_of(claim);
    if (!find(b, claim)) *tg_map_at(&b->module->arena, &b->region->required, &key, sizeof key) = require;
}

tg_node *tg_find_requirement(tg_builder *b, const tg_node *require) {
    tg_node *found = find(b, claim_of(require));
    return found ? found : find(b, tg_claim_merged(b, claim_of(require)));
}

bool tg_holds(tg_builder *b, tg_size left, tg_relation relation, tg_size right) {
    if (left == right) return true;
    tg_claim claim = tg_claim_merged(b, (tg_claim){left, relation, right});
    if (claim.left == claim.right || (relation == TG_BROADCASTS_TO && tg_size_is(claim.left, 1))) return true;
    if (relation == TG_AT_MOST && tg_size_at_most(&b->module->sizes, claim.left, claim.right)) return true;
    /* A false requirement fails only at run time, and constants are folded before then. */
    if (tg_size_is_constant(claim.left) && tg_size_is_constant(claim.right)) return false;
    return find(b, claim) || find(b, (tg_claim){claim.left, TG_EQUAL, claim.right});
}

bool tg_claim_is_false(tg_sizes *sizes, tg_claim claim) {
    if (claim.left->lowest > claim.right->highest && claim.relation != TG_BROADCASTS_TO) return true;
    if (claim.left->highest < claim.right->lowest && claim.relation == TG_EQUAL) return true;
    tg_size excess = tg_size_try_add(sizes, claim.left, -1, claim.right);
    if (!excess) return false;
    if (claim.relation == TG_AT_MOST) return tg_size_at_most(sizes, tg_size_constant(sizes, 1), excess);
    return claim.relation == TG_EQUAL && tg_size_is_never(sizes, excess, 0);
}

static void set_merged(tg_builder *b, tg_size symbol, tg_size size) {
    *tg_map_at(&b->module->arena, &b->region->merged, &symbol->id, sizeof symbol->id) = (void *)size;
}

/* Restates the earlier merges and requirements without the symbol, so that one look-up finds each. */
static bool merge(tg_builder *b, tg_size symbol, tg_size size) {
    if (symbol->kind != TG_SIZE_SYMBOL || tg_size_contains(size, symbol)) return false;
    if (!tg_is_bound_by_the_time_of(b->region, symbol, size)) return false;
    set_merged(b, symbol, size);
    const tg_sizes *sizes = &b->module->sizes;
    for (int i = 0; i < sizes->symbols.count; i++) {
        tg_size other = sizes->symbols.items[i], merged = merged_symbol(b, other);
        if (tg_size_contains(merged, symbol)) set_merged(b, other, tg_merged_size(b, merged));
    }
    for (const tg_region *region = b->region; region; region = region->parent)
        for (int i = 0; i < region->requirements.count; i++) {
            tg_node *require = region->requirements.items[i];
            remember(b, tg_claim_merged(b, claim_of(require)), require);
        }
    return true;
}

void tg_record_requirement(tg_builder *b, tg_node *require) {
    tg_claim claim = tg_claim_merged(b, claim_of(require));
    remember(b, claim_of(require), require);
    remember(b, claim, require);
    TG_PUSH(&b->module->arena, &b->region->requirements, require);
    if (claim.relation != TG_EQUAL || tg_claim_is_false(&b->module->sizes, claim)) return;
    if (!merge(b, claim.right, claim.left)) merge(b, claim.left, claim.right);
}
