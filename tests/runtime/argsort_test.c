/* Each way in which the routine sorts, on keys that suit it and keys that do not, against qsort. */
#include <stdlib.h>

#include "runtime/routines/routines.h"
#include "runtime/support.h"
#include "tests/support/test.h"

enum { ROWS = 2, MOST_BLOCKS = 8 };

static const struct {
    int64_t length, count;
} shapes[] = {{1, 1},    {7, 3},     {40, 40},   {41, 41},    {700, 700},     {5000, 999},
              {5000, 1}, {5000, 16}, {5000, 17}, {5000, 625}, {70001, 70001}, {70001, 9000}};

typedef enum spread { EQUAL, FEW, ANY, FALLING, CLUSTERED, SPREAD_COUNT } spread;

static uint64_t make_key(spread kind, int64_t position, uint64_t random) {
    switch (kind) {
    case EQUAL: return UINT64_MAX;
    case FEW: return random % 5 + INT32_MAX - 2;
    case ANY: return random;
    case FALLING: return (uint64_t)(1000000 - position / 2);
    default: return (random % 3) << 62 | random >> 52;
    }
}

typedef struct caller {
    tg_routine_call call;
    void *blocks[MOST_BLOCKS];
    int block_count;
} caller;

static void *scratch(tg_routine_call *call, int64_t size_bytes) {
    caller *c = (caller *)call;
    return c->blocks[c->block_count++] = malloc((size_t)size_bytes);
}

/* Backwards, since items must not depend on one another. */
static bool parallel(tg_routine_call *call, tg_task *task, const void *argument, int64_t items, int64_t item_cycles,
                     int64_t scratch_bytes) {
    (void)call;
    (void)item_cycles;
    void *own = scratch_bytes ? malloc((size_t)scratch_bytes) : NULL;
    for (int64_t item = items - 1; item >= 0; item--) task(argument, item, item + 1, own);
    free(own);
    return true;
}

typedef struct entry {
    uint64_t key;
    int64_t position;
} entry;

static int compare(const void *left, const void *right) {
    const entry *a = left, *b = right;
    if (a->key != b->key) return a->key < b->key ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

START_TEST(agrees_with_qsort) {
    tg_dtype dtype = _i % 2 ? TG_U64 : TG_U32;
    int64_t length = shapes[_i / 2 / SPREAD_COUNT].length, count = shapes[_i / 2 / SPREAD_COUNT].count;
    entry *entries = malloc((size_t)(ROWS * length) * sizeof *entries);
    void *keys = malloc((size_t)(ROWS * length) * tg_dtype_size(dtype));
    int64_t *positions = malloc((size_t)(ROWS * count) * sizeof *positions);
    uint64_t state = (uint64_t)_i;
    for (int64_t i = 0; i < ROWS * length; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        tg_number_store(dtype, keys, i,
                        (tg_number){.u = make_key((spread)(_i / 2 % SPREAD_COUNT), i, state ^ state >> 32)});
        entries[i] = (entry){tg_number_load(dtype, keys, i).u, i % length};
    }
    tg_view input = {keys, (int64_t[]){ROWS, length}, ROWS * length, dtype, 2};
    tg_view output = {positions, (int64_t[]){ROWS, count}, ROWS * count, TG_I64, 2};
    caller c = {.call = {.inputs = &input, .outputs = &output, .scratch = scratch, .parallel = parallel}};
    ck_assert(tg_routine_argsort(&c.call));

    for (int64_t row = 0; row < ROWS; row++) {
        qsort(entries + row * length, (size_t)length, sizeof *entries, compare);
        for (int64_t i = 0; i < count; i++)
            if (positions[row * count + i] != entries[row * length + i].position)
                ck_abort_msg("position %d of row %d is wrong", (int)i, (int)row);
    }
    while (c.block_count) free(c.blocks[--c.block_count]);
    free(positions);
    free(keys);
    free(entries);
}
END_TEST

void add_tests(TCase *tests) { tcase_add_loop_test(tests, agrees_with_qsort, 0, 2 * SPREAD_COUNT * TG_COUNT(shapes)); }
