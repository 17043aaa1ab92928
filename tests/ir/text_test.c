/* The text form: what prints parses back, what is written by hand reaches the hooks as it was meant, and anything else
 * is an error with a place. */
#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "ir/build.h"
#include "tests/ir/parsed.h"
#include "tests/support/allocators.h"
#include "tests/support/test.h"

/* ---- Round trips ---- */

static const char every_form[] = "%0 = input \"x\" : f32[batch, 4]\n"
                                 "%1 = constant [[1.0], [-2.5]] : f32[2, 1]\n"
                                 "%2 = transpose %0 perm=[1, 0] : f32[4, batch]\n"
                                 "require \"{} is \\\"few\\\"\" relation=at_most sizes=[1, batch, batch]\n"
                                 "%4 = argmax %2 axis=1 : i64[4]\n"
                                 "%5 = gather %2, %4 axis_batch=[1, 1] : f32[4]\n"
                                 "%6 = slice %5 steps=[-2] starts=[3] : f32[2]\n"
                                 "%7 = size values=[2*batch - 1] : i64[]\n"
                                 "check %7, %4 \"at {}: {}, {}\" sizes=[batch]\n"
                                 "%9 = cast %7 : bool[]\n"
                                 "%10 = cond %9, %6 {\n"
                                 "    %0 = input : f32[2]\n"
                                 "    %1 = reduce_sum %0 axes=[0] : f32[]\n"
                                 "    output %1\n"
                                 "} else {\n"
                                 "    %0 = input : f32[2]\n"
                                 "    %1 = constant nan(0xffc00001) : f32[]\n"
                                 "    output %1\n"
                                 "}\n"
                                 "%11 = result %10 index=0 : f32[]\n"
                                 "output \"y\" %11\n";

static const char every_size[] =
    "%0 = input \"x\" : f32[m, n]\n"
    "%1 = size values=[m*n + 1, -(n/2), 3*(n/m), min(n, 512), select(m, n, 7), broadcast(m, n)] : i64[6]\n";

static const char *const printed_texts[] = {
    "",
    every_form,
    "%0 = constant [nan, nan(0x7f800001), inf, -inf, -0.0, 1e-45, 3.4028235e+38, 0.1] : f32[8]\n",
    "%0 = constant [5e-324, 1.7976931348623157e+308, 0.30000000000000004, nan(0xfff8000000000000)] : f64[4]\n",
    "%0 = constant [6e-08, 65500.0, nan(0x7c01), nan] : f16[4]\n%1 = constant [3.39e+38, nan] : bf16[2]\n",
    "%0 = constant [-9223372036854775808, 9223372036854775807] : i64[2]\n",
    "%0 = constant 18446744073709551615 : u64[]\n%1 = constant [true, false] : bool[2]\n",
    "%0 = constant [] : f32[3, 0, 2]\n",
    "%0 = input \"a\\\\b\\x0a\xc3\xa9#\" : u8[\"past + 1\", \"2\", min, true]\noutput \"y:0\" %0\n",
    every_size,
};

START_TEST(printed_text_parses_back) {
    parsed result;
    expect_parsed(&result, printed_texts[_i], (parse_settings){0});
    ck_assert_str_eq(result.printed, printed_texts[_i]);
    tg_module_deinit(&result.module);
}
END_TEST

static void round_trip_bits(void *argument) {
    parsed *source = argument, copy;
    tg_module *module = &source->module;
    tg_module_init(module, NULL, &source->trap);
    tg_builder b = {.module = module, .region = module->main};
    for (int dtype = TG_I8; dtype <= TG_F64; dtype++) {
        int64_t count = tg_dtype_is_half(dtype) && testing_in_full() ? 1 << 16 : 2000;
        tg_tensor *tensor = tg_tensor_allocate(dtype, 1, &count, NULL, &source->trap.error);
        char *data = tg_tensor_data(tg_arena_own_tensor(&module->arena, tensor));
        for (int64_t i = 0; i < count; i++)
            memcpy(data + i * tg_dtype_size(dtype), &(uint64_t){i * 0x9e3779b97f4a7c15}, tg_dtype_size(dtype));
        tg_build_constant(&b, tensor);
    }
    tg_text text = {.arena = &module->arena};
    tg_module_print(&text, module, 0);
    expect_parsed(&copy, tg_text_string(&text), (parse_settings){0});
    for (int id = 0; id < module->main->nodes.count; id++) {
        tg_tensor *want = module->main->nodes.items[id]->tensor, *got = copy.module.main->nodes.items[id]->tensor;
        ck_assert_mem_eq(tg_tensor_data(got), tg_tensor_data(want), tg_tensor_size_bytes(want));
    }
    tg_module_deinit(&copy.module);
}

