/* The shape of a sort's items and launches, and the schedule of an argsort. */
#include "codegen/cuda/sort/items.h"
#include "codegen/cuda/thread.h"

enum { NARROW_BITS = 32, WIDEST_BITS = 128 };

/* A size such as n - 1 has bounds that no key can reach. */
static int64_t as_key(int64_t bound) { return tg_min(tg_max(bound, 0), UINT32_MAX); }

/* The longest line that is merged whatever the sizes turn out to be, and the longest that is for some of them. */
static int64_t always_merged(const tg_sort *sort) { return tg_longest_merged(sort, as_key(sort->highest_key->lowest)); }
static int64_t ever_merged(const tg_sort *sort) { return tg_longest_merged(sort, as_key(sort->highest_key->highest)); }

/* The narrowest that holds a key and a position. Wider ones give each a half. */
static void choose_items(tg_sort *sort) {
    int room = sort->highest_key ? __builtin_clz((uint32_t)as_key(sort->highest_key->highest) | 1) : 0;
    bool is_narrow = room > 0 && sort->length->highest <= INT64_C(1) << room;
    sort->item_bits = is_narrow ? NARROW_BITS : sort->highest_key ? 2 * NARROW_BITS : WIDEST_BITS;
    sort->position_bits = is_narrow ? room : sort->item_bits / 2;
}

/* A larger tile saves a launch, but one of the widest items would not fit in every card's shared memory. */
static void choose_tiles(tg_sort *sort) {
    int64_t longest = sort->length->highest;
    bool is_large = longest > TG_BLOCK_THREADS * TG_LONGEST_CHUNK && sort->item_bits < WIDEST_BITS;
    sort->chunk = (int)tg_min(longest | 1, TG_LONGEST_CHUNK);
    sort->threads = is_large ? 2 * TG_BLOCK_THREADS : TG_BLOCK_THREADS;
    sort->tile = sort->threads * sort->chunk;
    sort->may_select =
        tg_may_span_tiles(sort) && sort->count != sort->length && sort->count->lowest <= tg_most_selected(sort);
    sort->may_deal = sort->highest_key && sort->count == sort->length && longest > always_merged(sort);
}

static tg_size if_at_most(tg_sizes *sizes, tg_size size, int64_t limit, tg_size then, tg_size otherwise) {
    tg_size excess = tg_size_sub(sizes, size, tg_size_constant(sizes, limit));
    return tg_size_select(sizes, tg_size_max(sizes, excess, tg_size_constant(sizes, 0)), then, otherwise);
}

static void add_scratch(tg_sizes *sizes, tg_sort *sort, tg_cuda_variant *variant) {
    tg_size zero = tg_size_constant(sizes, 0);
    sort->pitch = sort->length;
    if (sort->may_select) {
        tg_size tiles = tg_size_ceil_div(sizes, sort->length, tg_size_constant(sizes, sort->tile));
        tg_size kept = tg_size_mul(sizes, tiles, sort->count);
        sort->pitch = if_at_most(sizes, sort->count, tg_most_selected(sort), kept, sort->length);
    }
    tg_size bytes = tg_size_mul(sizes, sort->lines, sort->pitch);
    bytes = tg_size_mul(sizes, bytes, tg_size_constant(sizes, 2 * sort->item_bits / 8));
    if (sort->positions) bytes = if_at_most(sizes, sort->length, sort->tile, zero, bytes);
    TG_PUSH(sizes->arena, &variant->scratch, (tg_cuda_scratch){TG_U8, .elements = bytes});
    if (!sort->may_deal) return;
    tg_size words = if_at_most(sizes, sort->length, always_merged(sort), zero, tg_tally_words(sizes, sort));
    TG_PUSH(sizes->arena, &variant->scratch, (tg_cuda_scratch){TG_U32, .elements = words});
}

/* Leaves out those that no sizes would need. */
static tg_cuda_variant chain_launches(tg_arena *arena, const tg_sort *sort, const tg_cuda_variant *next) {
    if (sort->may_deal) {
        tg_cuda_variant digits = tg_sort_digits(arena, sort, next);
        if (sort->length->lowest > ever_merged(sort)) return digits;
        next = tg_arena_copy(arena, &digits, sizeof digits);
    }
    if (tg_may_span_tiles(sort) && sort->count->highest > tg_most_selected(sort)) {
        tg_cuda_variant merges = tg_sort_merges(sort, next);
        next = tg_arena_copy(arena, &merges, sizeof merges);
    }
    return tg_sort_tiles(sort, next);
}

tg_cuda_variant tg_plan_sort(tg_sizes *sizes, const tg_kernel *kernel, tg_sort *sort, const tg_cuda_variant *next) {
    choose_items(sort);
    choose_tiles(sort);
    sort->scratch = kernel->buffers.count;
    sort->lines = tg_kernel_volume(sizes, kernel, sort->line_axes);
    tg_cuda_variant variant = chain_launches(sizes->arena, sort, next);
    if (tg_may_span_tiles(sort) || !sort->positions) add_scratch(sizes, sort, &variant);
    return variant;
}

LLVMValueRef tg_sorted_items(tg_point *root, const tg_sort *sort) {
    return tg_line_items(root, sort, tg_i64(root->frame->e, 0), tg_count_merges(root, sort));
}

static LLVMValueRef emit_key(tg_point *point) {
    return tg_emit_expr(point, tg_kernel_sort(point->frame->kernel)->in[0]);
}

void tg_cuda_sort(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel, const tg_target *target) {
    (void)target;
    tg_expr positions = tg_kernel_sort(kernel);
    tg_dtype key = positions->in[0]->dtype;
    bool has_places = positions->in[1]->axes;
    tg_sort *sort = TG_NEW(sizes->arena, tg_sort, 1);
    *sort = (tg_sort){.line_axes = kernel->parallel_count - has_places,
                      .length = kernel->extents[tg_sweep_axis(kernel)],
                      .count = has_places ? kernel->extents[kernel->parallel_count - 1] : tg_size_constant(sizes, 1),
                      .highest_key = key == TG_U64 ? NULL : tg_size_constant(sizes, tg_number_highest(key).i),
                      .emit_key = emit_key,
                      .positions = positions};
    TG_PUSH(sizes->arena, variants, tg_plan_sort(sizes, kernel, sort, NULL));
}
