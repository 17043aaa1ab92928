/* The input is a line with the file's extension, six bytes that choose options, and then a tensor file. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "tests/fuzz/fuzz.h"

enum { MOST_NAMES_READ = 4 };

static const char *const types[] = {NULL,
                                    "f32",
                                    "i64",
                                    "u8",
                                    "bool",
                                    "string",
                                    "f16[n]",
                                    "c64",
                                    "u8[?, ?, 3]",
                                    "u16[?, ?, 1]",
                                    "u64[]",
                                    "f64[?, 2]",
                                    "i8[?, ?, 4]",
                                    "sparse f32[?, ?]",
                                    "i32[n, ragged]",
                                    "string[n, ragged, ragged]",
                                    "f32[n, ragged, 2]"};
static const char *const encodings[] = {NULL, "UTF-16LE", "ISO-8859-1"};
static const char *const blanks[] = {NULL, "0", "nan", ""};
static const char *const time_units[] = {NULL, "ms", "ns"};
static const char delimiters[] = {0, ',', ';', '\t', ' ', '|'}, decimals[] = {0, '.', ','};

static uint32_t big_endian(const uint8_t *bytes) {
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

/* libpng reads no chunk whose checksum is wrong. One is its length, type, data and checksum. */
static void mend_png_checksums(uint8_t *bytes, size_t size_bytes) {
    enum { SIGNATURE_BYTES = 8, WORD = 4, FRAME_BYTES = 3 * WORD };
    if (size_bytes < SIGNATURE_BYTES || memcmp(bytes, "\x89PNG", WORD) != 0) return;
    for (size_t at = SIGNATURE_BYTES; at + FRAME_BYTES <= size_bytes;) {
        uint32_t length = big_endian(bytes + at);
        if (length > size_bytes - at - FRAME_BYTES) return;
        uLong sum = crc32(0, bytes + at + WORD, WORD + length);
        at += FRAME_BYTES + (size_t)length;
        for (size_t i = 1; i <= WORD; i++, sum >>= 8) bytes[at - i] = (uint8_t)sum;
    }
}

/* So that a header can grow and shrink. Under any other name the file is still recognised, and is left as it is. */
static void mend_header_length(const char *name, uint8_t *bytes, size_t size_bytes) {
    enum { NPY_LENGTH_AT = 8, NPY_HEADER_AT = 10, SAFETENSORS_HEADER_AT = 8 };
    if (size_bytes <= NPY_HEADER_AT) return;
    const uint8_t *last = memchr(bytes + NPY_HEADER_AT, '\n', size_bytes - NPY_HEADER_AT);
    if (!strcmp(name, "t.npy") && last)
        memcpy(bytes + NPY_LENGTH_AT, &(uint16_t){(uint16_t)(last + 1 - bytes - NPY_HEADER_AT)}, sizeof(uint16_t));
    last = memrchr(bytes, '}', size_bytes);
    if (!strcmp(name, "t.safetensors") && last) {
        while (last + 1 < bytes + size_bytes && last[1] == ' ') last++;
        memcpy(bytes, &(int64_t){last + 1 - bytes - SAFETENSORS_HEADER_AT}, sizeof(int64_t));
    }
}

static void read_tensor(tg_tensor_file *file, const tg_read_options *options) {
    tg_error error;
    tg_tensor *tensor = tg_tensor_file_read(file, options, &error);
    if (!tensor) succeeded_within_memory(error.status, error.message);
    touch_tensor(tensor);
    tg_tensor_release(tensor);
}

/* The whole, and then by each name, and by what comes before its dot, which may name a ragged or sparse tensor. */
static void read_each(tg_tensor_file *file, tg_read_options options) {
    read_tensor(file, &options);
    const char *const *names = tg_tensor_file_names(file, NULL);
    for (int i = 0; names && names[i] && i < MOST_NAMES_READ; i++) {
        options.name = names[i];
        read_tensor(file, &options);
        char *whole = strndup(names[i], strcspn(names[i], "."));
        options.name = whole;
        if (strcmp(whole, names[i]) != 0 && tg_tensor_file_has(file, whole)) read_tensor(file, &options);
        free(whole);
    }
}

void fuzz_files(fuzz_input input) {
    fuzz_input extension = take_until(&input, '\n');
    char name[32];
    snprintf(name, sizeof name, "t.%.*s", (int)extension.size_bytes, (const char *)extension.bytes);

    tg_read_options reading = {sizeof reading, .type = TAKE_ONE_OF(&input, types)};
    int choice = take_choice(&input, TG_COUNT(blanks) * TG_COUNT(time_units));
    reading.blank = blanks[choice % TG_COUNT(blanks)];
    reading.time_unit = time_units[choice / TG_COUNT(blanks)];
    tg_file_options options = {sizeof options, &bounded_allocator, .encoding = TAKE_ONE_OF(&input, encodings)};
    options.delimiter = TAKE_ONE_OF(&input, delimiters);
    options.decimal = TAKE_ONE_OF(&input, decimals);
    choice = take_choice(&input, 3 << 4);
    options.ignore_quotes = choice & 1;
    options.skip_lines = choice >> 1 & 1;
    options.max_rows = choice >> 2 & 3;
    options.header = (tg_table_header)(choice >> 4);

    uint8_t *bytes = exact_copy(input);
    mend_png_checksums(bytes, input.size_bytes);
    mend_header_length(name, bytes, input.size_bytes);
    tg_error error;
    tg_tensor_file *file = tg_tensor_file_open_bytes(name, bytes, input.size_bytes, &options, &error);
    if (file)
        read_each(file, reading);
    else
        succeeded_within_memory(error.status, error.message);
    tg_tensor_file_close(file);
    free(bytes);
}
