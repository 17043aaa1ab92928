/* Every reader, on files that are changed at random: it gives a tensor or a message, in bounded memory, and leaks none.
 */
#include <stdio.h>
#include <stdlib.h>
#include <tengra/files.h>
#include <zlib.h>

#include <jpeglib.h>

#include "tests/engine/scratch_files.h"
#include "tests/support/allocators.h"

enum { SIDE = 8, MOST_BYTES = 8 << 20 };

typedef enum sample { PIXELS, STRINGS, RAGGED, GIVEN, BASELINE, PROGRESSIVE } sample;

#define GIVEN_AS(text) GIVEN, text, sizeof(text) - 1

static const struct {
    const char *path;
    sample sample;
    const char *text;
    size_t size_bytes;
} seeds[] = {
#define SAVED(path_, sample_) {.path = (path_), .sample = (sample_)}
    SAVED("t.npy", PIXELS),
    SAVED("t.npy", STRINGS),
    SAVED("t.npy.gz", PIXELS),
    SAVED("t.npz", RAGGED),
    SAVED("t.npz.gz", STRINGS),
    SAVED("t.safetensors", RAGGED),
    SAVED("t.pb", PIXELS),
    SAVED("t.pb", STRINGS),
    SAVED("t.png", PIXELS),
    SAVED("t.jpg", BASELINE),
    SAVED("t.jpg", PROGRESSIVE),
    SAVED("t.json", RAGGED),
    SAVED("t.json.gz", STRINGS),
    SAVED("t.tsv", PIXELS),
    SAVED("t.txt", STRINGS),
    {"t.idx", GIVEN_AS("\0\0\x0b\2\0\0\0\1\0\0\0\2\0\7\0\1")},
    {"t.csv", GIVEN_AS("Title\r\n\r\n;\"a\"\"\";b\r\nx;1.234.567;2024-01-31T09:30:00+01:00\r\ny;-2;1999-12-31\r\n")},
    {"t", GIVEN_AS("\xff\xfe"
                   "1\0 \0"
                   "2\0\n\0")},
    {"t", GIVEN_AS("{'values': [1.5], \"indices\": [[0, 1]], \"dense_shape\": [1, 2]}")},
};

static void write_jpeg(const char *path, const tg_tensor *pixels, bool is_progressive) {
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    jpeg_create_compress(&jpeg);
    FILE *file = fopen(path, "wb");
    jpeg_stdio_dest(&jpeg, file);
    jpeg.image_width = jpeg.image_height = SIDE;
    jpeg.input_components = 3;
    jpeg.in_color_space = JCS_RGB;
    jpeg_set_defaults(&jpeg);
    if (is_progressive) jpeg_simple_progression(&jpeg);
    jpeg_start_compress(&jpeg, TRUE);
    for (int row = 0; row < SIDE; row++) jpeg_write_scanlines(&jpeg, &(JSAMPROW){tg_tensor_data(pixels)}, 1);
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    fclose(file);
}

static tg_tensor *make_tensor(sample kind) {
    if (kind == STRINGS)
        return tg_tensor_create_strings(1, (int64_t[]){2}, (const char *[]){"\xc3\xa9", "a b"}, NULL, NULL);
    if (kind == RAGGED) {
        tg_tensor_file *file = tg_tensor_file_open_bytes("t.json", "[[1],[]]", strlen("[[1],[]]"), NULL, NULL);
        tg_tensor *ragged = tg_tensor_file_read(file, NULL, NULL);
        tg_tensor_file_close(file);
        return ragged;
    }
    tg_tensor *pixels = tg_tensor_create(TG_U8, 3, (int64_t[]){SIDE, SIDE, 3}, NULL, NULL, NULL);
    for (int i = 0; i < tg_tensor_element_count(pixels); i++)
        ((uint8_t *)tg_tensor_data(pixels))[i] = (uint8_t)(i % 7 * 9);
    return pixels;
}

static tg_status write_seed(const tg_allocator *allocator, void *user) {
    int index = *(int *)user;
    tg_tensor *tensor = make_tensor(seeds[index].sample);
    tg_status status = TG_OK;
    if (seeds[index].sample == GIVEN)
        write_file(seeds[index].path, seeds[index].text, seeds[index].size_bytes);
    else if (seeds[index].sample >= BASELINE)
        write_jpeg(seeds[index].path, tensor, seeds[index].sample == PROGRESSIVE);
    else
        status = tg_tensor_save(seeds[index].path, tensor, allocator, NULL);
    tg_tensor_release(tensor);
    return status;
}

