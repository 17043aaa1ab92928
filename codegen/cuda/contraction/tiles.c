/* Chooses the shape of a tile, and whether blocks also share out the depth. Both follow from the sizes and never from
 * the card, so that the bits do not either. The estimates are for an H100, from its data sheet: none has been measured.
 */
#include "codegen/cuda/contraction/planner.h"

enum { MULTIPROCESSORS = 132, FILLING_BLOCKS = 96 };
/* What one multiprocessor does in a cycle. Tensor cores count a product by the bytes of one factor. */
enum { LOADED_BYTES = 48, STORED_BYTES = 32, FMAS = 128, WARP_PRODUCT_BYTES = 2560, WARPGROUP_PRODUCT_BYTES = 4096 };
/* In cycles: the least for a step, which waits for memory; a further launch; and its wait for each part. */
enum { STEP_LATENCY = 300, LAUNCH_LATENCY = 4000, PART_LATENCY = 150 };
enum { FEWEST_STEPS_IN_PART = 4, MOST_PARTS = 64 };

/* Each lists first those that serve without estimates, from large to small. The smallest are for products that cannot
 * fill the card, so they put more threads on each sum. */
typedef struct tile_family {
    int plain_count, count;
    tg_tile_shape shapes[6];
} tile_family;

/* clang-format off */
static const tile_family narrow_tiles = {3, 5, {
    {{128, 64}, {16, 8}, 1, 64}, {{64, 64}, {16, 8}, 1, 64}, {{32, 32}, {8, 8}, 4, 256},
    {{128, 128}, {16, 8}, 1, 64}, {{8, 64}, {1, 16}, 8, 256}}};
static const tile_family wide_tiles = {2, 2, {
    {{64, 64}, {16, 8}, 1, 64}, {{32, 32}, {8, 8}, 4, 256}}};
static const tile_family direct_warp_tiles = {3, 5, {
    {{128, 128}, {2, 2}, 1, 128}, {{64, 64}, {2, 2}, 1, 128}, {{32, 32}, {2, 2}, 1, 256},
    {{128, 64}, {2, 2}, 1, 128}, {{16, 64}, {1, 4}, 1, 256}}};
/* These leave registers for the operands that are on their way. */
static const tile_family fetched_warp_tiles = {2, 2, {
    {{128, 128}, {2, 4}, 1, 64}, {{64, 64}, {2, 2}, 1, 64}}};
/* With the first operand's lines first. */
static const tile_family warpgroup_tiles = {0, 6, {
    {{128, 256}, {2, 1}, 1, 128}, {{128, 192}, {2, 1}, 1, 128}, {{128, 128}, {2, 1}, 1, 128},
    {{128, 64}, {2, 1}, 1, 128}, {{64, 128}, {1, 1}, 1, 128}, {{64, 64}, {1, 1}, 1, 128}}};
/* clang-format on */

static const tile_family *family_for(const tg_contraction_plan *plan) {
    if (plan->by == TG_BY_THREADS) return plan->element_bytes == 4 ? &narrow_tiles : &wide_tiles;
    if (plan->by == TG_BY_WARPGROUPS) return &warpgroup_tiles;
    return tg_is_direct(plan) ? &direct_warp_tiles : &fetched_warp_tiles;
}

static tg_tile_shape shape_at(const tg_planner *p, int number) {
    tg_tile_shape listed = family_for(&p->plan)->shapes[number], shape = listed;
    for (int side = 0; side < TG_SIDES; side++) {
        shape.lines[side] = listed.lines[side ^ p->plan.first_side];
        shape.parts[side] = listed.parts[side ^ p->plan.first_side];
    }
    return shape;
}

static tg_size lines_of(const tg_planner *p, int side) {
    return tg_line_count(p->sizes, p->kernel, p->plan.operands[side].axis);
}

static tg_size batch_of(const tg_planner *p) {
    tg_size batch = tg_size_constant(p->sizes, 1);
    for (int axis = 0; axis < p->kernel->parallel_count; axis++)
        if (!tg_varies_along(tg_matrix_axes(p->kernel), axis))
            batch = tg_size_mul(p->sizes, batch, p->kernel->extents[axis]);
    return batch;
}

tg_size tg_count_tiles(const tg_planner *p, const tg_tile_shape *shape) {
    tg_sizes *sizes = p->sizes;
    tg_size tiles = batch_of(p);
    for (int side = 0; side < TG_SIDES; side++)
        tiles = tg_size_mul(sizes, tiles,
                            tg_size_ceil_div(sizes, lines_of(p, side), tg_size_constant(sizes, shape->lines[side])));
    return tiles;
}

