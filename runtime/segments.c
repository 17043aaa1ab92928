/* Divides a kernel over segments among threads. Segment i stands at splits[i] + i on one scale of work, so that neither
 * long segments nor many empty ones unbalance it. A long one is cut into fixed pieces, counted from its start. */
#include "runtime/context.h"

enum { REPAIRED_SPLITS, PIECES, CELLS };

typedef struct piece {
    int64_t segment, bounds[2];
    int64_t last; /* the number of its segment's last piece */
    bool is_first;
} piece;

typedef struct division {
    tg_context *context;
    const tg_segment_job *job;
    const int64_t *splits; /* valid ones */
    int64_t items;         /* for each line */
    piece *pieces;
    int64_t piece_count, sweep;
    char *cells;
} division;

static void *reserve(const division *d, int block, int64_t count, int64_t size_bytes) {
    tg_context *context = d->context;
    if (__builtin_mul_overflow(count, size_bytes, &size_bytes)) size_bytes = -1;
    return tg_reusable_reserve(&context->scratch.blocks[block], size_bytes, &context->allocator, &context->error);
}

typedef struct survey {
    bool is_valid, has_long;
} survey;

/* Written for the vector unit: only sign bits count. */
static survey survey_splits(const tg_segment_job *job) {
    const uint64_t *splits = (const uint64_t *)job->splits;
    uint64_t falls = 0, exceeds = 0;
    for (int64_t i = 0; i < job->count; i++) {
        uint64_t length = splits[i + 1] - splits[i];
        falls |= length | splits[i];
        exceeds |= (uint64_t)job->piece_length - length;
    }
    return (survey){!(falls >> 63) && job->splits[0] == 0 && job->splits[job->count] == job->length, exceeds >> 63};
}

/* Every row gets exactly one segment, as in the evaluator, so that all of a kernel's results are written. */
static bool repair_splits(division *d) {
    const tg_segment_job *job = d->job;
    int64_t *splits = reserve(d, REPAIRED_SPLITS, job->count + 1, sizeof *splits);
    if (!splits) return false;
    splits[0] = 0;
    for (int64_t i = 1; i < job->count; i++) splits[i] = tg_min(tg_max(job->splits[i], splits[i - 1]), job->length);
    splits[job->count] = job->length;
    d->splits = splits;
    return true;
}

static bool cut_long_segments(division *d) {
    const tg_segment_job *job = d->job;
    d->pieces = reserve(d, PIECES, 2 * (job->length / job->piece_length), sizeof(piece));
    if (!d->pieces) return false;
    for (int64_t i = 0; i < job->count; i++) {
        int64_t begin = d->splits[i], end = d->splits[i + 1];
        if (end - begin <= job->piece_length) continue;
        int64_t last = d->piece_count + (end - begin - 1) / job->piece_length;
        for (int64_t at = begin; at < end; at += job->piece_length)
            d->pieces[d->piece_count++] = (piece){i, {at, tg_min(at + job->piece_length, end)}, last, at == begin};
    }
    d->cells = reserve(d, CELLS, d->piece_count * job->lines, job->cell_bytes);
    return d->cells;
}

/* The first segment of [low, high) that stands at or beyond the item's start, or else `high`. */
static int64_t find_segment(const int64_t *splits, int64_t low, int64_t high, int64_t item) {
    for (int64_t choices = high - low + 1; choices > 1; choices -= choices / 2) {
        int64_t probe = low + choices / 2 - 1;
        low += splits[probe] + probe < item * TG_SEGMENT_ITEM ? choices / 2 : 0;
    }
    return low;
}

static int64_t count_batched(const int64_t *bounds, int64_t most) {
    int64_t count = 1, limit = bounds[0] + TG_BATCH_ROWS;
    if (bounds[most] <= limit) return most;
    while (count < most && bounds[count + 1] <= limit) count++;
    return count;
}

static void run_batches(const division *d, int64_t line, int64_t begin_item, int64_t end_item, void *scratch) {
    const tg_segment_job *job = d->job;
    int64_t first = find_segment(d->splits, 0, job->count, begin_item);
    int64_t farthest = tg_min(first + (end_item - begin_item) * TG_SEGMENT_ITEM, job->count);
    int64_t end = find_segment(d->splits, first, farthest, end_item);
    tg_segment_batch batch = {.line = line, .first = first, .sweep = INT64_MAX};
    for (; batch.first < end; batch.first += batch.count) {
        batch.bounds = d->splits + batch.first;
        batch.count = count_batched(batch.bounds, tg_min(end - batch.first, TG_MOST_BATCHED_SEGMENTS));
        if (batch.bounds[batch.count] - batch.bounds[0] <= job->piece_length)
            job->kernel(job->arguments, &batch, scratch);
    }
}

static void run_items(const void *argument, int64_t begin, int64_t end, void *scratch) {
    const division *d = argument;
    for (int64_t line = begin / d->items, start = line * d->items; start < end; line++, start += d->items)
        run_batches(d, line, tg_max(begin - start, 0), tg_min(end - start, d->items), scratch);
}

static char *cell_of(const division *d, int64_t number, int64_t line) {
    return d->cells + (number * d->job->lines + line) * d->job->cell_bytes;
}

static void run_pieces(const void *argument, int64_t begin, int64_t end, void *scratch) {
    const division *d = argument;
    for (int64_t item = begin; item < end; item++) {
        int64_t number = item / d->job->lines, line = item % d->job->lines;
        const piece *p = &d->pieces[number];
        if (d->sweep == d->job->sweeps && !p->is_first) continue;
        tg_segment_batch batch = {line, p->segment, 1, p->bounds, d->sweep, .own = cell_of(d, number, line)};
        if (d->sweep > 0) batch.last = cell_of(d, p->last, line);
        if (d->sweep > 0 && !p->is_first) batch.before = cell_of(d, number - 1, line);
        d->job->kernel(d->job->arguments, &batch, scratch);
    }
}

static bool run(const division *d, tg_kernel_fn *kernel, int64_t items, int64_t item_cycles) {
    return tg_serve_launch(&d->context->call, kernel, d, items * d->job->lines, item_cycles, d->job->scratch_bytes);
}

static bool run_long_segments(division *d) {
    const tg_segment_job *job = d->job;
    for (d->sweep = 0; d->piece_count && d->sweep <= job->sweeps; d->sweep++) {
        if (!run(d, run_pieces, d->piece_count, job->piece_length / TG_SEGMENT_ITEM * job->item_cycles)) return false;
        for (int64_t i = 1; i < d->piece_count; i++)
            for (int64_t line = 0; line < job->lines && !d->pieces[i].is_first; line++)
                job->combine(job->arguments, d->sweep, cell_of(d, i - 1, line), cell_of(d, i, line));
    }
    return true;
}

bool tg_serve_segments(tg_call *call, const tg_segment_job *job) {
    if (job->count == 0 || job->lines == 0) return true;
    division d = {tg_context_of(call), job, job->splits, .items = (job->length + job->count - 1) / TG_SEGMENT_ITEM + 1};
    survey found = survey_splits(job);
    if (!found.is_valid && !repair_splits(&d)) return false;
    if ((found.has_long || !found.is_valid) && !cut_long_segments(&d)) return false;
    return run(&d, run_items, d.items, job->item_cycles) && run_long_segments(&d);
}
