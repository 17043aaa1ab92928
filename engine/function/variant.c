#include "engine/function/variant.h"

#include <string.h>

#include "engine/ops/ops.h"
#include "ir/eval/eval.h"
#include "runtime/tensor.h"

enum { UNBOUND = -1, SYMBOLS_ON_STACK = 256, MOST_PINNED_BYTES = 1 << 12 };

/* Takes the graph's ports from `*port` on. */
static bool bind_parts(const tg_tensor *input, const tg_value **port, int64_t *symbols) {
    for (int i = 0; i < tg_part_count(input->layout); i++)
        if (!bind_parts(input->parts[i], port, symbols)) return false;
    if (input->layout != TG_DENSE) return true;
    const tg_shape *shape = &(*(*port)++)->node->type.shape;
    for (int axis = 0; axis < input->rank; axis++)
        if (!tg_match_input_size(shape->dims[axis], input->dims[axis], symbols)) return false;
    return true;
}

bool tg_has_layout_of(const tg_tensor *tensor, const tg_form *form) {
    return tensor->dtype == form->type.dtype && tensor->rank == form->type.shape.rank &&
           tensor->layout == form->layout &&
           (form->layout != TG_RAGGED || tg_tensor_ragged_rank(tensor) == form->ragged_rank);
}

static bool bind_symbols(const tg_variant *variant, tg_tensor *const *inputs, int64_t *symbols) {
    for (int i = 0; i < variant->symbol_count; i++) symbols[i] = UNBOUND;
    const tg_value *port = variant->graph->inputs.items;
    for (int i = 0; i < variant->input_count; i++) {
        const tg_form *form = &variant->forms[i];
        if (!tg_has_layout_of(inputs[i], form) || !bind_parts(inputs[i], &port, symbols)) return false;
        for (int axis = 0; form->layout != TG_DENSE && axis < inputs[i]->rank; axis++) {
            tg_size dim = form->type.shape.dims[axis];
            if (dim && tg_size_is_constant(dim) && dim->value != inputs[i]->dims[axis]) return false;
        }
    }
    return true;
}

static bool holds_the_same(const tg_tensor *given, const tg_tensor *pinned) {
    char downloaded[MOST_PINNED_BYTES];
    if (!tg_tensor_has_dims(given, pinned->dims)) return false;
    if (given->device && !tg_tensor_download(given, 0, downloaded, given->size_bytes)) return false;
    return memcmp(given->device ? downloaded : tg_tensor_data(given), tg_tensor_data(pinned), given->size_bytes) == 0;
}

static bool pins_hold(const tg_variant *variant, tg_tensor *const *inputs, const int64_t *symbols) {
    for (const tg_pin *pin = variant->pins.items; pin && pin < variant->pins.items + variant->pins.count; pin++) {
        int64_t value;
        if (!tg_size_evaluate(pin->size, symbols, &value)) return false;
        if (pin->only_if_one ? (value == 1) != (pin->value == 1) : value != pin->value) return false;
    }
    for (int i = 0; i < variant->input_count; i++)
        if (variant->contents[i] && !holds_the_same(inputs[i], variant->contents[i])) return false;
    return true;
}

bool tg_variant_serves(const tg_variant *variant, tg_tensor *const *inputs) {
    int64_t on_stack[SYMBOLS_ON_STACK];
    size_t size_bytes = (size_t)variant->symbol_count * sizeof(int64_t);
    const tg_allocator *allocator = &variant->graph->allocator;
    int64_t *symbols = size_bytes <= sizeof on_stack ? on_stack : tg_allocate(allocator, size_bytes, NULL);
    bool serves = symbols && bind_symbols(variant, inputs, symbols) && pins_hold(variant, inputs, symbols);
    if (symbols != on_stack) tg_deallocate(allocator, symbols, size_bytes);
    return serves;
}

/* Working out one size from the example, and pinning all that it took. */
typedef struct inquiry {
    tg_variant *variant;
    tg_builder *b;
    const char *what;
    int64_t *symbols;
    bool *is_needed; /* by the id of a node of the main region */
    bool *is_wanted; /* by symbol */
} inquiry;

static _Noreturn void give_up(const inquiry *q) {
    const char *quote = tg_quote_for(q->what);
    tg_throw(q->b->module->arena.trap, TG_UNSUPPORTED,
             "%s%s%s must be known before a run, from constants, shapes and small inputs of the call", quote, q->what,
             quote);
}

static bool is_of_an_input(void *variant, tg_size symbol) {
    const tg_node *binder = tg_binder_of(((tg_variant *)variant)->graph->module.main, symbol);
    return binder && binder->op == TG_OP_INPUT;
}

static bool want(void *user, tg_size symbol) { return ((inquiry *)user)->is_wanted[symbol->value] = true; }

