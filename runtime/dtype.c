/* The table of element types. */
#include "runtime/libc.h"
#include "runtime/support.h"

static const struct {
    const char *name;
    size_t size_bytes;
    tg_dtype_class kind;
} table[TG_DTYPE_COUNT] = {
    [TG_BOOL] = {"bool", 1, TG_BOOLEAN},  [TG_I8] = {"i8", 1, TG_SIGNED},
    [TG_I16] = {"i16", 2, TG_SIGNED},     [TG_I32] = {"i32", 4, TG_SIGNED},
    [TG_I64] = {"i64", 8, TG_SIGNED},     [TG_U8] = {"u8", 1, TG_UNSIGNED},
    [TG_U16] = {"u16", 2, TG_UNSIGNED},   [TG_U32] = {"u32", 4, TG_UNSIGNED},
    [TG_U64] = {"u64", 8, TG_UNSIGNED},   [TG_F16] = {"f16", 2, TG_FLOAT},
    [TG_BF16] = {"bf16", 2, TG_FLOAT},    [TG_F32] = {"f32", 4, TG_FLOAT},
    [TG_F64] = {"f64", 8, TG_FLOAT},      [TG_C64] = {"c64", 8, TG_COMPLEX},
    [TG_C128] = {"c128", 16, TG_COMPLEX}, [TG_STRING] = {"string", sizeof(tg_string), TG_TEXT},
};

static bool is_dtype(tg_dtype dtype) { return (unsigned)dtype < TG_DTYPE_COUNT; }

const char *tg_dtype_name(tg_dtype dtype) { return is_dtype(dtype) ? table[dtype].name : NULL; }

size_t tg_dtype_size(tg_dtype dtype) { return is_dtype(dtype) ? table[dtype].size_bytes : 0; }

bool tg_dtype_is(tg_dtype dtype, tg_dtype_class dtypes) { return is_dtype(dtype) && (table[dtype].kind & dtypes); }

bool tg_dtype_from_name(const char *name, tg_dtype *out_dtype) {
    for (int dtype = 0; name && dtype < TG_DTYPE_COUNT; dtype++) {
        if (strcmp(name, table[dtype].name) != 0) continue;
        if (out_dtype) *out_dtype = (tg_dtype)dtype;
        return true;
    }
    return false;
}
