/* Images as tensor files. Pixels keep the values that they have in the file, and its orientation. */
#include "engine/files/image.h"

#include <string.h>

#include "engine/files/text.h"

const char *tg_other_image_kind(const uint8_t *bytes, size_t size_bytes) {
    static const struct {
        const char *kind, *magic;
        size_t length, offset;
    } kinds[] = {{"GIF", "GIF8", 4, 0},      {"WebP", "WEBP", 4, 8},     {"TIFF", "II*\0", 4, 0},
                 {"HEIC", "ftypheic", 8, 4}, {"AVIF", "ftypavif", 8, 4}, {"BMP", "BM", 2, 0}};
    /* Each has a zero in its header, which tells it from text that starts alike. */
    if (!size_bytes || !memchr(bytes, 0, size_bytes)) return NULL;
    for (int i = 0; i < TG_COUNT(kinds); i++)
        if (size_bytes >= kinds[i].offset + kinds[i].length &&
            memcmp(bytes + kinds[i].offset, kinds[i].magic, kinds[i].length) == 0)
            return kinds[i].kind;
    return NULL;
}

void tg_refuse_other_images(tg_arena *arena, const tg_tensor_file *file) {
    const char *kind = tg_other_image_kind(file->bytes, file->size_bytes);
    if (kind) tg_file_fail(arena, file->path, TG_UNSUPPORTED, "%s is not read: save the image as PNG or JPEG", kind);
}

typedef struct picture {
    const tg_reading *r;
    tg_tensor *tensor;
} picture;

/* The wanted rank may drop the channels of a gray image, or make a batch of one. */
static void *allocate_pixels(void *user, tg_dtype dtype, const int64_t dims[TG_IMAGE_RANK], tg_error *error) {
    picture *p = user;
    const tg_wanted_type *type = &p->r->type;
    const int64_t batch[] = {1, dims[TG_HEIGHT], dims[TG_WIDTH], dims[TG_CHANNELS]};
    int rank = type->rank == TG_IMAGE_RANK - 1 || type->rank == TG_IMAGE_RANK + 1 ? type->rank : TG_IMAGE_RANK;
    p->tensor = tg_tensor_allocate(dtype, rank, rank > TG_IMAGE_RANK ? batch : dims, &p->r->arena->allocator, error);
    return p->tensor ? tg_tensor_data(p->tensor) : NULL;
}

static int wanted_channels(const tg_wanted_type *type) {
    if (type->rank == TG_IMAGE_RANK - 1) return TG_GRAY;
    int64_t last = type->rank >= TG_IMAGE_RANK ? type->dims[type->rank - 1] : TG_ANY;
    return last >= TG_GRAY && last <= TG_RGBA ? (int)last : 0;
}

static tg_tensor *read_image(tg_reading *r, bool (*decode)(const tg_image_request *, tg_error *)) {
    const tg_tensor_file *file = r->file;
    if (tg_wants_strings(&r->type)) return tg_read_bytes(r);
    tg_refuse_other_images(r->arena, file);
    picture p = {.r = r};
    tg_image_request request = {file->bytes, file->size_bytes, wanted_channels(&r->type), .allocate = allocate_pixels,
                                .user = &p};
    tg_error error;
    if (decode(&request, &error)) return tg_arena_own_tensor(r->arena, p.tensor);
    tg_tensor_release(p.tensor);
    tg_file_fail(r->arena, file->path, error.status, "%s", error.message);
}

static tg_tensor *read_png(tg_reading *r) { return read_image(r, tg_png_decode); }
static tg_tensor *read_jpeg(tg_reading *r) { return read_image(r, tg_jpeg_decode); }

typedef struct piece {
    tg_output_file *output;
    const void *bytes;
    size_t size_bytes;
} piece;

static void write_piece(void *argument) {
    const piece *p = argument;
    tg_output_write(p->output, p->bytes, p->size_bytes);
}

static bool try_writing(void *user, const void *bytes, size_t size_bytes, tg_error *error) {
    tg_output_file *output = user;
    if (tg_try(output->arena->trap, write_piece, &(piece){output, bytes, size_bytes}) == TG_OK) return true;
    *error = output->arena->trap->error;
    return false;
}

static void write_png(tg_writing *w) {
    const tg_tensor *tensor = w->contents.tensors[0];
    tg_dtype dtype = tg_tensor_dtype(tensor);
    const int64_t *given = tg_tensor_dims(tensor);
    int rank = tg_tensor_rank(tensor);
    for (; rank > TG_IMAGE_RANK && *given == 1; rank--) given++;
    if (dtype != TG_U8 && dtype != TG_U16)
        tg_refuse_tensor(w, 0, "a PNG holds u8 or u16, so scale and cast its %s first", tg_dtype_name(dtype));
    if (rank != TG_IMAGE_RANK && rank != TG_IMAGE_RANK - 1)
        tg_refuse_tensor(w, 0, "an image is [height, width] or [height, width, channels]");
    const int64_t dims[] = {given[TG_HEIGHT], given[TG_WIDTH], rank == TG_IMAGE_RANK ? given[TG_CHANNELS] : TG_GRAY};
    tg_error error;
    if (tg_png_encode(tg_tensor_data(tensor), dtype, dims, try_writing, w->output, &error)) return;
    if (error.status == TG_INVALID_ARGUMENT) tg_refuse_tensor(w, 0, "%s", error.message);
    tg_throw(w->arena->trap, error.status, "%s", error.message);
}

const tg_file_format tg_png_format = {"png", .recognises = tg_is_png, .read = read_png, .write = write_png};
const tg_file_format tg_jpeg_format = {"jpeg", "jpg", tg_is_jpeg, .read = read_jpeg};
