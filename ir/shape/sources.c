/* Shape rules of the primitives that have no operands. */
#include <tengra/irregular.h>

#include "ir/shape/shape.h"

void tg_rule_input(tg_builder *b, tg_node *node) {
    for (int i = 0; !b->region->parent && i < node->type.shape.rank; i++) {
        if (tg_size_is_constant(node->type.shape.dims[i])) continue;
        tg_size symbol = tg_input_size_of(node->type.shape.dims[i]).symbol;
        if (!symbol) tg_reject(b, "each size of %T must be a number, a symbol, or a symbol plus a number", &node->type);
        const tg_node *binder = tg_binder_of(b->region, symbol);
        if (binder && binder->op != TG_OP_INPUT)
            tg_reject(b, "the size %S is computed, so no input can have it", symbol);
        if (!binder && symbol->lowest < 0) tg_reject(b, "the size %S may be negative, so no input can have it", symbol);
    }
}

void tg_rule_constant(tg_builder *b, tg_node *node) {
    const tg_tensor *tensor = node->tensor;
    if (!tensor) tg_reject(b, "needs a tensor");
    if (tg_tensor_layout(tensor) != TG_DENSE) tg_reject(b, "takes a dense tensor");
    node->type.dtype = tg_tensor_dtype(tensor);
    node->type.shape = tg_shape_from_dims(&b->module->sizes, tg_tensor_rank(tensor), tg_tensor_dims(tensor));
}

void tg_rule_compound(tg_builder *b, tg_node *node) {
    (void)node;
    tg_reject(b, "is no primitive: public ops make such values");
}

void tg_rule_iota(tg_builder *b, tg_node *node) {
    tg_expect_ints(b, node, 1);
    tg_expect_axis(b, node->ints[0], &node->type);
}

void tg_rule_size(tg_builder *b, tg_node *node) {
    if (tg_shape_static_elements(&node->type.shape) != node->size_count)
        tg_reject(b, "%d values do not make %T", node->size_count, &node->type);
}
