/* Elements are dealt to threads in blocks. A block's measures tell the next where to write, and of the elements that
 * fail, the first is reported, however many threads there are. */
#include "runtime/routines/text/sink.h"

#include "runtime/libc.h"

enum { MOST_BLOCKS = 128, BLOCK_CYCLES = 20000, SAMPLES = 16, VALUE_CYCLES = 30, BYTE_CYCLES = 4 };
enum { PROBLEM_BYTES = 128, QUOTED_BYTES = 48, ESCAPE_BYTES = 4 };

typedef struct block {
    int64_t count, length; /* of its values and its new bytes */
    int64_t first_value, first_byte;
    int64_t failed; /* an element, or -1 */
} block;

typedef struct pass {
    const tg_routine_call *call;
    tg_text_step *step;
    int64_t elements, block_count, block_cycles;
    block *blocks;
    int64_t *splits; /* or NULL, for one value from each element */
    char *text;
} pass;

bool tg_refuse(tg_sink *sink, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (sink->problem) vsnprintf(sink->problem, PROBLEM_BYTES, format, arguments);
    va_end(arguments);
    return false;
}

static int64_t first_element(const pass *p, int64_t index) { return p->elements * index / p->block_count; }

static void measure(const void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const pass p = *(const pass *)argument;
    for (int64_t index = begin; index < end; index++) {
        int64_t first = first_element(&p, index), stop = first_element(&p, index + 1), element = first;
        tg_sink sink = {.has_outputs = !p.splits, .strings = p.call->outputs[0].data, .count = first};
        while (element < stop && p.step(p.call, element, &sink)) element++;
        p.blocks[index] = (block){sink.count - first, sink.length, first, 0, element < stop ? element : -1};
    }
}

static void fill(const void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const pass p = *(const pass *)argument;
    for (int64_t index = begin; index < end; index++) {
        const block *own = &p.blocks[index];
        if (!p.splits && !own->length) continue;
        tg_sink sink = {.has_outputs = true,
                        .strings = p.call->outputs[0].data,
                        .count = own->first_value,
                        .text = own->length ? p.text + own->first_byte : NULL};
        for (int64_t element = first_element(&p, index), stop = first_element(&p, index + 1); element < stop;
             element++) {
            p.step(p.call, element, &sink);
            if (p.splits) p.splits[element + 1] = sink.count;
        }
    }
}

/* From the size of input 0, and a sample of its strings. */
static int64_t estimate_cycles(const pass *p) {
    const tg_view *x = &p->call->inputs[0];
    int64_t values = tg_max(x->count, p->elements), sampled_bytes = 0;
    for (int i = 0; x->dtype == TG_STRING && x->count && i < SAMPLES; i++)
        sampled_bytes += tg_min(tg_strings_of(x)[x->count * i / SAMPLES].length, BLOCK_CYCLES);
    return values * (VALUE_CYCLES + sampled_bytes * BYTE_CYCLES / SAMPLES);
}

static bool report(tg_routine_call *call, tg_text_step *step, int64_t element) {
    char problem[PROBLEM_BYTES], quoted[QUOTED_BYTES + ESCAPE_BYTES + 1] = "";
    step(call, element, &(tg_sink){.problem = problem});
    if (call->inputs[0].dtype != TG_STRING) return call->fail(call, "row %lld %s", (long long)element, problem);
    tg_string s = tg_input_string(call, 0, element);
    int64_t shown = 0;
    for (int used = 0; shown < s.length && used < QUOTED_BYTES; shown++) {
        unsigned char byte = (unsigned char)s.data[shown];
        used += snprintf(quoted + used, ESCAPE_BYTES + 1, byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x", byte);
    }
    return call->fail(call, "element %lld, \"%s%s\", %s", (long long)element, quoted, shown < s.length ? "..." : "",
                      problem);
}

static bool run(tg_routine_call *call, tg_text_step *step, int64_t elements, int64_t *splits) {
    block blocks[MOST_BLOCKS];
    pass p = {.call = call, .step = step, .elements = elements, .blocks = blocks, .splits = splits};
    int64_t cycles = estimate_cycles(&p), count = 0, length = 0;
    p.block_count = tg_max(tg_min(tg_min(cycles / BLOCK_CYCLES, elements), MOST_BLOCKS), 1);
    p.block_cycles = cycles / p.block_count + 1;
    if (!call->parallel(call, measure, &p, p.block_count, p.block_cycles, 0)) return false;
    for (block *own = blocks; own < blocks + p.block_count; own++) {
        if (own->failed >= 0) return report(call, step, own->failed);
        if (splits) own->first_value = count;
        own->first_byte = length;
        count += own->count;
        length += own->length;
    }
    for (int i = 0; splits && i < call->output_count - 1; i++)
        if (!call->allocate(call, i, &count)) return false;
    if (!splits && !length) return true;
    p.text = length ? call->text(call, length) : NULL;
    return (p.text || !length) && call->parallel(call, fill, &p, p.block_count, p.block_cycles, 0);
}

bool tg_map_text(tg_routine_call *call, tg_text_step *step, int64_t elements) {
    return run(call, step, elements, NULL);
}

bool tg_map_text_to_rows(tg_routine_call *call, tg_text_step *step) {
    const tg_view *last = &call->outputs[call->output_count - 1];
    int64_t *splits = last->data;
    splits[0] = 0;
    return run(call, step, last->count - 1, splits);
}
