/* Inputs made up for a benchmark or a check, from a fixed seed. Ragged and sparse ones are valid. */
#include <stdlib.h>
#include <string.h>

#include "cli.h"

/* A multiple of 1/128 in [-1, 1), which both 16-bit formats hold exactly. */
static uint16_t random_half(tg_dtype dtype, unsigned short state[3]) {
    enum { STEPS = 128, EXPONENT_BIAS_DIFFERENCE = 127 - 15 };
    float value = (float)(nrand48(state) % (2L * STEPS) - STEPS) / STEPS;
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (dtype == TG_BF16 || !bits) return (uint16_t)(bits >> 16);
    return (uint16_t)((bits >> 16 & 0x8000) | (((bits & 0x7fffffff) >> 13) - (EXPONENT_BIAS_DIFFERENCE << 10)));
}

/* Integers and strings are 0 or 1, which serves as a mask and as an index into the smallest table. The tensor starts as
 * zeros. */
static void randomise(tg_tensor *tensor, unsigned short state[3]) {
    tg_dtype dtype = tg_tensor_dtype(tensor);
    void *data = tg_tensor_data(tensor);
    int parts = dtype == TG_C64 || dtype == TG_C128 ? 2 : 1;
    for (int64_t i = 0, count = parts * tg_tensor_element_count(tensor); i < count; i++) {
        if (dtype == TG_F64 || dtype == TG_C128)
            ((double *)data)[i] = 2 * erand48(state) - 1;
        else if (dtype == TG_F32 || dtype == TG_C64)
            ((float *)data)[i] = (float)(2 * erand48(state) - 1);
        else if (dtype == TG_F16 || dtype == TG_BF16)
            ((uint16_t *)data)[i] = random_half(dtype, state);
        else if (dtype == TG_STRING)
            ((tg_string *)data)[i] = (tg_string){erand48(state) < 0.5 ? "1" : "0", 1};
        else
            ((uint8_t *)data)[(size_t)i * tg_dtype_size(dtype)] = erand48(state) < 0.5;
    }
}

static const tg_port *port_of(const session *s, int index) { return tg_program_input(s->program, index); }

static axis_size first_size(session *s, int index) { return sizes_of_type(s, port_of(s, index)->type).axes[0]; }

/* Zeros. A size that is still open becomes 1. */
static void *create_input(session *s, int index) {
    const tg_port *port = port_of(s, index);
    type_sizes sizes = sizes_of_type(s, port->type);
    int64_t dims[TG_MAX_RANK];
    for (int axis = 0; axis < port->rank; axis++) dims[axis] = settle_size(s, sizes.axes[axis], 1);
    tg_error error;
    s->inputs[index] = tg_tensor_create(port->dtype, port->rank, dims, NULL, NULL, &error);
    if (!s->inputs[index]) fail(s, "input '%s': %s", port->name, error.message);
    return tg_tensor_data(s->inputs[index]);
}

static int compare_splits(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

/* The port before it holds the values, or their own splits. `length` is that of each row, or negative. */
static void invent_splits(session *s, int index, int64_t length, unsigned short state[3]) {
    int64_t rows = settle_size(s, first_size(s, index), 1) - 1, count = rows;
    if (s->inputs[index]) count = (int64_t)tg_tensor_get(s->inputs[index], rows);
    if (length >= 0 && __builtin_mul_overflow(rows, length, &count)) count = -1;
    axis_size inner = first_size(s, index - 1);
    int64_t actual = settle_size(s, inner, count) - inner.excess;
    if (actual < 0 || (actual != count && (length >= 0 || !rows)))
        fail(s, "the values of input '%s' do not make %lld rows of %s", port_of(s, index)->whole_name, (long long)rows,
             port_of(s, index)->whole_type);
    if (s->inputs[index]) return;
    int64_t *splits = create_input(s, index);
    for (int64_t i = 1; i <= rows; i++)
        splits[i] = length >= 0 ? i * length : i == rows ? actual : (int64_t)(erand48(state) * (double)(actual + 1));
    qsort(splits, (size_t)rows + 1, sizeof *splits, compare_splits);
}

/* The ports are the flat values, and then the splits from the inside out. */
static void invent_partitions(session *s, int first, int last, unsigned short state[3]) {
    type_sizes whole = sizes_of_type(s, port_of(s, first)->whole_type);
    for (int index = last, axis = 1; index > first; index--)
        invent_splits(s, index, value_of(whole.axes[axis++]), state);
}

/* The ports are the values, the indices and the dense shape. Each value lies in its own stretch of the elements. */
static void invent_indices(session *s, int first, unsigned short state[3]) {
    const tg_port *port = port_of(s, first);
    type_sizes whole = sizes_of_type(s, port->whole_type);
    const tg_tensor *given = s->inputs[first + 2];
    int64_t *dims = given ? NULL : create_input(s, first + 2), total = 1;
    for (int axis = 0; axis < whole.rank; axis++) {
        int64_t size = settle_size(s, whole.axes[axis], given ? (int64_t)tg_tensor_get(given, axis) : 1);
        if (dims) dims[axis] = size;
        if (__builtin_mul_overflow(total, size, &total)) fail(s, "input '%s' is too large", port->whole_name);
    }
    int64_t count = settle_size(s, first_size(s, first), total > 0);
    if (s->inputs[first + 1]) return;
    if (count > total)
        fail(s, "input '%s' has %lld elements, so it cannot hold %lld values: give its sizes with --size",
             port->whole_name, (long long)total, (long long)count);
    int64_t *indices = create_input(s, first + 1);
    for (int64_t i = 0; i < count; i++) {
        int64_t stretch = total / count, longer = total % count;
        int64_t position = i * stretch + (i < longer ? i : longer) + (int64_t)(erand48(state) * (double)stretch);
        for (int axis = whole.rank - 1; axis >= 0; axis--) {
            int64_t size = value_of(whole.axes[axis]);
            indices[i * whole.rank + axis] = position % size;
            position /= size;
        }
    }
}

void invent_inputs(session *s) {
    collect_sizes(s);
    unsigned short state[3] = {1, 2, 3};
    for (int first = 0, last; first < s->input_count; first = last + 1) {
        const tg_port *port = port_of(s, first);
        for (last = first; is_same_whole(port, port_of(s, last + 1));) last++;
        if (port->whole_type && strncmp(port->whole_type, "sparse ", strlen("sparse ")) == 0)
            invent_indices(s, first, state);
        else if (port->whole_type)
            invent_partitions(s, first, last, state);
        if (s->inputs[first]) continue;
        create_input(s, first);
        randomise(s->inputs[first], state);
    }
}

/* A program with no code tells the ports. */
void invent_inputs_early(session *s) {
    s->program = tg_compile(s->graph, TG_OPTIONS(tg_compile_options, .eager = true));
    if (!s->program) fail(s, "%s", tg_graph_error(s->graph));
    invent_inputs(s);
    tg_program_release(s->program);
    s->program = NULL;
    fix_input_shapes(s);
}