/* In the user's own locale, which may write a comma for the point. */
START_TEST(constants_keep_every_bit) {
    setlocale(LC_NUMERIC, "");
    parsed source = {0};
    ck_assert_int_eq(tg_try(&source.trap, round_trip_bits, &source), TG_OK);
    tg_module_deinit(&source.module);
}
END_TEST

/* ---- The hand-written form ---- */

static void print_term(tg_text *text, const tg_term *term) {
    if (term->name) tg_text_printf(text, "%s=", term->name);
    switch (term->kind) {
    case TG_TERM_VALUE: tg_text_printf(text, "%%%d", term->node->id); break;
    case TG_TERM_SIZE: tg_size_print(text, term->size); break;
    case TG_TERM_FLOAT: tg_text_printf(text, "%gf", term->real); break;
    case TG_TERM_BOOL: tg_text_printf(text, "%s", term->boolean ? "true" : "false"); break;
    case TG_TERM_DTYPE: tg_text_printf(text, "%s", tg_dtype_name(term->dtype)); break;
    case TG_TERM_STRING: tg_text_quote(text, term->string); break;
    case TG_TERM_NATURAL: tg_text_printf(text, "%" PRIu64 "u", term->natural); break;
    case TG_TERM_COMPLEX: tg_text_printf(text, "%g%+gj", term->real, term->imaginary); break;
    case TG_TERM_VARIABLE: tg_text_printf(text, "var %s", tg_variable_name(term->variable)); break;
    case TG_TERM_FUNCTION: tg_text_printf(text, "def"); break;
    case TG_TERM_ELLIPSIS: tg_text_printf(text, "..."); break;
    case TG_TERM_NONE: tg_text_printf(text, "none"); break;
    case TG_TERM_SLICE:
    case TG_TERM_LIST:
        tg_text_printf(text, "[");
        for (int i = 0; i < term->count; i++) {
            if (i) tg_text_printf(text, ", ");
            print_term(text, &term->items[i]);
        }
        tg_text_printf(text, "]");
    }
}

/* Records each call in a tg_text. Any op gives a true scalar, and `split` gives two. */
static tg_nodes record_call(void *user, tg_builder *b, const char *op, const tg_term *arguments, int count) {
    tg_text *calls = user;
    calls->arena = &b->module->arena;
    if (strcmp(op, "fail") == 0) tg_fail(b, TG_INVALID_ARGUMENT, "refused");
    tg_text_printf(calls, "%s%s", calls->length ? " " : "", op);
    print_term(calls, &(tg_term){.kind = TG_TERM_LIST, .count = count, .items = arguments});
    tg_nodes results = {0};
    for (int i = 0; i < (strcmp(op, "split") == 0 ? 2 : 1); i++)
        TG_PUSH(calls->arena, &results, tg_build_scalar(b, TG_BOOL, 1));
    return results;
}

static tg_tensor *load_pair(void *user, tg_builder *b, const char *path, const char *name) {
    ck_assert_ptr_null(name);
    (void)user;
    if (strcmp(path, "w.npy") != 0) tg_fail(b, TG_IO_ERROR, "cannot open %s", path);
    tg_arena *arena = &b->module->arena;
    return tg_arena_own_tensor(
        arena, tg_tensor_create(TG_I8, 1, (int64_t[]){2}, (int8_t[]){1, 2}, &arena->allocator, &arena->trap->error));
}

static tg_status parse_by_hand(parsed *out, const char *text, size_t length, tg_text *calls,
                               const tg_allocator *allocator) {
    tg_parse_hooks hooks = {record_call, load_pair, calls, NULL};
    return parse_and_print(out, text, length, (parse_settings){.allocator = allocator, .hooks = &hooks});
}

