/* A kernel is data, free of any target: loop axes, and stores of scalar expressions. A schedule turns it into loops
 * or threads. Buffers are numbered by first use, so the repeated layers of a model lower to the same kernel. */
#ifndef TG_CODEGEN_KERNEL_KERNEL_H
#define TG_CODEGEN_KERNEL_KERNEL_H

#include "codegen/kernel/expr.h"
#include "ir/fuse/fuse.h"

typedef enum tg_kernel_kind {
    TG_MAP,         /* no sweep */
    TG_TRANSPOSE,   /* a map, some of whose loads are contiguous along another axis than its last */
    TG_ROW,         /* memory is contiguous along the sweep */
    TG_COLUMN,      /* memory is contiguous along the last parallel axis */
    TG_CONTRACTION, /* one sum of products, whose operands are each reused along an axis */
    TG_SCAN,        /* one running reduction along the sweep */
    TG_SCATTER,     /* one update of memory at each step of the sweep, if there is one */
    TG_ATTENTION,   /* two contractions with a softmax between them; only a GPU has these */
    TG_SORT,        /* one argsort along the sweep, whose places are the last parallel axis unless there is just one */
} tg_kernel_kind;

typedef struct tg_store {
    tg_size offset;
    tg_expr value;
    int64_t buffer;
} tg_store;

typedef struct tg_buffer {
    tg_dtype dtype;
    bool constant;    /* its data is known when compiling, so a schedule may lay it out anew */
    bool overwritten; /* a store may go to the same memory, each element to where it was read */
} tg_buffer;

typedef TG_LIST(tg_expr) tg_expr_list;

/* One run along the sweep axis. It may use the reductions of earlier sweeps. */
typedef struct tg_sweep {
    tg_expr_list expansions; /* those that are first known when it starts */
    tg_expr_list reductions; /* a scan of segments counts as one, since a piece starts from the totals before it */
    TG_LIST(tg_store) stores;
    tg_expr_list shared; /* costly values that it computes and a later sweep needs again */
} tg_sweep;

/* product = the sum over the sweep of left * right. Only `left` varies along `row_axis`, which may be TG_NO_AXIS, and
 * only `right` along `column_axis`, the last parallel one. The other axes are a batch. */
typedef struct tg_contraction {
    tg_expr product, left, right;
    int row_axis, column_axis;
} tg_contraction;

/* The sweep runs over the keys, and one more axis over the depth. With weight = exp(score - highest):
 *
 *     product = the sum over the depth of query * key        score   = any expression of the product
 *     highest = the maximum over the keys of score           total   = the sum over the keys of weight
 *     mixed   = the sum over the keys of weight / divisor * value
 *
 * Of the three operands, only `query` varies along `row_axis`, and only `value` along the last parallel axis. */
typedef struct tg_attention {
    tg_expr query, key, value;
    tg_expr product, score, highest, total, mixed; /* `total` may be NULL */
    tg_expr divisor;                               /* `total`, or casts of it; NULL for 1 */
    tg_dtype weight_dtype;                         /* what the quotients are last rounded to */
    bool drops_nans;                               /* a quotient that is NaN counts as 0 */
    int row_axis;
} tg_attention;

/* Loads that are contiguous along `axis`, and not along the last parallel one. */
typedef struct tg_turned_loads {
    int axis;
    tg_expr_list loads;
} tg_turned_loads;

enum { TG_SEGMENT_AXIS = 0, TG_SPLITS = 0, TG_NO_BUFFER = -1 };

typedef struct tg_kernel {
    /* Axes [0, parallel_count) are independent. With `has_sweep`, reductions run along one more. No extent is 1. */
    int parallel_count;
    bool has_sweep;
    bool has_segments; /* then TG_SEGMENT_AXIS counts them, and buffer TG_SPLITS has the bounds of their sweeps */
    bool has_depth;    /* attention's axis, after the sweep */
    tg_size extents[TG_MAX_AXES];
    TG_LIST(tg_buffer) buffers;
    TG_LIST(tg_store) stores;

    /* What tg_kernel_analyze() derives. */
    tg_kernel_kind kind;
    tg_expr_list exprs;             /* all of them, operands first */
    TG_LIST(tg_size) symbols;       /* all that it uses */
    TG_LIST(tg_sweep) sweeps;       /* in order */
    TG_LIST(tg_store) final_stores; /* those that do not vary along the sweep */
    tg_contraction contraction;
    tg_attention attention;
    tg_turned_loads turned;
    tg_expr scan;
    bool scans_rows; /* memory is contiguous along the scan */
    int cycles;      /* a rough cost of one vector of the innermost body */

    int number;
    const char *name;
    bool is_one_launch; /* its schedule may use no scratch, no packed constant, and no further launch */
} tg_kernel;

/* A kernel, and the values that one step gives it as buffers. */
typedef struct tg_launch {
    const tg_kernel *kernel;
    const tg_node *const *buffers;
    /* In a chain: the next link; and the buffers that are handed on, from the link before and to the next. */
    const struct tg_launch *next;
    int taken, handed; /* TG_NO_BUFFER for none */
} tg_launch;

/* A program's distinct kernels. */
typedef struct tg_kernels {
    tg_exprs exprs;
    TG_LIST(tg_kernel *) all;
    tg_map by_content, launches;
} tg_kernels;

