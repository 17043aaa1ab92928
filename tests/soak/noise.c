#include "tests/soak/noise.h"

#include <float.h>
#include <math.h>

#include "ir/eval/eval.h"
#include "tests/soak/dice.h"

typedef struct noisy_run {
    tg_evaluator evaluator;
    const tg_region *region;
    tg_tensor *const *inputs, **outputs;
    dice dice;
    double loudness;
} noisy_run;

typedef struct float_format {
    double epsilon, least_normal, largest;
} float_format;

static float_format format_of(tg_dtype dtype) {
    switch (dtype) {
    case TG_F16: return (float_format){0x1p-10, 0x1p-14, 65504};
    case TG_BF16: return (float_format){0x1p-7, FLT_MIN, 0x1.fep127};
    case TG_F32: return (float_format){FLT_EPSILON, FLT_MIN, FLT_MAX};
    default: return (float_format){DBL_EPSILON, DBL_MIN, DBL_MAX};
    }
}

static double get(const tg_tensor *x, int64_t i) { return tg_number_load(tg_tensor_dtype(x), tg_tensor_data(x), i).f; }
static void set(tg_tensor *x, int64_t i, double y) {
    tg_number_store(tg_tensor_dtype(x), tg_tensor_data(x), i, (tg_number){.f = y});
}

/* A NaN's sign and payload are not specified. Each format keeps the sign in its last byte, and payload in its first. */
static void shake_nans(dice *d, tg_tensor *y) {
    size_t width = tg_dtype_size(tg_tensor_dtype(y));
    uint8_t *bytes = tg_tensor_data(y);
    int negative_halves = roll_below(d, 3);
    for (int64_t i = 0, count = tg_tensor_element_count(y); i < count; i++, bytes += width) {
        if ((bytes[width - 1] & 0x7c) != 0x7c || !isnan(get(y, i))) continue;
        bytes[width - 1] = (uint8_t)((bytes[width - 1] & 0x7f) | (roll_below(d, 2) < negative_halves ? 0x80 : 0));
        bytes[0] |= roll_bits(d) & 0x1f;
    }
}

static void shake_math(dice *d, tg_primitive op, tg_tensor *y, double loudness) {
    float_format format = format_of(tg_tensor_dtype(y));
    double ulps = loudness * (tg_dtype_is_half(tg_tensor_dtype(y)) ? 1 : 3);
    bool may_underflow = op == TG_OP_EXP || op == TG_OP_ERFC || op == TG_OP_POW || op == TG_OP_ATAN2;
    for (int64_t i = 0, count = tg_tensor_element_count(y); i < count; i++) {
        double value = get(y, i), unit = format.epsilon * fmax(fabs(value), format.least_normal);
        if (isfinite(value) && (value != 0 || may_underflow))
            set(y, i, copysign(fabs(value) + roll_signed(d) * ulps * unit, value));
    }
}

static double finite_magnitude(double x) { return isfinite(x) ? fabs(x) : 0; }
static double growing_factor(double x) { return isfinite(x) ? fmax(fabs(x), 1) : 1; }
static double shrinking_factor(double x) { return x != 0 ? fmin(fabs(x), 1) : 1; }

/* The node's result, had `change` been applied to each float of its operands. */
static tg_tensor *evaluate_changed(noisy_run *run, const tg_node *node, tg_tensor *const *in,
                                   double (*change)(double)) {
    tg_tensor *changed[2] = {0}, *result;
    for (int k = 0; k < node->in_count; k++) {
        changed[k] = tg_tensor_create(tg_tensor_dtype(in[k]), tg_tensor_rank(in[k]), tg_tensor_dims(in[k]),
                                      tg_tensor_data(in[k]), NULL, &run->evaluator.trap->error);
        if (!changed[k]) tg_rethrow(run->evaluator.trap);
        int64_t count = tg_dtype_is(tg_tensor_dtype(in[k]), TG_FLOAT) ? tg_tensor_element_count(in[k]) : 0;
        for (int64_t i = 0; i < count; i++) set(changed[k], i, change(get(in[k], i)));
    }
    tg_eval_node(&run->evaluator, node, changed, &result);
    for (int k = 0; k < node->in_count; k++) tg_tensor_release(changed[k]);
    return result;
}

static double most_terms(const tg_node *node, tg_tensor *const *in, const tg_tensor *y) {
    if (node->op == TG_OP_CONTRACT) return (double)tg_tensor_dims(in[1])[node->ints[0]];
    if (node->op == TG_OP_SCAN) return (double)tg_tensor_dims(in[0])[node->ints[1]];
    if (tg_node_is(node, TG_SEGMENTED)) return (double)tg_tensor_dims(in[0])[0];
    return (double)tg_tensor_element_count(in[0]) / (double)tg_tensor_element_count(y);
}

