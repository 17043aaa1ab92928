/* What a warp does as one: shuffles, votes, and the tensor cores' loads and products.
 * In a fragment of a matrix, a group of four lanes holds a row, or for B a column. */
#include "tests/cuda_standin/floats.h"

enum { UP, DOWN, BUTTERFLY, INDEXED };

/* Returns a negative number if the source is beyond the lane's segment. */
static int shuffle_source(int mode, int lane, int b, uint32_t c) {
    int segment = (int)(c >> 8 & 31), first = lane & segment, bound = first | ((int)(c & 31) & ~segment);
    if (mode == UP) return lane - b >= bound ? lane - b : -1;
    int source = mode == DOWN ? lane + b : mode == BUTTERFLY ? lane ^ b : first | (b & ~segment);
    return source <= bound ? source : -1;
}

static void shuffle(const instruction *i, warp *w, lanes active) {
    const uint32_t *a = operand(i, w, 1), *b = operand(i, w, 2), *c = operand(i, w, 3), *masks = operand(i, w, 4);
    uint32_t values[WARP], in_range[WARP];
    for (int lane = 0; lane < WARP; lane++) {
        int source = shuffle_source(i->mode, lane, (int)(b[lane] & 31), c[lane]);
        in_range[lane] = source >= 0;
        values[lane] = source < 0 ? a[lane] : (masks[lane] & active) >> source & 1 ? a[source] : UINT32_MAX;
    }
    commit(operand(i, w, 0), values, sizeof *values, active);
    if (i->second_result) commit(w->registers + i->second_result, in_range, sizeof *in_range, active);
}

enum { ALL, ANY, UNIFORM, BALLOT };

static void vote(const instruction *i, warp *w, lanes active) {
    lanes ayes = true_lanes(operand(i, w, 1)) ^ -(lanes)(i->negated >> 1 & 1);
    EACH_LANE(lane, active) {
        lanes voters = (lanes)get(i, w, 2, lane) & active, votes = ayes & voters;
        const uint32_t outcomes[] = {votes == voters, votes != 0, !votes || votes == voters, votes};
        set(i, w, 0, lane, outcomes[i->mode]);
    }
}

static void active_mask(const instruction *i, warp *w, lanes active) {
    EACH_LANE(lane, active) set(i, w, 0, lane, active);
}

static void elect(const instruction *i, warp *w, lanes active) {
    int leader = __builtin_ctz(active);
    EACH_LANE(lane, active) {
        set(i, w, 0, lane, leader);
        ((uint32_t *)(w->registers + i->second_result))[lane] = lane == leader;
    }
}

/* Each run of eight lanes gives the rows of one 8x8 matrix. The mode says to transpose. */
static void load_matrices(const instruction *i, warp *w, lanes active) {
    uint8_t *rows[WARP];
    lanes givers = active & (lanes)low_bits(ALL_LANES, 8 * i->width);
    locate(i, w, givers, (memory_access){i->width, i->displacement[0], i->space, 16, READ}, rows);
    for (int m = 0; m < i->width; m++) {
        uint16_t(*fragment)[8] = operand(i, w, m);
        for (int r = 0; r < 8; r++) {
            const uint16_t *row = (const uint16_t *)rows[8 * m + r];
            if (!i->mode)
                memcpy(fragment[r], row, sizeof fragment[r]);
            else
                for (int c = 0; c < 8; c++) fragment[c][r] = row[c];
        }
    }
}

static void store_matrices(const instruction *i, warp *w, lanes active) {
    uint8_t *rows[WARP];
    lanes givers = active & (lanes)low_bits(ALL_LANES, 8 * i->width);
    locate(i, w, givers, (memory_access){0, i->displacement[0], i->space, 16, WRITE}, rows);
    for (int m = 0; m < i->width; m++) {
        const uint16_t(*fragment)[8] = operand(i, w, 1 + m);
        for (int r = 0; r < 8; r++)
            for (int c = 0; c < 8; c++) ((uint16_t *)rows[8 * m + r])[c] = i->mode ? fragment[c][r] : fragment[r][c];
    }
}

enum { M = 16, N = 8, MAX_K = 16, ACCUMULATORS = 4 };

