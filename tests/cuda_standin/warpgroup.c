/* What four warps do as one, apart from the product itself: wgmma's fences, groups and waits, and setmaxnreg.
 * LLVM copies accumulators that are in flight, and ptxas removes the copies, so a mov only hands their state on. */
#include "tests/cuda_standin/asynchrony.h"

enum { REGISTER_FILE = 1 << 16, FEWEST_REGISTERS = 24, MOST_REGISTERS = 256, REGISTER_STEP = 8 };

warp *gather_warpgroup(const instruction *i, warp *w) {
    warp *first = w - w->number % WARPGROUP_WARPS;
    if ((uint32_t)(first->number + WARPGROUP_WARPS) * WARP > w->block->threads)
        fault(i, w, 0, LAUNCH_FAILED, "the warpgroup has fewer than 128 threads");
    w->held_by = i;
    for (int n = 0; n < WARPGROUP_WARPS; n++)
        if (first[n].held_by != i) return NULL;
    for (int n = 0; n < WARPGROUP_WARPS; n++) first[n].held_by = NULL;
    return first;
}

/* ---- Registers in flight ---- */

static register_use *use_of(const warp *w, uint32_t place) { return &w->register_uses[place / NARROW_REGISTER_BYTES]; }

static _Noreturn void refuse_in_flight(const instruction *i, const warp *w, int lane, const char *what) {
    fault(i, w, lane, LAUNCH_FAILED, "%s of a wgmma that no wgmma.wait_group has finished", what);
}

void watch_registers(const instruction *i, const warp *w, int lane) {
    const warpgroup *g = warpgroup_of(w);
    if (i->run == multiply_in_warpgroup) return;
    for (int k = 0; k < i->operand_count; k++) {
        register_use *use = use_of(w, i->at[k]);
        if (k < i->result_count && use->read_until > g->groups.finished)
            refuse_in_flight(i, w, lane, "overwrites an A register");
        if (i->copies) {
            *use = *use_of(w, i->at[1]);
            use->read_until = 0;
            return;
        }
        if (use->written_until > g->groups.finished) refuse_in_flight(i, w, lane, "touches an accumulator");
        if (k < i->result_count || use->written_until) use->touched_after = g->fences + 1;
    }
}

void claim_register(const instruction *i, const warp *w, uint32_t place, uint32_t group, bool accumulates) {
    const warpgroup *g = warpgroup_of(w);
    register_use *use = use_of(w, place);
    if (!g->fences || use->touched_after > g->fences)
        fault(i, w, 0, LAUNCH_FAILED, "no wgmma.fence lies between this wgmma and the last use of its %s",
              accumulates ? "accumulators" : "A registers");
    if (use->written_until > g->groups.finished && (!accumulates || use->width != i->width))
        refuse_in_flight(i, w, 0, "takes an accumulator");
    if (accumulates && use->read_until > g->groups.finished) refuse_in_flight(i, w, 0, "overwrites an A register");
    if (accumulates)
        *use = (register_use){.written_until = group, .width = i->width};
    else
        use->read_until = group;
}

static void fence(const instruction *i, warp *w, lanes active) {
    (void)active;
    if (gather_warpgroup(i, w)) warpgroup_of(w)->fences++;
}

static void commit_group(const instruction *i, warp *w, lanes active) {
    (void)active;
    if (gather_warpgroup(i, w)) warpgroup_of(w)->groups.committed++;
}

/* A finished wgmma shows that all four warps have issued it, which is why one thread may free a stage for them all. */
static void await_groups(const instruction *i, warp *w, lanes active) {
    (void)active;
    warp *first = gather_warpgroup(i, w);
    if (!first) return;
    warpgroup *g = warpgroup_of(w);
    uint32_t finished = finish_groups(&g->groups, get(i, w, 0, 0));
    uint32_t issued =
        g->groups.committed - finished < REMEMBERED_GROUPS - 1 ? g->issue_times[finished % REMEMBERED_GROUPS] : 0;
    for (warp *member = first; member < first + WARPGROUP_WARPS; member++) {
        uint32_t *threads = member->clock + FIRST_THREAD + first->number * WARP;
        member->clock[FIRST_WARPGROUP + w->number / WARPGROUP_WARPS] = finished;
        for (int t = 0; t < WARPGROUP_WARPS * WARP; t++) threads[t] = issued > threads[t] ? issued : threads[t];
    }
}

/* ---- setmaxnreg. A block has the registers that it started with, and no more. ---- */

/* 0 if the kernel sets no limit. */
uint32_t registers_at_entry(const kernel *k) {
    if (k->max_registers) return (k->max_registers + REGISTER_STEP - 1) / REGISTER_STEP * REGISTER_STEP;
    const uint32_t *exact = k->required_threads;
    uint32_t threads = (k->max_threads ? k->max_threads : exact[0] * exact[1] * exact[2]) * k->min_blocks;
    uint32_t share = threads ? REGISTER_FILE / threads / REGISTER_STEP * REGISTER_STEP : 0;
    return share < MOST_REGISTERS ? share : MOST_REGISTERS;
}

static void grant_registers(block *b) {
    asynchrony *a = b->asynchrony;
    for (warp *first = b->warps; first + WARPGROUP_WARPS <= b->warps + warps_in(b); first += WARPGROUP_WARPS) {
        warpgroup *g = warpgroup_of(first);
        if (!g->wanted_registers || g->wanted_registers > g->registers + a->spare_registers) continue;
        a->spare_registers += g->registers - g->wanted_registers;
        g->registers = g->wanted_registers;
        g->wanted_registers = 0;
        for (int n = 0; n < WARPGROUP_WARPS; n++) first[n].held_by = NULL;
    }
}

/* The mode says that the number grows. */
static void set_registers(const instruction *i, warp *w, lanes active) {
    (void)active;
    warp *first = gather_warpgroup(i, w);
    if (!first) return;
    warpgroup *g = warpgroup_of(w);
    uint32_t wanted = (uint32_t)get(i, w, 0, 0);
    if (!g->registers) fault(i, w, 0, LAUNCH_FAILED, "setmaxnreg needs .maxnreg, or .maxntid and .minnctapersm");
    if (wanted < FEWEST_REGISTERS || wanted > MOST_REGISTERS || wanted % REGISTER_STEP ||
        (i->mode ? wanted < g->registers : wanted > g->registers))
        fault(i, w, 0, LAUNCH_FAILED, "this setmaxnreg cannot go from %u registers to %u", g->registers, wanted);
    if (!i->mode) {
        w->block->asynchrony->spare_registers += g->registers - wanted;
        g->registers = wanted;
    } else {
        g->wanted_registers = wanted;
        for (int n = 0; n < WARPGROUP_WARPS; n++) first[n].held_by = i;
    }
    grant_registers(w->block);
}

bool decode_warpgroup(opcode *o, instruction *i) {
    static handler *const handlers[] = {fence, commit_group, await_groups, set_registers, set_registers};
    int which = accept_one(o, "wgmma.fence wgmma.commit_group wgmma.wait_group setmaxnreg.dec setmaxnreg.inc");
    if (which < 0 || !accept(o, "sync.aligned")) return false;
    o->needs_sm_90a = o->is_asynchronous = true;
    i->flow = COLLECTIVE;
    i->mode = which == COUNT(handlers) - 1;
    return decoded(o, i, handlers[which], "%s", which < 2 ? "" : "u");
}
