/* Tensors of strings, and who owns their bytes. */
#include "runtime/libc.h"
#include "runtime/tensor.h"
#include "runtime/text_heap.h"

bool tg_tensor_keep_text(tg_tensor *tensor, tg_error *error) {
    if (tensor->dtype != TG_STRING) return true;
    tg_string *strings = tensor->data;
    int64_t count = tg_tensor_element_count(tensor), length = tg_strings_length(strings, count, error);
    tg_reusable spare = tensor->former_text;
    tensor->former_text = tensor->text;
    tensor->text = spare;
    char *bytes = length < 0 ? NULL : tg_reusable_reserve(&tensor->text, length, &tensor->allocator, error);
    if (bytes)
        tg_strings_move(strings, count, bytes);
    else
        memset(strings, 0, tensor->size_bytes);
    return bytes;
}

static tg_tensor *refuse(tg_tensor *tensor, const char *message, int64_t position, tg_error *error) {
    tg_error_set_values(error, TG_INVALID_ARGUMENT, message, &position);
    tg_tensor_release(tensor);
    return NULL;
}

tg_tensor *tg_tensor_create_strings(int rank, const int64_t *dims, const char *const *strings,
                                    const tg_allocator *allocator, tg_error *error) {
    tg_tensor *tensor = tg_tensor_allocate(TG_STRING, rank, dims, allocator, error);
    if (!tensor) return NULL;
    tg_string *elements = tensor->data;
    for (int64_t i = 0, count = tg_tensor_element_count(tensor); i < count; i++) {
        if (!strings || !strings[i]) return refuse(tensor, "cannot make a tensor: string {} is NULL", i, error);
        elements[i] = (tg_string){strings[i], (int64_t)strlen(strings[i])};
    }
    if (tg_tensor_keep_text(tensor, error)) return tensor;
    tg_tensor_release(tensor);
    return NULL;
}

tg_tensor *tg_tensor_wrap_strings(int rank, const int64_t *dims, const char *bytes, const int64_t *offsets,
                                  void (*release)(void *owner), void *owner, const tg_allocator *allocator,
                                  tg_error *error) {
    tg_tensor *tensor = tg_tensor_allocate(TG_STRING, rank, dims, allocator, error);
    if (!tensor) return NULL;
    tg_string *elements = tensor->data;
    for (int64_t i = 0, count = tg_tensor_element_count(tensor); i < count; i++) {
        if (!offsets || offsets[i] < 0 || offsets[i + 1] < offsets[i])
            return refuse(tensor, "cannot make a tensor: the offsets of string {} are NULL, negative or out of order",
                          i, error);
        int64_t length = offsets[i + 1] - offsets[i];
        if (length && !bytes) return refuse(tensor, "cannot make a tensor: the bytes of string {} are NULL", i, error);
        elements[i] = (tg_string){bytes ? bytes + offsets[i] : NULL, length};
    }
    tensor->release = release;
    tensor->owner = owner;
    return tensor;
}

tg_string tg_tensor_get_string(const tg_tensor *tensor, int64_t position) {
    if (tg_tensor_dtype(tensor) != TG_STRING || position < 0 || position >= tg_tensor_element_count(tensor))
        return (tg_string){"", -1};
    tg_string element = ((const tg_string *)tensor->data)[position];
    return element.length ? element : (tg_string){"", 0};
}
