/* The copy engine: cp.async.bulk, of a range of bytes or of a box of a tensor. */
#include "tests/cuda_standin/asynchrony.h"
#include "tests/cuda_standin/floats.h"
#include "tests/cuda_standin/global.h"
#include "tests/cuda_standin/tensor_map.h"

enum { BOX_ALIGNMENT = 128, LARGEST_ROW_BYTES = 256 * 8 };

/* One lane's copy, in either direction. */
typedef struct {
    const instruction *i;
    warp *w;
    int lane;
    shared_use use; /* it writes if the copy is a load */
} transfer;

static uint64_t address_operand(const transfer *t, int operand_number, int address_number, state_space space) {
    memory_access a = {operand_number, t->i->displacement[address_number], space, 0, READ};
    return address_in(t->i, t->w, t->lane, a);
}

static uint8_t *locate_side(const transfer *t, state_space space, uint64_t address, uint32_t bytes,
                            uint32_t alignment) {
    memory_access a = {.space = space, .bytes = bytes, .kind = t->use.writes == (space == SHARED) ? WRITE : READ};
    return locate_range(t->i, t->w, t->lane, a, address, alignment);
}

static void move_global(const transfer *t, uint64_t address, uint8_t *data, uint32_t bytes) {
    uint8_t *global = locate_side(t, GLOBAL, address, bytes, CHUNK_BYTES);
    if (note_global_range(t->i, t->w, t->lane, address, bytes, !t->use.writes) && memcmp(global, data, bytes) != 0)
        refuse_rival(t->i, t->w, t->lane);
    memcpy(t->use.writes ? data : global, t->use.writes ? global : data, bytes);
    t->w->block->grid->traffic.bulk_bytes += bytes;
}

static void move_shared(const transfer *t, uint32_t address, uint32_t span, uint8_t *data, uint32_t bytes) {
    for (uint32_t done = 0; done < bytes; done += CHUNK_BYTES) {
        uint32_t chunk = swizzled(address + done, span);
        uint8_t *shared = t->w->block->shared + chunk;
        note_use(t->i, t->w, t->lane, t->use, chunk, CHUNK_BYTES);
        memcpy(t->use.writes ? shared : data + done, t->use.writes ? data + done : shared, CHUNK_BYTES);
    }
}

/* The operands are the target, the source and the size. */
static uint32_t move_range(const transfer *t) {
    int shared_side = !t->use.writes;
    uint32_t bytes = (uint32_t)get(t->i, t->w, 2, t->lane);
    if (!bytes || bytes % CHUNK_BYTES)
        fault(t->i, t->w, t->lane, LAUNCH_FAILED, "a bulk copy cannot move %u bytes", bytes);
    uint64_t address = address_operand(t, shared_side, shared_side, SHARED);
    uint8_t *shared = locate_side(t, SHARED, address, bytes, CHUNK_BYTES);
    note_use(t->i, t->w, t->lane, t->use, (uint32_t)address, bytes);
    move_global(t, address_operand(t, !shared_side, !shared_side, GLOBAL), shared, bytes);
    return bytes;
}

static tensor_map read_map(const instruction *i, const warp *w, int lane, int operand_number) {
    memory_access a = {operand_number, i->displacement[operand_number], GENERIC, MAP_BYTES, READ};
    uint64_t address = address_in(i, w, lane, a);
    if (address - SHARED_WINDOW < 2 * WINDOW_BYTES)
        fault(i, w, lane, ILLEGAL_ADDRESS, "the tensor map is in shared or local memory: is it a grid constant?");
    tensor_map map;
    memcpy(&map, locate_range(i, w, lane, a, address, MAP_ALIGNMENT), sizeof map);
    if (map.mark != MAP_MARK) fault(i, w, lane, LAUNCH_FAILED, "this is no tensor map");
    return map;
}

static void round_to_tf32(uint8_t *row, uint32_t bytes) {
    for (uint32_t *x = (uint32_t *)row; x < (uint32_t *)(row + bytes); x++)
        *x = isnan(f32_of(*x)) ? 0x7fffe000 : (*x + 0xfff + (*x >> 13 & 1)) & 0xffffe000;
}

/* Moves the part of the box's n-th row that lies inside the tensor. */
static void move_global_row(const transfer *t, const tensor_map *map, const int64_t *corner, uint32_t n, uint8_t *row) {
    uint64_t address = map->address;
    for (int axis = 1; axis < map->rank; n /= map->box[axis++]) {
        uint64_t index = corner[axis] + (int64_t)(n % map->box[axis]) * map->steps[axis];
        if (index >= map->sizes[axis]) return;
        address += index * map->strides[axis];
    }
    int64_t begin = corner[0] < 0 ? 0 : corner[0], end = corner[0] + map->box[0], size = map->element_bytes;
    if (end > (int64_t)map->sizes[0]) end = (int64_t)map->sizes[0];
    if (begin < end) move_global(t, address + begin * size, row + (begin - corner[0]) * size, (end - begin) * size);
}

