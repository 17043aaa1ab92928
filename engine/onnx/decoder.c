/* ImageDecoder, for PNG and JPEG, with the pixels that Pillow gives. */
#include "engine/onnx/network.h"
#include "engine/ops/io.h"

static tg_node *as_string(tg_builder *b, tg_node *bytes) {
    tg_expect_exact_dtype(b, bytes, TG_U8);
    tg_expect_rank(b, bytes, "encoded_stream", 1);
    return tg_compose_join_bytes(b, bytes);
}

/* The luma of ITU-R 601, in 16-bit fixed point. */
static tg_node *gray(tg_onnx_call *c, tg_node *pixels) {
    tg_builder *b = c->b;
    tg_node *weights = tg_onnx_vector(c, TG_I32, 3, (int32_t[]){19595, 38470, 7471});
    tg_node *terms = mul(b, tg_build_cast(b, pixels, TG_I32), weights);
    tg_node *sums = add_k(b, tg_compose_reduce(b, TG_OP_REDUCE_SUM, terms, 1U << 2, true), 1 << 15);
    return tg_build_cast(b, tg_compose_with_scalar(b, TG_OP_SHR, sums, 16), TG_U8);
}

/* decode_jpeg takes PNG too, and unlike decode_image it has the accurate transform. */
static tg_node *image_decoder(tg_onnx_call *c) {
    enum { RGB, BGR, GRAYSCALE };
    static const char accurate[] = "INTEGER_ACCURATE";
    int format = tg_onnx_choice(c, "pixel_format", (const char *[]){"RGB", "BGR", "Grayscale", NULL});
    tg_term method = text_term((tg_bytes){accurate, sizeof accurate - 1});
    method.name = "dct_method";
    tg_node *contents = as_string(c->b, tg_onnx_input(c, 0));
    tg_node *pixels = TG_ONNX_APPLY(c, "decode_jpeg", node_term(contents), integer_term(c, 3), method);
    return format == GRAYSCALE ? gray(c, pixels) : format == BGR ? tg_build_flip(c->b, pixels, 2) : pixels;
}

const tg_onnx_op tg_onnx_decoder_ops[] = {
    {"ImageDecoder", 20, TG_INTEGER, image_decoder, 0},
    {0},
};
