/* Encodes tensor maps, and refuses what cuda.h says that the driver refuses. */
#include "tests/cuda_standin/tensor_map.h"

#include "tests/cuda_standin/driver.h"

enum { FLOAT32_FTZ = 10, TFLOAT32, TFLOAT32_FTZ };
enum { LAST_INTERLEAVE = 2, LAST_PROMOTION = 3, LAST_FILL = 1, LARGEST_BOX = 256, LARGEST_STEP = 8 };

static const uint8_t element_bytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};

static bool up_to(int value, int last) { return value >= 0 && value <= last; }

static result unmodelled(const char *what) {
    fprintf(stderr, "CUDA stand-in: a tensor map with %s is not modelled\n", what);
    return NOT_SUPPORTED;
}

int cuTensorMapEncodeTiled(tg_cu_tensor_map *out_map, int element_type, unsigned rank, void *address,
                           const uint64_t *sizes, const uint64_t *strides, const unsigned *box, const unsigned *steps,
                           int interleave, int swizzle, int promotion, int fill) {
    FALLIBLE;
    context *c;
    TRY(current_context(&c));
    if (driver.sm < 90) return NOT_SUPPORTED;
    if (!out_map || (uintptr_t)out_map % MAP_ALIGNMENT || !address || (uintptr_t)address % 16) return INVALID_VALUE;
    if (!rank || rank > MAX_MAP_RANK || !sizes || !strides || !box || !steps) return INVALID_VALUE;
    if (!up_to(element_type, COUNT(element_bytes) - 1) || !up_to(interleave, LAST_INTERLEAVE) ||
        !up_to(swizzle, TG_CU_SWIZZLE_128_BYTES) || !up_to(promotion, LAST_PROMOTION) || !up_to(fill, LAST_FILL))
        return INVALID_VALUE;
    tensor_map map = {MAP_MARK,
                      rank,
                      element_bytes[element_type],
                      16 << swizzle,
                      element_type == TFLOAT32,
                      .address = (uintptr_t)address};
    for (unsigned axis = 0; axis < rank; axis++) {
        if (!sizes[axis] || sizes[axis] > UINT64_C(1) << 32) return INVALID_VALUE;
        if (axis && (strides[axis - 1] % 16 || strides[axis - 1] >> 40)) return INVALID_VALUE;
        if (!box[axis] || box[axis] > LARGEST_BOX || !steps[axis] || steps[axis] > LARGEST_STEP) return INVALID_VALUE;
        map.sizes[axis] = sizes[axis];
        map.strides[axis] = axis ? strides[axis - 1] : map.element_bytes;
        map.box[axis] = (box[axis] + steps[axis] - 1) / steps[axis];
        map.steps[axis] = steps[axis];
    }
    if (interleave) return unmodelled("interleaving");
    uint32_t row_bytes = box[0] * map.element_bytes;
    if (row_bytes % 16 || (swizzle && row_bytes > map.span)) return INVALID_VALUE;
    if (swizzle && row_bytes < map.span) return unmodelled("rows that are narrower than its swizzle");
    if (steps[0] != 1) return unmodelled("a step along its innermost axis");
    if (fill) return unmodelled("a fill of NaN");
    if (element_type == FLOAT32_FTZ || element_type == TFLOAT32_FTZ) return unmodelled("flushing to zero");
    memset(out_map, 0, sizeof *out_map);
    memcpy(out_map, &map, sizeof map);
    return SUCCESS;
}
