/* Shape rules: the type that each infers, what it leaves to run time, what it refuses, and the values it knows. */
#include "ir/build.h"
#include "ir/passes/passes.h"
#include "ir/text/tg.h"
#include "tests/support/test.h"

static tg_trap trap;
static tg_module module, holder;

static void parse(void *text) {
    tg_module_init(&module, NULL, &trap);
    tg_parse(&(tg_builder){.module = &module, .region = module.main}, "t.tg", text, strlen(text), NULL);
}

static const tg_node *last_node_of(const char *text) {
    ck_assert_msg(tg_try(&trap, parse, (void *)text) == TG_OK, "%s", trap.error.message);
    return module.main->nodes.items[module.main->nodes.count - 1];
}

static void tear_down(void) {
    tg_module_deinit(&module);
    tg_module_deinit(&holder);
}

#define X(type) "%x = input \"x\" : " type "\n"
#define Y(type) "%y = input \"y\" : " type "\n"
#define ZERO "%0 = constant 0.0 : f32[]\n"

static const struct {
    const char *text, *type;
    int requirements;
} accepted[] = {
    {X("f32[n, 1]") Y("f32[4]") "%r = add %x, %y", "f32[n, 4]", 0},
    {X("f32[n]") Y("f32[4]") "%r = lt %x, %y", "bool[4]", 1},
    {X("f32[n]") Y("f32[m]") "%a = add %x, %y\n%b = mul %y, %x\n%r = sub %a, %x", "f32[broadcast(m, n)]", 2},
    {X("i64[n]") "%i = iota axis=0 : i64[min(n, 512)]\n%a = add %i, %x\n%r = add %a, %i", "i64[n]", 1},
    {X("f32[b, k]") Y("f32[8, m]") "%c = contract %x, %y batch=0\n%r = neg %x", "f32[b, 8]", 1},
    {X("f32[a, b]") Y("f32[b, a]") "%c = concat %x, %y axis=0\n%r = concat %y, %x axis=1", "f32[b, 2*b]", 1},
    {X("f32[b, s, 384]") "%r = reshape %x : f32[b, s, 12, 32]", "f32[b, s, 12, 32]", 0},
    {X("f32[n]") "%r = reshape %x : f32[n/2, 2]", "f32[n/2, 2]", 1},
    {X("f32[2, 3, n]") "%r = transpose %x perm=[2, 0, 1]", "f32[n, 2, 3]", 0},
    {X("f32[n]") "%r = slice %x steps=[2] starts=[0] : f32[(n + 1)/2]", "f32[(n + 1)/2]", 0},
    {X("f32[n]") "%r = slice %x steps=[-1] starts=[n - 1] : f32[n]", "f32[n]", 0},
    {X("f32[n]") "%r = slice %x steps=[1] starts=[2] : f32[1]", "f32[1]", 1},
    {X("f32[7, c]") "%r = window %x axis_steps=[0, 2, 1] count_width=[3, 3]", "f32[3, 3, c]", 0},
    {X("f32[n]") "%r = window %x axis_steps=[0, 1, 2] count_width=[2, 3]", "f32[2, 3]", 1},
    {X("f32[2]") "%r = window %x axis_steps=[0, 1, 1] count_width=[0, 5]", "f32[0, 5]", 0},
    {X("f32[3]") "%r = slice %x steps=[1] starts=[9] : f32[0]", "f32[0]", 0},
    {X("f32[n]") ZERO "%r = pad %x, %0 before=[1] : f32[n + 3]", "f32[n + 3]", 0},
    {X("f32[n]") "%r = iota axis=0 : i64[n - 1]", "i64[n - 1]", 1},
    {X("f32[b, 5, 7]") Y("i64[b, n]") "%r = gather %x, %y axis_batch=[1, 1]", "f32[b, n, 7]", 0},
    {X("f16[2, n, 3]") "%r = reduce_sum %x axes=[0, 2]", "f16[n]", 0},
    {X("f32[2, n]") "%r = argmax %x axis=1", "i64[2]", 1},
};

START_TEST(rules_infer_types) {
    const tg_node *node = last_node_of(accepted[_i].text);
    ck_assert_str_eq(tg_type_string(&module.arena, &node->type), accepted[_i].type);
    ck_assert_int_eq(module.main->requirements.count, accepted[_i].requirements);
    tg_verify(&module);
}
END_TEST

START_TEST(rebuilding_adds_no_requirement) {
    last_node_of(accepted[_i].text);
    tg_module_init(&holder, NULL, &trap);
    const tg_module *copy = tg_module_clone(&holder.arena, &module, NULL);
    tg_module_deinit(&module);
    tg_text first = {.arena = &holder.arena}, second = {.arena = &holder.arena};
    tg_module_print(&first, copy, 0);
    last_node_of(tg_text_string(&first));
    tg_module_print(&second, &module, 0);
    ck_assert_str_eq(tg_text_string(&first), tg_text_string(&second));
    ck_assert_int_eq(module.main->requirements.count, accepted[_i].requirements);
}
END_TEST

