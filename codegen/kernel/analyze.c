/* What every schedule wants to know about a kernel: its kind, the order of its sweeps, and what it costs. */
#include "codegen/kernel/kernel.h"

enum { LOAD_CYCLES = 1, SEARCH_CYCLES = 60, WORTH_SHARING_CYCLES = 4, MANY_CYCLES = 1 << 20 };
/* Each turned load needs a tile of fast memory, and a short axis would leave most of it empty. */
enum { MOST_TURNED_LOADS = 4, SHORTEST_TURNED_AXIS = 8, TINY_AXIS = 4 };
enum { MOST_TAPS = 49 };

typedef struct facts {
    int sweeps_before; /* how many sweeps must end before it can be computed */
    int first_sweep;   /* the first that computes it, and the latest that has been found to need it, both from 1 */
    int latest_sweep;
    bool shared;
} facts;

typedef struct analysis {
    tg_sizes *sizes;
    tg_arena *arena;
    tg_kernel *kernel;
    tg_map facts, symbols;
} analysis;

static void collect(tg_arena *arena, tg_map *seen, tg_expr_list *list, tg_expr expr) {
    void **mark = tg_map_at(arena, seen, &expr, sizeof expr);
    if (*mark) return;
    *mark = list;
    for (int i = 0; i < expr->needs.count; i++) collect(arena, seen, list, expr->needs.items[i]);
    TG_PUSH(arena, list, expr);
}

tg_expr_list tg_kernel_exprs(tg_arena *arena, const tg_kernel *kernel) {
    tg_expr_list list = {0};
    tg_map seen = {0};
    for (int i = 0; i < kernel->stores.count; i++) collect(arena, &seen, &list, kernel->stores.items[i].value);
    return list;
}

tg_expr_list tg_exprs_within(tg_arena *arena, tg_expr expr) {
    tg_expr_list list = {0};
    collect(arena, &(tg_map){0}, &list, expr);
    return list;
}

static facts *facts_of(analysis *a, tg_expr expr) {
    void **place = tg_map_at(a->arena, &a->facts, &expr, sizeof expr);
    if (!*place) *place = TG_NEW(a->arena, facts, 1);
    return *place;
}

static void collect_symbols(analysis *a, tg_size size) {
    if (size->kind == TG_SIZE_SYMBOL) {
        void **mark = tg_map_at(a->arena, &a->symbols, &size->id, sizeof size->id);
        if (!*mark) TG_PUSH(a->arena, &a->kernel->symbols, size);
        *mark = a;
    }
    for (int i = 0; i < size->count; i++) collect_symbols(a, size->args[i]);
}

int tg_expr_cycles(tg_expr expr) {
    if (expr->kind == TG_EXPR_NUMBER) return 0;
    if (expr->kind == TG_EXPR_SEARCH) return SEARCH_CYCLES;
    return expr->kind == TG_EXPR_OP ? tg_primitives[expr->op].cycles : LOAD_CYCLES;
}

/* ---- Sweeps ---- */

static tg_sweep *sweep_at(analysis *a, int number) {
    while (a->kernel->sweeps.count <= number) TG_PUSH(a->arena, &a->kernel->sweeps, (tg_sweep){0});
    return &a->kernel->sweeps.items[number];
}

/* Puts each reduction, and each store along the sweep axis, in the first sweep that has all it needs. */
static void order_sweeps(analysis *a) {
    tg_kernel *kernel = a->kernel;
    for (int i = 0; i < kernel->exprs.count; i++) {
        tg_expr expr = kernel->exprs.items[i];
        int before = 0;
        for (int j = 0; j < expr->needs.count; j++)
            before = (int)tg_max(before, facts_of(a, expr->needs.items[j])->sweeps_before);
        if (expr->kind == TG_EXPR_EXPAND) {
            tg_sweep *sweep = sweep_at(a, before);
            TG_PUSH(a->arena, &sweep->expansions, expr);
        } else if (expr->kind == TG_EXPR_REDUCE || (expr->kind == TG_EXPR_SCAN && kernel->has_segments)) {
            facts_of(a, expr)->shared = expr->kind == TG_EXPR_SCAN;
            tg_sweep *sweep = sweep_at(a, before++);
            TG_PUSH(a->arena, &sweep->reductions, expr);
        }
        facts_of(a, expr)->sweeps_before = before;
    }
    for (int i = 0; i < kernel->stores.count; i++) {
        tg_store store = kernel->stores.items[i];
        if (tg_varies_along(store.offset->axes, tg_sweep_axis(kernel))) {
            tg_sweep *sweep = sweep_at(a, facts_of(a, store.value)->sweeps_before);
            TG_PUSH(a->arena, &sweep->stores, store);
        } else {
            TG_PUSH(a->arena, &kernel->final_stores, store);
        }
    }
}

