/* wgmma.mma_async: 64 rows of A by up to 256 columns of B, over 32 bytes of depth. Each warp has 16 of the rows, in the
 * layout of mma.sync. A line is a row of A or a column of B. */
#include "tests/cuda_standin/asynchrony.h"
#include "tests/cuda_standin/floats.h"

enum { ROWS = 64, MAX_COLUMNS = 256, MAX_DEPTH = 16, CORE_LINES = 8, A_REGISTERS = 4 };

/* The operands after the accumulators, whose number is the width, and A. The mode says that A is in registers, and then
 * it has no transpose. TF32 has none at all. */
enum { B_DESCRIPTOR, ADDS, SCALE_A, SCALE_B, FIRST_TRANSPOSE };

typedef struct {
    const instruction *i;
    const warp *w; /* the group's first */
    shared_use use;
    int depth;
} product;

static int after_a(const instruction *i, int k) { return (i->mode ? A_REGISTERS : 1) + k; }

static uint64_t uniform_operand(const product *p, int k) {
    uint64_t value = low_bits(get(p->i, p->w, k, 0), p->i->bits[k]);
    for (int t = 0; t < WARPGROUP_WARPS * WARP; t++)
        if (low_bits(get(p->i, p->w + t / WARP, k, t % WARP), p->i->bits[k]) != value)
            fault(p->i, p->w, t, LAUNCH_FAILED, "the threads of the warpgroup give this wgmma different operands");
    return value;
}

typedef struct {
    uint32_t start, leading, stride, span; /* bytes */
} descriptor;

static descriptor read_descriptor(const product *p, int k) {
    static const uint32_t spans[] = {CHUNK_BYTES, 128, 64, 32};
    uint64_t bits = uniform_operand(p, k);
    if (bits & ~UINT64_C(0xc0003fff3fff3fff))
        fault(p->i, p->w, 0, LAUNCH_FAILED,
              "descriptor 0x%llx has reserved bits, or a base offset, which is not modelled", (unsigned long long)bits);
    return (descriptor){(bits & 0x3fff) << 4, (bits >> 16 & 0x3fff) << 4, (bits >> 32 & 0x3fff) << 4,
                        spans[bits >> 62]};
}

/* Where the n-th 16 bytes of a line lie, if its depth is contiguous. */
static uint32_t along_depth(descriptor d, int line, int n) {
    uint32_t step = d.span == CHUNK_BYTES ? d.leading : CHUNK_BYTES;
    return d.start + line / CORE_LINES * d.stride + line % CORE_LINES * d.span + n * step;
}

/* Where the n-th 8 lines lie at one depth, if the lines are contiguous. Without a swizzle the offsets trade roles. */
static uint32_t across_lines(descriptor d, int n, int k) {
    uint32_t across = d.span == CHUNK_BYTES ? d.stride : d.leading, down = d.span == CHUNK_BYTES ? d.leading : d.stride;
    uint32_t offset = n * CHUNK_BYTES;
    return d.start + offset / d.span * across + offset % d.span + k / CORE_LINES * down + k % CORE_LINES * d.span;
}

static void read_chunk(const product *p, descriptor d, uint32_t plain_address, float *values) {
    uint32_t address = swizzled(plain_address, d.span);
    memory_access a = {.space = SHARED, .bytes = CHUNK_BYTES, .kind = READ};
    const uint8_t *chunk = locate_range(p->i, p->w, 0, a, SHARED_WINDOW + address, CHUNK_BYTES);
    note_use(p->i, p->w, 0, p->use, address, CHUNK_BYTES);
    widen_operands(chunk, CHUNK_BYTES / 4, p->i->source, values);
}

static void read_shared(const product *p, descriptor d, bool transposed, int lines, float (*values)[MAX_DEPTH]) {
    if (d.span > CHUNK_BYTES && swizzled(d.start, d.span) != d.start)
        fault(p->i, p->w, 0, LAUNCH_FAILED, "the matrix at 0x%x does not start in the first row of its swizzle",
              d.start);
    if (!transposed) {
        for (int line = 0; line < lines; line++)
            for (int n = 0; n < 2; n++) read_chunk(p, d, along_depth(d, line, n), values[line] + n * p->depth / 2);
        return;
    }
    for (int n = 0; n < lines / CORE_LINES; n++)
        for (int k = 0; k < p->depth; k++) {
            float chunk[CORE_LINES];
            read_chunk(p, d, across_lines(d, n, k), chunk);
            for (int line = 0; line < CORE_LINES; line++) values[n * CORE_LINES + line][k] = chunk[line];
        }
}

static void read_registers(const product *p, float (*values)[MAX_DEPTH]) {
    int half = p->depth / 2;
    for (int n = 0; n < WARPGROUP_WARPS; n++)
        for (int r = 0; r < A_REGISTERS; r++) {
            float tile[2 * WARP];
            claim_register(p->i, p->w + n, p->i->at[r], p->use.time, false);
            widen_operands(operand(p->i, p->w + n, r), WARP, p->i->source, tile);
            for (int row = 0; row < CORE_LINES; row++)
                memcpy(&values[16 * n + r % 2 * CORE_LINES + row][r / 2 * half], tile + row * half,
                       half * sizeof *tile);
        }
}