static const struct {
    const char *text, *message;
} refused[] = {
    {X("f32[batch, 784]") Y("f32[128, 10]") "%r = contract %x, %y batch=0",
     "contract: cannot multiply f32[batch, 784] by f32[128, 10]: inner sizes 784 and 128 differ"},
    {X("f32[2]") "%r = contract %x, %x batch=1", "with 1 batch axes"},
    {X("f32[2]") Y("i64[2]") "%r = scatter sub %x, %y, %x", "combines with add, mul, min, max or replace"},
    {X("f32[2]") Y("i64[3]") "%r = scatter add %x, %y, %x", "sizes 2 and 3 differ"},
    {X("f32[2, 4]") Y("f32[3, 4]") "%r = search %x, %y right=0", "batch sizes 2 and 3 differ"},
    {X("f32[2]") "%r = argsort %x descending=0 count=[3]", "cannot take 3 elements from each row of f32[2]"},
    {X("f32[2]") "%r = segment_reduce reduce_sum %x, %x", "the splits must be an i64 vector"},
    {X("i64[1]") "%r = segment_scan reduce_sum %x, %x", "1 splits are too few for 1 rows"},
    {X("i32[3]") "%r = segment_splits %x count=2", "the ids must be an i64 vector"},
    {X("i64[3]") "%r = expand %x, %x length=5", "cannot expand i64[3] over 2 segments"},
    {X("f32[2]") "%r = scan argmax %x axis=0", "combines with reduce_sum"},
    {X("f32[4]") "%r = scan reduce_sum %x, %x axis=0 block=2", "does not hold a start for each block"},
    {X("f32[2]") Y("f32[3]") "%r = add %x, %y", "sizes 2 and 3 differ, and neither is 1"},
    {X("f32[2]") Y("i32[2]") "%r = add %x, %y", "the dtypes of f32[2] and i32[2] differ"},
    {X("i32[2]") "%r = exp %x", "takes floats, not i32[2]"},
    {X("f32[2]") "%r = add %x", "takes 2 operands, not 1"},
    {X("f32[2]") "%r = select %x, %x, %x", "the condition must be bool"},
    {X("f32[2]") "%r = bitcast %x : i64[2]", "same width"},
    {X("f32[2]") X("f32[2]"), "already an input called \"x\""},
    {X("f32[2 * n]"), "must be a number, a symbol, or a symbol plus a number"},
    {X("f32[n - 1]"), "must be a number, a symbol, or a symbol plus a number"},
    {X("f32[n]") "%r = iota axis=0 : i64[-n - 1]", "negative"},
    {"%r = iota axis=0 : i64[4294967296, 0, 4294967296]", "too many elements"},
    {X("f32[2]") Y("f32[n]") "%r = broadcast %x : f32[n - 5, n]", "f32[-3, 2] has a negative size"},
    {X("f32[3]") "require \"\" relation=equal sizes=[3, 4]\n%r = reshape %x : f32[4]", "counts 3 and 4 differ"},
    {"%r = iota axis=1 : i64[2]", "i64[2] has no axis 1"},
    {"%r = size values=[1, 2] : i64[3]", "2 values do not make i64[3]"},
    {X("f32[n, 2]") "%r = reshape %x : f32[2*n + 1]", "element counts 2*n and 2*n + 1 differ"},
    {X("f32[2, 2]") "%r = transpose %x perm=[0, 0]", "repeats axis 0"},
    {X("f32[2, 2]") "%r = transpose %x perm=[0]", "perm must have 2 values, not 1"},
    {X("f32[2]") "%r = broadcast %x : f32[]", "fewer axes"},
    {X("f32[4]") "%r = slice %x steps=[2] starts=[0] : f32[3]", "cannot take 3 elements from 0 in steps of 2"},
    {X("f32[4]") "%r = slice %x steps=[-1] starts=[1] : f32[3]", "cannot take 3 elements"},
    {X("f32[6]") "%r = window %x axis_steps=[0, 2, 1] count_width=[3, 3]", "cannot take 3 windows of 3 along axis 0"},
    {X("f32[6]") "%r = window %x axis_steps=[0, 1, 0] count_width=[3, 3]", "steps of windows are at least 1"},
    {X("f32[4]") "%r = slice %x steps=[0] starts=[1] : f32[3]", "step along axis 0"},
    {X("f32[n]") ZERO "%r = pad %x, %0 before=[2] : f32[n + 1]", "cannot place f32[n] at 2"},
    {X("f32[2]") "%r = pad %x, %x before=[0] : f32[3]", "must be a scalar"},
    {X("f32[2, 3]") Y("f32[2, 4]") "%r = concat %x, %y axis=0", "sizes 3 and 4 differ"},
    {X("f32[2]") Y("i32[2]") "%r = gather %x, %y axis_batch=[0, 0]", "must be i64"},
    {X("f32[2]") Y("i64[2]") "%r = gather %x, %y axis_batch=[0, 1]", "with 1 batch axes"},
    {X("f32[2, 3]") "%r = reduce_sum %x axes=[1, 0]", "must ascend"},
    {X("f32[0]") "%r = argmin %x axis=0", "axis 0 of f32[0] is empty"},
    {X("f32[n]") "require \"{} {}\" relation=equal sizes=[n, 1, n]", "has 2 \"{}\" but only 1 values"},
    {X("i64[]") "check %x \"{} {}\"", "has 2 \"{}\" but only 1 values"},
    {X("i64[]") "%r = result %x index=0", "does not have several results"},
    {X("bool[]") "%r = cond %x {\n" ZERO "output %0\n} else {\n%1 = constant 0 : i32[]\noutput %1\n}",
     "result 0 is f32[] in one branch and i32[] in the other"},
};

