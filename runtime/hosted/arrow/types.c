/* Arrow's format strings. */
#include <stdlib.h>
#include <string.h>

#include "runtime/hosted/arrow/arrow.h"

/* A format that ends in '*' has any unit or time zone after it, and one that ends in ':' has a width. */
static const struct {
    const char *format;
    tg_arrow_kind kind;
    tg_dtype dtype;
} types[] = {
    {"n", TG_ARROW_NULL, TG_F32},        {"b", TG_ARROW_BOOL, TG_BOOL},       {"c", TG_ARROW_NUMBER, TG_I8},
    {"C", TG_ARROW_NUMBER, TG_U8},       {"s", TG_ARROW_NUMBER, TG_I16},      {"S", TG_ARROW_NUMBER, TG_U16},
    {"i", TG_ARROW_NUMBER, TG_I32},      {"I", TG_ARROW_NUMBER, TG_U32},      {"l", TG_ARROW_NUMBER, TG_I64},
    {"L", TG_ARROW_NUMBER, TG_U64},      {"e", TG_ARROW_NUMBER, TG_F16},      {"f", TG_ARROW_NUMBER, TG_F32},
    {"g", TG_ARROW_NUMBER, TG_F64},      {"tdD", TG_ARROW_NUMBER, TG_I32},    {"tdm", TG_ARROW_NUMBER, TG_I64},
    {"tts", TG_ARROW_NUMBER, TG_I32},    {"ttm", TG_ARROW_NUMBER, TG_I32},    {"ttu", TG_ARROW_NUMBER, TG_I64},
    {"ttn", TG_ARROW_NUMBER, TG_I64},    {"ts*", TG_ARROW_NUMBER, TG_I64},    {"tD*", TG_ARROW_NUMBER, TG_I64},
    {"tiM", TG_ARROW_NUMBER, TG_I32},    {"u", TG_ARROW_BYTES, TG_I32},       {"U", TG_ARROW_BYTES, TG_I64},
    {"z", TG_ARROW_BYTES, TG_I32},       {"Z", TG_ARROW_BYTES, TG_I64},       {"vu", TG_ARROW_BYTES_VIEW, TG_I32},
    {"vz", TG_ARROW_BYTES_VIEW, TG_I32}, {"w:", TG_ARROW_FIXED_BYTES, TG_U8}, {"+w:", TG_ARROW_FIXED_LIST, TG_I64},
    {"+l", TG_ARROW_LIST, TG_I32},       {"+L", TG_ARROW_LIST, TG_I64},       {"+vl", TG_ARROW_LIST_VIEW, TG_I32},
    {"+vL", TG_ARROW_LIST_VIEW, TG_I64}, {"+m", TG_ARROW_LIST, TG_I32},       {"+s", TG_ARROW_STRUCT, TG_I64},
};

static bool matches(const char *format, const char *pattern, int64_t *out_width) {
    size_t length = strlen(pattern);
    if (pattern[length - 1] == '*') return strncmp(format, pattern, length - 1) == 0;
    if (pattern[length - 1] != ':') return strcmp(format, pattern) == 0;
    if (strncmp(format, pattern, length) != 0) return false;
    char *end;
    *out_width = strtoll(format + length, &end, 10);
    return end > format + length && !*end && *out_width >= 0 && *out_width <= INT32_MAX;
}

tg_arrow_type tg_arrow_type_of(const struct ArrowSchema *schema) {
    int64_t width = 0;
    for (int i = 0; i < TG_COUNT(types); i++)
        if (matches(schema->format, types[i].format, &width))
            return (tg_arrow_type){types[i].kind, types[i].dtype, width};
    return (tg_arrow_type){0};
}

const char *tg_arrow_format_of(tg_dtype dtype) {
    for (int i = 0; i < TG_COUNT(types); i++)
        if ((types[i].kind == TG_ARROW_NUMBER || types[i].kind == TG_ARROW_BOOL) && types[i].dtype == dtype)
            return types[i].format;
    return NULL;
}
