/* RNN, GRU and LSTM. The inputs of all steps are projected by one matrix product, and each direction is then a loop
 * that multiplies only its state. f16 and bf16 are computed in f32. */
#include "engine/onnx/network.h"
#include "ir/flow.h"

enum { X, W, R, BIAS, LENGTHS, FIRST_STATE, SECOND_STATE, PEEPHOLES };
enum { FORWARD, REVERSE, BIDIRECTIONAL };
enum { MOST_ACTIVATIONS = 3, MOST_STATES = 2 };

typedef struct layer layer;

typedef struct cell {
    int gates, states;
    const char *activations[MOST_ACTIVATIONS];
    const char *option; /* a flag of its own */
    /* Replaces the states, given the step's projected input. */
    void (*step)(tg_builder *b, const layer *l, tg_node *input, tg_node **states);
} cell;

/* One direction. */
struct layer {
    const cell *cell;
    tg_onnx_activation activations[MOST_ACTIVATIONS];
    double clip;
    bool option, is_reversed;
    tg_size width;
    tg_node *inputs;         /* [steps, batch, gates * width] */
    tg_node *weights, *bias; /* of the state. Only GRU keeps a bias apart from the inputs. */
    tg_node *peepholes;      /* these two may be NULL */
    tg_node *lengths;        /* [batch, 1] */
};

/* ---- Cells ---- */

static tg_node *gates_along(tg_builder *b, const layer *l, tg_node *x, int axis, int first, int count) {
    tg_sizes *sizes = &b->module->sizes;
    return tg_build_take(b, x, axis, tg_size_mul(sizes, l->width, tg_fixed_size(b, first)),
                         tg_size_mul(sizes, l->width, tg_fixed_size(b, count)), 1);
}

static tg_node *gate(tg_builder *b, const layer *l, tg_node *x, int number) {
    return gates_along(b, l, x, tg_rank_of(x) - 1, number, 1);
}

static tg_node *apply(tg_builder *b, const layer *l, int number, tg_node *x) {
    return l->activations[number].apply(b, x, l->activations[number].parameters);
}

static tg_node *activated(tg_builder *b, const layer *l, int number, tg_node *x) {
    return apply(b, l, number, isinf(l->clip) ? x : tg_compose_clip(b, x, like(b, x, -l->clip), like(b, x, l->clip)));
}

static tg_node *projected(tg_builder *b, tg_node *x, tg_node *weights) {
    return tg_compose_matmul(b, x, weights, false, true);
}

static void rnn_step(tg_builder *b, const layer *l, tg_node *input, tg_node **states) {
    states[0] = activated(b, l, 0, add(b, projected(b, states[0], l->weights), input));
}

/* The option is linear_before_reset. */
static void gru_step(tg_builder *b, const layer *l, tg_node *input, tg_node **states) {
    enum { UPDATE, RESET, CANDIDATE };
    tg_node *old = states[0];
    tg_node *sums = projected(b, old, l->option ? l->weights : gates_along(b, l, l->weights, 0, 0, CANDIDATE));
    tg_node *open[CANDIDATE];
    for (int i = 0; i < CANDIDATE; i++)
        open[i] = activated(b, l, 0, add(b, add(b, gate(b, l, sums, i), gate(b, l, l->bias, i)), gate(b, l, input, i)));
    tg_node *recalled = l->option
                            ? gate(b, l, sums, CANDIDATE)
                            : projected(b, mul(b, open[RESET], old), gates_along(b, l, l->weights, 0, CANDIDATE, 1));
    recalled = add(b, recalled, gate(b, l, l->bias, CANDIDATE));
    if (l->option) recalled = mul(b, open[RESET], recalled);
    tg_node *candidate = activated(b, l, 1, add(b, recalled, gate(b, l, input, CANDIDATE)));
    states[0] = add(b, mul(b, one_minus(b, open[UPDATE]), candidate), mul(b, open[UPDATE], old));
}

static tg_node *lstm_gate(tg_builder *b, const layer *l, tg_node *sums, int number, tg_node *memory) {
    tg_node *sum = gate(b, l, sums, number);
    return activated(b, l, 0, l->peepholes ? add(b, sum, mul(b, gate(b, l, l->peepholes, number), memory)) : sum);
}

/* The option is input_forget. */
static void lstm_step(tg_builder *b, const layer *l, tg_node *input, tg_node **states) {
    enum { INPUT, OUTPUT, FORGET, CANDIDATE };
    tg_node *sums = add(b, projected(b, states[0], l->weights), input);
    tg_node *taken = lstm_gate(b, l, sums, INPUT, states[1]);
    tg_node *kept = l->option ? one_minus(b, taken) : lstm_gate(b, l, sums, FORGET, states[1]);
    states[1] = add(b, mul(b, kept, states[1]), mul(b, taken, activated(b, l, 1, gate(b, l, sums, CANDIDATE))));
    states[0] = mul(b, lstm_gate(b, l, sums, OUTPUT, states[1]), apply(b, l, 2, states[1]));
}

/* ---- The loop. Its values are the round and the states. ---- */

