#include <stdlib.h>

#include "codegen/store/bundle.h"
#include "tests/support/allocators.h"
#include "tests/support/test.h"

static tg_trap trap;
static tg_arena arena;
static tg_text encoded;

static void set_up(void) {
    static const int64_t dims[] = {-1, 8};
    static const char *const dim_names[] = {"batch", "8"};
    static const tg_input_axis axes[] = {{0, 0}, {-1, 0}}, *const input_axes[] = {axes};
    static const tg_port port = {"x.values", "f32[batch, 8]", TG_F32, 2, dims, dim_names, "x", "f32[?, ragged, 8]"};
    static const tg_device_kernel kernel = {"map_0_vector", 3, 256, 128, 2, 1};
    static const tg_device_code device = {0, ".version", &kernel, 1, 1 << TG_TRY_REPLAY};
    static const tg_weight_range ranges[] = {{0, 12}, {64, 64}};
    tg_manifest_function function = {"run", .constants = ranges};
    function.parts =
        (tg_program_parts){&port, &port, 1, 1, input_axes, 1, .constant_count = 2, .slot_count = 3, .device = &device};
    tg_arena_init(&arena, NULL, &trap);
    encoded = tg_manifest_encode(&arena, &(tg_manifest){"0.1.0", "x86-64", "model", "weights", 128, &function, 1});
}

static void tear_down(void) { tg_arena_deinit(&arena); }

START_TEST(a_manifest_reads_back) {
    tg_manifest *manifest = tg_manifest_read(encoded.chars, encoded.length, &guarded_allocator, NULL);
    const tg_manifest_function *function = &manifest->functions[0];
    ck_assert_str_eq(function->parts.outputs[0].dim_names[0], "batch");
    ck_assert_str_eq(function->parts.inputs[0].whole_type, "f32[?, ragged, 8]");
    ck_assert_int_eq(function->constants[1].offset, 64);
    ck_assert_int_eq(function->parts.device->kernels[0].threads, 256);
    tg_text again = tg_manifest_encode(&arena, manifest);
    ck_assert_uint_eq(again.length, encoded.length);
    ck_assert_mem_eq(again.chars, encoded.chars, encoded.length);
    tg_manifest_destroy(manifest);
}
END_TEST

/* The bytes end at a guard page. What is accepted is walked in full. */
static tg_status read_copy(size_t length, size_t changed_word, int64_t value) {
    int64_t *words = tg_allocate(&guarded_allocator, length, NULL);
    if (length) memcpy(words, encoded.chars, length);
    if (changed_word < length / sizeof *words) words[changed_word] = value;
    tg_error error = {0};
    tg_manifest *manifest = tg_manifest_read(words, length, &guarded_allocator, &error);
    if (manifest) tg_manifest_encode(&arena, manifest);
    tg_manifest_destroy(manifest);
    tg_deallocate(&guarded_allocator, words, length);
    return error.status;
}

START_TEST(damage_is_refused_or_harmless) {
    static const int64_t values[] = {-2, 0, 17, INT32_MAX, INT64_MAX, INT64_MIN};
    ck_assert_int_eq(read_copy(encoded.length, 0, TG_MANIFEST_FORMAT + 1), TG_UNSUPPORTED);
    for (size_t word = 0; word < encoded.length / sizeof(int64_t); word++) {
        ck_assert_int_eq(read_copy(word * sizeof(int64_t), word, 0), TG_BAD_FILE);
        for (int i = 0; word && i < TG_COUNT(values); i++) {
            tg_status status = read_copy(encoded.length, word, values[i]);
            ck_assert(status == TG_OK || status == TG_BAD_FILE);
        }
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_manifest_reads_back);
    tcase_add_test(tests, damage_is_refused_or_harmless);
}
