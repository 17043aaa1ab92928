/* Two libraries in one program, of which "kit" has several functions. It is C99 and C++. */
#include "kit.h"
#include "mlp.h"
#include "support.h"

static void check_sizes_that_must_agree(kit_context *kit) {
    const int32_t a[] = {1, 2, 3}, b[] = {10, 20, 30};
    int32_t sum[3], both[6];
    CHECK(kit_pair(kit, 3, 3, a, b, sum, both) == KIT_OK && sum[2] == 33 && both[2] == 3 && both[3] == 10);
    CHECK(kit_pair(kit, 3, 2, a, b, sum, both) == KIT_INVALID_ARGUMENT);
    CHECK(strstr(kit_error(kit), "3") && strstr(kit_error(kit), "2"));
    kit_pair_outputs outputs;
    CHECK(kit_pair_shapes(kit, 3, 2, &outputs) == KIT_INVALID_ARGUMENT);
    CHECK(kit_pair_shapes(kit, 7, 1, &outputs) == KIT_OK && outputs.sum.count == 7 && outputs.both.shape[0] == 8);
    CHECK(kit_pair_shapes(kit, INT64_MAX / 4, INT64_MAX / 4, &outputs) == KIT_INVALID_ARGUMENT);
    CHECK(strstr(kit_error(kit), "output \"both\"") && strstr(kit_error(kit), "overflows"));
}

static void check_values_that_the_model_refuses(kit_context *kit) {
    int64_t index = 2;
    double value;
    kit_pick_outputs outputs;
    CHECK(kit_pick(kit, &index, &value) == KIT_OK && value == 7.5);
    CHECK(kit_pick_alloc(kit, &index, &outputs) == KIT_OK && outputs.value.count == 1 && *outputs.value.data == 7.5);
    kit_pick_free(&outputs);
    index = 99;
    CHECK(kit_pick_alloc(kit, &index, &outputs) == KIT_INVALID_ARGUMENT && strstr(kit_error(kit), "99"));
    CHECK(!outputs.value.data);
}

int main(void) {
    read_case();
    kit_options options = KIT_OPTIONS_INIT;
    options.threads = 2;
    kit_context *kit;
    mlp_context *mlp;
    CHECK(kit_context_create(&options, &kit) == KIT_OK);
    CHECK(mlp_context_create(NULL, &mlp) == MLP_OK);
    float y[3][BATCH * Y_WIDTH];
    int64_t best[BATCH];
    CHECK(kit_classify(kit, BATCH, x, y[0], best) == KIT_OK && is_expected(y[0]));
    CHECK(kit_again(kit, BATCH, x, y[1], best) == KIT_OK && is_expected(y[1]));
    CHECK(count_threads() == 2);
    check_sizes_that_must_agree(kit);
    check_values_that_the_model_refuses(kit);
    kit_context_destroy(kit);
    CHECK(kit_shutdown() == KIT_OK && strcmp(kit_model_hash(), mlp_model_hash()) != 0);
    CHECK(mlp_run(mlp, BATCH, x, y[2], best) == MLP_OK && is_expected(y[2]));
    mlp_context_destroy(mlp);
    return mlp_shutdown();
}