/* ---- Estimates ---- */

static int depth_of_step(const tg_planner *p, const tg_tile_shape *shape) {
    return shape->depth_bytes / p->plan.element_bytes;
}

/* Threads also spend an instruction's time on each factor that they read. */
static int multiplying_cycles(const tg_planner *p, const tg_tile_shape *shape) {
    if (p->plan.by != TG_BY_THREADS)
        return tg_tile_area(shape) * shape->depth_bytes /
               (p->plan.by == TG_BY_WARPS ? WARP_PRODUCT_BYTES : WARPGROUP_PRODUCT_BYTES);
    int factors = shape->lines[TG_LEFT] * shape->parts[TG_RIGHT] + shape->lines[TG_RIGHT] * shape->parts[TG_LEFT];
    return (tg_tile_area(shape) + factors) * depth_of_step(p, shape) / FMAS;
}

static int64_t step_cycles(const tg_planner *p, const tg_tile_shape *shape) {
    int64_t lines = 0;
    for (int side = 0; side < TG_SIDES; side++) lines += tg_min(shape->lines[side], lines_of(p, side)->highest);
    return tg_max(multiplying_cycles(p, shape), lines * shape->depth_bytes / LOADED_BYTES);
}

/* As many as fill the card, if the depth alone would take much longer than a second launch. */
tg_depth_split tg_split_depth(const tg_planner *p, const tg_tile_shape *shape, tg_size tiles, tg_size depth) {
    tg_sizes *sizes = p->sizes;
    int64_t step = depth_of_step(p, shape), slots = (int64_t)MULTIPROCESSORS * (p->plan.by == TG_BY_WARPGROUPS ? 1 : 2);
    int64_t worthwhile_steps = 3 * LAUNCH_LATENCY / tg_max(step_cycles(p, shape), STEP_LATENCY) + 1;
    tg_size one = tg_size_constant(sizes, 1);
    tg_size steps = tg_size_ceil_div(sizes, tg_size_max(sizes, depth, one), tg_size_constant(sizes, step));
    tg_size parts = tg_size_div(sizes, tg_size_constant(sizes, slots), tg_size_max(sizes, tiles, one));
    parts = tg_size_min(sizes, parts, tg_size_div(sizes, steps, tg_size_constant(sizes, FEWEST_STEPS_IN_PART)));
    tg_size most = tg_size_mul(
        sizes, tg_size_min(sizes, tg_size_div(sizes, steps, tg_size_constant(sizes, worthwhile_steps)), one),
        tg_size_constant(sizes, MOST_PARTS));
    parts = tg_size_max(sizes, tg_size_min(sizes, parts, most), one);
    if (parts->highest == 1) return (tg_depth_split){.parts = one};
    tg_size share = tg_size_max(sizes, tg_size_ceil_div(sizes, steps, parts), one);
    return (tg_depth_split){.parts = tg_size_ceil_div(sizes, steps, share),
                            .share = tg_size_mul(sizes, share, tg_size_constant(sizes, step))};
}

/* What stands for sizes that are not known. */
typedef struct guess {
    int64_t batch, lines, depth;
} guess;

static const guess large_guess = {64, 16384, 1024}, middling_guess = {4, 512, 1024}, small_guess = {1, 128, 1024};

/* No estimate needs more, and products of such stay in range. */
static int64_t guessed(tg_size size, int64_t likely) {
    enum { AMPLE = 1 << 18 };
    return tg_max(1, tg_min(tg_min(tg_max(likely, size->lowest), size->highest), AMPLE));
}

static int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

static double estimate_cycles(const tg_planner *p, const tg_tile_shape *shape, const guess *g) {
    int64_t tiles = guessed(batch_of(p), g->batch), parts = 1;
    int64_t depth = guessed(p->kernel->extents[tg_sweep_axis(p->kernel)], g->depth);
    for (int side = 0; side < TG_SIDES; side++)
        tiles *= divide_up(guessed(lines_of(p, side), g->lines), shape->lines[side]);
    if (tg_tries(p->target->experiments, TG_TRY_SPLIT_K))
        parts =
            tg_split_depth(p, shape, tg_size_constant(p->sizes, tiles), tg_size_constant(p->sizes, depth)).parts->value;
    double waves = (double)divide_up(tiles * parts, MULTIPROCESSORS);
    double steps = (double)divide_up(depth, depth_of_step(p, shape) * parts);
    double step = waves * (double)step_cycles(p, shape);
    double tails = waves * tg_tile_area(shape) * p->plan.element_bytes / STORED_BYTES;
    return steps * (step > STEP_LATENCY ? step : STEP_LATENCY) + tails +
           (double)(parts > 1 ? LAUNCH_LATENCY + parts * PART_LATENCY : 0);
}

