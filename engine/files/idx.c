/* IDX, the format of MNIST: two zeros, a type code, the rank, 32-bit sizes and the elements, all big-endian. */
#include "engine/files/formats.h"

enum { CODE_AT = 2, RANK_AT, MAGIC_BYTES };

static const struct {
    uint8_t code;
    tg_dtype dtype;
} types[] = {{0x08, TG_U8}, {0x09, TG_I8}, {0x0b, TG_I16}, {0x0c, TG_I32}, {0x0d, TG_F32}, {0x0e, TG_F64}};

/* -1 for another format's magic. */
static int find_type(const uint8_t *magic) {
    for (int i = 0; i < TG_COUNT(types); i++)
        if (!magic[0] && !magic[1] && magic[CODE_AT] == types[i].code) return i;
    return -1;
}

static bool is_idx(const uint8_t *bytes, size_t size_bytes) { return size_bytes > CODE_AT && find_type(bytes) >= 0; }

static tg_tensor *read_idx(tg_reading *r) {
    tg_stream stream = tg_stream_open(r->arena, r->file->path, r->file->bytes, r->file->size_bytes);
    uint8_t magic[MAGIC_BYTES];
    tg_stream_read(&stream, magic, sizeof magic, "its header");
    int type = find_type(magic), rank = magic[RANK_AT];
    if (type < 0) tg_stream_fail(&stream, TG_BAD_FILE, "not an IDX file");
    if (rank > TG_MAX_RANK)
        tg_stream_fail(&stream, TG_UNSUPPORTED, "rank %d is beyond the limit of %d", rank, TG_MAX_RANK);
    tg_file_layout layout = {.dtype = types[type].dtype, .rank = rank, .big_endian = true};
    for (int axis = 0; axis < rank; axis++) {
        uint32_t dim;
        tg_stream_read(&stream, &dim, sizeof dim, "its header");
        layout.dims[axis] = __builtin_bswap32(dim);
    }
    return tg_stream_read_elements(&stream, &layout);
}

const tg_file_format tg_idx_format = {"idx", .recognises = is_idx, .is_streamed = true, .read = read_idx};
