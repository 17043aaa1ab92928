/* From a pattern's steps to a table, by the subset construction. Characters that the pattern cannot tell apart share a
 * column. A state is what kind of character came last, and then the steps that follow those that took it. */
#include "engine/ops/text/regex.h"

#include <stdlib.h>

#include "engine/ops/text.h"

enum { MOST_CELLS = 1 << 21, MOST_WORK = 1 << 25 };

typedef enum neighbor { NO_CHARACTER, NEWLINE, WORD, OTHER, NEIGHBOR_COUNT } neighbor;
typedef TG_LIST(int32_t) numbers;

typedef struct automaton {
    tg_builder *b;
    tg_arena *arena;
    tg_regex regex;
    numbers starts; /* the first character of each column */
    numbers table;  /* for each state: the next for each column, or -1, and then whether it accepts */
    TG_LIST(numbers) states;
    tg_map state_numbers;
    numbers reached[NEIGHBOR_COUNT], pending, next;
    int *last_visits, visit; /* by step */
    int64_t work;
} automaton;

static int ascending(const void *x, const void *y) { return *(const int32_t *)x - *(const int32_t *)y; }

/* Of the items from `first` on. */
static void sort_distinct(numbers *list, int first) {
    qsort(list->items + first, (size_t)(list->count - first), sizeof *list->items, ascending);
    int kept = first;
    for (int i = first; i < list->count; i++)
        if (i == first || list->items[i] != list->items[kept - 1]) list->items[kept++] = list->items[i];
    list->count = kept;
}

static void find_columns(automaton *a) {
    TG_PUSH(a->arena, &a->starts, 0);
    const char *pairs = "\n\n" TG_WORD_RANGES;
    for (int i = 0; pairs[i]; i++) TG_PUSH(a->arena, &a->starts, pairs[i] + i % 2);
    for (int step = 0; step < a->regex.steps.count; step++) {
        tg_code_ranges ranges = a->regex.steps.items[step].ranges;
        for (int i = 0; i < ranges.count; i++) {
            TG_PUSH(a->arena, &a->starts, ranges.items[i].first);
            TG_PUSH(a->arena, &a->starts, ranges.items[i].last + 1);
        }
    }
    sort_distinct(&a->starts, 0);
}

static neighbor kind_of(int32_t character) {
    for (const char *pair = TG_WORD_RANGES; *pair; pair += 2)
        if (character >= pair[0] && character <= pair[1]) return WORD;
    return character == '\n' ? NEWLINE : OTHER;
}

/* Whether a step goes on without taking a character. */
static bool passes(tg_regex_kind kind, neighbor before, neighbor after) {
    switch (kind) {
    case TG_REGEX_FORK: return true;
    case TG_REGEX_TEXT_START: return before == NO_CHARACTER;
    case TG_REGEX_TEXT_END: return after == NO_CHARACTER;
    case TG_REGEX_LINE_START: return before == NO_CHARACTER || before == NEWLINE;
    case TG_REGEX_LINE_END: return after == NO_CHARACTER || after == NEWLINE;
    case TG_REGEX_WORD_EDGE: return (before == WORD) != (after == WORD);
    case TG_REGEX_NO_WORD_EDGE: return (before == WORD) == (after == WORD);
    case TG_REGEX_CHARACTER:
    case TG_REGEX_MATCH: break;
    }
    return false;
}

static void spend(automaton *a, int work) {
    a->work += work;
    if (a->work > MOST_WORK || a->table.count > MOST_CELLS)
        tg_fail(a->b, TG_UNSUPPORTED, "the pattern's automaton is too large");
}

/* Finds the steps at which the paths from a state stop. */
static void reach(automaton *a, numbers state, neighbor after) {
    a->visit++;
    a->reached[after].count = 0;
    for (int i = 1; i < state.count; i++) TG_PUSH(a->arena, &a->pending, state.items[i]);
    while (a->pending.count) {
        int index = a->pending.items[--a->pending.count];
        if (index < 0 || a->last_visits[index] == a->visit) continue;
        a->last_visits[index] = a->visit;
        spend(a, 1);
        const tg_regex_step *step = &a->regex.steps.items[index];
        if (passes(step->kind, (neighbor)state.items[0], after)) {
            TG_PUSH(a->arena, &a->pending, step->next);
            TG_PUSH(a->arena, &a->pending, step->other);
        } else {
            TG_PUSH(a->arena, &a->reached[after], index);
        }
    }
}

static int32_t number_of(automaton *a, numbers state) {
    size_t size_bytes = (size_t)state.count * sizeof *state.items;
    void **number = tg_map_at(a->arena, &a->state_numbers, state.items, size_bytes);
    if (!*number) {
        spend(a, (int)size_bytes);
        *number = tg_arena_copy(a->arena, &a->states.count, sizeof a->states.count);
        TG_PUSH(a->arena, &a->states,
                (numbers){tg_arena_copy(a->arena, state.items, size_bytes), state.count, state.count});
    }
    return *(int *)*number;
}

static int32_t state_after(automaton *a, int32_t character) {
    numbers reached = a->reached[kind_of(character)];
    a->next.count = 0;
    TG_PUSH(a->arena, &a->next, kind_of(character));
    for (const int32_t *index = reached.items; reached.count--; index++) {
        const tg_regex_step *step = &a->regex.steps.items[*index];
        spend(a, 1 + step->ranges.count);
        for (int i = 0; i < step->ranges.count; i++)
            if (character >= step->ranges.items[i].first && character <= step->ranges.items[i].last)
                TG_PUSH(a->arena, &a->next, step->next);
    }
    sort_distinct(&a->next, 1);
    return a->next.count > 1 ? number_of(a, a->next) : -1;
}

static void add_row(automaton *a, numbers state) {
    for (int after = 0; after < NEIGHBOR_COUNT; after++) reach(a, state, (neighbor)after);
    for (int i = 0; i < a->starts.count; i++) TG_PUSH(a->arena, &a->table, state_after(a, a->starts.items[i]));
    bool accepts = false;
    for (int i = 0; i < a->reached[NO_CHARACTER].count; i++)
        accepts |= a->regex.steps.items[a->reached[NO_CHARACTER].items[i]].kind == TG_REGEX_MATCH;
    TG_PUSH(a->arena, &a->table, accepts);
}

static tg_node *as_constant(automaton *a, numbers list) {
    tg_tensor *tensor =
        tg_tensor_create(TG_I32, 1, &(int64_t){list.count}, list.items, &a->arena->allocator, &a->arena->trap->error);
    return tg_build_constant(a->b, tg_arena_own_tensor(a->arena, tensor));
}

tg_node *tg_compose_full_match(tg_builder *b, tg_node *x, tg_bytes pattern) {
    tg_arena *arena = tg_arena_child(&b->module->arena);
    automaton a = {.b = b, .arena = arena, .regex = tg_regex_parse(b, arena, pattern)};
    a.last_visits = TG_NEW(arena, int, a.regex.steps.count);
    find_columns(&a);
    number_of(&a, (numbers){(int32_t[]){NO_CHARACTER, a.regex.start}, 2, 2});
    for (int state = 0; state < a.states.count; state++) add_row(&a, a.states.items[state]);
    tg_node *starts = as_constant(&a, a.starts), *table = as_constant(&a, a.table);
    tg_arena_deinit(arena);
    tg_type result = {TG_BOOL, x->type.shape};
    tg_call_arguments call = {
        .routine = "full_match", TG_CALL_INPUTS(x, starts, table), .results = &result, .result_count = 1};
    return tg_build_call(b, &call)[0];
}
