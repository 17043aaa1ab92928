/* Loads, stores, atomics and asynchronous copies, each checked for its bounds and its alignment. */
#include <inttypes.h>

#include "tests/cuda_standin/asynchrony.h"
#include "tests/cuda_standin/global.h"

/* A range of addresses that a warp's lanes are likely to share. */
typedef struct {
    uint64_t address, bytes;
    uint8_t *host;
    size_t lane_stride;
    bool shared, global;
} region;

uint64_t window_of(state_space space) { return space == SHARED ? SHARED_WINDOW : space == LOCAL ? LOCAL_WINDOW : 0; }

static region find_region(const warp *w, uint64_t address, memory_access a) {
    const launch *l = w->block->launch;
    const kernel *k = l->kernel;
    if (address - SHARED_WINDOW < WINDOW_BYTES && (a.space == GENERIC || a.space == SHARED)) {
        bool dynamic = address - SHARED_WINDOW < SHARED_END - k->shared_bytes;
        uint32_t start = dynamic ? k->dynamic_shared_start : SHARED_END - k->shared_bytes;
        return (region){SHARED_WINDOW + start, dynamic ? l->dynamic_shared_bytes : k->shared_bytes,
                        w->block->shared + start, .shared = true};
    }
    if (address - LOCAL_WINDOW < WINDOW_BYTES && (a.space == GENERIC || a.space == LOCAL || a.space == PARAMETER))
        return (region){LOCAL_WINDOW, k->local_bytes, w->local, .lane_stride = k->local_bytes};
    if (address - PARAMETER_WINDOW < WINDOW_BYTES && (a.space == GENERIC || a.space == PARAMETER) && a.kind == READ)
        return (region){PARAMETER_WINDOW, k->parameter_bytes, .host = l->parameters};
    const allocation *found = a.space <= CONSTANT ? find_allocation(address, a.bytes) : NULL;
    if (!found || found->device != l->device) return (region){0};
    bool allowed = found->kind == CONSTANT_VARIABLE ? a.kind == READ && a.space != GLOBAL : a.space != CONSTANT;
    return allowed ? (region){found->address, found->bytes, found->host, .global = found->kind != CONSTANT_VARIABLE}
                   : (region){0};
}

static bool covers(const region *r, uint64_t address, uint32_t bytes) {
    return address - r->address < r->bytes && address - r->address + bytes <= r->bytes;
}

static _Noreturn void refuse(const instruction *i, const warp *w, int lane, memory_access a, uint64_t address,
                             result error) {
    static const char *const spaces[] = {"generic", "global", "constant", "shared", "local", "parameter"};
    fault(i, w, lane, error, "%s of %u bytes at %s address 0x%" PRIx64 " is %s", a.kind == READ ? "read" : "write",
          a.bytes, spaces[a.space], address - window_of(a.space),
          error == MISALIGNED_ADDRESS ? "misaligned" : "out of bounds");
}

static void find_addresses(const instruction *i, const warp *w, memory_access a, uint64_t *addresses) {
    const uint64_t *wide = operand(i, w, a.operand);
    const uint32_t *narrow = operand(i, w, a.operand);
    uint64_t window = window_of(a.space);
    if (i->bits[a.operand] == 64)
        for (int lane = 0; lane < WARP; lane++) addresses[lane] = window + wide[lane] + a.displacement;
    else
        for (int lane = 0; lane < WARP; lane++) addresses[lane] = window + (uint32_t)(narrow[lane] + a.displacement);
}

/* Whether every lane, active or not, is aligned and inside the region. */
static bool all_inside(const region *r, const uint64_t *addresses, uint32_t bytes) {
    uint64_t outside = 0, together = 0;
    for (int lane = 0; lane < WARP; lane++) {
        outside |= (addresses[lane] - r->address) | (r->address + r->bytes - bytes - addresses[lane]);
        together |= addresses[lane];
    }
    return r->host && !(outside >> 63) && !(together & (bytes - 1));
}

uint64_t address_in(const instruction *i, const warp *w, int lane, memory_access a) {
    uint64_t address = get(i, w, a.operand, lane) + a.displacement;
    return window_of(a.space) + low_bits(address, i->bits[a.operand]);
}

uint8_t *locate_range(const instruction *i, const warp *w, int lane, memory_access a, uint64_t address,
                      uint32_t alignment) {
    region r = find_region(w, address, a);
    if (!covers(&r, address, a.bytes) || r.lane_stride) refuse(i, w, lane, a, address, ILLEGAL_ADDRESS);
    if (address & (alignment - 1)) refuse(i, w, lane, a, address, MISALIGNED_ADDRESS);
    return r.host + (address - r.address);
}

