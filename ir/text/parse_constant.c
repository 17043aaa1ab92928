/* The values of a constant. They go from tokens straight into the tensor, so every value of every dtype can be
 * written exactly, and a large constant takes no more memory than its data. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "ir/text/parser.h"
#include "ir/text/spelling.h"
#include "runtime/tensor.h"

static _Noreturn void does_not_fit(tg_parser *p, tg_token at, tg_dtype dtype) {
    tg_parser_fail(p, at, "the number does not fit in %s", tg_dtype_name(dtype));
}

static tg_number parse_integer(tg_parser *p, tg_dtype dtype) {
    tg_token at = p->lexer.token;
    bool negative = tg_parser_accept(p, "-");
    uint64_t magnitude, most = negative ? 0 - tg_number_lowest(dtype).u : tg_number_highest(dtype).u;
    if (!tg_token_integer(tg_parser_expect_kind(p, TG_TOKEN_INTEGER, "an integer"), &magnitude) || magnitude > most)
        does_not_fit(p, at, dtype);
    return (tg_number){.u = negative ? 0 - magnitude : magnitude};
}

static void parse_nan(tg_parser *p, tg_token at, tg_dtype dtype, void *data, int64_t position) {
    tg_number bits = {.u = tg_usual_nan_bits(dtype)};
    if (tg_parser_accept(p, "(")) {
        bits = parse_integer(p, tg_bits_dtype(dtype));
        tg_parser_expect(p, ")");
    }
    tg_number_store(tg_bits_dtype(dtype), data, position, bits);
    if (!isnan(tg_number_load(dtype, data, position).f)) tg_parser_fail(p, at, "these are not the bits of a NaN");
}

static void parse_float(tg_parser *p, tg_dtype dtype, void *data, int64_t position) {
    tg_token at = p->lexer.token;
    if (tg_parser_accept(p, "nan")) {
        parse_nan(p, at, dtype, data, position);
        return;
    }
    bool negative = tg_parser_accept(p, "-"), is_infinite = tg_parser_at(p, "inf");
    if (!is_infinite && p->lexer.token.kind != TG_TOKEN_INTEGER && p->lexer.token.kind != TG_TOKEN_FLOAT)
        tg_parser_unexpected(p, "a number");
    tg_token token = tg_parser_take(p);
    double magnitude = is_infinite ? INFINITY : tg_token_real(token);
    tg_number_store(dtype, data, position, (tg_number){.f = negative ? -magnitude : magnitude});
    if (!is_infinite && isinf(tg_number_load(dtype, data, position).f)) does_not_fit(p, at, dtype);
}

tg_bytes tg_parser_expect_bytes(tg_parser *p) {
    if (p->lexer.token.kind != TG_TOKEN_STRING && p->lexer.token.kind != TG_TOKEN_BYTES)
        tg_parser_unexpected(p, "a string");
    size_t length;
    const char *data = tg_token_bytes(p->scratch, tg_parser_take(p), &length);
    return (tg_bytes){data, (int64_t)length};
}

static void parse_element(tg_parser *p, tg_tensor *tensor, int64_t position) {
    tg_dtype dtype = tg_tensor_dtype(tensor);
    void *data = tg_tensor_data(tensor);
    if (tg_dtype_is(dtype, TG_FLOAT)) {
        parse_float(p, dtype, data, position);
    } else if (tg_dtype_is(dtype, TG_COMPLEX)) {
        for (int part = 0; part < 2; part++) {
            tg_parser_expect(p, part ? "," : "(");
            parse_float(p, tg_dtype_part(dtype), data, 2 * position + part);
        }
        tg_parser_expect(p, ")");
    } else if (dtype == TG_STRING) {
        tg_bytes bytes = tg_parser_expect_bytes(p);
        ((tg_string *)data)[position] = (tg_string){bytes.data, bytes.length};
    } else if (dtype == TG_BOOL) {
        if (!tg_parser_at(p, "true") && !tg_parser_at(p, "false")) tg_parser_unexpected(p, "true or false");
        tg_number_store(dtype, data, position, (tg_number){.i = tg_token_is(tg_parser_take(p), "true")});
    } else {
        tg_number_store(dtype, data, position, parse_integer(p, dtype));
    }
}

static void parse_nested(tg_parser *p, tg_tensor *tensor, int rank, const int64_t *dims, int64_t *position) {
    if (rank == 0) {
        parse_element(p, tensor, (*position)++);
        return;
    }
    tg_token at = p->lexer.token;
    tg_parser_expect(p, "[");
    int64_t count = 0;
    for (; tg_parser_next_item(p, count > 0, "]"); count++) {
        if (count == dims[0]) tg_parser_fail(p, at, "expected %" PRId64 " items, found more", dims[0]);
        parse_nested(p, tensor, rank - 1, dims + 1, position);
    }
    if (count < dims[0]) tg_parser_fail(p, at, "expected %" PRId64 " items, found %" PRId64, dims[0], count);
}

static tg_tensor *allocate(tg_parser *p, tg_dtype dtype, int rank, const int64_t *dims) {
    tg_arena *arena = &p->b->module->arena;
    return tg_arena_own_tensor(arena, tg_tensor_allocate(dtype, rank, dims, &arena->allocator, &arena->trap->error));
}

static void parse_repeated(tg_parser *p, tg_tensor *tensor) {
    tg_tensor *element = allocate(p, tg_tensor_dtype(tensor), 0, NULL);
    parse_element(p, element, 0);
    size_t width = tg_tensor_size_bytes(element);
    for (size_t offset = 0; offset < tg_tensor_size_bytes(tensor); offset += width)
        memcpy((char *)tg_tensor_data(tensor) + offset, tg_tensor_data(element), width);
}

tg_tensor *tg_parse_values(tg_parser *p, const tg_type *type) {
    if (tg_parser_at(p, "..."))
        tg_parser_fail(p, p->lexer.token, "this constant was printed without its values, which a dump to a file keeps");
    int rank = type->shape.rank;
    int64_t dims[TG_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++) {
        if (!tg_size_is_constant(type->shape.dims[axis]))
            tg_parser_fail(p, p->lexer.token, "a constant's sizes must be numbers");
        dims[axis] = type->shape.dims[axis]->value;
    }
    tg_tensor *tensor = allocate(p, type->dtype, rank, dims);
    int64_t position = 0, count = tg_tensor_element_count(tensor);
    if (rank > 0 && !tg_parser_at(p, "["))
        parse_repeated(p, tensor);
    else if (rank > 0 && !tg_token_is(tg_parser_peek(p), "["))
        parse_nested(p, tensor, 1, &count, &position);
    else
        parse_nested(p, tensor, rank, dims, &position);
    if (!tg_tensor_keep_text(tensor, &p->scratch->trap->error)) tg_rethrow(p->scratch->trap);
    return tensor;
}

static const char *expect_text(tg_parser *p, const char *what) {
    return tg_token_text(p->scratch, tg_parser_expect_kind(p, TG_TOKEN_STRING, what));
}

tg_tensor *tg_parse_load(tg_parser *p) {
    tg_token at = tg_parser_take(p);
    tg_parser_expect(p, "(");
    const char *path = expect_text(p, "a file's name in quotes");
    const char *name = tg_parser_accept(p, ",") ? expect_text(p, "a tensor's name in quotes") : NULL;
    tg_parser_expect(p, ")");
    if (!p->hooks) tg_parser_fail(p, at, "files cannot be loaded here");
    tg_parser_blame(p, at, "load");
    return p->hooks->load(p->hooks->user, p->b, path, name);
}

void tg_parser_skip_values(tg_parser *p) {
    while (!tg_parser_at(p, ":")) {
        tg_token_kind kind = p->lexer.token.kind;
        if (kind == TG_TOKEN_END || kind == TG_TOKEN_NEWLINE || kind == TG_TOKEN_BAD)
            tg_parser_unexpected(p, "':' and the constant's type");
        tg_parser_take(p);
    }
}