/* The order of a sum or a product decides its rounding, and whether it overflows or underflows on the way. */
static void shake_order(noisy_run *run, const tg_node *node, tg_tensor *const *in, tg_tensor *y, bool is_product) {
    static const double anything[] = {NAN, INFINITY, -INFINITY, 0, 1};
    tg_dtype dtype = tg_tensor_dtype(y);
    float_format format = format_of(dtype), accumulator = format_of(tg_dtype_is_half(dtype) ? TG_F32 : dtype);
    tg_tensor *most = evaluate_changed(run, node, in, is_product ? growing_factor : finite_magnitude);
    tg_tensor *least = is_product ? evaluate_changed(run, node, in, shrinking_factor) : NULL;
    double roundings = 1 + sqrt(most_terms(node, in, y)) / (is_product ? 1 : 4);
    for (int64_t i = 0, count = tg_tensor_element_count(y); i < count; i++) {
        double value = get(y, i), magnitude = is_product ? fabs(value) : get(most, i);
        if (get(most, i) >= format.largest || (least && get(least, i) < format.least_normal)) {
            set(y, i, ROLL_ITEM(&run->dice, anything));
        } else if (isfinite(value) && magnitude > 0) {
            double reach = roundings * accumulator.epsilon * fmax(magnitude, accumulator.least_normal) +
                           format.epsilon * fmax(fabs(value), format.least_normal);
            if (!one_in(&run->dice, 4)) set(y, i, value + roll_signed(&run->dice) * run->loudness * reach);
        }
    }
    tg_tensor_release(most);
    tg_tensor_release(least);
}

static void shake_zeros(dice *d, tg_tensor *y) {
    for (int64_t i = 0, count = tg_tensor_element_count(y); i < count; i++)
        if (get(y, i) == 0) set(y, i, copysign(0, roll_signed(d)));
}

static bool is_approximate(tg_primitive op) {
    return (op >= TG_OP_EXP && op <= TG_OP_COS) || op == TG_OP_POW || op == TG_OP_ATAN2;
}

static void shake(void *user, const tg_node *node, tg_tensor *const *operands, tg_tensor *const *results) {
    noisy_run *run = user;
    bool is_scatter = node->op == TG_OP_SCATTER; /* whose order is fixed */
    bool accumulates = !is_scatter && (node->op == TG_OP_CONTRACT || tg_node_is(node, TG_REDUCTION | TG_COMBINES));
    if (!accumulates && !is_scatter && !tg_node_is(node, TG_IS_ELEMENTWISE)) return;
    tg_tensor *y = results[0];
    if (!tg_dtype_is(tg_tensor_dtype(y), TG_FLOAT) || !tg_tensor_element_count(y)) return;
    if (is_approximate(node->op)) shake_math(&run->dice, node->op, y, run->loudness);
    if (accumulates) {
        tg_primitive op = tg_node_is(node, TG_COMBINES) ? (tg_primitive)node->ints[0] : node->op;
        if (op != TG_OP_REDUCE_MAX && op != TG_OP_REDUCE_MIN)
            shake_order(run, node, operands, y, op == TG_OP_REDUCE_PROD);
        shake_zeros(&run->dice, y);
    }
    shake_nans(&run->dice, y);
}

static void run_region(void *argument) {
    noisy_run *run = argument;
    tg_eval_region(&run->evaluator, run->region, run->inputs, run->outputs);
}

static void release_tensor(void *tensor) { tg_tensor_release(tensor); }

tg_tensor **evaluate_with_noise(tg_arena *arena, const tg_module *module, tg_tensor *const *inputs, uint64_t seed,
                                double loudness) {
    const tg_region *region = module->main;
    int64_t *symbols = TG_NEW(arena, int64_t, module->sizes.symbols.count);
    for (int i = 0; i < module->sizes.symbols.count; i++) symbols[i] = -1;
    for (int i = 0; i < region->inputs.count; i++) {
        const tg_shape *shape = &region->inputs.items[i]->type.shape;
        for (int axis = 0; axis < shape->rank; axis++)
            if (!tg_match_input_size(shape->dims[axis], tg_tensor_dims(inputs[i])[axis], symbols)) return NULL;
    }
    tg_trap trap = {0};
    noisy_run run = {{.trap = &trap, .symbols = symbols, .on_node = shake, .on_node_user = &run},
                     region,
                     inputs,
                     TG_NEW(arena, tg_tensor *, region->outputs.count),
                     dice_for(seed, 0),
                     loudness};
    if (tg_try(&trap, run_region, &run) != TG_OK) return NULL;
    for (int i = 0; i < region->outputs.count; i++) tg_arena_defer(arena, release_tensor, run.outputs[i]);
    return run.outputs;
}
