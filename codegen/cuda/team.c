#include "codegen/cuda/team.h"

#include <llvm-c/Target.h>

#include "codegen/cuda/device.h"

enum { WIDEST_ELEMENT_BYTES = 8 };

LLVMValueRef tg_team_size_for(tg_emitter *e, LLVMValueRef length, int64_t share, int largest) {
    LLVMValueRef size = tg_i64(e, 1);
    for (int64_t half = 1; half < largest; half *= 2) {
        LLVMValueRef is_longer = tg_emit_icmp(e, LLVMIntSGT, length, tg_i64(e, half * share));
        size = tg_emit_select(e, is_longer, tg_i64(e, 2 * half), size);
    }
    return size;
}

/* LLVM cannot tell that a size which is chosen at run time is a power of two. */
static LLVMValueRef divide(tg_emitter *e, LLVMValueRef x, LLVMValueRef power) {
    LLVMValueRef arguments[] = {tg_emit_convert(e, LLVMTrunc, power, e->i32), LLVMConstAllOnes(e->i1)};
    LLVMValueRef shift = tg_emit_intrinsic(e, "llvm.cttz", &e->i32, 1, arguments, TG_COUNT(arguments));
    return tg_emit_binary(e, LLVMLShr, x, tg_emit_convert(e, LLVMZExt, shift, e->i64));
}

tg_team tg_team_of_thread(tg_emitter *e, LLVMValueRef size, bool adjacent) {
    tg_team team = {.size = size, .adjacent = adjacent};
    team.count = divide(e, tg_i64(e, TG_BLOCK_THREADS), size);
    /* The mask tells LLVM that a team of one has no member but 0. */
    LLVMValueRef thread = tg_emit_binary(e, LLVMAnd, tg_emit_thread_number(e), tg_i64(e, TG_BLOCK_THREADS - 1));
    LLVMValueRef run = adjacent ? team.size : team.count;
    LLVMValueRef within = tg_emit_binary(e, LLVMAnd, thread, tg_emit_sub(e, run, tg_i64(e, 1)));
    LLVMValueRef across = divide(e, thread, run);
    team.member = adjacent ? within : across;
    team.number = adjacent ? across : within;
    return team;
}

/* Shared memory has a cell for each warp or each thread: first all the values, and then all the positions. */
static int plane_bytes(bool adjacent, int lanes) {
    return (adjacent ? TG_BLOCK_THREADS / TG_WARP : TG_BLOCK_THREADS) * (int)tg_max(lanes, 1) * WIDEST_ELEMENT_BYTES;
}

int tg_team_shared_bytes(bool adjacent, int lanes) { return 2 * plane_bytes(adjacent, lanes); }

static LLVMTypeRef stored_type(tg_emitter *e, LLVMValueRef like) {
    LLVMTypeRef element = tg_element_type_of(like);
    return element == e->i1 ? e->i8 : element;
}

static LLVMValueRef cell_address(tg_emitter *e, const tg_team *team, int plane, LLVMValueRef like, LLVMValueRef cell) {
    int lanes = tg_lanes_of(like);
    LLVMValueRef skipped = tg_i64(e, (int64_t)plane * plane_bytes(team->adjacent, lanes));
    LLVMValueRef start = tg_emit_address(e, e->i8, tg_emit_shared_memory(e), skipped);
    return tg_emit_address(e, stored_type(e, like), start, tg_emit_mul(e, cell, tg_i64(e, tg_max(lanes, 1))));
}

/* A vector's cell is then one access, and a warp's cells meet no bank twice. */
static LLVMValueRef align_to_cell(tg_emitter *e, LLVMValueRef access, LLVMTypeRef cell) {
    unsigned long long bytes = LLVMStoreSizeOfType(LLVMGetModuleDataLayout(e->module), cell);
    LLVMSetAlignment(access, (unsigned)tg_min((int64_t)bytes, TG_ACCESS_BYTES));
    return access;
}

static void write_cell(tg_emitter *e, const tg_team *team, LLVMValueRef cell, tg_partial partial) {
    LLVMValueRef parts[] = {partial.value, partial.position};
    for (int i = 0; i < TG_COUNT(parts) && parts[i]; i++) {
        LLVMTypeRef stored = tg_with_lanes(stored_type(e, parts[i]), tg_lanes_of(parts[i]));
        LLVMValueRef value = LLVMBuildZExtOrBitCast(e->builder, parts[i], stored, "");
        align_to_cell(e, LLVMBuildStore(e->builder, value, cell_address(e, team, i, parts[i], cell)), stored);
    }
}