/* Lowers every group of the stage, and of the stages within it. */
tg_kernels *tg_lower(tg_module *module, const tg_stage *stage);
/* The same for one group, or for the links of a chain. Returns as tg_launch_of(). */
const tg_launch *tg_lower_group(tg_kernels *kernels, const tg_stage *stage, const tg_group *group, tg_arena *scratch);
/* Joins into a chain the groups whose kernels are two narrow contractions with row kernels between them, as those of
 * attention are. The large values that pass between those are then never whole in memory. Comes before the memory plan.
 */
void tg_chain_groups(tg_module *module, tg_stage *stage);
typedef bool tg_kernel_test(tg_arena *scratch, const tg_kernel *kernel);
/* The same for a GPU, where a chain is one TG_ATTENTION kernel. Joins only those that the schedule `serves`. */
void tg_join_attention(tg_module *module, tg_stage *stage, tg_kernel_test *serves);
/* What a kernel with a depth computes. Its `mixed` is NULL if that is not attention after all. */
tg_attention tg_match_attention(tg_arena *arena, const tg_kernel *kernel);
/* NULL if the group stores nothing, because its results are empty. */
const tg_launch *tg_launch_of(const tg_kernels *kernels, const tg_group *group);

/* Drops axes of extent 1, joins neighbours that memory runs straight through, and moves the group's sweep to the end
 * and its segments to the front. */
void tg_kernel_tidy_axes(tg_exprs *exprs, tg_kernel *kernel, const tg_group *group);
/* Every expression that the stores need, operands first. */
tg_expr_list tg_kernel_exprs(tg_arena *arena, const tg_kernel *kernel);
tg_expr_list tg_exprs_within(tg_arena *arena, tg_expr expr);
void tg_kernel_analyze(tg_sizes *sizes, tg_kernel *kernel);
void tg_kernel_print(tg_text *text, const tg_kernel *kernel);
const char *tg_launch_name(tg_arena *arena, const tg_launch *launch);

static inline int tg_sweep_axis(const tg_kernel *kernel) { return kernel->parallel_count; }
static inline int tg_depth_axis(const tg_kernel *kernel) { return kernel->parallel_count + 1; }
/* The axis along the rows that a link of a chain hands on. */
static inline int tg_handed_axis(const tg_kernel *kernel) {
    return kernel->kind == TG_CONTRACTION ? kernel->contraction.column_axis : tg_sweep_axis(kernel);
}
static inline bool tg_varies_along(tg_axis_set axes, int axis) { return axes & tg_axis_bit(axis); }
static inline tg_expr tg_kernel_update(const tg_kernel *kernel) { return kernel->stores.items[0].value; }
static inline tg_expr tg_kernel_sort(const tg_kernel *kernel) { return kernel->sweeps.items[0].reductions.items[0]; }
static inline tg_axis_set tg_matrix_axes(const tg_kernel *kernel) {
    return tg_axis_bit(kernel->contraction.row_axis) | tg_axis_bit(kernel->contraction.column_axis);
}
static inline tg_axis_set tg_tiled_axes(const tg_kernel *kernel) {
    return tg_axis_bit(kernel->turned.axis) | tg_axis_bit(kernel->parallel_count - 1);
}
/* A rough cost of one vector of it, without its operands. */
int tg_expr_cycles(tg_expr expr);
/* How many reductions come before this one, or with NULL how many there are. */
int tg_reduction_number(const tg_kernel *kernel, tg_expr reduction);
/* The product of the extents of the first `axis_count` axes. */
tg_size tg_kernel_volume(tg_sizes *sizes, const tg_kernel *kernel, int axis_count);
/* The bytes in one element of each of the first `count` turned loads. */
int tg_turned_bytes(const tg_kernel *kernel, int count);
/* True if the sweep runs over a small window of several axes, whose divisions vanish when it is unrolled. */
bool tg_sweep_is_over_taps(tg_sizes *sizes, const tg_kernel *kernel);
/* How many of the loads in `expr` would be gathers, were vectors to run along `axis`. */
int tg_count_gathers(tg_sizes *sizes, tg_expr expr, int axis);
/* True if `expr` is a load that always happens, whose offset is linear in `axis`. */
bool tg_is_strided_load(tg_sizes *sizes, tg_expr expr, int axis);
/* The load that `expr` is, or is a cast of, if it always happens and its offset is the sum of a part that varies along
 * `axis` and one that varies along `others`. Windows are read so. Otherwise NULL. */
tg_expr tg_separable_load(tg_expr expr, int axis, tg_axis_set others);
/* The operand of a cast to a wider dtype, or else `expr`. */
tg_expr tg_before_widening(tg_expr expr);
/* True if `expr` reads a constant buffer, and may widen it, at the sum of two fixed offsets, one for each of these
 * axes. */
bool tg_is_constant_matrix(const tg_kernel *kernel, tg_expr expr, int row_axis, int column_axis);
static inline tg_expr tg_right_load(const tg_kernel *kernel) { return tg_before_widening(kernel->contraction.right); }
/* True if the kernel is a contraction whose right operand can be packed when compiling: a constant that it reads in no
 * other way. */
bool tg_takes_packed_constant(const tg_kernel *kernel);

#endif
