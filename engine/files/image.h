/* PNG and JPEG, for files and for the ops that decode them. Nothing here throws, because the ops call it while a
 * program runs. The libraries' own working memory comes from the C library, since libjpeg takes no allocator. */
#ifndef TG_ENGINE_FILES_IMAGE_H
#define TG_ENGINE_FILES_IMAGE_H

#include "runtime/support.h"

enum { TG_HEIGHT, TG_WIDTH, TG_CHANNELS, TG_IMAGE_RANK };
enum { TG_GRAY = 1, TG_GRAY_ALPHA, TG_RGB, TG_RGBA };

/* Zero is each option's default. */
typedef struct tg_image_request {
    const uint8_t *bytes;
    size_t size_bytes;
    int channels; /* by default, those of the image */
    int bits;     /* 8 or 16, for a PNG; by default the fewer that lose nothing */
    /* For a JPEG: */
    int shrink; /* by 2, 4 or 8 */
    bool fast_dct, plain_upscaling;

    /* Gives memory for the pixels, once the header is believed. On failure it fills `error`. */
    void *(*allocate)(void *user, tg_dtype dtype, const int64_t dims[TG_IMAGE_RANK], tg_error *error);
    void *user;
} tg_image_request;

bool tg_is_png(const uint8_t *bytes, size_t size_bytes);
bool tg_is_jpeg(const uint8_t *bytes, size_t size_bytes);
/* "GIF", for example, if the bytes are an image of a kind that is not decoded. Otherwise NULL. */
const char *tg_other_image_kind(const uint8_t *bytes, size_t size_bytes);

bool tg_png_decode(const tg_image_request *request, tg_error *error);
bool tg_jpeg_decode(const tg_image_request *request, tg_error *error);

/* Takes u8 or u16 pixels. `write` fills `error` if it fails. */
typedef bool tg_byte_writer(void *user, const void *bytes, size_t size_bytes, tg_error *error);
bool tg_png_encode(const void *pixels, tg_dtype dtype, const int64_t dims[TG_IMAGE_RANK], tg_byte_writer *write,
                   void *user, tg_error *error);

#endif