static tg_tile_choice quickest(const tg_planner *p, const guess *g) {
    tg_tile_shape best = shape_at(p, 0);
    for (int i = 1; i < family_for(&p->plan)->count; i++) {
        tg_tile_shape shape = shape_at(p, i);
        if (estimate_cycles(p, &shape, g) < estimate_cycles(p, &best, g)) best = shape;
    }
    return (tg_tile_choice){p, best, .may_split = true};
}

/* ---- Choosing ---- */

/* A tile suits a product that fills more than half of it each way, and has enough of them. */
static tg_conditions needs_of_tile(const tg_planner *p, const tg_tile_shape *shape, int64_t fewest,
                                   bool only_symbolic) {
    tg_sizes *sizes = p->sizes;
    tg_conditions needs = {0};
    for (int side = 0; side < TG_SIDES; side++)
        if (!only_symbolic || !tg_size_is_constant(lines_of(p, side)))
            tg_need_at_most(sizes, &needs, tg_size_constant(sizes, shape->lines[side] / 2 + 1), lines_of(p, side));
    tg_need_at_most(sizes, &needs, tg_size_constant(sizes, fewest), tg_count_tiles(p, shape));
    return needs;
}

static double cycles_for_each_product(const tg_tile_choice *c) {
    return (double)step_cycles(c->planner, &c->shape) / tg_tile_area(&c->shape) / depth_of_step(c->planner, &c->shape);
}

static int choose_by_estimates(tg_tile_choice out_choices[2], const tg_planner *best, const tg_planner *plain) {
    tg_tile_choice large = quickest(best, &large_guess),
                   small = quickest(best->conditions.count ? plain : best, &small_guess);
    if (best->outlook == TG_CERTAIN) large = small = quickest(best, &middling_guess);
    out_choices[0] = large;
    bool are_alike = large.planner == small.planner && large.shape.lines[TG_LEFT] == small.shape.lines[TG_LEFT] &&
                     large.shape.lines[TG_RIGHT] == small.shape.lines[TG_RIGHT];
    if (are_alike) return 1;
    if (!tg_size_is_constant(tg_count_tiles(best, &large.shape))) {
        out_choices[0].may_split = false;
        if (best->outlook == TG_PACKING) return 1;
        /* From here, one wave of large tiles takes less time than small ones on the whole card. */
        double fewest = MULTIPROCESSORS * cycles_for_each_product(&large) / cycles_for_each_product(&small);
        out_choices[0].conditions =
            needs_of_tile(best, &large.shape, tg_min((int64_t)fewest + 1, MULTIPROCESSORS), true);
    }
    out_choices[1] = small;
    return 2;
}

/* The largest tile that is sure to suit. Before it, unless the planner must be certain, comes the largest that may. */
static int choose_by_filling(tg_tile_choice out_choices[2], const tg_planner *p) {
    int count = 0, i = 0;
    for (; i < family_for(&p->plan)->plain_count - 1; i++) {
        tg_tile_shape shape = shape_at(p, i);
        tg_conditions needs = needs_of_tile(p, &shape, FILLING_BLOCKS, false);
        if (needs.count == 0) break;
        if (count || p->outlook == TG_CERTAIN || !tg_could_hold(&needs)) continue;
        out_choices[count++] = (tg_tile_choice){p, shape, false, needs};
    }
    out_choices[count++] = (tg_tile_choice){p, shape_at(p, i), .may_split = true};
    return count;
}

bool tg_estimates_tiles(const tg_planner *p) {
    return p->plan.by == TG_BY_WARPGROUPS || tg_tries(p->target->experiments, TG_TRY_TILES);
}

int tg_choose_tiles(tg_tile_choice out_choices[2], const tg_planner *best, const tg_planner *plain) {
    return tg_estimates_tiles(best) ? choose_by_estimates(out_choices, best, plain)
                                    : choose_by_filling(out_choices, best);
}
