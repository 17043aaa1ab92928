/* Reading the command line. */
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

/* What getopt_long() returns for a flag. */
static int code_of(const session *s, int flag) {
    char letter = describe_flag(s->command, flag).letter;
    return letter ? letter : UCHAR_MAX + 1 + flag;
}

static int flag_of(const session *s, int code) {
    int flag = 0;
    while (flag < FLAG_COUNT && code_of(s, flag) != code) flag++;
    return flag;
}

static void take_operand(session *s, const char *argument) {
    operand_kind kind = s->command->operands;
    if (kind == NO_OPERAND) fail_usage(s, "unexpected argument '%s'", argument);
    if (kind != SEVERAL_MODELS && s->operands.count)
        fail_usage(s, "unexpected argument '%s' after '%s'", argument, s->operands.values[0]);
    if (kind == ONE_MODEL) s->model = argument;
    s->operands.values[s->operands.count++] = argument;
}

static void take_flag(session *s, int flag, const char *value) {
    flag_uses *uses = &s->flags[flag];
    flag_info info = describe_flag(s->command, flag);
    if (!takes_flag(s->command, flag)) fail_usage(s, "--%s does not apply to '%s'", info.name, s->command->name);
    if (uses->count && value && !info.repeats) fail_usage(s, "--%s is given twice", info.name);
    uses->values[uses->count++] = value ? value : "";
    if (flag != FLAG_HELP) return;
    print_help(s->command);
    finish(s, EXIT_SUCCESS);
}

static _Noreturn void refuse_option(session *s, const char *argument) {
    int flag = flag_of(s, optopt);
    if (flag == FLAG_COUNT && optopt) fail_usage(s, "unknown option '-%c'", optopt);
    if (flag == FLAG_COUNT) fail_usage(s, "unknown option '%s'", argument);
    flag_info info = describe_flag(s->command, flag);
    if (info.value) fail_usage(s, "--%s needs %s", info.name, info.value);
    fail_usage(s, "--%s takes no value", info.name);
}

/* getopt_long() takes any start of a name, which a later version's new flag would make ambiguous. */
static void refuse_abbreviation(session *s, const char *argument, int flag) {
    if (flag == FLAG_COUNT || strncmp(argument, "--", 2) != 0) return;
    if (strcspn(argument + 2, "=") != strlen(flag_name(flag)))
        fail_usage(s, "unknown option '%s': did you mean '--%s'?", argument, flag_name(flag));
}

static void expect_needs(session *s) {
    const command *c = s->command;
    if (!s->operands.count && takes_model(c)) fail_usage(s, "'%s' needs a model: a .tg or .onnx file", c->name);
    for (int i = 0; i < FLAG_COUNT; i++) {
        flag_info info = describe_flag(c, i);
        if (!needs_flag(c, i) || s->flags[i].count) continue;
        if (info.letter) fail_usage(s, "'%s' needs -%c %s", c->name, info.letter, info.value);
        fail_usage(s, "'%s' needs --%s %s", c->name, info.name, info.value);
    }
    if (s->flags[FLAG_COMPRESS].count && !s->flags[FLAG_OUTPUT].count) fail_usage(s, "--compress needs -o FILE.npz");
}

void parse_arguments(session *s, int argc, char **argv) {
    enum { OPERAND = 1 };
    struct option options[FLAG_COUNT + 1] = {0};
    char letters[2 * FLAG_COUNT + 2] = "-", *end = letters + 1; /* "-" has operands returned in order */
    for (int i = 0; i < FLAG_COUNT; i++) {
        flag_info info = describe_flag(s->command, i);
        s->flags[i].values = allocate(s, (size_t)argc, sizeof(const char *));
        options[i] = (struct option){info.name, info.value ? required_argument : no_argument, NULL, code_of(s, i)};
        if (info.letter) *end++ = info.letter;
        if (info.letter && info.value) *end++ = ':';
    }
    s->operands.values = allocate(s, (size_t)argc, sizeof(const char *));
    opterr = 0;
    for (int code, at = optind; (code = getopt_long(argc, argv, letters, options, NULL)) != -1; at = optind) {
        refuse_abbreviation(s, argv[at], flag_of(s, code == '?' ? optopt : code));
        if (code == '?') refuse_option(s, argv[at]);
        if (code == OPERAND)
            take_operand(s, optarg);
        else
            take_flag(s, flag_of(s, code), optarg);
    }
    while (optind < argc) take_operand(s, argv[optind++]);
    expect_needs(s);
}

const char *flag_value(const session *s, flag_id flag) { return s->flags[flag].values[0]; }

int64_t parse_number(const char **text) {
    enum { MOST_DIGITS = 18 };
    size_t digits = strspn(*text, "0123456789");
    int64_t number = digits && digits <= MOST_DIGITS ? strtoll(*text, NULL, 10) : -1;
    *text += digits;
    return number;
}

int flag_number(session *s, flag_id flag) {
    const char *value = flag_value(s, flag), *end = value;
    if (!value) return 0;
    int64_t number = parse_number(&end);
    if (*end || number < 1 || number > INT_MAX)
        fail_usage(s, "--%s needs a positive whole number, not '%s'", flag_name(flag), value);
    return (int)number;
}

double flag_real(session *s, flag_id flag) {
    const char *value = flag_value(s, flag);
    if (!value) return 0;
    char *end;
    double number = strtod(value, &end);
    if (end == value || *end || !isfinite(number) || number < 0)
        fail_usage(s, "--%s needs a number of at least 0, not '%s'", flag_name(flag), value);
    return number;
}

size_t flag_bytes(session *s, flag_id flag) {
    static const char units[] = "KMGT";
    const char *value = flag_value(s, flag), *end = value;
    if (!value) return 0;
    int64_t number = parse_number(&end);
    const char *unit = *end ? strchr(units, *end) : NULL;
    int shift = unit ? 10 * (int)(unit - units + 1) : 0;
    if (end[unit != NULL] || number < 1 || number > INT64_MAX >> shift)
        fail_usage(s, "--%s needs a size such as 512M or 2G, not '%s'", flag_name(flag), value);
    return (size_t)number << shift;
}

const char *value_for(const char *argument, const char *name) {
    size_t length = strlen(name);
    return strncmp(argument, name, length) == 0 && argument[length] == '=' ? argument + length + 1 : NULL;
}