static const struct {
    const char *statements, *calls;
} expressions[] = {
    {"y = x + x * 2 - 1", "multiply[%0, 2] add[%0, %1] subtract[%2, 1]"},
    {"y = -x ** 2 ** x < (x - 1) / x",
     "pow[2, %0] pow[%0, %1] negative[%2] subtract[%0, 1] divide[%4, %0] less[%3, %5]"},
    {"y = x @ x // x % 3 != x", "matmul[%0, %0] floordiv[%1, %0] floormod[%2, 3] not_equal[%3, %0]"},
    {"f(1 / 8, -1e-5, .5, 2., -inf, 2 ** -1, -2 ** 4, 0x10)", "f[0.125f, -1e-05f, 0.5f, 2f, -inff, 0.5f, -16, 16]"},
    {"f([2 * n + n, n // 2, min(n, 4), -1], n / 2)", "divide[n, 2] f[[3*n, n/2, min(n, 4), -1], %1]"},
    {"f(f16, \"a\\tb\",\n  [[], [true]], # why\n  axis=-1,\n)", "f[f16, \"a\\x09b\", [[], [true]], axis=-1]"},
    {"a, b = split(x, 2)\nx = f(b, a)\nf(x, split(x))", "split[%0, 2] f[%2, %1] split[%3] f[%3, [%4, %5]]"},
    {"input = 3\noutput, const = [input, 2 * input]\nf(output, const)", "f[3, 6]"},
    {"f(2j, 1 - .5j, -1e1j, 9223372036854775808, none)", "f[0+2j, 1-0.5j, -0-10j, 9223372036854775808u, none]"},
    {"y = x[1:, ::-1, ..., none, n]", "index[%0, [[1, none, none], [none, none, -1], ..., none, n]]"},
    {"f(split(x)[-1], [\"a\", 2][0])", "split[%0] f[%2, \"a\"]"},
    {"def g(a, b) { return a - b, 2 }\na, b = g(b=x, a=1)\nf(a, b, g)", "subtract[1, %0] f[%1, 2, def]"},
    {"def g(x) {\nk = x + k\nreturn k\n}\nk = 3\nf(g(4), k, x)", "f[7, 3, %0]"},
    {"var v: f32[2] = 0\nf(v)", "f[var v]"},
    {"output y = 1.5\nf(y)", "identity[1.5f] f[%1]"},
};

START_TEST(expression_calls_public_ops) {
    char text[256];
    int length = snprintf(text, sizeof text, "input x: f32[n]\n%s", expressions[_i].statements);
    parsed result;
    tg_text calls = {0};
    ck_assert_msg(parse_by_hand(&result, text, length, &calls, NULL) == TG_OK, "%s", result.trap.error.message);
    ck_assert_str_eq(tg_text_string(&calls), expressions[_i].calls);
    tg_module_deinit(&result.module);
}
END_TEST

static const char by_hand[] = "\xef\xbb\xbftengra 1\r\n"
                              "# A comment.\r"
                              "width = 2\r\n"
                              "input x:\tf32[n, ?, width]\r\n"
                              "const w: i8[2] = load(\"w.npy\")\r\n"
                              "const b: f32[2, 2] = [1, 2,\r\n 3, -4e0]\r\n"
                              "%n = neg x\r\n"
                              "y = if f(x, [n], axis=0) { yield x } else if f() {\r\n"
                              "    yield %n\r\n"
                              "}\r\n"
                              "else { yield x }\r\n"
                              "output y";

