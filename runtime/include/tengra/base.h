/* What every other header builds on: statuses, element types and allocators. */
#ifndef TENGRA_BASE_H
#define TENGRA_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define TG_API extern "C" __attribute__((visibility("default")))
#else
#define TG_API __attribute__((visibility("default")))
#endif

/* Option structs start with their own size, so that they can grow. Zero is every field's default, and so is NULL
 * in place of the struct:  tg_compile(graph, TG_OPTIONS(tg_compile_options, .disable = "fuse")) */
#define TG_OPTIONS(type, ...) (&(type){.size = sizeof(type), __VA_ARGS__})

#define TG_MAX_RANK 16

/* The library's version, as "major.minor.patch". */
TG_API const char *tg_version(void);

typedef enum tg_status {
    TG_OK,
    TG_INVALID_ARGUMENT, /* a wrong shape, dtype, name, index or option */
    TG_UNSUPPORTED,      /* valid, but beyond what Tengra implements */
    TG_BAD_FILE,         /* damaged or malformed text or data */
    TG_IO_ERROR,
    TG_OUT_OF_MEMORY,
    TG_INTERNAL,       /* a bug in Tengra */
    TG_DEVICE_ERROR,   /* there is no GPU or no driver, or the driver failed */
    TG_BAD_CONVERSION, /* a value makes no tensor of the type that is needed */
    TG_CANCELLED
} tg_status;

/* Filled in by a call that fails, where no graph or context holds the message. Such a parameter may be NULL. */
typedef struct tg_error {
    tg_status status;
    char message[2044];
} tg_error;

/* Names in a model, and so messages, may hold any bytes. This writes such text as snprintf would, but with "\xHH" for
 * control characters and for what is not UTF-8, so that it is safe to show. Returns the length of the whole result. */
TG_API size_t tg_escape(const char *text, char *buffer, size_t capacity);

/* A bool takes one byte, which holds 0 or 1. A complex number is two floats, with the real part first. */
typedef enum tg_dtype {
    TG_BOOL,
    TG_I8,
    TG_I16,
    TG_I32,
    TG_I64,
    TG_U8,
    TG_U16,
    TG_U32,
    TG_U64,
    TG_F16,
    TG_BF16,
    TG_F32,
    TG_F64,
    TG_C64,
    TG_C128,
    TG_STRING
} tg_dtype;

/* An element of TG_STRING: any bytes, in the host's memory, with no 0 after them. An empty one's `data` may be NULL. */
typedef struct tg_string {
    const char *data;
    int64_t length;
} tg_string;

/* "f32" and 4 for TG_F32. NULL and 0 for a value that is no dtype. */
TG_API const char *tg_dtype_name(tg_dtype dtype);
TG_API size_t tg_dtype_size(tg_dtype dtype);
TG_API bool tg_dtype_from_name(const char *name, tg_dtype *out_dtype);

/* A source of memory. Objects copy this struct; `user` must outlive them. NULL in its place means the C library.
 * `allocate` returns NULL on failure and is never asked for 0 bytes. `release` gets the size that was asked for. */
typedef struct tg_allocator {
    void *(*allocate)(void *user, size_t size_bytes, size_t alignment);
    void (*release)(void *user, void *memory, size_t size_bytes);
    void *user;
} tg_allocator;

#endif
