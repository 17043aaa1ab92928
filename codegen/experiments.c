#include "codegen/experiments.h"

#include <stdlib.h>
#include <string.h>

#include "ir/support/text.h"

enum { ALL = (1 << TG_EXPERIMENT_COUNT) - 1 };

static const struct {
    const char *name;
    tg_experiments meant;
} words[] = {
#define TG_EXPERIMENT_ROW(id, name) {name, 1 << TG_TRY_##id},
    TG_EXPERIMENTS(TG_EXPERIMENT_ROW)
#undef TG_EXPERIMENT_ROW
        {"all", ALL},
    {"none", 0},
};

static tg_experiments meaning_of(tg_arena *arena, const char *word, size_t length, const char *origin) {
    for (int i = 0; i < TG_COUNT(words); i++)
        if (strlen(words[i].name) == length && strncmp(words[i].name, word, length) == 0) return words[i].meant;
    tg_throw(arena->trap, TG_INVALID_ARGUMENT, "unknown experiment \"%.*s\"%s: choose all, none or some of %s",
             (int)length, word, origin, tg_experiments_print(arena, ALL));
}

tg_experiments tg_experiments_parse(tg_arena *arena, const char *names) {
    static const char separators[] = ", ";
    const char *origin = names ? "" : " in TENGRA_EXPERIMENTAL";
    if (!names) names = secure_getenv("TENGRA_EXPERIMENTAL");
    tg_experiments chosen = 0;
    while (names && *(names += strspn(names, separators))) {
        size_t length = strcspn(names, separators);
        chosen |= meaning_of(arena, names, length, origin);
        names += length;
    }
    return chosen;
}

const char *tg_experiments_print(tg_arena *arena, tg_experiments chosen) {
    tg_text text = {.arena = arena};
    for (int i = 0; i < TG_EXPERIMENT_COUNT; i++)
        if (chosen & words[i].meant) tg_text_printf(&text, "%s%s", text.length ? "," : "", words[i].name);
    return tg_text_string(&text);
}