START_TEST(rules_explain_what_they_refuse) {
    ck_assert_int_ne(tg_try(&trap, parse, (void *)refused[_i].text), TG_OK);
    assert_contains(trap.error.message, refused[_i].message);
}
END_TEST

START_TEST(run_time_messages_escape_braces) {
    const tg_node *x = last_node_of(X("f32[n, 3]"));
    tg_builder b = {&module, module.main, {"{}.c:1", "op", false}};
    tg_require(&b, x->type.shape.dims[0], TG_AT_MOST, x->type.shape.dims[1], "%s is %T", "{x}", &x->type);
    ck_assert_str_eq(module.main->requirements.items[0]->text, "{{}.c:1: op: {{x} is f32[{}, 3]");
}
END_TEST

#define SHAPE X("f32[b, n, 6]") "%s = size values=[b, n, 6] : i64[3]\n"
#define C(value) "%c = constant " value " : i64[]\n"

static const struct {
    const char *text, *known; /* "~" marks a value that is not exact */
} knowns[] = {
    {SHAPE C("-1") "%h = slice %s steps=[1] starts=[0] : i64[1]\n%t = reshape %c : i64[1]\n%r = concat %h, %t axis=0",
     "b;-1;"},
    {SHAPE "%i = constant [1, 7] : i64[2]\n%r = gather %s, %i axis_batch=[0, 0]", "n;0;"},
    {SHAPE C("-1") "%e = eq %s, %c\n%r = select %e, %c, %s", "b;n;6;"},
    {SHAPE C("-4") "%r = div %s, %c", "-(b/4);-(n/4);-1;"},
    {SHAPE C("9223372036854775807") "%r = min %s, %c", "b;n;6;"},
    {SHAPE C("-9223372036854775808") "%r = lt %c, %s", "1;1;1;"},
    {SHAPE C("9223372036854775807") "%r = add %s, %c", "unknown"},
    {SHAPE C("5") "%r = pad %s, %c before=[1] : i64[5]", "5;b;n;6;5;"},
    {SHAPE "%r = reduce_sum %s axes=[0]", "b + n + 6;"},
    {SHAPE "%r = reduce_prod %s axes=[0]", "~6*b*n;"},
    {SHAPE "%t = cast %s : i32[3]\n%r = cast %t : i64[3]", "~b;n;6;"},
    {SHAPE "%r = cast %s : i8[3]", "unknown"},
    {"%c = constant 100 : i8[]\n%r = add %c, %c", "unknown"},
    {"%i = iota axis=1 : i64[2, 3]\n%r = transpose %i perm=[1, 0]", "0;0;1;1;2;2;"},
};

START_TEST(shape_arithmetic_is_known) {
    const tg_node *node = last_node_of(knowns[_i].text);
    tg_text text = {.arena = &module.arena};
    if (!node->known_is_exact) tg_text_printf(&text, node->known ? "~" : "unknown");
    for (int i = 0; node->known && i < tg_shape_static_elements(&node->type.shape); i++)
        tg_text_printf(&text, "%s;", tg_size_string(&module.arena, node->known[i]));
    ck_assert_str_eq(tg_text_string(&text), knowns[_i].known);
}
END_TEST

static void verify(void *argument) { tg_verify(argument); }

START_TEST(verifier_finds_a_wrong_type) {
    last_node_of(X("f32[2]") "%r = neg %x");
    module.main->nodes.items[1]->type.dtype = TG_I32;
    ck_assert_int_eq(tg_try(&trap, verify, &module), TG_INTERNAL);
    assert_contains(trap.error.message, "%1 is i32[2] but should be f32[2]");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_loop_test(tests, rules_infer_types, 0, TG_COUNT(accepted));
    tcase_add_loop_test(tests, rebuilding_adds_no_requirement, 0, TG_COUNT(accepted));
    tcase_add_loop_test(tests, rules_explain_what_they_refuse, 0, TG_COUNT(refused));
    tcase_add_test(tests, run_time_messages_escape_braces);
    tcase_add_loop_test(tests, shape_arithmetic_is_known, 0, TG_COUNT(knowns));
    tcase_add_test(tests, verifier_finds_a_wrong_type);
}