START_TEST(if_passes_what_it_uses_as_operands) {
    parsed result;
    ck_assert_int_eq(parse_by_hand(&result, by_hand, strlen(by_hand), &(tg_text){0}, NULL), TG_OK);
    ck_assert_str_eq(result.printed, "%0 = input \"x\" : f32[n, _0, 2]\n"
                                     "%1 = constant [1, 2] : i8[2]\n"
                                     "%2 = constant [[1.0, 2.0], [3.0, -4.0]] : f32[2, 2]\n"
                                     "%3 = neg %0 : f32[n, _0, 2]\n"
                                     "%4 = constant true : bool[]\n"
                                     "%5 = cond %4, %3, %0 {\n"
                                     "    %0 = input : f32[n, _0, 2]\n"
                                     "    %1 = input : f32[n, _0, 2]\n"
                                     "    output %1\n"
                                     "} else {\n"
                                     "    %0 = constant true : bool[]\n"
                                     "    %1 = input : f32[n, _0, 2]\n"
                                     "    %2 = input : f32[n, _0, 2]\n"
                                     "    %3 = cond %0, %1, %2 {\n"
                                     "        %0 = input : f32[n, _0, 2]\n"
                                     "        %1 = input : f32[n, _0, 2]\n"
                                     "        output %0\n"
                                     "    } else {\n"
                                     "        %0 = input : f32[n, _0, 2]\n"
                                     "        %1 = input : f32[n, _0, 2]\n"
                                     "        output %1\n"
                                     "    }\n"
                                     "    %4 = result %3 index=0 : f32[n, _0, 2]\n"
                                     "    output %4\n"
                                     "}\n"
                                     "%6 = result %5 index=0 : f32[n, _0, 2]\n"
                                     "output \"y\" %6\n");
    ck_assert_str_eq(result.module.main->nodes.items[3]->origin.place, "test.tg:8:6");
    tg_module_deinit(&result.module);
}
END_TEST

START_TEST(functions_cannot_expand_without_end) {
    char text[4096] = "def f0(a) { return a }\n";
    for (int i = 1; i <= 24; i++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "def f%d(a) { return f%d(f%d(a)) }\n", i, i - 1,
                 i - 1);
    snprintf(text + strlen(text), sizeof text - strlen(text), "f24(1)");
    parsed result;
    ck_assert_int_eq(parse_by_hand(&result, text, strlen(text), &(tg_text){0}, NULL), TG_BAD_FILE);
    assert_contains(result.trap.error.message, "expand to more than");
    tg_module_deinit(&result.module);
}
END_TEST

START_TEST(variables_print_and_parse_back) {
    static const char text[] = "%0 = var \"a b\" [1.0, 2.0] : f32[2]\n%1 = var \"n\" 3 : i32[]\n%2 = neg %0 : f32[2]\n"
                               "output \"y\" %1\nstore %0, %2\n";
    parsed result;
    expect_parsed(&result, text, (parse_settings){0});
    ck_assert_str_eq(result.printed, text);
    ck_assert_int_eq(result.module.variables.count, 2);
    tg_module_deinit(&result.module);
}
END_TEST

START_TEST(if_still_knows_an_outer_shape) {
    parsed result;
    expect_parsed(&result,
                  "input p: bool[]\ninput x: f32[n]\n%0 = size values=[n] : i64[1]\n%1 = cast %0 : i32[1]\n"
                  "y = if p { yield %1 } else { yield %1 }",
                  (parse_settings){0});
    const tg_node *cond = result.module.main->nodes.items[4], *yielded = cond->regions[0]->outputs.items[0].value;
    ck_assert_int_eq(cond->in_count, 1);
    ck_assert_str_eq(yielded->known[0]->name, "n");
    tg_module_deinit(&result.module);
}
END_TEST

/* ---- Errors ---- */