/* A load's operands are the box, the map and the coordinates, whose number is the width. A store's box comes last. */
static uint32_t move_box(const transfer *t) {
    const instruction *i = t->i;
    bool loads = t->use.writes;
    tensor_map map = read_map(i, t->w, t->lane, loads);
    if (map.rank != i->width) fault(i, t->w, t->lane, LAUNCH_FAILED, "the tensor map has %d axes", map.rank);
    if (map.rounds_to_tf32 && !loads) fault(i, t->w, t->lane, LAUNCH_FAILED, "a store of TF32 is not modelled");
    int64_t corner[MAX_MAP_RANK] = {0};
    uint32_t rows = 1, row_bytes = map.box[0] * map.element_bytes;
    for (int axis = 0; axis < map.rank; axis++) {
        corner[axis] = (int32_t)get(i, t->w, loads + 1 + axis, t->lane);
        if (corner[axis] < 0 && !loads) fault(i, t->w, t->lane, LAUNCH_FAILED, "a store has a negative coordinate");
        if (axis) rows = rows > SHARED_END ? rows : rows * map.box[axis];
    }
    if (corner[0] * map.element_bytes % CHUNK_BYTES)
        fault(i, t->w, t->lane, MISALIGNED_ADDRESS, "the box does not start at a multiple of 16 bytes in its row");
    if (rows > SHARED_END / row_bytes) fault(i, t->w, t->lane, ILLEGAL_ADDRESS, "the box is larger than shared memory");
    uint64_t box = address_operand(t, loads ? 0 : 1 + i->width, !loads, SHARED);
    locate_side(t, SHARED, box, rows * row_bytes, BOX_ALIGNMENT);
    for (uint32_t n = 0; n < rows; n++) {
        _Alignas(CHUNK_BYTES) uint8_t row[LARGEST_ROW_BYTES];
        memset(row, 0, row_bytes);
        if (loads) move_global_row(t, &map, corner, n, row);
        if (map.rounds_to_tf32) round_to_tf32(row, row_bytes);
        move_shared(t, (uint32_t)box + n * row_bytes, map.span, row, row_bytes);
        if (!loads) move_global_row(t, &map, corner, n, row);
    }
    return rows * row_bytes;
}

/* The width is 0 for a range. */
static uint32_t move(const transfer *t) { return t->i->width ? move_box(t) : move_range(t); }

static void load_bulk(const instruction *i, warp *w, lanes active) {
    EACH_LANE(lane, active) {
        mbarrier *m = find_mbarrier(i, w, lane, i->width ? 2 + i->width : 3, i->displacement[2]);
        complete_bytes(i, w, lane, m, move(&(transfer){i, w, lane, begin_bulk_write(i, w, lane, m)}));
    }
}

/* The number of the thread among those that have stored, or the count of them. */
static int storer_number(const warp *w, int lane) {
    const asynchrony *a = w->block->asynchrony;
    int n = 0;
    while (n < a->storer_count && a->storers[n].thread != w->number * WARP + lane) n++;
    return n;
}

static void store_bulk(const instruction *i, warp *w, lanes active) {
    asynchrony *a = w->block->asynchrony;
    EACH_LANE(lane, active) {
        int n = storer_number(w, lane);
        if (n == MAX_STORERS)
            fault(i, w, lane, LAUNCH_FAILED, "bulk stores by more than %d threads are not modelled", n);
        if (n == a->storer_count) a->storers[a->storer_count++] = (storer){.thread = w->number * WARP + lane};
        uint32_t group = join_group(&a->storers[n].groups, i);
        move(&(transfer){i, w, lane, {FIRST_STORER + n, 1, group, false, true, w->clock}});
    }
}

/* With an operand it waits, and without it commits. */
static void commit_or_await(const instruction *i, warp *w, lanes active) {
    asynchrony *a = w->block->asynchrony;
    EACH_LANE(lane, active) {
        int n = storer_number(w, lane);
        if (n == a->storer_count) continue;
        if (i->operand_count)
            w->clock[FIRST_STORER + n] = finish_groups(&a->storers[n].groups, get(i, w, 0, lane));
        else
            a->storers[n].groups.committed++;
    }
}

static void prefetch_map(const instruction *i, warp *w, lanes active) {
    EACH_LANE(lane, active) read_map(i, w, lane, 0);
}

bool decode_bulk(opcode *o, instruction *i) {
    int which = accept_one(o, "prefetch.tensormap cp.async.bulk");
    if (which < 0) return false;
    need_sm(o, 90);
    if (!which) {
        accept_one(o, "param const");
        return decoded(o, i, prefetch_map, "a");
    }
    o->is_asynchronous = true;
    if (accept(o, "commit_group")) return decoded(o, i, commit_or_await, "%s", "");
    if (accept_one(o, "wait_group.read wait_group") >= 0) return decoded(o, i, commit_or_await, "u");
    i->space = SHARED;
    i->width = accept_one(o, "tensor.1d tensor.2d tensor.3d tensor.4d tensor.5d") + 1;
    if (i->width) accept(o, "tile");
    const char *hint = accept(o, "L2::cache_hint") ? "q" : "";
    if (accept(o, "global.shared::cta.bulk_group"))
        return i->width ? decoded(o, i, store_bulk, "a%dua%s", i->width, hint)
                        : decoded(o, i, store_bulk, "aau%s", hint);
    if (accept_one(o, "shared::cluster shared::cta") < 0 || !accept(o, "global.mbarrier::complete_tx::bytes"))
        return false;
    return i->width ? decoded(o, i, load_bulk, "aa%dua%s", i->width, hint) : decoded(o, i, load_bulk, "aaua%s", hint);
}