static tg_partial read_cell(tg_emitter *e, const tg_team *team, LLVMValueRef cell, tg_partial like) {
    LLVMValueRef parts[] = {like.value, like.position};
    for (int i = 0; i < TG_COUNT(parts) && parts[i]; i++) {
        LLVMValueRef address = cell_address(e, team, i, parts[i], cell);
        LLVMTypeRef type = tg_with_lanes(stored_type(e, parts[i]), tg_lanes_of(parts[i]));
        LLVMValueRef stored = align_to_cell(e, LLVMBuildLoad2(e->builder, type, address, ""), type);
        parts[i] = LLVMBuildTruncOrBitCast(e->builder, stored, LLVMTypeOf(parts[i]), "");
    }
    return (tg_partial){parts[0], parts[1]};
}

/* Both lanes of a pair put the lower one's partial first, since the order shows in a NaN or a zero's sign. */
static tg_partial reduce_within_warp(tg_emitter *e, const tg_team *team, tg_expr reduction, tg_partial partial) {
    for (int distance = 1; distance < TG_WARP; distance *= 2) {
        tg_partial other = {tg_emit_exchange(e, partial.value, distance), NULL};
        if (partial.position) other.position = tg_emit_exchange(e, partial.position, distance);
        LLVMValueRef is_upper =
            LLVMBuildIsNotNull(e->builder, tg_emit_binary(e, LLVMAnd, team->member, tg_i64(e, distance)), "");
        tg_partial lower = tg_partial_select(e, is_upper, other, partial);
        tg_partial both = tg_partial_combine(e, reduction, lower, tg_partial_select(e, is_upper, partial, other));
        partial = tg_partial_select(e, tg_emit_icmp(e, LLVMIntSLT, tg_i64(e, distance), team->size), both, partial);
    }
    return partial;
}

/* A team's partials lie in `count` cells, from `first` and `step` apart. */
typedef struct cells {
    LLVMValueRef own, writes, first, step, count;
} cells;

static cells cells_of(tg_emitter *e, const tg_team *team) {
    LLVMValueRef thread = tg_emit_thread_number(e), warp = tg_i64(e, TG_WARP);
    if (!team->adjacent) return (cells){thread, LLVMConstAllOnes(e->i1), team->number, team->count, team->size};
    cells c = {.own = tg_emit_binary(e, LLVMUDiv, thread, warp), .step = tg_i64(e, 1)};
    c.writes = LLVMBuildIsNull(e->builder, tg_emit_binary(e, LLVMURem, thread, warp), "");
    c.count = tg_emit_binary(e, LLVMUDiv, team->size, warp);
    c.first = tg_emit_mul(e, team->number, c.count);
    return c;
}

tg_partial tg_team_reduce(tg_emitter *e, const tg_team *team, tg_expr reduction, tg_partial partial) {
    if (team->adjacent) partial = reduce_within_warp(e, team, reduction, partial);
    cells c = cells_of(e, team);
    tg_partial total = tg_partial_variable(e, partial);
    tg_branch spread = tg_emit_if(e, tg_emit_icmp(e, LLVMIntSGT, c.count, tg_i64(e, 1)));
    {
        tg_branch writes = tg_emit_if(e, c.writes);
        write_cell(e, team, c.own, partial);
        tg_emit_end_if(e, &writes);
        tg_emit_barrier(e);
        tg_partial_set(e, total, read_cell(e, team, c.first, partial));
        tg_loop i = tg_emit_for(e, "cell", tg_i64(e, 1), c.count, tg_i64(e, 1));
        tg_partial next = read_cell(e, team, tg_emit_add(e, c.first, tg_emit_mul(e, i.index, c.step)), partial);
        tg_partial_set(e, total, tg_partial_combine(e, reduction, tg_partial_get(e, total), next));
        tg_emit_end_for(e, &i);
        tg_emit_barrier(e); /* the next reduction writes the same cells */
    }
    tg_emit_end_if(e, &spread);
    return tg_partial_get(e, total);
}
