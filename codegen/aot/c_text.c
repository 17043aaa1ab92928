#include "codegen/aot/c_text.h"

#include <string.h>

/* Keywords of C23, C++26 and GNU C, and the lower-case macros of compilers and system headers that take no arguments.
 * Names that end in "_t" are refused by rule. */
static const char reserved_words[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return co_yield"
    " compl complex concept const const_cast consteval constexpr constinit continue contract_assert decltype default"
    " delete do double dynamic_cast else enum errno explicit export extern false float for friend goto h_addr h_errno"
    " i386 if imaginary inline int linux long math_errhandling mutable namespace new noexcept noreturn not not_eq"
    " nullptr operator or or_eq private protected public register reinterpret_cast requires restrict return s6_addr"
    " sa_handler sa_sigaction sched_priority short signed sizeof st_atime st_ctime st_mtime static static_assert"
    " static_cast stderr stdin stdout struct switch template this thread_local throw true try typedef typeid typename"
    " typeof typeof_unqual union unix unsigned using virtual void volatile while xor xor_eq ";

/* Longer names are cut: they are paths through a model, and would make a header unreadable. */
enum { LONGEST_NAME = 96 };

static bool is_reserved(tg_arena *arena, const char *identifier) {
    size_t length = strlen(identifier);
    if (length >= 2 && strcmp(identifier + length - 2, "_t") == 0) return true;
    return strstr(reserved_words, tg_arena_printf(arena, " %s ", identifier));
}

static bool is_taken(const tg_c_scope *scope, const char *identifier) {
    for (; scope; scope = scope->outer)
        if (tg_map_get(&scope->taken, identifier, strlen(identifier))) return true;
    return false;
}

void tg_c_reserve(tg_c_scope *scope, const char *identifier) {
    *tg_map_at(scope->arena, &scope->taken, identifier, strlen(identifier)) = scope;
}

/* The letters and digits, with one underscore for whatever lies between them. */
static char *words_of(tg_arena *arena, const char *name) {
    char *words = TG_NEW(arena, char, LONGEST_NAME + 2);
    int length = 0;
    for (bool gap = false; *name && length < LONGEST_NAME; name++) {
        bool kept = tg_is_word_char(*name) && *name != '_';
        if (kept && gap && length) words[length++] = '_';
        if (kept) words[length++] = *name;
        gap = !kept;
    }
    return words;
}

static char *change_case(char *text, char from, char to) {
    for (char *c = text; *c; c++)
        if (*c >= from && *c <= from + ('z' - 'a')) *c = (char)(*c - from + to);
    return text;
}

static bool is_free(const tg_c_scope *scope, const char *identifier, const char *const *suffixes) {
    for (; *suffixes; suffixes++)
        if (is_taken(scope, tg_arena_printf(scope->arena, "%s%s", identifier, *suffixes))) return false;
    return !is_taken(scope, identifier) && !is_reserved(scope->arena, identifier);
}

/* Tries "name", "name_", "name_2", "name_3" and so on; the second only if no suffix would double its underscore. */
static const char *take(tg_c_scope *scope, const char *wanted, const char *const *suffixes) {
    const char *identifier = wanted;
    if (!*suffixes && is_reserved(scope->arena, wanted)) identifier = tg_arena_printf(scope->arena, "%s_", wanted);
    for (int number = 2; !is_free(scope, identifier, suffixes); number++)
        identifier = tg_arena_printf(scope->arena, "%s_%d", wanted, number);
    tg_c_reserve(scope, identifier);
    for (; *suffixes; suffixes++) tg_c_reserve(scope, tg_arena_printf(scope->arena, "%s%s", identifier, *suffixes));
    return identifier;
}

static const char *const no_suffixes[] = {NULL};

const char *tg_c_local(tg_c_scope *scope, const char *name, const char *kind) {
    const char *words = change_case(words_of(scope->arena, name), 'A', 'a');
    if (tg_is_digit(*words)) words = tg_arena_printf(scope->arena, "%s_%s", kind, words);
    return take(scope, *words ? words : kind, no_suffixes);
}

const char *tg_c_global(tg_c_scope *scope, const char *prefix, const char *name, const char *const *suffixes) {
    const char *words = words_of(scope->arena, name);
    return take(scope, tg_arena_printf(scope->arena, "%s_%s", prefix, *words ? words : "function"),
                suffixes ? suffixes : no_suffixes);
}

const char *tg_c_upper_case(tg_arena *arena, const char *identifier) {
    return change_case(tg_arena_printf(arena, "%s", identifier), 'a', 'A');
}

const char *tg_c_prefix(tg_arena *arena, const char *library_name) {
    const char *prefix = words_of(arena, library_name), *upper = tg_c_upper_case(arena, prefix);
    if (!*prefix || *prefix != *library_name || tg_is_digit(*prefix))
        tg_throw(arena->trap, TG_INVALID_ARGUMENT,
                 "cannot name a library \"%s\": its C functions start with its name, which must start with a letter",
                 library_name);
    if (strcmp(upper, "TG") == 0 || strncmp(upper, "TG_", 3) == 0)
        tg_throw(arena->trap, TG_INVALID_ARGUMENT, "cannot name a library \"%s\": the prefix tg is Tengra's own",
                 library_name);
    return prefix;
}

/* Whether `c` would complete a trigraph's start, or the start or end of a comment. */
static bool completes_token(char before, char c) {
    return (before == '?' && c == '?') || (before == '*' && c == '/') || (before == '/' && c == '*');
}

/* The text may come to stand next to any character, so its ends are escaped if they could join one. */
const char *tg_c_comment(tg_arena *arena, const char *text) {
    tg_text escaped = {.arena = arena};
    for (const char *c = text; *c; c++) {
        bool joins = (c > text && completes_token(c[-1], *c)) || ((c == text || !c[1]) && strchr("*/?", *c));
        unsigned char byte = (unsigned char)*c;
        if (byte < ' ' || byte > '~' || *c == '\\' || *c == '"' || joins)
            tg_text_printf(&escaped, "\\%03o", byte);
        else
            tg_text_append(&escaped, c, 1);
    }
    return tg_text_string(&escaped);
}

const char *tg_c_string(tg_arena *arena, const char *text) {
    return tg_arena_printf(arena, "\"%s\"", tg_c_comment(arena, text));
}

const char *tg_c_type(tg_dtype dtype) {
    static const char *const types[TG_DTYPE_COUNT] = {
        [TG_BOOL] = "uint8_t", [TG_I8] = "int8_t",    [TG_I16] = "int16_t",   [TG_I32] = "int32_t",
        [TG_I64] = "int64_t",  [TG_U8] = "uint8_t",   [TG_U16] = "uint16_t",  [TG_U32] = "uint32_t",
        [TG_U64] = "uint64_t", [TG_F16] = "uint16_t", [TG_BF16] = "uint16_t", [TG_F32] = "float",
        [TG_F64] = "double",   [TG_C64] = "float",    [TG_C128] = "double"};
    return types[dtype];
}

const char *tg_c_describe_port(tg_arena *arena, const tg_port *port, const char *identifier) {
    tg_text text = {.arena = arena};
    tg_text_printf(&text, "%s", tg_c_comment(arena, port->type));
    if (port->dtype == TG_BOOL) tg_text_printf(&text, ", as bytes that hold 0 or 1");
    if (tg_dtype_is_half(port->dtype)) tg_text_printf(&text, ", as bit patterns");
    if (tg_dtype_is(port->dtype, TG_COMPLEX)) tg_text_printf(&text, ", as real and imaginary parts in turn");
    if (strcmp(port->name, identifier) != 0)
        tg_text_printf(&text, "; the model calls it %s", tg_c_string(arena, port->name));
    return tg_text_string(&text);
}
