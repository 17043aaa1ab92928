/* JPEG, through libjpeg-turbo. That library fills in what a damaged file lacks and only warns, so here its warnings
 * about the pixels are errors. */
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

#include "engine/files/image.h"

/* Each block of 8 by 8 pixels takes a bit at least. Each scan goes over the whole image, and encoders write about 10.
 */
enum { MOST_PIXELS_PER_BYTE = 8 * DCTSIZE2, MOST_SCANS = 500, INKS = 4 };

typedef struct decoder {
    struct jpeg_decompress_struct jpeg; /* first, so that the callbacks find the rest */
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf landing;
    tg_error *error;
} decoder;

bool tg_is_jpeg(const uint8_t *bytes, size_t size_bytes) {
    return size_bytes >= 3 && memcmp(bytes, "\xff\xd8\xff", 3) == 0;
}

static _Noreturn void fail(decoder *d, tg_status status, const char *reason) {
    tg_error_set(d->error, status, "%s JPEG: %s", status == TG_BAD_FILE ? "damaged" : "cannot decode this", reason);
    longjmp(d->landing, 1);
}

static void on_error(j_common_ptr jpeg) {
    char reason[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, reason);
    int code = jpeg->err->msg_code;
    bool is_unsupported = code == JERR_BAD_PRECISION || code == JERR_SOF_UNSUPPORTED || code == JERR_CONVERSION_NOTIMPL;
    fail((decoder *)jpeg,
         code == JERR_OUT_OF_MEMORY ? TG_OUT_OF_MEMORY
         : is_unsupported           ? TG_UNSUPPORTED
                                    : TG_BAD_FILE,
         reason);
}

static void on_message(j_common_ptr jpeg, int level) {
    int code = jpeg->err->msg_code;
    bool is_a_cameras_habit = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
                              code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !is_a_cameras_habit) on_error(jpeg);
}

static void limit_scans(j_common_ptr jpeg) {
    decoder *d = (decoder *)jpeg;
    if (d->jpeg.input_scan_number > MOST_SCANS) fail(d, TG_BAD_FILE, "it has too many scans");
}

/* Adobe's programs store the inks inverted. */
static void convert_inks(const uint8_t *inks, bool is_inverted, int64_t width, int channels, uint8_t *to) {
    for (int64_t x = 0; x < width; x++, inks += INKS, to += channels) {
        int flip = is_inverted ? 0 : UINT8_MAX;
        uint8_t rgba[TG_RGBA] = {[TG_RGBA - 1] = UINT8_MAX};
        for (int c = 0; c < TG_RGB; c++) rgba[c] = (uint8_t)((inks[c] ^ flip) * (inks[INKS - 1] ^ flip) / UINT8_MAX);
        if (channels == TG_GRAY) rgba[0] = (uint8_t)((299 * rgba[0] + 587 * rgba[1] + 114 * rgba[2] + 500) / 1000);
        memcpy(to, rgba, (size_t)channels);
    }
}

static void read_rows(j_decompress_ptr jpeg, int channels, uint8_t *pixels) {
    bool has_inks = jpeg->out_color_space == JCS_CMYK;
    JSAMPARRAY inks =
        has_inks ? jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, jpeg->output_width * INKS, 1) : NULL;
    while (jpeg->output_scanline < jpeg->output_height) {
        uint8_t *row = pixels + (size_t)jpeg->output_scanline * jpeg->output_width * (size_t)channels;
        jpeg_read_scanlines(jpeg, inks ? inks : &row, 1);
        if (inks) convert_inks(*inks, jpeg->saw_Adobe_marker, jpeg->output_width, channels, row);
    }
}

static bool read_pixels(decoder *d, const tg_image_request *request) {
    static const J_COLOR_SPACE spaces[] = {[TG_GRAY] = JCS_GRAYSCALE, [TG_RGB] = JCS_RGB, [TG_RGBA] = JCS_EXT_RGBA};
    j_decompress_ptr jpeg = &d->jpeg;
    jpeg_create_decompress(jpeg);
    jpeg->progress = &d->progress;
    jpeg_mem_src(jpeg, request->bytes, request->size_bytes);
    jpeg_read_header(jpeg, TRUE);
    if ((uint64_t)jpeg->image_width * jpeg->image_height / MOST_PIXELS_PER_BYTE > request->size_bytes)
        fail(d, TG_BAD_FILE, "it is too short for the pixels that its header claims");

    int channels = request->channels ? request->channels : jpeg->num_components == 1 ? TG_GRAY : TG_RGB;
    if (channels == TG_GRAY_ALPHA) fail(d, TG_INVALID_ARGUMENT, "it can give 1, 3 or 4 channels, but not 2");
    if (jpeg->out_color_space != JCS_CMYK) jpeg->out_color_space = spaces[channels];
    jpeg->scale_denom = request->shrink ? (unsigned)request->shrink : 1;
    jpeg->dct_method = request->fast_dct ? JDCT_IFAST : JDCT_ISLOW;
    jpeg->do_fancy_upsampling = !request->plain_upscaling;
    jpeg_start_decompress(jpeg);
    const int64_t dims[] = {jpeg->output_height, jpeg->output_width, channels};
    uint8_t *pixels = request->allocate(request->user, TG_U8, dims, d->error);
    if (pixels) read_rows(jpeg, channels, pixels);
    return pixels;
}

static bool try_reading(decoder *d, const tg_image_request *request) {
    if (setjmp(d->landing)) return false;
    return read_pixels(d, request);
}

bool tg_jpeg_decode(const tg_image_request *request, tg_error *error) {
    decoder d = {.progress.progress_monitor = limit_scans, .error = error};
    d.jpeg.err = jpeg_std_error(&d.errors);
    d.errors.error_exit = on_error;
    d.errors.emit_message = on_message;
    bool decoded = try_reading(&d, request);
    jpeg_destroy_decompress(&d.jpeg);
    return decoded;
}
