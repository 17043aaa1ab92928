#include "codegen/cuda/contraction/weights.h"

#include "codegen/cuda/device.h"
#include "codegen/cuda/launch.h"
#include "codegen/emit/aligned.h"
#include "codegen/host/weights.h"

static int chunk_length(const tg_kernel *kernel) {
    return TG_ACCESS_BYTES / (int)tg_dtype_size(tg_right_load(kernel)->dtype);
}

static bool is_aligned_along(tg_sizes *sizes, const tg_kernel *kernel, int axis) {
    tg_conditions needs = {0};
    tg_size index = tg_right_load(kernel)->index;
    return tg_size_stride(sizes, index, axis) && tg_need_runs(sizes, &needs, kernel, index, axis, chunk_length(kernel));
}

/* The tensor cores can turn only 16-bit elements. */
bool tg_cuda_packs_weights(tg_sizes *sizes, const tg_kernel *kernel, const tg_target *target) {
    if (kernel->is_one_launch || !tg_takes_packed_constant(kernel)) return false;
    if (is_aligned_along(sizes, kernel, tg_sweep_axis(kernel))) return false;
    bool is_tf32 = target->allows_tf32 && tg_right_load(kernel)->dtype == TG_F32;
    return is_tf32 || !is_aligned_along(sizes, kernel, kernel->contraction.column_axis);
}

tg_expr tg_cuda_packed_weights(tg_sizes *sizes, const tg_kernel *kernel) {
    int depth_axis = tg_sweep_axis(kernel), column_axis = kernel->contraction.column_axis;
    tg_size depth = kernel->extents[depth_axis],
            column = tg_size_axis(sizes, column_axis, kernel->extents[column_axis]);
    tg_size row = tg_size_mul(sizes, column, tg_size_round_up(sizes, depth, chunk_length(kernel)));
    tg_expr old = tg_right_load(kernel);
    struct tg_expr_node load = {TG_EXPR_LOAD, .dtype = old->dtype, .buffer = old->buffer,
                                .index = tg_size_add(sizes, row, tg_size_axis(sizes, depth_axis, depth))};
    tg_exprs exprs = {.sizes = sizes};
    return tg_expr_cast(&exprs, tg_expr_intern(&exprs, &load), kernel->contraction.right->dtype);
}

tg_tensor *tg_cuda_repack(tg_host *host, const tg_launch *launch, int buffer) {
    const tg_kernel *kernel = launch->kernel;
    const tg_target *target = ((const tg_cuda_emitter *)host->backend)->device->target;
    if (!tg_cuda_packs_weights(host->sizes, kernel, target) || buffer != tg_right_load(kernel)->buffer) return NULL;
    return tg_host_pack_weights(host, launch,
                                (tg_weight_layout){.width = 1, .group = 1, .steps = chunk_length(kernel)});
}
