/* Runs a warp until it ends or must wait. Each lane has its own program counter. Those whose instruction has the lowest
 * rank run together, which brings them back together after a branch, and lanes that reach a warp-wide instruction early
 * wait there, so any order of basic blocks works. */
#include <stdarg.h>

#include "tests/cuda_standin/asynchrony.h"
#include "tests/cuda_standin/global.h"

void fault(const instruction *i, const warp *w, int lane, result error, const char *format, ...) {
    block *b = w->block;
    char what[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    fprintf(stderr, "CUDA stand-in: kernel %s, block (%u,%u,%u), thread %d, PTX line %d: %s\n", b->launch->kernel->name,
            b->index[0], b->index[1], b->index[2], w->number * WARP + lane, i->line, what);
    b->grid->error = error;
    longjmp(b->grid->on_fault, 1);
}

void run_scalar(const instruction *i, warp *w, lanes active) {
    EACH_LANE(lane, active) {
        uint64_t sources[4] = {0};
        for (int k = 1; k < i->operand_count; k++) sources[k - 1] = get(i, w, k, lane);
        set(i, w, 0, lane, i->scalar(i, sources));
    }
}

static void trap(const instruction *i, warp *w, lanes active) {
    fault(i, w, __builtin_ctz(active), LAUNCH_FAILED, "trap");
}

static void do_nothing(const instruction *i, warp *w, lanes active) { (void)i, (void)w, (void)active; }

static void synchronise_warp(const instruction *i, warp *w, lanes active) {
    (void)i;
    note_barrier(&w->block->history, w->number);
    w->last_barrier = ++w->block->now;
    if (w->clock) release_to(w->clock, w, active);
}

bool decode_control(opcode *o, instruction *i) {
    if (accept_one(o, "bra.uni bra") >= 0) {
        i->flow = BRANCH;
        return decoded(o, i, do_nothing, "l");
    }
    if (accept_one(o, "brx.idx.uni brx.idx") >= 0) {
        i->flow = INDEXED_BRANCH;
        return decoded(o, i, do_nothing, "ul");
    }
    if (accept(o, "bar.warp.sync")) {
        i->flow = COLLECTIVE;
        i->has_members = true;
        return decoded(o, i, synchronise_warp, "u");
    }
    if (accept_one(o, "bar.sync barrier.sync.aligned barrier.sync") >= 0) {
        accept(o, "cta");
        i->flow = BARRIER;
        return decoded(o, i, do_nothing, "u");
    }
    if (accept(o, "nanosleep")) return decoded(o, i, do_nothing, "u");
    if (accept_one(o, "membar fence.sc fence.acq_rel") >= 0) {
        int scope = accept_one(o, "cta gl gpu sys");
        return scope >= 0 && decoded(o, i, scope ? fence_device : do_nothing, "%s", "");
    }
    if (accept(o, "trap")) return decoded(o, i, trap, "%s", "");
    int ending = accept_one(o, "exit ret");
    if (ending < 0) return false;
    i->flow = ending ? RETURN : EXIT;
    return decoded(o, i, do_nothing, "%s", "");
}

void park(warp *w, lanes set, int32_t pc) {
    for (int lane = 0; lane < WARP; lane++) w->pc[lane] = set >> lane & 1 ? pc : w->pc[lane];
}

lanes lanes_at(const warp *w, lanes among, int32_t pc) {
    lanes set = 0;
    for (int lane = 0; lane < WARP; lane++) set |= (lanes)(w->pc[lane] == pc) << lane;
    return set & among;
}

static const instruction *lowest_ranked(const warp *w, lanes among) {
    const instruction *code = w->block->launch->kernel->code, *lowest = &code[w->pc[__builtin_ctz(among)]];
    EACH_LANE(lane, among) lowest = code[w->pc[lane]].rank < lowest->rank ? &code[w->pc[lane]] : lowest;
    return lowest;
}

static lanes members(const instruction *i, const warp *w, lanes arrived) {
    if (!i->has_members) return ALL_LANES;
    const uint32_t *masks = operand(i, w, i->operand_count - 1);
    lanes all = 0;
    EACH_LANE(lane, arrived) {
        if (!(masks[lane] >> lane & 1)) fault(i, w, lane, LAUNCH_FAILED, "the thread is not in its own member mask");
        all |= masks[lane];
    }
    return all & w->present;
}

/* Runs a warp-wide instruction if its last lanes have now come. Returns the lanes that ran it. */
static lanes meet(const instruction *i, warp *w, lanes active, int32_t pc) {
    lanes arrived = w->waiting ? active | lanes_at(w, w->waiting, pc) : active;
    if (members(i, w, arrived) & ~arrived) return 0;
    w->waiting &= ~arrived;
    i->run(i, w, arrived);
    return arrived;
}

/* A table of targets is a run of branches, after one that jumps over them. */
static int32_t table_entry(const instruction *code, const instruction *i, const warp *w, int lane) {
    int64_t entry = i->target + 1 + (int64_t)get(i, w, 0, lane);
    if (entry >= code[i->target].target) fault(i, w, lane, LAUNCH_FAILED, "the index is beyond the branch's targets");
    return code[entry].target;
}

/* Runs lanes that share a program counter, until they part, wait, or catch up with others at the rank `limit`.
 * Returns whether to give other warps a turn. */
static bool run_group(warp *w, lanes group, int32_t pc, int32_t limit) {
    const instruction *code = w->block->launch->kernel->code;
    int64_t *executed = &w->block->grid->traffic.instructions;
    while (code[pc].rank < limit) {
        const instruction *i = &code[pc++];
        ++*executed;
        lanes active = group;
        if (i->guard) active &= true_lanes((uint32_t *)(w->registers + i->guard)) ^ -(lanes)i->guard_negated;
        if (!active) continue;
        if (w->register_uses) watch_registers(i, w, __builtin_ctz(active));
        if (i->flow == PLAIN) {
            i->run(i, w, active);
            continue;
        }
        if (i->flow == BRANCH && active == group) {
            pc = i->target;
            continue;
        }
        if (i->flow == POLL) {
            i->run(i, w, active);
            park(w, group, pc);
            return true;
        }
        if (i->flow == AWAIT) {
            i->run(i, w, active);
            active &= w->awaiting;
            if (!active) continue;
        }
        lanes met = i->flow == COLLECTIVE ? meet(i, w, active, pc - 1) : 0;
        if (met == group && !w->held_by) continue;
        park(w, group | met, pc);
        if (i->flow == BRANCH) {
            park(w, active, i->target);
        } else if (i->flow == INDEXED_BRANCH) {
            EACH_LANE(lane, active) w->pc[lane] = table_entry(code, i, w, lane);
        } else if (i->flow == RETURN) {
            EACH_LANE(lane, active) w->pc[lane] = (int32_t)get(i, w, 0, lane);
        } else if (i->flow == EXIT) {
            w->live &= ~active;
        } else if (!met) {
            w->waiting |= active;
            park(w, active, pc - 1);
        }
        return false;
    }
    park(w, group, pc);
    return false;
}

static lanes ready_lanes(const warp *w) { return w->held_by ? 0 : w->live & ~w->waiting; }

bool run_warp(warp *w) {
    if (!ready_lanes(w)) return false;
    tg_standin_traffic *traffic = &w->block->grid->traffic;
    int64_t before = traffic->instructions;
    for (lanes ready; (ready = ready_lanes(w));) {
        int32_t pc = w->pc[__builtin_ctz(ready)];
        if (lanes_at(w, ready, pc) != ready) pc = (int32_t)(lowest_ranked(w, ready) - w->block->launch->kernel->code);
        lanes group = lanes_at(w, ready, pc);
        if (run_group(w, group, pc, group == ready ? INT32_MAX : lowest_ranked(w, ready & ~group)->rank)) break;
    }
    w->instructions += traffic->instructions - before;
    if (w->instructions > traffic->busiest_warp) traffic->busiest_warp = w->instructions;
    return true;
}

static void fill_special(const warp *w, special_register s, uint32_t *values) {
    const launch *l = w->block->launch;
    uint32_t axis = s % 3, first = w->number * WARP;
    if (s < NTID && l->block[0] != w->block->threads) {
        uint32_t stride = (axis > 0 ? l->block[0] : 1) * (axis > 1 ? l->block[1] : 1);
        for (int lane = 0; lane < WARP; lane++) values[lane] = (first + lane) / stride % l->block[axis];
        return;
    }
    const uint32_t starts[] = {axis ? 0 : first, l->block[axis], w->block->index[axis], l->grid[axis],
                               axis ? w->number : 0};
    uint32_t start = starts[s / 3], step = s == TID || s == LANEID;
    for (int lane = 0; lane < WARP; lane++) values[lane] = start + step * lane;
}

void start_warp(warp *w, int number) {
    const kernel *k = w->block->launch->kernel;
    uint32_t threads = w->block->threads - number * WARP;
    w->number = number;
    w->present = w->live = threads >= WARP ? ALL_LANES : (1u << threads) - 1;
    w->waiting = w->awaiting = 0;
    w->held_by = NULL;
    w->last_barrier = 0;
    w->instructions = 0;
    memset(w->pc, 0, sizeof w->pc);
    memcpy(w->registers, k->fresh_registers, k->register_bytes);
    memset(w->local, POISON, (size_t)WARP * k->local_bytes);
    for (int lane = 0; lane < WARP; lane++) w->queues[lane].count = 0;
    for (special_register s = 0; s < SPECIAL_COUNT; s++)
        if (k->specials[s]) fill_special(w, s, (uint32_t *)(w->registers + k->specials[s]));
}
