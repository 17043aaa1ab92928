/* Picks among the scatter schedules, by the combiner when compiling and by the number of updates when running. */
#include "codegen/cuda/scatter/updates.h"
#include "codegen/cuda/thread.h"

typedef tg_cuda_variant scatter_schedule(tg_sizes *sizes, const tg_kernel *kernel, int lanes);

static void add_variants(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel,
                         scatter_schedule *schedule) {
    int axis = kernel->parallel_count - 1;
    if (axis != TG_NO_AXIS) {
        tg_cuda_variant vector = schedule(sizes, kernel, tg_lanes_along(kernel, axis));
        tg_conditions aligned = {0};
        tg_need_aligned_kernel(sizes, &aligned, kernel, axis, tg_lanes_along(kernel, axis));
        tg_need_all(sizes, &vector.conditions, &aligned);
        TG_PUSH(sizes->arena, variants, vector);
        if (aligned.count == 0) return;
    }
    TG_PUSH(sizes->arena, variants, schedule(sizes, kernel, 0));
}

void tg_cuda_unsorted_scatter(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel,
                              const tg_target *target) {
    (void)target;
    if (tg_scatter_by_atomics(variants, sizes, kernel)) return;
    add_variants(variants, sizes, kernel, tg_scatter_few);
    add_variants(variants, sizes, kernel,
                 tg_kernel_update(kernel)->op == TG_REPLACE ? tg_scatter_latest : tg_scatter_runs);
}
