/* IDX, the format of MNIST: two zeros, a type code, the rank, 32-bit sizes and the elements, all big-endian. */
#include "engine/files/formats.h"

static const struct {
    uint8_t code;
    tg_dtype dtype;
} types[] = {{0x08, TG_U8}, {0x09, TG_I8}, {0x0b, TG_I16}, {0x0c, TG_I32}, {0x0d, TG_F32}, {0x0e, TG_F64}};

bool tg_idx_read_header(tg_stream *stream, const uint8_t magic[TG_MAGIC_BYTES], tg_file_layout *out_layout) {
    int type = 0;
    while (type < TG_COUNT(types) && types[type].code != magic[2]) type++;
    if (magic[0] || magic[1] || type == TG_COUNT(types)) return false;

    int rank = magic[3];
    if (rank > TG_MAX_RANK)
        tg_stream_fail(stream, TG_UNSUPPORTED, "rank %d is beyond the limit of %d", rank, TG_MAX_RANK);
    *out_layout = (tg_file_layout){.dtype = types[type].dtype, .rank = rank, .big_endian = true};
    for (int axis = 0; axis < rank; axis++) {
        uint32_t dim;
        tg_stream_read(stream, &dim, sizeof dim, "its header");
        out_layout->dims[axis] = __builtin_bswap32(dim);
    }
    return true;
}
