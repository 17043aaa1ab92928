/* A GPU schedule maps a kernel onto threads. Sizes may be symbolic, and the fastest code needs something of them, such
 * as rows that keep 16-byte accesses aligned. So a schedule offers variants, best first, and each launch takes the
 * first whose conditions hold. The last has none. */
#ifndef TG_CODEGEN_CUDA_SCHEDULE_H
#define TG_CODEGEN_CUDA_SCHEDULE_H

#include "codegen/emit/aligned.h"
#include "codegen/emit/point.h"

/* Memory that only the launches of one variant use. They have it as further buffers, after the kernel's own. */
typedef struct tg_cuda_scratch {
    tg_dtype dtype;
    tg_size elements;
    int fact; /* that has their number, if `elements` is NULL */
} tg_cuda_scratch;

typedef struct tg_cuda_variant tg_cuda_variant;
struct tg_cuda_variant {
    const char *name;
    tg_conditions conditions; /* one that can never hold drops the variant */
    int threads, shared_bytes;
    int lanes;           /* the schedule's own */
    const void *details; /* likewise */
    /* The number of blocks, in the host program. It may be 0. */
    LLVMValueRef (*count_blocks)(tg_point *root, const tg_cuda_variant *variant);
    /* What one thread does. */
    void (*emit)(tg_point *root, const tg_cuda_variant *variant);

    int resident_blocks, map_count; /* as in tg_device_kernel */
    /* Fills in that many tg_tensor_map, in the host program. */
    void (*describe_maps)(tg_point *root, const tg_cuda_variant *variant, LLVMValueRef descriptions);

    /* If not NULL, it is launched so many times, which may be 0, and tg_frame.round counts them. It takes no maps.
     * The launches after it that have the same function run within each round. */
    LLVMValueRef (*count_rounds)(tg_point *root, const tg_cuda_variant *variant);

    /* Works out that many i64 in the host program, before all else. Both sides then have them as tg_frame.facts. A
     * variant with facts takes no maps, and has no further launch. */
    void (*find_facts)(tg_point *root, const tg_cuda_variant *variant, LLVMValueRef *out_facts);
    int fact_count;

    /* A further launch, of which the conditions and the scratch are this one's. */
    const tg_cuda_variant *next;
    TG_LIST(tg_cuda_scratch) scratch;
};

typedef TG_LIST(tg_cuda_variant) tg_cuda_variants;

/* Each appends to `variants`, in sizes->arena. */
typedef void tg_cuda_schedule(tg_cuda_variants *variants, tg_sizes *sizes, const tg_kernel *kernel,
                              const tg_target *target);

tg_cuda_schedule tg_cuda_teams, tg_cuda_tiles, tg_cuda_contraction, tg_cuda_scan, tg_cuda_scatter;
tg_cuda_schedule tg_cuda_segments;
tg_cuda_schedule tg_cuda_attention;
bool tg_cuda_serves_attention(tg_arena *scratch, const tg_kernel *kernel);
/* Whether a column kernel is a deep product of one row and a matrix, which a contraction can split among blocks. */
bool tg_cuda_takes_lone_row(const tg_kernel *kernel, const tg_target *target);
tg_cuda_schedule tg_cuda_sort, tg_cuda_unsorted_scatter;

/* Enough to make 16 bytes of the kernel's narrowest buffer, but at most 8. */
int tg_cuda_lanes(const tg_kernel *kernel);
/* For a point that, unless it is `within` range, repeats another thread's to keep branches away from its loads. It must
 * not read what that thread writes in place, so those loads get a branch here. */
void tg_cuda_guard_overwritten(tg_point *point, LLVMValueRef within);

#endif
