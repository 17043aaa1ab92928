#include "runtime/hosted/dlpack.h"
#include "tests/support/allocators.h"
#include "tests/support/test.h"

START_TEST(a_lent_tensor_is_described_and_outlives_its_maker) {
    tg_tensor *tensor = tg_tensor_create(TG_BF16, 2, (int64_t[]){2, 3}, NULL, &guarded_allocator, NULL);
    struct DLManagedTensorVersioned *lent = tg_tensor_to_dlpack(tensor, NULL);
    struct DLManagedTensor *legacy = tg_tensor_to_legacy_dlpack(tensor, NULL);
    void *data = tg_tensor_data(tensor);
    tg_tensor_release(tensor);
    const tg_dl_tensor *t = &lent->tensor;
    ck_assert(lent->major == 1 && lent->flags == TG_DL_READ_ONLY && t->device_type == TG_DL_CPU);
    ck_assert(t->code == TG_DL_BFLOAT && t->bits == 16 && t->dims[1] == 3 && t->strides_elems[0] == 3);
    tg_tensor *borrowed[] = {tg_tensor_from_dlpack(lent, NULL, NULL), tg_tensor_from_legacy_dlpack(legacy, NULL, NULL)};
    for (int i = 0; i < 2; i++) {
        ck_assert(tg_tensor_data(borrowed[i]) == data && tg_tensor_dtype(borrowed[i]) == TG_BF16);
        ck_assert(tg_tensor_get(borrowed[i], 5) == 0);
        tg_tensor_release(borrowed[i]);
    }
}
END_TEST

static const struct {
    int64_t dims[2], strides_elems[2];
    uint64_t offset_bytes;
    uint8_t bits;
    int32_t device_type;
    const char *refusal;
} offers[] = {
    {{2, 2}, {2, 1}, 4, 32, TG_DL_CPU, NULL},        {{1, 2}, {99, 1}, 0, 32, TG_DL_CPU, NULL},
    {{0, 2}, {7, 7}, 0, 32, TG_DL_CPU, NULL},        {{2, 2}, {1, 2}, 0, 32, TG_DL_CPU, "row-major"},
    {{2, 2}, {2, 1}, 2, 32, TG_DL_CPU, "aligned"},   {{2, 2}, {2, 1}, 0, 8, TG_DL_CPU, "no such dtype"},
    {{-1, 2}, {2, 1}, 0, 32, TG_DL_CPU, "negative"}, {{2, 2}, {2, 1}, 0, 32, 10, "neither"},
};

static void count_deletion(struct DLManagedTensor *self) { ++*(int *)self->manager; }

START_TEST(an_offer_is_taken_or_left_to_its_owner) {
    float data[5] = {0};
    int deletions = 0;
    struct DLManagedTensor offer = {{data, offers[_i].device_type, 0, 2, TG_DL_FLOAT, offers[_i].bits, 1,
                                     (int64_t *)offers[_i].dims, (int64_t *)offers[_i].strides_elems,
                                     offers[_i].offset_bytes},
                                    &deletions,
                                    count_deletion};
    tg_error error;
    tg_tensor *tensor = tg_tensor_from_legacy_dlpack(&offer, NULL, &error);
    ck_assert_int_eq(!tensor, offers[_i].refusal != NULL);
    if (!tensor) assert_contains(error.message, offers[_i].refusal);
    if (tg_tensor_element_count(tensor))
        ck_assert_ptr_eq(tg_tensor_data(tensor), (char *)data + offers[_i].offset_bytes);
    ck_assert_int_eq(deletions, 0);
    tg_tensor_release(tensor);
    ck_assert_int_eq(deletions, !offers[_i].refusal);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_lent_tensor_is_described_and_outlives_its_maker);
    tcase_add_loop_test(tests, an_offer_is_taken_or_left_to_its_owner, 0, TG_COUNT(offers));
}
