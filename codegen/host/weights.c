#include "codegen/host/weights.h"

#include <string.h>

#include "ir/support/mapping.h"

enum { SLAB_ROWS = 32 };

typedef struct position {
    tg_sizes *sizes;
    int axis;
    int64_t step;
} position;

static tg_size counter_at(void *user, tg_size counter) {
    const position *p = user;
    return tg_size_constant(p->sizes, counter->value == p->axis ? p->step : 0);
}

static int64_t offset_at(tg_sizes *sizes, tg_size index, int axis, int64_t step) {
    return tg_size_substitute(sizes, index, counter_at, &(position){sizes, axis, step})->value;
}

/* How far each step along the axis lies from the first. */
static const int64_t *list_offsets(tg_arena *arena, tg_sizes *sizes, const tg_kernel *kernel, int axis) {
    tg_size index = tg_right_load(kernel)->index, stride = tg_size_stride(sizes, index, axis);
    int64_t count = kernel->extents[axis]->value, first = offset_at(sizes, index, axis, 0);
    int64_t *offsets = TG_NEW(arena, int64_t, count);
    for (int64_t i = 0; i < count; i++)
        offsets[i] = stride ? i * stride->value : offset_at(sizes, index, axis, i) - first;
    return offsets;
}

static inline void copy_elements(uint8_t *to, const uint8_t *row, const int64_t *offsets, int64_t count, int64_t bytes,
                                 int64_t steps) {
    for (int64_t j = 0; j < count; j++) memcpy(to + j * steps * bytes, row + offsets[j] * bytes, (size_t)bytes);
}

/* A fixed size lets the C compiler make each copy one move. */
static void copy_line(uint8_t *to, const uint8_t *row, const int64_t *offsets, int64_t count, int64_t bytes,
                      int64_t steps) {
    switch (bytes) {
    case 1: copy_elements(to, row, offsets, count, 1, steps); break;
    case 2: copy_elements(to, row, offsets, count, 2, steps); break;
    case 4: copy_elements(to, row, offsets, count, 4, steps); break;
    default: copy_elements(to, row, offsets, count, 8, steps);
    }
}

static tg_tensor *pack(tg_arena *arena, tg_sizes *sizes, const tg_kernel *kernel, const tg_tensor *constant,
                       tg_weight_layout layout) {
    tg_arena *scratch = tg_arena_child(arena);
    const tg_contraction *c = &kernel->contraction;
    tg_dtype dtype = tg_right_load(kernel)->dtype;
    int64_t depth = kernel->extents[tg_sweep_axis(kernel)]->value, columns = kernel->extents[c->column_axis]->value;
    const int64_t *depth_offsets = list_offsets(scratch, sizes, kernel, tg_sweep_axis(kernel));
    const int64_t *column_offsets = list_offsets(scratch, sizes, kernel, c->column_axis);
    int64_t width = layout.width, group = layout.group, steps = layout.steps;
    int64_t bytes = (int64_t)tg_dtype_size(dtype), lines = (depth + steps - 1) / steps;

    int64_t dims[] = {(columns + group - 1) / group * group / width, lines, width * steps};
    tg_tensor *packed =
        tg_arena_own_tensor(arena, tg_tensor_create(dtype, 3, dims, NULL, &arena->allocator, &arena->trap->error));
    const uint8_t *source =
        tg_peek_bytes(constant) + offset_at(sizes, tg_right_load(kernel)->index, c->column_axis, 0) * bytes;
    uint8_t *panels = tg_tensor_data(packed);
    /* Slabs keep the reading close to the source's own order, so that a file's pages can go as it proceeds. */
    bool rows_are_outer = depth && columns && depth_offsets[depth - 1] > column_offsets[columns - 1];
    int64_t slab = rows_are_outer ? SLAB_ROWS : depth, read_bytes = 0;
    for (int64_t top = 0; top < depth; top += slab)
        for (int64_t column = 0; column < columns; column += width) {
            for (int64_t k = top; k < tg_min(top + slab, depth); k++)
                copy_line(panels + ((column * lines + k / steps * width) * steps + k % steps) * bytes,
                          source + depth_offsets[k] * bytes, column_offsets + column, tg_min(width, columns - column),
                          bytes, steps);
            read_bytes += slab * width * bytes;
            if (read_bytes < TG_RESIDENT_BYTES) continue;
            tg_drop_pages(constant);
            read_bytes = 0;
        }
    tg_drop_pages(constant);
    tg_arena_deinit(scratch);
    return packed;
}

tg_tensor *tg_host_pack_weights(tg_host *host, const tg_launch *launch, tg_weight_layout layout) {
    tg_expr load = tg_right_load(launch->kernel);
    const tg_tensor *constant = launch->buffers[load->buffer]->tensor;
    const uintptr_t key[] = {(uintptr_t)constant, (uintptr_t)load->index, (uintptr_t)layout.width,
                             (uintptr_t)layout.group, (uintptr_t)layout.steps};
    void **packed = tg_map_at(host->e->arena, &host->repacked, key, sizeof key);
    if (!*packed) *packed = pack(host->e->arena, host->sizes, launch->kernel, constant, layout);
    return *packed;
}