static void count_access(const warp *w, lanes active, memory_access a, const region *r, const uint64_t *addresses) {
    tg_standin_traffic *t = &w->block->grid->traffic;
    if (r->shared)
        count_shared_access(t, addresses, active, a.bytes);
    else if (r->lane_stride)
        t->local_accesses += a.space != PARAMETER;
    else if (r->global)
        count_global_access(a.kind == READ ? &t->loads : &t->stores, addresses, active, a.bytes);
}

/* An atomic counts as a read, so that atomics do not race with each other. */
static void watch_shared(const instruction *i, const warp *w, int lane, uint32_t address, uint32_t bytes, bool writes) {
    if (w->block->history.writers)
        note_shared_access(i, w, lane, address, bytes, writes);
    else if (w->block->asynchrony)
        note_use(i, w, lane, thread_use(w, lane, writes), address, bytes);
}

lanes locate(const instruction *i, const warp *w, lanes active, memory_access a, uint8_t **out_places) {
    uint64_t addresses[WARP];
    find_addresses(i, w, a, addresses);
    region r = find_region(w, addresses[__builtin_ctz(active)], a);
    bool watched = w->block->launch->finds_races;
    count_access(w, active, a, &r, addresses);
    if (!(r.shared && watched) && !r.lane_stride && all_inside(&r, addresses, a.bytes)) {
        for (int lane = 0; lane < WARP; lane++) out_places[lane] = r.host + (addresses[lane] - r.address);
        return r.global ? note_global_access(i, w, active, addresses, a) : 0;
    }
    lanes global = 0;
    EACH_LANE(lane, active) {
        uint64_t address = addresses[lane];
        if (!covers(&r, address, a.bytes)) r = find_region(w, address, a);
        if (!covers(&r, address, a.bytes)) refuse(i, w, lane, a, address, ILLEGAL_ADDRESS);
        if (address & (a.bytes - 1)) refuse(i, w, lane, a, address, MISALIGNED_ADDRESS);
        if (r.shared && watched) watch_shared(i, w, lane, (uint32_t)address, a.bytes, a.kind == WRITE);
        out_places[lane] = r.host + (address - r.address) + lane * r.lane_stride;
        global |= (lanes)r.global << lane;
    }
    return global ? note_global_access(i, w, global, addresses, a) : 0;
}

/* ---- ld and st ---- */

static uint64_t read_value(const uint8_t *place, int bits) {
    switch (bits) {
    case 8: return *place;
    case 16: return *(const uint16_t *)place;
    case 32: return *(const uint32_t *)place;
    default: return *(const uint64_t *)place;
    }
}

static void write_value(uint8_t *place, int bits, uint64_t value) {
    switch (bits) {
    case 8: *place = (uint8_t)value; break;
    case 16: *(uint16_t *)place = (uint16_t)value; break;
    case 32: *(uint32_t *)place = (uint32_t)value; break;
    default: *(uint64_t *)place = value;
    }
}

static memory_access access_of(const instruction *i, int address_operand, access_kind kind) {
    return (memory_access){address_operand, i->displacement[0], i->space, i->width * i->type.bits / 8, kind};
}

static void load(const instruction *i, warp *w, lanes active) {
    uint8_t *places[WARP];
    locate(i, w, active, access_of(i, i->width, READ), places);
    type t = i->type;
    for (int k = 0; k < i->width; k++) {
        uint32_t *narrow = operand(i, w, k);
        uint64_t *wide = operand(i, w, k);
        if (active == ALL_LANES && t.bits == 32 && i->bits[k] == 32)
            for (int lane = 0; lane < WARP; lane++) narrow[lane] = ((uint32_t *)places[lane])[k];
        else if (active == ALL_LANES && t.bits == 64)
            for (int lane = 0; lane < WARP; lane++) wide[lane] = ((uint64_t *)places[lane])[k];
        else
            EACH_LANE(lane, active) set(i, w, k, lane, extend(read_value(places[lane] + k * t.bits / 8, t.bits), t));
    }
}

static void store_beside_rivals(const instruction *i, warp *w, lanes active, lanes rivals, uint8_t **places) {
    int bits = i->type.bits;
    EACH_LANE(lane, active) {
        for (int k = 0; k < i->width; k++) {
            uint8_t *place = places[lane] + k * bits / 8;
            uint64_t value = low_bits(get(i, w, 1 + k, lane), bits);
            if (rivals >> lane & 1 && read_value(place, bits) != value) refuse_rival(i, w, lane);
            write_value(place, bits, value);
        }
    }
}

