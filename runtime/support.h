/* Small services that every layer shares: errors, memory, options and facts about dtypes. */
#ifndef TG_RUNTIME_SUPPORT_H
#define TG_RUNTIME_SUPPORT_H

#include <stdarg.h>
#include <tengra/device.h>

#define TG_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define TG_COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

static inline int64_t tg_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t tg_max(int64_t a, int64_t b) { return a > b ? a : b; }

/* These accept a NULL `error` and return `status`. A message that does not fit ends in "...". */
tg_status tg_error_set(tg_error *error, tg_status status, const char *format, ...) TG_PRINTF(3);
tg_status tg_error_set_v(tg_error *error, tg_status status, const char *format, va_list arguments);
/* Formats as tg_services.fail does. */
tg_status tg_error_set_values(tg_error *error, tg_status status, const char *message, const int64_t *values);
/* These add to a message that is set: text, and a type such as "f32[2, 3]". */
void tg_error_append(tg_error *error, const char *format, ...) TG_PRINTF(2);
void tg_error_append_type(tg_error *error, tg_dtype dtype, int rank, const int64_t *dims);

enum { TG_CACHE_LINE_BYTES = 64 };
/* No allocator is asked for more, so none overflows when it rounds up. */
#define TG_LARGEST_BLOCK_BYTES (SIZE_MAX / 4)

/* `*allocator`, or the C library's if it is NULL. */
tg_allocator tg_allocator_or_default(const tg_allocator *allocator);
/* Uninitialised, and aligned to a cache line. On failure returns NULL and says how much was wanted.
 * 0 bytes have an address too. */
void *tg_allocate(const tg_allocator *allocator, size_t size_bytes, tg_error *error);
void *tg_allocate_zeros(const tg_allocator *allocator, size_t size_bytes, tg_error *error);
/* Accepts NULL. */
void tg_deallocate(const tg_allocator *allocator, void *memory, size_t size_bytes);

/* A block that only grows, and keeps nothing when it does. All zeros is empty. */
typedef struct tg_reusable {
    void *memory;
    size_t size_bytes;
} tg_reusable;

/* Generated code asks for a negative or a huge size when its arithmetic overflows. */
bool tg_check_workspace_size(int64_t size_bytes, tg_error *error);
/* At least `size_bytes`, or NULL on failure. */
void *tg_reusable_reserve(tg_reusable *block, int64_t size_bytes, const tg_allocator *allocator, tg_error *error);
void tg_reusable_deinit(tg_reusable *block, const tg_allocator *allocator);

/* Copies size-tagged options (or NULL) into this version's struct, with zeros for the fields they lack. Fails on a
 * size of 0, and on newer options that set a field this version does not know. */
tg_status tg_options_read(void *out_options, size_t size_bytes, const void *given, tg_error *error);

/* tg_tensor_create() without the fill. */
tg_tensor *tg_tensor_allocate(tg_dtype dtype, int rank, const int64_t *dims, const tg_allocator *allocator,
                              tg_error *error);

enum { TG_DTYPE_COUNT = TG_STRING + 1 };

/* Sets of dtypes. */
typedef enum tg_dtype_class {
    TG_BOOLEAN = 1,
    TG_SIGNED = 2,
    TG_UNSIGNED = 4,
    TG_FLOAT = 8,
    TG_COMPLEX = 16,
    TG_TEXT = 32,
    TG_INTEGER = TG_SIGNED | TG_UNSIGNED,
    TG_BITS = TG_BOOLEAN | TG_INTEGER,
    TG_NUMBER = TG_INTEGER | TG_FLOAT, /* real */
    TG_INEXACT = TG_FLOAT | TG_COMPLEX,
    TG_ARITHMETIC = TG_NUMBER | TG_COMPLEX,
    TG_PLAIN = TG_BOOLEAN | TG_NUMBER,
    TG_NOT_TEXT = TG_PLAIN | TG_COMPLEX,
    TG_PAIRED = TG_COMPLEX | TG_TEXT, /* an element is two plain ones */
    TG_ANY_DTYPE = TG_PLAIN | TG_PAIRED
} tg_dtype_class;

bool tg_dtype_is(tg_dtype dtype, tg_dtype_class dtypes);
static inline bool tg_dtype_is_half(tg_dtype dtype) { return dtype == TG_F16 || dtype == TG_BF16; }
/* The dtype of each half of a pair. A plain dtype is its own part. */
static inline tg_dtype tg_dtype_part(tg_dtype dtype) {
    return dtype == TG_C64 ? TG_F32 : dtype == TG_C128 ? TG_F64 : dtype == TG_STRING ? TG_I64 : dtype;
}
static inline size_t tg_dtype_alignment(tg_dtype dtype) { return tg_dtype_size(tg_dtype_part(dtype)); }

/* One element, widened: `f` for floats, `u` for unsigned integers, `i` for signed ones and bool. It holds only the real
 * part of a complex number: a load drops the other, and a store makes it 0. */
typedef union tg_number {
    int64_t i;
    uint64_t u;
    double f;
} tg_number;

tg_number tg_number_load(tg_dtype dtype, const void *data, int64_t position);
/* Integers wrap, and floats round once, to nearest even. */
void tg_number_store(tg_dtype dtype, void *data, int64_t position, tg_number number);
/* As the cast primitive: float to integer saturates, NaN gives 0, and to bool means "is not 0". */
tg_number tg_number_cast(tg_number number, tg_dtype from, tg_dtype to);
/* The ends of the order: infinities for floats. */
tg_number tg_number_lowest(tg_dtype dtype);
tg_number tg_number_highest(tg_dtype dtype);
/* The shortest text that reads back as the same value, whatever the locale: "true", "-3", "0.1", "2.0", "nan". */
enum { TG_NUMBER_TEXT_BYTES = 32 };
void tg_number_format(tg_dtype dtype, tg_number number, char out_text[TG_NUMBER_TEXT_BYTES]);

#endif