/* Any of the warps may start first, so only what all of them know counts. */
static const uint32_t *common_knowledge(const warp *first) {
    const asynchrony *a = first->block->asynchrony;
    uint32_t *common = memcpy(a->scratch_clock, first->clock, 2 * sizeof *common * a->agents);
    for (int n = 1; n < WARPGROUP_WARPS; n++) {
        const uint32_t *own = first[n].clock;
        for (size_t k = 0, count = 2 * a->agents; k < count; k++) common[k] = own[k] < common[k] ? own[k] : common[k];
    }
    return common;
}

/* The four columns that one accumulator holds of a row. */
typedef double quad __attribute__((vector_size(4 * sizeof(double))));

static void accumulate(float *d, bool adds, int depth, const double (*a)[MAX_DEPTH], const quad *b) {
    union {
        quad rows[CORE_LINES];
        double lanes[WARP];
    } sums;
    quad rows[CORE_LINES];
    for (int lane = 0; lane < WARP; lane++) sums.lanes[lane] = adds ? d[lane] : 0;
    for (int row = 0; row < CORE_LINES; row++) rows[row] = sums.rows[row];
    for (int k = 0; k < depth; k++)
        for (int row = 0; row < CORE_LINES; row++) rows[row] += a[row][k] * b[k];
    for (int row = 0; row < CORE_LINES; row++) sums.rows[row] = rows[row];
#pragma GCC unroll 1
    for (int lane = 0; lane < WARP; lane++) d[lane] = f32_of(truncated(sums.lanes[lane]));
}

static void multiply(const product *p, float (*a)[MAX_DEPTH], float (*b)[MAX_DEPTH]) {
    const instruction *i = p->i;
    const uint32_t *places = p->w->block->launch->kernel->accumulators + i->first_accumulator;
    bool adds = uniform_operand(p, after_a(i, ADDS));
    double scale = (int32_t)get(i, p->w, after_a(i, SCALE_A), 0) * (int32_t)get(i, p->w, after_a(i, SCALE_B), 0);
    double rows[ROWS][MAX_DEPTH];
    for (int row = 0; row < ROWS; row++)
        for (int k = 0; k < p->depth; k++) rows[row][k] = scale * a[row][k];
    for (int pair = 0; pair < i->width / 2; pair++) {
        int column = pair / 2 * 8 + pair % 2;
        quad columns[MAX_DEPTH];
        for (int k = 0; k < p->depth; k++)
            columns[k] = (quad){b[column][k], b[column + 2][k], b[column + 4][k], b[column + 6][k]};
        for (int eighth = 0; eighth < ROWS / CORE_LINES; eighth++) {
            const warp *w = p->w + eighth / 2;
            uint32_t place = places[pair / 2 * 4 + eighth % 2 * 2 + pair % 2];
            claim_register(i, w, place, p->use.time, true);
            accumulate((float *)(w->registers + place), adds, p->depth,
                       (const double(*)[MAX_DEPTH])rows + eighth * CORE_LINES, columns);
        }
    }
}

void multiply_in_warpgroup(const instruction *i, warp *w, lanes active) {
    (void)active;
    const warp *first = gather_warpgroup(i, w);
    if (!first) return;
    warpgroup *g = warpgroup_of(w);
    uint32_t group = join_group(&g->groups, i);
    g->issue_times[group % REMEMBERED_GROUPS] = w->block->now++;
    shared_use use = {FIRST_WARPGROUP + w->number / WARPGROUP_WARPS, 1, group, false, true, common_knowledge(first)};
    bool has_halves = i->source.kind != TENSOR_FLOAT;
    product p = {i, first, use, has_halves ? MAX_DEPTH : MAX_DEPTH / 2};
    float a[ROWS][MAX_DEPTH], b[MAX_COLUMNS][MAX_DEPTH];
    if (i->mode)
        read_registers(&p, a);
    else
        read_shared(&p, read_descriptor(&p, 0), has_halves && get(i, w, after_a(i, FIRST_TRANSPOSE), 0), ROWS, a);
    read_shared(&p, read_descriptor(&p, after_a(i, B_DESCRIPTOR)), has_halves && get(i, w, i->operand_count - 1, 0),
                2 * i->width, b);
    multiply(&p, a, b);
}

bool decode_wgmma(opcode *o, instruction *i) {
    if (!accept(o, "wgmma.mma_async.sync.aligned")) return false;
    type t = i->source;
    bool has_halves = is_float(t) && t.bits == 16;
    int accumulators = o->widths[0];
    char shape[32];
    snprintf(shape, sizeof shape, "m64n%dk%d", 2 * accumulators, has_halves ? MAX_DEPTH : MAX_DEPTH / 2);
    if (!accept(o, shape) || accumulators % 4 || accumulators > MAX_ACCUMULATORS || o->type_count != 3) return false;
    if (!is_f32(i->type) || memcmp(&t, &o->types[2], sizeof t) != 0 || (!has_halves && t.kind != TENSOR_FLOAT))
        return false;
    o->needs_sm_90a = o->is_asynchronous = true;
    i->flow = COLLECTIVE;
    i->width = accumulators;
    i->mode = o->widths[1] == A_REGISTERS;
    const char *transposes = !has_halves ? "" : i->mode ? "u" : "uu";
    return decoded(o, i, multiply_in_warpgroup, "D%sqpuu%s", i->mode ? "4u" : "q", transposes);
}