static void store(const instruction *i, warp *w, lanes active) {
    uint8_t *places[WARP];
    lanes rivals = locate(i, w, active, access_of(i, 0, WRITE), places);
    w->block->grid->changes += i->space <= GLOBAL;
    if (rivals) {
        store_beside_rivals(i, w, active, rivals, places);
        return;
    }
    int bits = i->type.bits;
    for (int k = 0; k < i->width; k++) {
        const uint32_t *narrow = operand(i, w, 1 + k);
        if (active == ALL_LANES && bits == 32 && i->bits[1 + k] == 32)
            for (int lane = 0; lane < WARP; lane++) ((uint32_t *)places[lane])[k] = narrow[lane];
        else
            EACH_LANE(lane, active) write_value(places[lane] + k * bits / 8, bits, get(i, w, 1 + k, lane));
    }
}

/* ---- atom and red, on integers alone: float atomics would make results vary ---- */

enum { ADD, MIN, MAX, AND, OR, XOR, EXCHANGE, COMPARE_AND_SWAP };

static uint64_t combine(const instruction *i, uint64_t old, uint64_t x, uint64_t replacement) {
    bool less = i->type.kind == SIGNED ? (int64_t)x < (int64_t)old : x < old;
    switch (i->combiner) {
    case ADD: return old + x;
    case MIN: return less ? x : old;
    case MAX: return less ? old : x;
    case AND: return old & x;
    case OR: return old | x;
    case XOR: return old ^ x;
    case EXCHANGE: return x;
    default: return old == x ? replacement : old;
    }
}

/* The mode is the number of results. */
static void update(const instruction *i, warp *w, lanes active) {
    uint8_t *places[WARP];
    locate(i, w, active, access_of(i, i->mode, ATOMIC), places);
    EACH_LANE(lane, active) {
        uint64_t old = extend(read_value(places[lane], i->type.bits), i->type);
        uint64_t x = extend(get(i, w, i->mode + 1, lane), i->type);
        write_value(places[lane], i->type.bits, combine(i, old, x, get(i, w, i->operand_count - 1, lane)));
        w->block->grid->changes += old != extend(read_value(places[lane], i->type.bits), i->type);
        if (i->mode) set(i, w, 0, lane, old);
    }
}

/* ---- cp.async: the target is spoilt at once, and the data arrives only with the wait ---- */

static async_copy *new_copy(async_queue *q) {
    if (q->count == q->capacity) {
        q->capacity = 2 * q->capacity + 16;
        q->copies = required(realloc(q->copies, q->capacity * sizeof *q->copies));
    }
    return &q->copies[q->count++];
}

static uint32_t source_bytes(const instruction *i, const warp *w, int lane, uint32_t bytes) {
    uint32_t given = i->operand_count > 3 ? (uint32_t)get(i, w, 3, lane) : bytes;
    if (given > bytes) fault(i, w, lane, LAUNCH_FAILED, "cp.async reads %u bytes for a copy of %u", given, bytes);
    return given;
}

/* The mode says that the copy is .cg, which only has one size. */
static void start_copy(const instruction *i, warp *w, lanes active) {
    uint32_t bytes = (uint32_t)get(i, w, 2, 0);
    if (bytes != 16 && (i->mode || (bytes != 4 && bytes != 8)))
        fault(i, w, __builtin_ctz(active), LAUNCH_FAILED, "this cp.async cannot copy %u bytes", bytes);
    uint8_t *targets[WARP];
    uint64_t sources[WARP];
    memory_access from = {1, i->displacement[1], GLOBAL, bytes, READ};
    locate(i, w, active, (memory_access){0, i->displacement[0], SHARED, bytes, WRITE}, targets);
    find_addresses(i, w, from, sources);
    lanes readers = 0, whole = 0;
    EACH_LANE(lane, active) {
        async_queue *q = &w->queues[lane];
        async_copy *copy = new_copy(q);
        *copy = (async_copy){(uint32_t)(targets[lane] - w->block->shared), bytes, q->groups, {0}};
        memset(targets[lane], POISON, bytes);
        from.bytes = source_bytes(i, w, lane, bytes);
        if (sources[lane] & (bytes - 1)) refuse(i, w, lane, from, sources[lane], MISALIGNED_ADDRESS);
        if (!from.bytes) continue;
        region r = find_region(w, sources[lane], from);
        if (!r.host) refuse(i, w, lane, from, sources[lane], ILLEGAL_ADDRESS);
        memcpy(copy->data, r.host + (sources[lane] - r.address), from.bytes);
        readers |= 1u << lane;
        if (from.bytes == bytes)
            whole |= 1u << lane;
        else
            note_global_range(i, w, lane, sources[lane], from.bytes, false);
    }
    from.bytes = bytes;
    if (whole) note_global_access(i, w, whole, sources, from);
    if (readers) count_global_access(&w->block->grid->traffic.loads, sources, readers, bytes);
}