static const struct {
    const char *text, *message;
} errors[] = {
    {"tengra 2", "1:8: the text is of version 2, and this Tengra reads up to version 1"},
    {"\n\ty = z", "2:6: unknown name 'z'"},
    {"y = f(\"\xc3\xa9\", $)", "1:12: unexpected character"},
    {"y = f(1 2)", "1:9: expected ',' or ')', found '2'"},
    {"y = f(a=1, 2)", "1:12: expected a keyword argument after another"},
    {"y = (1\n", "2:1: expected ')', found the end of the text"},
    {"y = 1 +\n2", "1:8: expected an expression, found the end of the line"},
    {"y = 1 2", "1:7: expected the end of the line, found '2'"},
    {"y = 1.2.3", "1:5: malformed number"},
    {"y = 1e999", "1:5: the number does not fit in f64"},
    {"y = 18446744073709551616", "1:5: the integer does not fit in 64 bits"},
    {"y = 4611686018427387904 * 4", "1:28: "},
    {"y = 1 // 0", "1:7: division by zero"},
    {"y = \"open", "1:5: the string is not closed"},
    {"y = \"C:\\data\"", "1:5: the string has an unknown escape"},
    {"y = 1 + fail()", "1:9: fail: refused"},
    {"a, b, c = split()", "1:11: this gives 2, for 3 names"},
    {"output y = split()", "1:12: expected one tensor, found a list of 2"},
    {"output y", "1:8: unknown name 'y'"},
    {"output y = f()\noutput y", "2:8: output: there is already an output called \"y\""},
    {"input x: float[3]", "1:10: expected a type such as f32[batch, 4], found 'float'"},
    {"input x: f32[-1]", "1:14: a size cannot be negative"},
    {"input x: f32[1.5]", "1:14: a size is an integer"},
    {"input x: f32[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1]", "1:46: a type has at most 16 axes"},
    {"const w = load(\"v.npy\")", "1:11: load: cannot open v.npy"},
    {"const w: f32[2] = load(\"w.npy\")", "1:10: the type is i8[2], not f32[2]"},
    {"const b = [1]", "1:9: these values need a type"},
    {"const b: u8[2] = [1, -1]", "1:22: the number does not fit in u8"},
    {"const b: f16[] = 1e5", "1:18: the number does not fit in f16"},
    {"const b: i32[] = 1.5", "1:18: expected an integer, found '1.5'"},
    {"const b: f32[] = nan(0x1)", "1:18: these are not the bits of a NaN"},
    {"const b: f32[2, 2] = [[1, 2], [3]]", "1:31: expected 2 items, found 1"},
    {"const b: f32[2] = [1, 2, 3]", "1:19: expected 2 items, found more"},
    {"input x: f32[n]\nconst b: f32[n] = 0", "2:19: a constant's sizes must be numbers"},
    {"%0 = constant ... : f32[9]", "1:15: this constant was printed without its values"},
    {"%0 = frob", "1:6: unknown primitive 'frob'"},
    {"%0 = neg %1", "1:10: unknown name '%1'"},
    {"%0 = iota axis=0", "1:17: expected ':' and the type that iota gives"},
    {"%0 = iota axes=0 : i64[2]", "1:11: iota has no attribute 'axes'"},
    {"%0 = iota axis=0 axis=0 : i64[2]", "1:18: axis is given twice"},
    {"%0 = iota axis=0 : i64[m]", "1:24: no input has bound the symbol 'm'"},
    {"%0 = iota axis=1 : i64[2]", "1:6: iota: i64[2] has no axis 1"},
    {"%0 = f()\n%0 = f()", "2:1: %0 is defined twice"},
    {"%0 = f()\n%1 = not %0 : bool[1]", "2:15: the type is bool[], not bool[1]"},
    {"%0 = f()\n%1 = cond %0 { output %0 } else { output %0 }", "2:23: unknown name '%0'"},
    {"y = if f() { z = 1 } else { yield }", "1:20: expected 'yield', found '}'"},
    {"def g() { return g() }\ng()", "1:18: g calls itself"},
    {"def g(h) { return h(h) }\ng(g)", "1:19: g calls itself"},
    {"def g(a) { return a }\ng(1, 2)", "2:1: g takes 1 arguments, not 2"},
    {"def g(a) { return a }\ng(b=1)", "2:1: g has no parameter 'b'"},
    {"def g(a, b) { return a }\ng(1, a=1)", "2:1: 'a' is given twice"},
    {"def g() { yield }\ng()", "1:11: expected 'return', found 'yield'"},
    {"def g() { output y = 1 }\ng()", "1:11: a block ends with yield or return"},
    {"def g() { {", "1:12: expected '}'"},
    {"a = while f() { yield a }", "1:1: 'a' needs a value before the loop"},
    {"a = f()\na = while a { yield }", "2:13: the loop yields 0, for 1 names"},
    {"if f() { var v: f32[] = 0 }", "1:10: a variable is declared outside any block"},
    {"a = f()\nstore a, a", "2:7: expected the node of a variable"},
    {"y = [1, 2][2]", "1:11: the index is out of range for a list of 2"},
    {"y = if f() { yield f() }", "1:25: expected 'else'"},
    {"y = if f() { yield } else { yield }", "1:5: the if yields 0, for 1 names"},
    {"if f() { input x: f32[] }", "1:10: an input is declared outside any block"},
};