/* A register is a tile of 8 rows, of 8 halves or 4 TF32s each.
 * The width is B's number of registers. A has twice as many: the upper and the lower rows in turn. */
static void multiply_matrices(const instruction *i, warp *w, lanes active) {
    (void)active;
    int first_a = ACCUMULATORS, first_b = first_a + 2 * i->width, first_c = first_b + i->width;
    int depth = i->source.kind == TENSOR_FLOAT ? 4 : 8;
    double sums[M][N], b[MAX_K][N];
    float tile[2 * WARP];
    for (int r = 0; r < ACCUMULATORS; r++) {
        const float *c = operand(i, w, first_c + r);
        for (int lane = 0; lane < WARP; lane++) sums[r / 2 * 8 + lane / 4][lane % 4 * 2 + r % 2] = c[lane];
    }
    for (int r = 0; r < i->width; r++) {
        widen_operands(operand(i, w, first_b + r), WARP, i->source, tile);
        for (int k = 0; k < depth; k++)
            for (int n = 0; n < N; n++) b[r * depth + k][n] = tile[n * depth + k];
    }
    for (int r = 0; r < 2 * i->width; r++) {
        widen_operands(operand(i, w, first_a + r), WARP, i->source, tile);
        for (int k = 0; k < depth; k++)
            for (int m = 0; m < 8; m++) {
                double a = tile[m * depth + k];
#pragma GCC unroll 1
                for (int n = 0; n < N; n++) sums[r % 2 * 8 + m][n] += a * b[r / 2 * depth + k][n];
            }
    }
    for (int r = 0; r < ACCUMULATORS; r++) {
        uint32_t *d = operand(i, w, r);
        for (int lane = 0; lane < WARP; lane++) d[lane] = truncated(sums[r / 2 * 8 + lane / 4][lane % 4 * 2 + r % 2]);
    }
}

static bool decode_product(opcode *o, instruction *i) {
    int shape = accept_one(o, "m16n8k4 m16n8k8 m16n8k16");
    type t = i->source;
    if (shape < 0 || o->type_count != 4 || !is_f32(o->types[0]) || !is_f32(o->types[3])) return false;
    if (memcmp(&t, &o->types[2], sizeof t) != 0 || (t.kind != TENSOR_FLOAT && !(is_float(t) && t.bits == 16)))
        return false;
    i->width = (4 << shape) * t.bits / 128;
    need_sm(o, t.kind == FLOAT && i->width == 1 ? 75 : 80);
    return (i->width == 1 || i->width == 2) && decoded(o, i, multiply_matrices, "4u%du%du4u", 2 * i->width, i->width);
}

bool decode_collective(opcode *o, instruction *i) {
    if (accept(o, "activemask")) return decoded(o, i, active_mask, "u");
    i->flow = COLLECTIVE;
    if (accept(o, "mma.sync.aligned.row.col"))
        return strcmp(o->words[o->word_count - 1], "col") == 0 && decode_product(o, i);
    if (accept(o, "elect.sync")) {
        need_sm(o, 90);
        i->has_members = true;
        return i->second_result && decoded(o, i, elect, "uu");
    }
    bool stores = accept(o, "stmatrix.sync.aligned.m8n8");
    if (stores || accept(o, "ldmatrix.sync.aligned.m8n8")) {
        int count = accept_one(o, "x1 x2 x4");
        if (count < 0 || i->type.bits != 16) return false;
        i->width = 1 << count;
        i->mode = accept(o, "trans");
        i->space = accept_one(o, "shared shared::cta") >= 0 ? SHARED : GENERIC;
        if (stores) need_sm(o, 90);
        return stores ? decoded(o, i, store_matrices, "a%du", i->width)
                      : decoded(o, i, load_matrices, "%dua", i->width);
    }
    int which = accept_one(o, "shfl.sync vote.sync");
    if (which < 0) return false;
    int mode = accept_one(o, which ? "all any uni ballot" : "up down bfly idx");
    i->mode = mode;
    i->has_members = true;
    return mode >= 0 && (which ? decoded(o, i, vote, "tpu") : decoded(o, i, shuffle, "uuuuu"));
}
