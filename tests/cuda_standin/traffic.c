/* Counts what a launch asks of the memory system, which says much of its speed on hardware. */
#include <inttypes.h>

#include "tests/cuda_standin/driver.h"
#include "tests/cuda_standin/machine.h"

enum { SECTOR_BYTES = 32, BANKS = 32, BANK_BYTES = 4 };

/* Returns their number. They mostly come in order. */
static int sort_active(const uint64_t *addresses, lanes active, uint64_t *sorted) {
    int count = 0;
    EACH_LANE(lane, active) {
        int place = count++;
        for (; place && sorted[place - 1] > addresses[lane]; place--) sorted[place] = sorted[place - 1];
        sorted[place] = addresses[lane];
    }
    return count;
}

static bool ascend(const uint64_t *addresses) {
    uint64_t falls = 0;
    for (int lane = 1; lane < WARP; lane++) falls |= addresses[lane] - addresses[lane - 1];
    return !(falls >> 63);
}

void count_global_access(tg_standin_transfers *t, const uint64_t *addresses, lanes active, uint32_t bytes) {
    uint64_t sorted[WARP];
    int count = WARP;
    if (active != ALL_LANES || !ascend(addresses)) {
        count = sort_active(addresses, active, sorted);
        addresses = sorted;
    }
    int64_t sectors = 1, places = 1;
    for (int n = 1; n < count; n++) {
        places += addresses[n] != addresses[n - 1];
        sectors += addresses[n] / SECTOR_BYTES != addresses[n - 1] / SECTOR_BYTES;
    }
    t->requests++;
    t->sectors += sectors;
    t->bytes += places * bytes;
}

/* The most distinct units in one bank, where units and banks are 2^shift bytes wide. */
static int passes(const uint64_t *addresses, lanes set, int shift) {
    uint32_t units[BANKS][WARP], last_bank = (BANKS * BANK_BYTES >> shift) - 1;
    uint8_t counts[BANKS] = {0};
    int most = 1;
    EACH_LANE(lane, set) {
        uint32_t unit = (uint32_t)addresses[lane] >> shift, bank = unit & last_bank;
        int n = 0;
        while (n < counts[bank] && units[bank][n] != unit) n++;
        if (n < counts[bank]) continue;
        units[bank][counts[bank]++] = unit;
        if (n >= most) most = n + 1;
    }
    return most;
}

/* A pass serves the whole warp, half of it for 8 bytes each, or a quarter for 16, which is one matrix of an ldmatrix.
 */
void count_shared_access(tg_standin_traffic *t, const uint64_t *addresses, lanes active, uint32_t bytes) {
    int shift = __builtin_ctz(bytes > BANK_BYTES ? bytes : BANK_BYTES), together = BANKS * BANK_BYTES >> shift;
    for (int first = 0; first < WARP; first += together) {
        lanes set = active & (lanes)low_bits(ALL_LANES, together) << first;
        if (!set) continue;
        t->ideal_wavefronts++;
        t->wavefronts += passes(addresses, set, shift);
    }
}

static void add_transfers(tg_standin_transfers *total, const tg_standin_transfers *t) {
    total->requests += t->requests;
    total->sectors += t->sectors;
    total->bytes += t->bytes;
}

static void print_transfers(const char *name, const tg_standin_transfers *t) {
    if (t->requests)
        fprintf(stderr, "; %" PRId64 " %s of %" PRId64 " bytes in %" PRId64 " sectors (%.0f%% used)", t->requests, name,
                t->bytes, t->sectors, 100.0 * (double)t->bytes / (double)(t->sectors * SECTOR_BYTES));
}

void report_traffic(const launch *l, const tg_standin_traffic *t) {
    tg_standin_traffic *total = &driver.counters.traffic;
    total->instructions += t->instructions;
    total->busiest_warp += t->busiest_warp;
    add_transfers(&total->loads, &t->loads);
    add_transfers(&total->stores, &t->stores);
    total->bulk_bytes += t->bulk_bytes;
    total->wavefronts += t->wavefronts;
    total->ideal_wavefronts += t->ideal_wavefronts;
    total->local_accesses += t->local_accesses;
    if (!driver.prints_traffic) return;
    fprintf(stderr, "CUDA stand-in: %s, %ux%ux%u blocks of %u: %" PRId64 " instructions", l->kernel->name, l->grid[0],
            l->grid[1], l->grid[2], l->block[0] * l->block[1] * l->block[2], t->instructions);
    fprintf(stderr, " (%" PRId64 " in the busiest warp)", t->busiest_warp);
    print_transfers("loads", &t->loads);
    print_transfers("stores", &t->stores);
    if (t->bulk_bytes) fprintf(stderr, "; %" PRId64 " bulk bytes", t->bulk_bytes);
    if (t->wavefronts)
        fprintf(stderr, "; %" PRId64 " shared wavefronts (%" PRId64 " ideal)", t->wavefronts, t->ideal_wavefronts);
    fprintf(stderr, "; %" PRId64 " local accesses\n", t->local_accesses);
}