/* Marks the nodes that the wanted symbols follow from. */
static void find_sources(inquiry *q) {
    const tg_region *main = q->b->module->main;
    for (int id = main->nodes.count - 1; id >= 0; id--) {
        const tg_node *node = main->nodes.items[id];
        if (node->op == TG_OP_BIND && q->is_wanted[node->sizes[0]->value]) q->is_needed[id] = true;
        if (!q->is_needed[id]) continue;
        if (tg_node_is(node, TG_SEVERAL_RESULTS) && node->op != TG_OP_BIND) give_up(q);
        for (int i = 0; i < node->in_count; i++) q->is_needed[node->in[i]->id] = true;
        tg_node_all_symbols(node, want, q);
        if (node->op == TG_OP_BIND) q->is_wanted[node->sizes[0]->value] = false;
    }
    const tg_sizes *sizes = &q->b->module->sizes;
    for (int i = 0; i < sizes->symbols.count; i++)
        if (q->is_wanted[i] && !is_of_an_input(q->variant, sizes->symbols.items[i])) give_up(q);
}

static tg_tensor *pin_contents(inquiry *q, const tg_node *input) {
    tg_variant *variant = q->variant;
    tg_arena *arena = &q->b->module->arena;
    for (int i = 0; i < variant->input_count; i++) {
        if (variant->inputs[i]->node != input || variant->example[i]->size_bytes > MOST_PINNED_BYTES) continue;
        return variant->contents[i] = tg_arena_own_tensor(
                   arena, tg_tensor_to_host(variant->example[i], &arena->allocator, &arena->trap->error));
    }
    give_up(q);
}

static void evaluate_sources(inquiry *q, tg_arena *scratch) {
    const tg_region *main = q->b->module->main;
    tg_evaluator evaluator = {.trap = scratch->trap, .allocator = &scratch->allocator, .symbols = q->symbols};
    tg_tensor **values = TG_NEW(scratch, tg_tensor *, main->nodes.count);
    for (int id = 0; id < main->nodes.count; id++) {
        const tg_node *node = main->nodes.items[id];
        if (!q->is_needed[id]) continue;
        if (node->op == TG_OP_INPUT) {
            values[id] = pin_contents(q, node);
            continue;
        }
        tg_tensor **operands = TG_NEW(scratch, tg_tensor *, node->in_count);
        for (int i = 0; i < node->in_count; i++) operands[i] = values[node->in[i]->id];
        tg_eval_node(&evaluator, node, operands, &values[id]);
        if (values[id]) tg_arena_own_tensor(scratch, values[id]);
    }
}

static int64_t pin(tg_specializer *self, tg_size size, bool only_if_one, const char *what) {
    tg_variant *variant = (tg_variant *)self;
    tg_module *module = &variant->graph->module;
    tg_arena *arena = &module->arena, *scratch = tg_arena_child(arena);
    inquiry q = {variant,
                 &variant->graph->builder,
                 what,
                 TG_NEW(scratch, int64_t, module->sizes.symbols.count),
                 TG_NEW(scratch, bool, module->main->nodes.count),
                 TG_NEW(scratch, bool, module->sizes.symbols.count)};
    if (!variant->example) give_up(&q);
    bind_symbols(variant, variant->example, q.symbols);
    bool needs_data = !tg_size_all_symbols(size, is_of_an_input, variant);
    if (needs_data) {
        tg_size_all_symbols(size, want, &q);
        find_sources(&q);
        evaluate_sources(&q, scratch);
        for (int i = 0; i < variant->symbol_count; i++)
            if (q.is_wanted[i])
                TG_PUSH(arena, &variant->pins, (tg_pin){module->sizes.symbols.items[i], q.symbols[i], false});
    }
    int64_t value;
    if (!tg_size_evaluate(size, q.symbols, &value))
        tg_throw(arena->trap, TG_INVALID_ARGUMENT, "a size overflows 64 bits");
    if (!needs_data) TG_PUSH(arena, &variant->pins, (tg_pin){size, value, only_if_one});
    tg_arena_deinit(scratch);
    return value;
}

tg_variant *tg_variant_create(tg_graph *graph, int input_count, tg_tensor *const *example) {
    tg_arena *arena = &graph->module.arena;
    tg_variant *variant = TG_NEW(arena, tg_variant, 1);
    *variant = (tg_variant){.specializer = {pin},
                            .graph = graph,
                            .traced = variant,
                            .input_count = input_count,
                            .inputs = TG_NEW(arena, tg_value, input_count),
                            .forms = TG_NEW(arena, tg_form, input_count),
                            .example = example,
                            .contents = TG_NEW(arena, tg_tensor *, input_count)};
    graph->module.specializer = &variant->specializer;
    return variant;
}

void tg_variant_seal(tg_variant *variant) {
    variant->example = NULL;
    variant->graph->module.specializer = NULL;
    variant->graph->recording = NULL;
}
