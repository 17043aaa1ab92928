/* Weights of 2 and 4 bits, and 8-bit floats. Tengra has no such types, but a wider one holds their values exactly, and
 * those are all that DequantizeLinear needs. */
#include <math.h>

#include "engine/onnx/importer.h"

/* Which codes of a float are no finite number. */
typedef enum specials { NONE, AS_IEEE, ALL_ONES, MINUS_ZERO } specials;

typedef struct narrow_type {
    int code, bits;
    tg_dtype dtype;
    int fraction_bits, bias;
    specials specials;
} narrow_type;

static const narrow_type types[] = {
    {17, 8, TG_F16, 3, 7, ALL_ONES},    /* float8e4m3fn */
    {18, 8, TG_F16, 3, 8, MINUS_ZERO},  /* float8e4m3fnuz */
    {19, 8, TG_F16, 2, 15, AS_IEEE},    /* float8e5m2 */
    {20, 8, TG_F16, 2, 16, MINUS_ZERO}, /* float8e5m2fnuz */
    {21, 4, .dtype = TG_U8},            /* uint4 */
    {22, 4, .dtype = TG_I8},            /* int4 */
    {23, 4, TG_F16, 1, 1, NONE},        /* float4e2m1 */
    {25, 2, .dtype = TG_U8},            /* uint2 */
    {26, 2, .dtype = TG_I8},            /* int2 */
};

static tg_number meaning_of(const narrow_type *type, int code) {
    int sign = 1 << (type->bits - 1), one = 1 << type->fraction_bits;
    if (type->dtype != TG_F16) return (tg_number){.i = type->dtype == TG_I8 ? (code ^ sign) - sign : code};
    int rest = code & (sign - 1), exponent = rest / one, fraction = rest % one;
    double size = ldexp(exponent ? one + fraction : 2 * fraction, exponent - type->bias - type->fraction_bits);
    if (type->specials == AS_IEEE && rest >= sign - one) size = fraction ? NAN : INFINITY;
    if ((type->specials == ALL_ONES && rest == sign - 1) || (type->specials == MINUS_ZERO && code == sign)) size = NAN;
    return (tg_number){.f = code & sign ? -size : size};
}

tg_tensor *tg_onnx_widened(tg_onnx_model *model, tg_wire proto) {
    for (const narrow_type *type = types; type < types + TG_COUNT(types); type++) {
        if (type->code != tg_wire_integer(proto, ONNX_TENSOR_DTYPE, 0)) continue;
        tg_number meanings[UINT8_MAX + 1];
        for (int code = 0; code < 1 << type->bits; code++) meanings[code] = meaning_of(type, code);
        return tg_onnx_unpacked(model, proto, type->bits, type->dtype, meanings);
    }
    return NULL;
}