static void expect_error(const char *text, const char *part) {
    parsed result;
    ck_assert_msg(parse_by_hand(&result, text, strlen(text), &(tg_text){0}, NULL) != TG_OK, "accepted %.200s", text);
    assert_contains(result.trap.error.message, part);
    tg_module_deinit(&result.module);
}

START_TEST(error_has_a_place) {
    char message[256];
    snprintf(message, sizeof message, "test.tg:%s", errors[_i].message);
    expect_error(errors[_i].text, message);
}
END_TEST

static const struct {
    const char *start, *repeated, *message;
} runaways[] = {
    {"y = ", "(", "nested more than"},
    {"y = ", "[", "nested more than"},
    {"y = ", "-", "nested more than"},
    {"y = ", "2**", "nested more than"},
    {"y = ", "f(", "nested more than"},
    {"", "if f() {", " deep"},
    {"", "if f() { yield } else ", " deep"},
    {"a = 1\n", "a = [a]\n", "the list is too large"},
    {"a = 1\n", "a = [a, a]\n", "the list is too large"},
    {"y = 0.", "1", "the number is too long"},
};

START_TEST(growth_is_limited) {
    enum { REPEATS = 100000 };
    char *text = malloc(strlen(runaways[_i].start) + REPEATS * strlen(runaways[_i].repeated) + 1);
    ck_assert_ptr_nonnull(text);
    char *end = stpcpy(text, runaways[_i].start);
    for (int i = 0; i < REPEATS; i++) end = stpcpy(end, runaways[_i].repeated);
    expect_error(text, runaways[_i].message);
    free(text);
}
END_TEST

static const char *const samples[] = {every_form, by_hand};

static void expect_parsed_or_placed(const char *text, size_t length) {
    parsed result;
    tg_status status = parse_by_hand(&result, text, length, &(tg_text){0}, NULL);
    const char *message = result.trap.error.message;
    ck_assert_msg(status == TG_OK || (status != TG_INTERNAL && strncmp(message, "test.tg:", strlen("test.tg:")) == 0),
                  "%.*s\ngives %s", (int)length, text, message);
    tg_module_deinit(&result.module);
}

START_TEST(any_truncation_is_safe) {
    for (size_t length = 0; length <= strlen(samples[_i]); length++) expect_parsed_or_placed(samples[_i], length);
}
END_TEST

START_TEST(any_changed_byte_is_safe) {
    static const char replacements[] = "09x%\"\\[]{}-,\n\xff"; /* and the zero that ends it */
    char text[1024];
    size_t length = strlen(samples[_i]);
    for (size_t at = 0; at < length; at++)
        for (size_t i = 0; i < sizeof replacements; i++) {
            memcpy(text, samples[_i], length);
            text[at] = replacements[i];
            expect_parsed_or_placed(text, length);
        }
}
END_TEST

static tg_status attempt_sample(const tg_allocator *allocator, void *text) {
    parsed result;
    tg_status status = parse_by_hand(&result, text, strlen(text), &(tg_text){0}, allocator);
    tg_module_deinit(&result.module);
    return status;
}

START_TEST(any_allocation_may_fail) { fail_each_allocation(attempt_sample, (void *)samples[_i]); }
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, printed_text_parses_back, 0, TG_COUNT(printed_texts));
    tcase_add_test(tests, constants_keep_every_bit);
    tcase_add_loop_test(tests, expression_calls_public_ops, 0, TG_COUNT(expressions));
    tcase_add_test(tests, if_passes_what_it_uses_as_operands);
    tcase_add_test(tests, functions_cannot_expand_without_end);
    tcase_add_test(tests, variables_print_and_parse_back);
    tcase_add_test(tests, if_still_knows_an_outer_shape);
    tcase_add_loop_test(tests, error_has_a_place, 0, TG_COUNT(errors));
    tcase_add_loop_test(tests, growth_is_limited, 0, TG_COUNT(runaways));
    tcase_add_loop_test(tests, any_truncation_is_safe, 0, TG_COUNT(samples));
    tcase_add_loop_test(tests, any_changed_byte_is_safe, 0, TG_COUNT(samples));
    tcase_add_loop_test(tests, any_allocation_may_fail, 0, TG_COUNT(samples));
}