static tg_nodes goes_on(tg_builder *b, void *user, tg_node *const *values) {
    tg_node *result = is_less(b, values[0], tg_build_size(b, tg_dim_of(((const layer *)user)->inputs, 0)));
    return TG_NODES(b, result);
}

/* Beyond a sequence's length its states stay as they are, and its output is 0. */
static tg_nodes run_step(tg_builder *b, void *user, tg_node *const *values) {
    const layer *l = user;
    tg_node *round = add_k(b, values[0], 1), *states[MOST_STATES] = {values[1], values[l->cell->states]};
    tg_node *time = l->is_reversed ? sub(b, tg_build_size(b, tg_dim_of(l->inputs, 0)), round) : values[0];
    l->cell->step(b, l, tg_build_gather(b, l->inputs, time, 0, 0), states);
    tg_node *is_active = l->lengths ? is_less(b, time, l->lengths) : NULL;
    tg_nodes next = TG_NODES(b, round);
    for (int i = 0; i < l->cell->states; i++) {
        tg_node *state = is_active ? pick(b, is_active, states[i], values[1 + i]) : states[i];
        TG_PUSH(&b->module->arena, &next, tg_build_reshape(b, state, &values[1 + i]->type.shape));
    }
    TG_PUSH(&b->module->arena, &next,
            tg_compose_expand_dims(b, is_active ? or_zero(b, is_active, states[0]) : states[0], 1));
    return next;
}

/* Gives all the outputs as [steps, batch, width], and then the last states. */
static void run_layer(tg_builder *b, layer *l, tg_node *const *states, tg_node **out_results) {
    tg_node *first = tg_build_scalar(b, TG_I64, 0);
    tg_flow_loop loop = {.initial = TG_NODES(b, first), .condition = goes_on, .body = run_step, .user = l};
    tg_nodes_append(b, &loop.initial, tg_nodes_of(b, l->cell->states, states));
    tg_nodes results = tg_flow_while(b, &loop);
    tg_shape shape = {3, {tg_dim_of(l->inputs, 0), tg_dim_of(l->inputs, 1), l->width}};
    tg_node *outputs = tg_build_reshape(b, results.items[results.count - 1], &shape);
    out_results[0] = l->is_reversed ? tg_build_flip(b, outputs, 0) : outputs;
    for (int i = 1; i <= l->cell->states; i++)
        out_results[i] = l->lengths ? or_zero(b, above_k(b, l->lengths, 0), results.items[i]) : results.items[i];
}

/* ---- The node ---- */

/* Each activation that has an alpha or a beta takes the next one listed. */
static void read_activations(tg_onnx_call *c, layer *layers, int directions) {
    const cell *kind = layers[0].cell;
    const tg_node *lists[] = {tg_onnx_values(c, "activation_alpha", ONNX_KIND_FLOATS),
                              tg_onnx_values(c, "activation_beta", ONNX_KIND_FLOATS)};
    int64_t used[] = {0, 0};
    tg_wire names = tg_onnx_attribute_proto(c, "activations", ONNX_KIND_STRINGS), name;
    bool is_given = names.next != NULL;
    for (int d = 0; d < directions; d++)
        for (int i = 0; i < MOST_ACTIVATIONS && kind->activations[i]; i++) {
            if (is_given && !tg_wire_next(&names, ONNX_ATTRIBUTE_STRINGS, &name))
                tg_reject(c->b, "'activations' lists too few functions");
            tg_onnx_activation *f = &layers[d].activations[i];
            *f = tg_onnx_find_activation(c->b, is_given ? tg_wire_text(name) : kind->activations[i]);
            for (int p = 0; p < TG_COUNT(lists) && f->attributes[p]; p++)
                if (lists[p] && used[p] < tg_dim_of(lists[p], 0)->value)
                    f->parameters[p] = tg_tensor_get(lists[p]->tensor, used[p]++);
        }
}

typedef struct node_layout {
    tg_onnx_call *c;
    int directions;
    bool is_batch_first;
    tg_node *x; /* [steps, batch, features] */
} node_layout;

/* One direction's part of an input whose other sizes are `part`. NULL if the input is absent. */
static tg_node *part_of(const node_layout *n, int index, int direction, tg_shape part) {
    static const char *const names[] = {"X", "W", "R", "B", "sequence_lens", "initial_h", "initial_c", "P"};
    tg_builder *b = n->c->b;
    tg_node *given = index < BIAS ? tg_onnx_input(n->c, index) : tg_onnx_optional_input(n->c, index);
    if (!given) return NULL;
    tg_expect_rank(b, given, names[index], part.rank + 1);
    if (n->is_batch_first && (index == FIRST_STATE || index == SECOND_STATE))
        given = tg_compose_move_axis(b, given, 1, 0);
    tg_shape shape = {1, {tg_fixed_size(b, n->directions)}};
    tg_append_dims(b, &shape, &part, 0, part.rank);
    tg_require_shape(b, given, names[index], &shape);
    return tg_compose_widen(b, tg_build_reshape(b, part_at(b, given, 0, direction), &part));
}