/* Stops counting once it is clear that the value is worth sharing. */
static int cycles_to_recompute(analysis *a, tg_expr expr) {
    if (!tg_varies_along(expr->axes, tg_sweep_axis(a->kernel))) return 0;
    if (facts_of(a, expr)->shared) return LOAD_CYCLES;
    int cycles = tg_expr_cycles(expr);
    for (int i = 0; i < expr->needs.count && cycles < WORTH_SHARING_CYCLES; i++)
        cycles += cycles_to_recompute(a, expr->needs.items[i]);
    return cycles;
}

static void find_shared(analysis *a, tg_expr expr, int sweep) {
    facts *known = facts_of(a, expr);
    if (!tg_varies_along(expr->axes, tg_sweep_axis(a->kernel)) || known->latest_sweep == sweep || known->shared) return;
    known->latest_sweep = sweep;
    if (!known->first_sweep) known->first_sweep = sweep;
    if (known->first_sweep < sweep && cycles_to_recompute(a, expr) >= WORTH_SHARING_CYCLES) {
        known->shared = true;
        TG_PUSH(a->arena, &a->kernel->sweeps.items[known->first_sweep - 1].shared, expr);
        return;
    }
    for (int i = 0; i < expr->needs.count; i++) find_shared(a, expr->needs.items[i], sweep);
}

static void share_between_sweeps(analysis *a) {
    for (int i = 0; i < a->kernel->sweeps.count; i++) {
        const tg_sweep *sweep = &a->kernel->sweeps.items[i];
        for (int j = 0; j < sweep->reductions.count; j++)
            for (int k = 0; k < sweep->reductions.items[j]->needs.count; k++)
                find_shared(a, sweep->reductions.items[j]->needs.items[k], i + 1);
        for (int j = 0; j < sweep->stores.count; j++) find_shared(a, sweep->stores.items[j].value, i + 1);
    }
}

int tg_reduction_number(const tg_kernel *kernel, tg_expr reduction) {
    int number = 0;
    for (int i = 0; i < kernel->sweeps.count; i++)
        for (int j = 0; j < kernel->sweeps.items[i].reductions.count; j++, number++)
            if (kernel->sweeps.items[i].reductions.items[j] == reduction) return number;
    return number;
}

/* ---- Kinds ---- */

bool tg_is_strided_load(tg_sizes *sizes, tg_expr expr, int axis) {
    return expr->kind == TG_EXPR_LOAD && expr->needs.count == 0 && tg_size_stride(sizes, expr->index, axis);
}

tg_expr tg_separable_load(tg_expr expr, int axis, tg_axis_set others) {
    while (expr->kind == TG_EXPR_OP && expr->op == TG_OP_CAST) expr = expr->in[0];
    if (expr->kind != TG_EXPR_LOAD || expr->needs.count) return NULL;
    bool is_sum = expr->index->kind == TG_SIZE_SUM;
    for (int i = 0; i < (is_sum ? expr->index->count : 1); i++) {
        tg_axis_set axes = is_sum ? expr->index->args[i]->axes : expr->index->axes;
        if (tg_varies_along(axes, axis) && axes & others) return NULL;
    }
    return expr;
}

tg_expr tg_before_widening(tg_expr expr) {
    bool widens = expr->kind == TG_EXPR_OP && expr->op == TG_OP_CAST && expr->in[0]->dtype != TG_BOOL &&
                  tg_dtype_size(expr->in[0]->dtype) < tg_dtype_size(expr->dtype);
    return widens ? expr->in[0] : expr;
}

static bool is_no_symbol(void *user, tg_size symbol) {
    (void)user, (void)symbol;
    return false;
}

bool tg_is_constant_matrix(const tg_kernel *kernel, tg_expr expr, int row_axis, int column_axis) {
    expr = tg_before_widening(expr);
    return expr == tg_separable_load(expr, row_axis, tg_axis_bit(column_axis)) &&
           kernel->buffers.items[expr->buffer].constant &&
           expr->axes == (tg_axis_bit(row_axis) | tg_axis_bit(column_axis)) &&
           tg_size_is_constant(kernel->extents[row_axis]) && tg_size_is_constant(kernel->extents[column_axis]) &&
           tg_size_all_symbols(expr->index, is_no_symbol, NULL);
}

