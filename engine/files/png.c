/* PNG, through libpng. Samples are given as they are stored: gamma and colour profiles are not applied. */
#include <png.h>
#include <string.h>

#include "engine/files/image.h"
#include "engine/files/stream.h"

enum { SIGNATURE_BYTES = 8 };

bool tg_is_png(const uint8_t *bytes, size_t size_bytes) {
    return size_bytes >= SIGNATURE_BYTES && png_sig_cmp(bytes, 0, SIGNATURE_BYTES) == 0;
}

static void fail_decoding(png_structp png, const char *reason) {
    tg_error_set(png_get_error_ptr(png), TG_BAD_FILE, "damaged PNG: %s", reason);
    png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, const char *warning) { (void)png, (void)warning; }

static void read_bytes(png_structp png, uint8_t *to, size_t size_bytes) {
    tg_image_request *rest = png_get_io_ptr(png);
    if (size_bytes > rest->size_bytes) png_error(png, "it is truncated");
    memcpy(to, rest->bytes, size_bytes);
    rest->bytes += size_bytes;
    rest->size_bytes -= size_bytes;
}

static int own_channels(png_structp png, png_infop info) {
    if (png_get_color_type(png, info) != PNG_COLOR_TYPE_PALETTE) return png_get_channels(png, info);
    return png_get_valid(png, info, PNG_INFO_tRNS) ? TG_RGBA : TG_RGB;
}

static void choose_transforms(png_structp png, png_infop info, int channels, int bits) {
    enum { RED_WEIGHT = 29900, GREEN_WEIGHT = 58700, OPAQUE = 0xffff };
    bool has_colour = png_get_color_type(png, info) & PNG_COLOR_MASK_COLOR;
    png_set_expand(png);
    if (channels == TG_GRAY_ALPHA || channels == TG_RGBA)
        png_set_add_alpha(png, OPAQUE, PNG_FILLER_AFTER);
    else
        png_set_strip_alpha(png);
    if (has_colour && channels < TG_RGB)
        png_set_rgb_to_gray_fixed(png, PNG_ERROR_ACTION_NONE, RED_WEIGHT, GREEN_WEIGHT);
    if (!has_colour && channels >= TG_RGB) png_set_gray_to_rgb(png);
    if (bits == 16) {
        png_set_expand_16(png);
        png_set_swap(png);
    } else {
        png_set_strip_16(png);
    }
}

static bool read_pixels(png_structp png, png_infop info, const tg_image_request *request, tg_error *error) {
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    /* Text and profiles are not wanted, and may be compressed to any size. */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_read_info(png, info);
    const int64_t dims[] = {png_get_image_height(png, info), png_get_image_width(png, info),
                            request->channels ? request->channels : own_channels(png, info)};
    if (png_get_rowbytes(png, info) > request->size_bytes * TG_LARGEST_DEFLATE_RATIO / (size_t)dims[TG_HEIGHT])
        png_error(png, "it is too short for the pixels that its header claims");

    int bits = request->bits ? request->bits : png_get_bit_depth(png, info) == 16 ? 16 : 8;
    choose_transforms(png, info, (int)dims[TG_CHANNELS], bits);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    size_t row_bytes = (size_t)(dims[TG_WIDTH] * dims[TG_CHANNELS] * bits / 8);
    if (png_get_rowbytes(png, info) != row_bytes) png_error(png, "its channels cannot be converted");
    uint8_t *pixels = request->allocate(request->user, bits == 16 ? TG_U16 : TG_U8, dims, error);
    if (!pixels) return false;
    for (int pass = 0; pass < passes; pass++)
        for (int64_t row = 0; row < dims[TG_HEIGHT]; row++) png_read_row(png, pixels + (size_t)row * row_bytes, NULL);
    png_read_end(png, NULL);
    return true;
}

static bool try_reading(png_structp png, png_infop info, const tg_image_request *request, tg_error *error) {
    if (setjmp(png_jmpbuf(png))) return false;
    return read_pixels(png, info, request, error);
}

bool tg_png_decode(const tg_image_request *request, tg_error *error) {
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, error, fail_decoding, ignore_warning);
    png_infop info = png_create_info_struct(png);
    if (!info) tg_error_set(error, TG_OUT_OF_MEMORY, "out of memory for decoding a PNG");
    tg_image_request rest = *request;
    png_set_read_fn(png, &rest, read_bytes);
    bool decoded = info && try_reading(png, info, request, error);
    png_destroy_read_struct(&png, &info, NULL);
    return decoded;
}

typedef struct encoding {
    const uint8_t *pixels;
    int width_bytes; /* of a sample */
    const int64_t *dims;
    tg_byte_writer *write;
    void *user;
} encoding;

static void fail_encoding(png_structp png, const char *reason) {
    tg_error_set(png_get_error_ptr(png), TG_INVALID_ARGUMENT, "cannot make a PNG: %s", reason);
    png_longjmp(png, 1);
}

static void write_bytes(png_structp png, uint8_t *bytes, size_t size_bytes) {
    const encoding *e = png_get_io_ptr(png);
    if (!e->write(e->user, bytes, size_bytes, png_get_error_ptr(png))) png_longjmp(png, 1);
}

static void flush_nothing(png_structp png) { (void)png; }

static void write_pixels(png_structp png, png_infop info, const encoding *e) {
    static const int colour_types[] = {[TG_GRAY] = PNG_COLOR_TYPE_GRAY,
                                       [TG_GRAY_ALPHA] = PNG_COLOR_TYPE_GRAY_ALPHA,
                                       [TG_RGB] = PNG_COLOR_TYPE_RGB,
                                       [TG_RGBA] = PNG_COLOR_TYPE_RGBA};
    int64_t height = e->dims[TG_HEIGHT], width = e->dims[TG_WIDTH], channels = e->dims[TG_CHANNELS];
    if (channels < TG_GRAY || channels > TG_RGBA) png_error(png, "it has 1 to 4 channels");
    if (tg_min(height, width) < 1 || tg_max(height, width) > INT32_MAX)
        png_error(png, "a side has 1 to 2^31 - 1 pixels");
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(png, info, (png_uint_32)width, (png_uint_32)height, 8 * e->width_bytes, colour_types[channels],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    png_set_swap(png);
    for (int64_t row = 0; row < height; row++) png_write_row(png, e->pixels + row * width * channels * e->width_bytes);
    png_write_end(png, NULL);
}

static bool try_writing(png_structp png, png_infop info, const encoding *e) {
    if (setjmp(png_jmpbuf(png))) return false;
    write_pixels(png, info, e);
    return true;
}

bool tg_png_encode(const void *pixels, tg_dtype dtype, const int64_t dims[TG_IMAGE_RANK], tg_byte_writer *write,
                   void *user, tg_error *error) {
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, error, fail_encoding, ignore_warning);
    png_infop info = png_create_info_struct(png);
    if (!info) tg_error_set(error, TG_OUT_OF_MEMORY, "out of memory for making a PNG");
    encoding e = {pixels, (int)tg_dtype_size(dtype), dims, write, user};
    png_set_write_fn(png, &e, write_bytes, flush_nothing);
    bool encoded = info && try_writing(png, info, &e);
    png_destroy_write_struct(&png, &info);
    return encoded;
}