static tg_status load(const tg_allocator *allocator, void *path) {
    tg_error error = {0};
    tg_tensor_release(tg_tensor_load(path, allocator, &error));
    return error.status;
}

static void *allocate_little(void *user, size_t size_bytes, size_t alignment) {
    const tg_allocator *counted = user;
    ck_assert_uint_le(size_bytes, MOST_BYTES);
    return counted->allocate(counted->user, size_bytes, alignment);
}

static void release_little(void *user, void *memory, size_t size_bytes) {
    const tg_allocator *counted = user;
    counted->release(counted->user, memory, size_bytes);
}

static void mutate(bytes *file, unsigned *state) {
    static const char telling[] = "\0\1\x7f\x80\xff\"\n,;[]{}-.9 ";
    size_t at = (size_t)rand_r(state) % file->size;
    int choice = rand_r(state) % 8;
    if (choice == 0)
        file->size = at + 1;
    else if (choice == 1 && file->size > 1)
        memmove(file->data + at, file->data + at + 1, --file->size - at);
    else if (choice == 2 && file->size < sizeof file->data)
        memmove(file->data + at + 1, file->data + at, file->size++ - at);
    else
        file->data[at] = (uint8_t)(choice < 6 ? telling[(size_t)rand_r(state) % (sizeof telling - 1)] : rand_r(state));
}

/* Otherwise libpng would stop at the checksum, and never believe a changed header. */
static void mend_png_header(bytes *file) {
    enum { START = 12, CHECKSUM_AT = 29 };
    uint32_t checksum = __builtin_bswap32((uint32_t)crc32(0, file->data + START, CHECKSUM_AT - START));
    memcpy(file->data + CHECKSUM_AT, &checksum, sizeof checksum);
}

static void read_damaged(const char *path, const bytes *file, const char *type) {
    allocation_counts counts = {0};
    tg_allocator counted = counting_allocator(&counts), allocator = {allocate_little, release_little, &counted};
    void *exact = memcpy(malloc(file->size), file->data, file->size); /* for a sanitizer to guard */
    tg_error error = {0};
    tg_tensor_file *opened = tg_tensor_file_open_bytes(path, exact, file->size,
                                                       TG_OPTIONS(tg_file_options, .allocator = &allocator), &error);
    tg_tensor *tensor = opened ? tg_tensor_file_read(opened, TG_OPTIONS(tg_read_options, .type = type), &error) : NULL;
    tg_tensor_file_close(opened);
    free(exact);
    if (tensor) tg_tensor_format(tensor, SIDE, error.message, sizeof error.message);
    bool is_explained = error.status != TG_OK && error.status != TG_INTERNAL && error.status != TG_OUT_OF_MEMORY &&
                        strncmp(error.message, path, strlen(path)) == 0;
    if (!tensor && !is_explained) ck_abort_msg("%s", error.message);
    tg_tensor_release(tensor);
    ck_assert_uint_eq(counts.live_bytes, 0);
}

START_TEST(damage_is_explained) {
    static const char *const types[] = {NULL, NULL, "f32", "i8[n, 2]", "string[n]", "f16[n, ragged]"};
    const char *path = seeds[_i].path;
    if (seeds[_i].sample < GIVEN)
        fail_each_allocation(write_seed, &_i);
    else
        write_seed(NULL, &_i);
    fail_each_allocation(load, (void *)path);
    ck_assert_int_eq(count_files(), 1);
    const bytes whole = read_file(path);
    unsigned state = (unsigned)_i;
    for (int round = getenv("TENGRA_TEST_FULL") ? 30000 : 1500; round; round--) {
        bytes file = whole;
        for (int changes = 1 + rand_r(&state) % 3; changes; changes--) mutate(&file, &state);
        if (strstr(path, ".png")) mend_png_header(&file);
        read_damaged(path, &file, types[round % TG_COUNT(types)]);
    }
}
END_TEST

void add_tests(TCase *tests) {
    run_in_scratch_folders(tests);
    tcase_add_loop_test(tests, damage_is_explained, 0, TG_COUNT(seeds));
}