static void read_weights(const node_layout *n, int direction, layer *l) {
    tg_builder *b = n->c->b;
    tg_sizes *sizes = n->c->sizes;
    int gates = l->cell->gates;
    tg_size rows = tg_size_mul(sizes, l->width, tg_fixed_size(b, gates));
    tg_shape biases = {1, {tg_size_add(sizes, rows, rows)}};
    tg_node *bias = part_of(n, BIAS, direction, biases);
    if (!bias) bias = tg_compose_full(b, &biases, n->x->type.dtype, 0);
    l->bias = gates_along(b, l, bias, 0, gates, gates);
    bias = gates_along(b, l, bias, 0, 0, gates);
    if (l->cell->step != gru_step) bias = add(b, bias, l->bias);
    l->inputs = add(b, projected(b, n->x, part_of(n, W, direction, (tg_shape){2, {rows, tg_dim_of(n->x, 2)}})), bias);
    l->weights = part_of(n, R, direction, (tg_shape){2, {rows, l->width}});
    if (l->cell->step == lstm_step)
        l->peepholes = part_of(n, PEEPHOLES, direction, (tg_shape){1, {tg_size_sub(sizes, rows, l->width)}});
}

static layer read_layer(const node_layout *n, const cell *kind) {
    tg_onnx_call *c = n->c;
    tg_builder *b = c->b;
    tg_expect_rank(b, tg_onnx_input(c, R), "R", 3);
    layer l = {.cell = kind,
               .clip = tg_onnx_float(c, "clip", INFINITY),
               .option = kind->option && tg_onnx_int(c, kind->option, 0),
               .width = tg_onnx_has(c, "hidden_size") ? tg_fixed_size(b, tg_onnx_int(c, "hidden_size", 0))
                                                      : tg_dim_of(tg_onnx_input(c, R), 2),
               .lengths = tg_onnx_optional_input(c, LENGTHS)};
    tg_require_axes(b, tg_onnx_input(c, R), "R", 2, &(tg_shape){1, {l.width}});
    if (c->opset < 7) tg_onnx_flag(c, "output_sequence", false); /* it only says whether Y is optional */
    if (!l.lengths) return l;
    tg_require_shape(b, l.lengths, "sequence_lens", &(tg_shape){1, {tg_dim_of(n->x, 1)}});
    tg_size limit = tg_size_add(c->sizes, tg_dim_of(n->x, 0), tg_fixed_size(b, 1));
    l.lengths =
        tg_compose_align_first(b, tg_checked_integers(b, l.lengths, "sequence_lens", tg_fixed_size(b, 0), limit), 2);
    return l;
}

static tg_node *recur(tg_onnx_call *c, const cell *kind) {
    tg_builder *b = c->b;
    tg_node *x = tg_onnx_input(c, X), *results[2][1 + MOST_STATES] = {0};
    tg_expect_rank(b, x, "X", 3);
    int direction = tg_onnx_choice(c, "direction", (const char *[]){"forward", "reverse", "bidirectional", NULL});
    node_layout n = {c, direction == BIDIRECTIONAL ? 2 : 1, tg_onnx_flag(c, "layout", false), tg_compose_widen(b, x)};
    if (n.is_batch_first) n.x = tg_compose_move_axis(b, n.x, 1, 0);
    layer common = read_layer(&n, kind), layers[] = {common, common};
    read_activations(c, layers, n.directions);
    for (int d = 0; d < n.directions; d++) {
        tg_shape shape = {2, {tg_dim_of(n.x, 1), common.width}};
        tg_node *states[MOST_STATES];
        for (int i = 0; i < kind->states; i++) {
            states[i] = part_of(&n, FIRST_STATE + i, d, shape);
            if (!states[i]) states[i] = tg_compose_full(b, &shape, n.x->type.dtype, 0);
        }
        layers[d].is_reversed = d == 1 || direction == REVERSE;
        read_weights(&n, d, &layers[d]);
        run_layer(b, &layers[d], states, results[d]);
    }
    for (int i = 0; i <= kind->states && i < c->output_count; i++) {
        int axis = i == 0;
        tg_node *joined = tg_compose_stack(b, n.directions, (tg_node *[]){results[0][i], results[1][i]}, axis);
        if (n.is_batch_first) joined = tg_compose_move_axis(b, joined, axis + 1, 0);
        c->outputs[i] = tg_build_cast(b, joined, x->type.dtype);
    }
    return c->outputs[0];
}

static tg_node *rnn(tg_onnx_call *c) { return recur(c, &(cell){1, 1, {"Tanh"}, NULL, rnn_step}); }
static tg_node *gru(tg_onnx_call *c) {
    return recur(c, &(cell){3, 1, {"Sigmoid", "Tanh"}, "linear_before_reset", gru_step});
}
static tg_node *lstm(tg_onnx_call *c) {
    return recur(c, &(cell){4, 2, {"Sigmoid", "Tanh", "Tanh"}, "input_forget", lstm_step});
}

const tg_onnx_op tg_onnx_recurrent_ops[] = {
    {"GRU", 1, TG_FLOAT, gru, 0},
    {"LSTM", 1, TG_FLOAT, lstm, 0},
    {"RNN", 1, TG_FLOAT, rnn, 0},
    {0},
};
