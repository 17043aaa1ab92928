/* The layer over LLVM: targets, masked memory access, control flow and failures. */
#include "tests/codegen/map_jit.h"
#include "tests/support/test.h"

enum { CELLS = 64, UNTOUCHED = -1 };
typedef void copy_fn(const int32_t *in, int32_t *out, int64_t count);

static tg_emitter *begin_copy(tg_arena *arena, const char *cpu) {
    tg_emitter *e = tg_emitter_create(arena, tg_target_create_cpu(arena, cpu));
    tg_emit_function(e, "copy", e->none, (LLVMTypeRef[]){e->pointer, e->pointer, e->i64}, 3);
    return e;
}

static LLVMValueRef parameter(tg_emitter *e, int index) { return LLVMGetParam(tg_current_function(e), index); }

static const struct {
    int lanes, in_stride, out_stride;
} copies[] = {{0, 1, 1}, {8, 1, 1}, {3, 1, 1}, {8, 3, 1}, {16, 1, 2}};

/* out[i * out_stride] = in[i * in_stride] for i < count, where only the masks know the count. */
static copy_fn *compile_masked_copy(tg_emitter *e, int lanes, int in_stride, int out_stride) {
    tg_loop i = tg_emit_for(e, "i", tg_i64(e, 0), tg_i64(e, CELLS), tg_i64(e, tg_max(lanes, 1)));
    LLVMValueRef each = tg_emit_add(e, i.index, tg_lane_numbers(e->i64, 0, lanes));
    LLVMValueRef mask = tg_emit_icmp(e, LLVMIntSLT, each, parameter(e, 2));
    LLVMValueRef from = in_stride == 1 ? i.index : tg_emit_mul(e, each, tg_i64(e, in_stride));
    LLVMValueRef to = out_stride == 1 ? i.index : tg_emit_mul(e, each, tg_i64(e, out_stride));
    LLVMValueRef value = tg_emit_load(e, e->i32, lanes, tg_emit_address(e, e->i32, parameter(e, 0), from), mask);
    tg_emit_store(e, value, tg_emit_address(e, e->i32, parameter(e, 1), to), mask);
    tg_emit_end_for(e, &i);
    return (copy_fn *)finish_and_load(e);
}

static void check_masked_copy(tg_arena *arena, int row) {
    const int count = 13, in_stride = copies[row].in_stride, out_stride = copies[row].out_stride;
    for (int cpu = 0; cpu < CPU_COUNT; cpu++) {
        copy_fn *copy =
            compile_masked_copy(begin_copy(arena, cpu_names[cpu]), copies[row].lanes, in_stride, out_stride);
        if (!copy) continue;
        int32_t in[CELLS], out[CELLS];
        for (int i = 0; i < CELLS; i++) in[i] = 100 + i, out[i] = UNTOUCHED;
        copy(NULL, NULL, 0); /* lanes that are off touch nothing */
        copy(in, out, count);
        for (int i = 0; i < CELLS; i++) {
            bool written = i % out_stride == 0 && i / out_stride < count;
            ck_assert_int_eq(out[i], written ? in[i / out_stride * in_stride] : UNTOUCHED);
        }
    }
}

START_TEST(masks_guard_memory) { with_arena(check_masked_copy, _i); }
END_TEST

/* Sums every step-th element, negating the odd ones. */
static void check_control_flow(tg_arena *arena, int step) {
    tg_emitter *e = begin_copy(arena, NULL);
    LLVMValueRef zero = LLVMConstNull(e->i32), sum = tg_emit_variable(e, zero);
    tg_loop i = tg_emit_for(e, "i", tg_i64(e, 0), tg_i64(e, 5), parameter(e, 2));
    LLVMValueRef x = tg_emit_load(e, e->i32, 0, tg_emit_address(e, e->i32, parameter(e, 0), i.index), NULL);
    tg_branch odd = tg_emit_if(e, tg_emit_convert(e, LLVMTrunc, x, e->i1));
    tg_emit_set(e, sum, tg_emit_sub(e, tg_emit_get(e, sum), x));
    tg_emit_else(e, &odd);
    tg_emit_set(e, sum, tg_emit_add(e, tg_emit_get(e, sum), x));
    tg_emit_end_if(e, &odd);
    tg_emit_end_for(e, &i);
    tg_emit_store(e, tg_emit_get(e, sum), parameter(e, 1), NULL);
    int32_t total = 0;
    ((copy_fn *)finish_and_load(e))((const int32_t[]){1, 20, 300, 4001, 50000}, &total, step);
    ck_assert_int_eq(total, step == 1 ? 46318 : 50299);
}

START_TEST(loops_and_branches) { with_arena(check_control_flow, _i); }
END_TEST

static const struct {
    const char *cpu, *instruction;
} widest[] = {
    {"x86-64", "mulps\t%xmm"}, {"x86-64-v3", "vmulps\t%ymm"}, {"x86-64-v4", "vmulps\t%zmm"}, {"aarch64", ".4s"}};

static void check_assembly(tg_arena *arena, int row) {
    tg_emitter *e = begin_copy(arena, widest[row].cpu);
    LLVMValueRef x = tg_emit_load(e, e->f32, e->target->vector_bytes / 4, parameter(e, 0), LLVMConstAllOnes(e->i1));
    tg_emit_store(e, tg_emit_mul(e, x, x), parameter(e, 1), NULL);
    LLVMBuildRetVoid(e->builder);
    ck_assert_ptr_null(strstr(tg_emitter_print(e), "masked"));
    tg_emitter_optimize(e);
    const char *assembly = tg_emitter_generate(e, LLVMAssemblyFile).bytes;
    assert_contains(assembly, widest[row].instruction);
}

START_TEST(uses_the_widest_vectors) { with_arena(check_assembly, _i); }
END_TEST

static void name_an_unknown_cpu(void *arena) { tg_target_create_cpu(arena, "pentium"); }
static void leave_a_block_open(void *arena) { tg_emitter_optimize(begin_copy(arena, NULL)); }
static void load_garbage(void *arena) { tg_jit_load(arena, (tg_object){"not an object", 13}, "copy", NULL, 0); }

static void call_a_missing_function(void *arena) {
    tg_emitter *e = begin_copy(arena, NULL);
    LLVMSetLinkage(tg_current_function(e), LLVMExternalLinkage);
    tg_emit_call(e, LLVMAddFunction(e->module, "nowhere", LLVMFunctionType(e->none, NULL, 0, false)), NULL, 0);
    LLVMBuildRetVoid(e->builder);
    tg_jit_load(arena, tg_emitter_generate(e, LLVMObjectFile), "copy", NULL, 0);
}

static const struct {
    void (*mistake)(void *arena);
    const char *message;
} failures[] = {{name_an_unknown_cpu, "unknown cpu \"pentium\""},
                {leave_a_block_open, "invalid LLVM IR"},
                {load_garbage, "cannot load an object"},
                {call_a_missing_function, "nowhere"}};

static void check_failure(tg_arena *arena, int row) {
    ck_assert_int_ne(tg_try(arena->trap, failures[row].mistake, arena), TG_OK);
    assert_contains(arena->trap->error.message, failures[row].message);
}

START_TEST(failures_are_thrown) { with_arena(check_failure, _i); }
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, masks_guard_memory, 0, TG_COUNT(copies));
    tcase_add_loop_test(tests, loops_and_branches, 1, 3);
    tcase_add_loop_test(tests, uses_the_widest_vectors, 0, TG_COUNT(widest));
    tcase_add_loop_test(tests, failures_are_thrown, 0, TG_COUNT(failures));
}