bool tg_takes_packed_constant(const tg_kernel *kernel) {
    if (kernel->kind != TG_CONTRACTION) return false;
    const tg_contraction *c = &kernel->contraction;
    tg_expr load = tg_right_load(kernel);
    for (int i = 0; i < kernel->exprs.count; i++) {
        tg_expr expr = kernel->exprs.items[i];
        if (tg_reads_buffer(expr, load->buffer) && expr != load) return false;
    }
    return tg_is_constant_matrix(kernel, c->right, tg_sweep_axis(kernel), c->column_axis);
}

/* A product that reuses neither operand is an ordinary reduction, unless it can read weights in an order of its own. */
static bool find_contraction(analysis *a) {
    tg_kernel *kernel = a->kernel;
    if (kernel->parallel_count == 0 || kernel->sweeps.count != 1) return false;
    const tg_sweep *sweep = &kernel->sweeps.items[0];
    if (sweep->stores.count || sweep->reductions.count != 1 || sweep->reductions.items[0]->op != TG_OP_CONTRACT)
        return false;

    tg_expr product = sweep->reductions.items[0];
    int columns = kernel->parallel_count - 1, rows = columns - 1;
    int right = tg_varies_along(product->in[1]->axes, columns);
    if (tg_varies_along(product->in[!right]->axes, columns)) return false;
    while (rows >= 0 && tg_varies_along(product->in[right]->axes, rows)) rows--;
    kernel->contraction = (tg_contraction){product, product->in[!right], product->in[right], rows, columns};
    return rows != TG_NO_AXIS || tg_is_constant_matrix(kernel, product->in[right], tg_sweep_axis(kernel), columns);
}

static bool is_scattered(tg_sizes *sizes, tg_size offset, int axis) {
    tg_size stride = tg_size_stride(sizes, offset, axis);
    return !stride || stride->lowest < 0 || stride->highest > 1;
}

int tg_count_gathers(tg_sizes *sizes, tg_expr expr, int axis) {
    tg_expr_list all = tg_exprs_within(sizes->arena, expr);
    int count = 0;
    for (int i = 0; i < all.count; i++)
        count += all.items[i]->kind == TG_EXPR_LOAD && is_scattered(sizes, all.items[i]->index, axis);
    return count;
}

/* How many accesses within the sweeps would be gathers or scatters, were vectors to run along `axis`. */
static int scattered_accesses(analysis *a, int axis) {
    const tg_kernel *kernel = a->kernel;
    int count = 0, sweep = tg_sweep_axis(kernel);
    for (int i = 0; i < kernel->exprs.count; i++) {
        tg_expr expr = kernel->exprs.items[i];
        count += expr->kind == TG_EXPR_LOAD && tg_varies_along(expr->axes, sweep) &&
                 is_scattered(a->sizes, expr->index, axis);
    }
    for (int i = 0; i < kernel->stores.count; i++) {
        tg_size offset = kernel->stores.items[i].offset;
        count += tg_varies_along(offset->axes, sweep) && is_scattered(a->sizes, offset, axis);
    }
    return count;
}

static bool is_turned(analysis *a, tg_expr expr, int axis) {
    if (expr->kind != TG_EXPR_LOAD || expr->needs.count != (expr->in[0] != NULL)) return false;
    tg_size stride = tg_size_stride(a->sizes, expr->index, axis);
    return stride && tg_size_is(stride, 1) && is_scattered(a->sizes, expr->index, a->kernel->parallel_count - 1);
}

static bool find_turned_loads(analysis *a) {
    tg_kernel *kernel = a->kernel;
    tg_turned_loads *turned = &kernel->turned;
    if (kernel->parallel_count && kernel->extents[kernel->parallel_count - 1]->highest <= TINY_AXIS) return false;
    for (turned->axis = kernel->parallel_count - 2; turned->axis >= 0; turned->axis--) {
        if (kernel->extents[turned->axis]->highest < SHORTEST_TURNED_AXIS) continue;
        for (int i = 0; i < kernel->exprs.count && turned->loads.count < MOST_TURNED_LOADS; i++)
            if (is_turned(a, kernel->exprs.items[i], turned->axis))
                TG_PUSH(a->arena, &turned->loads, kernel->exprs.items[i]);
        if (turned->loads.count) return true;
    }
    return false;
}