static void commit_copies(const instruction *i, warp *w, lanes active) {
    (void)i;
    EACH_LANE(lane, active) w->queues[lane].groups++;
}

/* With no operand it is wait_all. */
static void await_copies(const instruction *i, warp *w, lanes active) {
    EACH_LANE(lane, active) {
        async_queue *q = &w->queues[lane];
        uint32_t done = 0;
        for (; done < q->count; done++) {
            const async_copy *copy = &q->copies[done];
            if (i->operand_count && q->groups - copy->group <= get(i, w, 0, lane)) break;
            watch_shared(i, w, lane, copy->address, copy->bytes, true);
            memcpy(w->block->shared + copy->address, copy->data, copy->bytes);
        }
        q->count -= done;
        if (done) memmove(q->copies, q->copies + done, q->count * sizeof *q->copies);
    }
}

static bool decode_copy(opcode *o, instruction *i) {
    need_sm(o, 80);
    if (accept(o, "commit_group")) return decoded(o, i, commit_copies, "%s", "");
    if (accept(o, "wait_all")) return decoded(o, i, await_copies, "%s", "");
    if (accept(o, "wait_group")) return decoded(o, i, await_copies, "u");
    int level = accept_one(o, "ca cg");
    i->mode = level == 1;
    i->space = SHARED;
    accept_one(o, "L2::64B L2::128B L2::256B");
    return level >= 0 && accept_one(o, "shared.global shared::cta.global") >= 0 &&
           decoded(o, i, start_copy, o->operand_count == 3 ? "aau" : "aauu");
}

/* ---- Decoding ---- */

LANEWISE(to_generic, uint64_t, uint64_t, int, int, a + window_of(i->space))
LANEWISE(from_generic, uint64_t, uint64_t, int, int, a - window_of(i->space))

static state_space accept_space(opcode *o) {
    if (accept(o, "shared::cta")) return SHARED;
    if (accept_one(o, "param::entry param::func") >= 0) return PARAMETER;
    return accept_one(o, "global const shared local param") + 1;
}

bool decode_access(opcode *o, instruction *i) {
    enum { LD, LDU, ST, ATOM, RED, CVTA };
    if (accept(o, "cp.async")) return decode_copy(o, i);
    int which = accept_one(o, "ld ldu st atom red cvta");
    if (which < 0 || i->type.bits < 8) return false;
    i->space = accept_space(o);
    if (which == CVTA) return i->type.bits == 64 && decoded(o, i, accept(o, "to") ? from_generic : to_generic, "tt");
    static const uint8_t orderings[] = {
        0, 0, STRONG, STRONG, STRONG | ACQUIRES, STRONG | RELEASES, STRONG | ACQUIRES | RELEASES};
    i->ordering =
        orderings[accept_one(o, "weak volatile relaxed acquire release acq_rel") + 1] | (which >= ATOM ? STRONG : 0);
    if (accept_one(o, "cta gpu sys") == 0) i->ordering |= WITHIN_BLOCK;
    if (i->ordering & STRONG && i->space <= GLOBAL) i->flow = POLL;
    i->width = 1 << (accept_one(o, "v2 v4") + 1);
    if (i->width * i->type.bits > 128) return false;
    if (which == ST) {
        accept_one(o, "wb cg cs wt");
        return decoded(o, i, store, "a%dT", i->width);
    }
    if (which < ST) {
        if (i->space == GLOBAL && accept(o, "nc")) i->ordering |= NONCOHERENT;
        accept_one(o, "ca cg cs lu cv L1::no_allocate L1::evict_first L1::evict_last");
        accept_one(o, "L2::64B L2::128B L2::256B");
        return decoded(o, i, load, "%dTa", i->width);
    }
    int combiner = accept_one(o, "add min max and or xor exch cas");
    i->combiner = combiner;
    i->mode = which == ATOM;
    return combiner >= 0 && !is_float(i->type) && i->width == 1 &&
           decoded(o, i, update, "%sat%s", i->mode ? "t" : "", combiner == COMPARE_AND_SWAP ? "t" : "");
}
