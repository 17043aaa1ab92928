/* How one variant of attention is computed. A block owns a tile of the queries. It walks the keys in steps, and keeps
 * the scores of one step, and each row's maximum, sum and output so far, in registers. A warp has whole rows. */
#ifndef TG_CODEGEN_CUDA_ATTENTION_PLAN_H
#define TG_CODEGEN_CUDA_ATTENTION_PLAN_H

#include "codegen/cuda/attention/mask.h"
#include "codegen/cuda/schedule.h"
#include "codegen/cuda/shared_tile.h"
#include "codegen/cuda/tensor_map.h"

enum { TG_QUERIES, TG_KEYS, TG_VALUES, TG_ATTENTION_OPERANDS };
enum { TG_STRIP_LINES = 16 };

/* A "line" is one query, key or value, and its "width" the depth or the columns of the result. */
typedef struct tg_attention_operand {
    tg_expr value; /* of the plan's dtype */
    int line_axis, width_axis;
    int lines, width, padded_width; /* of a tile, which holds zeros beyond the operand's edges */
    bool along_lines;               /* memory is contiguous from line to line */
    bool turned;                    /* and so is the tile */
    int lanes;                      /* of one access: 1, or 16 aligned bytes */
    bool copied;                    /* by cp.async, and not through registers */
    tg_tile_layout layout;
    tg_map_plan map; /* for warpgroups */
} tg_attention_operand;

typedef struct tg_attention_plan {
    tg_dtype dtype; /* that is multiplied: f16, bf16 or f32 */
    bool on_tensor_cores;
    int warps, warp_rows, step_keys; /* of the warps that compute */
    tg_attention_operand operands[TG_ATTENTION_OPERANDS];
    tg_tile_layout weights;             /* on their way to the second product, without tensor cores */
    tg_tile_layout outputs, statistics; /* on their way to the tail; a row's statistics are its maximum and its sum */
    int tail_lanes;
    bool tail_reads_statistics;
    bool has_light_score; /* it takes few registers */
    bool pairs_keys;      /* the score's loads may take two keys at once */
    tg_mask mask;
    bool is_surveyed;    /* an earlier launch finds the operands' largest magnitudes, if the sequences are long */
    bool has_span_table; /* an earlier launch finds the keys that each tile of queries needs */
    tg_size parts;       /* how many blocks share the keys of a tile of queries; NULL if that is always 1 */
} tg_attention_plan;

static inline int tg_tile_rows(const tg_attention_plan *plan) { return plan->warps * plan->warp_rows; }

static inline int tg_layout_end(const tg_tile_layout *layout) {
    return layout->start_bytes + layout->rows * layout->columns * layout->element_bytes;
}

/* How many tiles of so many queries there are in all. */
tg_size tg_row_tile_count(tg_sizes *sizes, const tg_kernel *kernel, int rows);
/* Sets the sizes of the tiles, with the values' width a multiple of `column_unit`. */
void tg_size_attention_tiles(tg_attention_plan *plan, int warps, int warp_rows, int step_keys, int column_unit);
/* Sets `outputs` and `statistics`, and returns where they end. */
int tg_place_attention_outputs(tg_attention_plan *plan, int start_bytes);

/* The launch of a plan on sm_80's instructions (warps.c). */
tg_cuda_variant tg_attention_by_warps(tg_arena *arena, tg_attention_plan plan);
/* On Hopper's (warpgroups.c). Returns false if they cannot serve; otherwise adds to the conditions. */
bool tg_attention_by_warpgroups(tg_cuda_variant *out_variant, tg_sizes *sizes, tg_conditions *conditions,
                                const tg_kernel *kernel, tg_attention_plan plan);
/* `variant`, with the survey before it and the survey's scratch before its own (survey.c). */
tg_cuda_variant tg_after_survey(tg_sizes *sizes, tg_cuda_variant variant);
/* What `parts` should be, and `variant` with the launch that merges them after it (parts.c). */
tg_size tg_plan_parts(tg_sizes *sizes, const tg_kernel *kernel, const tg_attention_plan *plan);
tg_cuda_variant tg_before_merge(tg_sizes *sizes, const tg_kernel *kernel, tg_cuda_variant variant);
/* Whether a sequence may be long enough for a survey to pay. */
bool tg_may_survey(const tg_kernel *kernel, const tg_attention_plan *plan);

#endif