tg_size tg_kernel_volume(tg_sizes *sizes, const tg_kernel *kernel, int axis_count) {
    tg_size volume = tg_size_constant(sizes, 1);
    for (int axis = 0; axis < axis_count; axis++) volume = tg_size_mul(sizes, volume, kernel->extents[axis]);
    return volume;
}

int tg_turned_bytes(const tg_kernel *kernel, int count) {
    int bytes = 0;
    for (int i = 0; i < count; i++) bytes += (int)tg_dtype_size(kernel->turned.loads.items[i]->dtype);
    return bytes;
}

static bool runs_along_rows(analysis *a) {
    int sweep = tg_sweep_axis(a->kernel);
    return sweep == a->kernel->has_segments || scattered_accesses(a, sweep) <= scattered_accesses(a, sweep - 1);
}

static bool find_scan(analysis *a) {
    tg_kernel *kernel = a->kernel;
    for (int i = 0; i < kernel->exprs.count; i++)
        if (kernel->exprs.items[i]->kind == TG_EXPR_SCAN) kernel->scan = kernel->exprs.items[i];
    kernel->scans_rows = kernel->scan && runs_along_rows(a);
    return kernel->scan;
}

bool tg_sweep_is_over_taps(tg_sizes *sizes, const tg_kernel *kernel) {
    int sweep = tg_sweep_axis(kernel);
    if (sweep == 0 || kernel->has_segments || !tg_size_is_constant(kernel->extents[sweep]) ||
        kernel->extents[sweep]->value > MOST_TAPS)
        return false;
    for (int i = 0; i < kernel->exprs.count; i++) {
        tg_expr expr = kernel->exprs.items[i];
        if (expr->kind == TG_EXPR_LOAD && !tg_size_stride(sizes, expr->index, sweep) &&
            tg_size_stride(sizes, expr->index, sweep - 1) && tg_varies_along(expr->index->axes, sweep - 1) &&
            expr->needs.count == (expr->in[0] != NULL))
            return true;
    }
    return false;
}

static tg_kernel_kind classify(analysis *a) {
    const tg_kernel *kernel = a->kernel;
    if (kernel->has_depth) return TG_ATTENTION;
    if (tg_kernel_update(kernel)->kind == TG_EXPR_UPDATE) return TG_SCATTER;
    if (find_scan(a)) return TG_SCAN;
    if (kernel->sweeps.count == 0) return find_turned_loads(a) ? TG_TRANSPOSE : TG_MAP;
    if (kernel->sweeps.items[0].reductions.count && tg_kernel_sort(kernel)->op == TG_OP_ARGSORT) return TG_SORT;
    if (find_contraction(a)) return TG_CONTRACTION;
    return runs_along_rows(a) && !tg_sweep_is_over_taps(a->sizes, kernel) ? TG_ROW : TG_COLUMN;
}

void tg_kernel_analyze(tg_sizes *sizes, tg_kernel *kernel) {
    static const char *const kind_names[] = {"map",  "transpose", "row",       "column", "contraction",
                                             "scan", "scatter",   "attention", "sort"};
    analysis a = {.sizes = sizes, .arena = sizes->arena, .kernel = kernel};
    kernel->exprs = tg_kernel_exprs(a.arena, kernel);
    for (int axis = 0; axis < kernel->parallel_count + kernel->has_sweep; axis++)
        collect_symbols(&a, kernel->extents[axis]);
    for (int i = 0; i < kernel->stores.count; i++) collect_symbols(&a, kernel->stores.items[i].offset);
    kernel->cycles = kernel->stores.count;
    for (int i = 0; i < kernel->exprs.count; i++) {
        tg_expr expr = kernel->exprs.items[i];
        if (expr->index) collect_symbols(&a, expr->index);
        kernel->cycles = (int)tg_min(kernel->cycles + tg_expr_cycles(expr), MANY_CYCLES);
    }
    order_sweeps(&a);
    kernel->has_segments &= kernel->sweeps.count > 0; /* nothing may be left that needs them */
    share_between_sweeps(&a);
    kernel->kind = classify(&a);
    if (kernel->has_depth) kernel->attention = tg_match_attention(a.arena, kernel);
    kernel->name = tg_arena_printf(a.arena, "%s%s_%d", kernel->has_segments ? "segment_" : "", kind_names[kernel->kind],
                                   kernel->number);
}
