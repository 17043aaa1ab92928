/* What the simplifier leaves of a graph: the rules that must fire, and those that must not. */
#include "ir/passes/passes.h"
#include "ir/text/tg.h"
#include "tests/support/test.h"

#define X(type) "%x = input \"x\" : " type "\n"
#define C(value) "%c = constant " value "\n"
#define BRANCHES "{\n%0 = input : f32[n]\n%1 = neg %0\noutput %1\n} else {\n%0 = input : f32[n]\noutput %0\n}\n"

static const struct {
    const char *text, *left; /* %y is the output */
} cases[] = {
    {X("i32[n]") C("0 : i32[]") "%y = add %c, %x", "input"},
    {X("f32[n]") C("0.0 : f32[]") "%y = add %x, %c", "input constant broadcast add"},
    {X("f32[n]") C("0.0 : f32[]") "%y = mul %x, %c", "input constant broadcast mul"},
    {X("f32[n]") C("2.0 : f32[]") "%y = pow %x, %c", "input mul"},
    {X("f32[n]") C("8.0 : f32[]") "%y = div %x, %c", "input constant broadcast mul"},
    {X("f32[n]") C("3.0 : f32[]") "%y = div %x, %c", "input constant broadcast div"},
    {X("f16[n]") C("5.9604645e-8 : f16[]") "%y = div %x, %c", "input constant broadcast div"},
    {X("f32[n]") "%h = cast %x : f16[n]\n%y = cast %h : f32[n]", "input cast cast"},
    {X("i32[n]") "%w = cast %x : i64[n]\n%y = cast %w : i32[n]", "input"},
    {X("f32[n]") "%a = exp %x\n%b = exp %x\n%d = log %x\n%y = sub %a, %b", "input exp sub"},
    {X("f32[n, 6]") "%a = reshape %x : f32[6*n]\n%y = reshape %a : f32[n, 6]", "input"},
    {X("f32[2, 3, 4]") "%a = transpose %x perm=[1, 2, 0]\n%y = transpose %a perm=[2, 0, 1]", "input"},
    {X("f32[n]") "%b = broadcast %x : f32[9, n]\n%y = exp %b", "input exp broadcast"},
    {C("[1.0, 2.0] : f32[2]") "%k = constant 3.0 : f32[]\n%m = mul %c, %k\n%y = reduce_sum %m axes=[0]", "constant"},
    {C("2.0 : f32[]") "%b = broadcast %c : f32[999]\n%y = exp %b", "constant broadcast"},
    {X("f32[n]") "%s = size values=[n] : i64[1]\n%y = add %s, %s", "input size"},
    {X("f32[n]") "%s = size values=[n] : i64[1]\n%y = mul %s, %s", "input size mul"},
    {X("f32[n]") C("9223372036854775807 : i64[]") "check %c \"bad\"\n%y = neg %x", "input neg"},
    {X("f32[n]") C("3 : i64[]") "check %c \"bad\"\n%y = neg %x", "input constant check neg"},
    {X("f32[n]") C("true : bool[]") "%r = cond %c, %x " BRANCHES "%y = result %r index=0", "input neg"},
    {X("f32[n]") "%p = input \"p\" : bool[]\n%r = cond %p, %x " BRANCHES "%y = result %r index=0",
     "input input cond result"},
    {X("i64[n]") "%i = iota axis=0 : i64[min(n, 512)]\n%y = add %x, %i", "input iota require slice add"},
};

static tg_trap trap;
static tg_module module;

static void simplify(void *body) {
    tg_module_init(&module, NULL, &trap);
    const char *text = tg_arena_printf(&module.arena, "%s\noutput \"y\" %%y\n", (const char *)body);
    tg_parse(&(tg_builder){.module = &module, .region = module.main}, "t.tg", text, strlen(text), NULL);
    tg_resolve_broadcasts(&module);
    tg_simplify(&module);
    tg_verify(&module);
}

START_TEST(simplify_leaves_these_nodes) {
    ck_assert_msg(tg_try(&trap, simplify, (void *)cases[_i].text) == TG_OK, "%s", trap.error.message);
    tg_text left = {.arena = &module.arena};
    for (int id = 0; id < module.main->nodes.count; id++)
        tg_text_printf(&left, "%s%s", id ? " " : "", tg_primitives[module.main->nodes.items[id]->op].name);
    ck_assert_str_eq(tg_text_string(&left), cases[_i].left);
    tg_module_deinit(&module);
}
END_TEST

void add_tests(TCase *tests) { tcase_add_loop_test(tests, simplify_leaves_these_nodes, 0, TG_COUNT(cases)); }
