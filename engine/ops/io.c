/* Reading files and decoding images while a program runs. Their routines are here and not in runtime/, which links no
 * libpng or libjpeg, so a compiled library cannot call them. */
#include "engine/ops/io.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/arguments.h"
#include "engine/files/image.h"
#include "engine/ops/text.h"
#include "engine/typed.h"

/* ---- Routines ---- */

enum { CHANNELS, RATIO, FANCY_UPSCALING, IS_ACCURATE };

static void *allocate_pixels(void *user, tg_dtype dtype, const int64_t dims[TG_IMAGE_RANK], tg_error *error) {
    (void)dtype;
    tg_routine_call *call = user;
    error->status = TG_OK; /* the call has its own record of a failure */
    return call->allocate(call, 0, dims);
}

/* In place and from the end, as TensorFlow's convert_image_dtype() scales. */
static void widen(const tg_view *image, tg_dtype from) {
    float scale = 1.0F / (float)(from == TG_U8 ? UINT8_MAX : UINT16_MAX);
    for (int64_t i = image->count - 1; from != image->dtype && i >= 0; i--) {
        uint64_t sample = tg_number_load(from, image->data, i).u;
        tg_number wide =
            image->dtype == TG_F32 ? (tg_number){.f = (float)sample * scale} : (tg_number){.u = sample << 8};
        tg_number_store(image->dtype, image->data, i, wide);
    }
}

static bool run_decode_image(tg_routine_call *call) {
    const tg_string *contents = call->inputs[0].data;
    const int64_t *options = call->integers;
    tg_image_request request = {(const uint8_t *)contents->data,
                                (size_t)contents->length,
                                .channels = (int)options[CHANNELS],
                                .bits = call->outputs[0].dtype == TG_U8 ? 8 : 16,
                                .shrink = (int)options[RATIO],
                                .fast_dct = !options[IS_ACCURATE],
                                .plain_upscaling = !options[FANCY_UPSCALING],
                                .allocate = allocate_pixels,
                                .user = call};
    bool is_png = tg_is_png(request.bytes, request.size_bytes);
    if (!is_png && !tg_is_jpeg(request.bytes, request.size_bytes)) {
        const char *kind = tg_other_image_kind(request.bytes, request.size_bytes);
        return call->fail(call, "the contents must be PNG or JPEG, and are %s", kind ? kind : "no known image");
    }
    tg_error error;
    if (!(is_png ? tg_png_decode : tg_jpeg_decode)(&request, &error))
        return error.status != TG_OK && call->fail(call, "%s", error.message);
    widen(&call->outputs[0], is_png && request.bits == 16 ? TG_U16 : TG_U8);
    return true;
}

static bool read_whole(tg_routine_call *call, int file, const char *path) {
    struct stat facts;
    if (file < 0 || fstat(file, &facts) != 0) return call->fail(call, "%s: cannot read: %s", path, strerror(errno));
    if (!S_ISREG(facts.st_mode)) return call->fail(call, "%s: cannot read: it is not a regular file", path);
    char *bytes = call->text(call, facts.st_size);
    if (!bytes) return false;
    int64_t length = 0;
    for (ssize_t count = -1; count && length < facts.st_size; length += tg_max(count, 0)) {
        count = read(file, bytes + length, (size_t)(facts.st_size - length));
        if (count < 0 && errno != EINTR) return call->fail(call, "%s: cannot read: %s", path, strerror(errno));
    }
    *(tg_string *)call->outputs[0].data = (tg_string){bytes, length};
    return true;
}

static bool run_read_file(tg_routine_call *call) {
    const tg_string *name = call->inputs[0].data;
    if (!name->length || memchr(name->data, 0, (size_t)name->length))
        return call->fail(call, "the file's name is empty or has a zero byte in it");
    char *path = call->scratch(call, name->length + 1);
    if (!path) return false;
    *(char *)mempcpy(path, name->data, (size_t)name->length) = 0;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool has_read = read_whole(call, file, path);
    if (file >= 0) close(file);
    return has_read;
}

static bool run_join_bytes(tg_routine_call *call) {
    const tg_view *bytes = &call->inputs[0];
    char *text = call->text(call, bytes->count);
    if (!text) return false;
    if (bytes->count) memcpy(text, bytes->data, (size_t)bytes->count);
    *(tg_string *)call->outputs[0].data = (tg_string){text, bytes->count};
    return true;
}

static bool has_types(const tg_node *call, tg_dtype dtype, int rank, int result_rank) {
    return call->in_count == 1 && call->in[0]->type.dtype == dtype && call->in[0]->type.shape.rank == rank &&
           call->result_count == 1 && call->results->shape.rank == result_rank;
}

static bool is_one_of(tg_size size, unsigned set) {
    return tg_size_is_constant(size) && (uint64_t)size->value < 32 && (set >> size->value & 1);
}

static bool suits_decode_image(const tg_node *call) {
    enum {
        CHANNEL_COUNTS = 1 << 0 | 1 << TG_GRAY | 1 << TG_RGB | 1 << TG_RGBA,
        RATIOS = 1 << 1 | 1 << 2 | 1 << 4 | 1 << 8
    };
    if (!has_types(call, TG_STRING, 0, TG_IMAGE_RANK) || call->size_count != IS_ACCURATE + 1) return false;
    tg_dtype dtype = call->results->dtype;
    return (dtype == TG_U8 || dtype == TG_U16 || dtype == TG_F32) && is_one_of(call->sizes[CHANNELS], CHANNEL_COUNTS) &&
           is_one_of(call->sizes[RATIO], RATIOS);
}

static bool suits_read_file(const tg_node *call) {
    return has_types(call, TG_STRING, 0, 0) && call->results->dtype == TG_STRING;
}

static bool suits_join_bytes(const tg_node *call) {
    return has_types(call, TG_U8, 1, 0) && call->results->dtype == TG_STRING;
}

enum { DECODE_IMAGE, READ_FILE, JOIN_BYTES };

static const struct {
    const char *name;
    tg_routine_info info;
    bool (*suits)(const tg_node *call);
} routines[] = {
    [DECODE_IMAGE] = {"tg_decode_image", {run_decode_image, .has_effect = false}, suits_decode_image},
    /* As an effect, it reads the file on every run. */
    [READ_FILE] = {"tg_read_file", {run_read_file, .has_effect = true}, suits_read_file},
    [JOIN_BYTES] = {"tg_join_bytes", {run_join_bytes, .has_effect = false}, suits_join_bytes},
};

void tg_resolve_engine_call(tg_builder *b, tg_node *call) {
    static const int64_t yes = 1;
    for (int i = 0; call->text && i < TG_COUNT(routines); i++) {
        if (strcmp(call->text, routines[i].name) != 0) continue;
        if (!routines[i].suits(call)) tg_reject(b, "%s cannot have these operands, integers and results", call->text);
        call->routine = routines[i].info.routine;
        call->ints = &yes;
        call->int_count = routines[i].info.has_effect;
    }
}

/* ---- Builders ---- */

static tg_node *call_routine(tg_builder *b, int routine, tg_node *x, tg_call_arguments call, const tg_type *result) {
    call.routine = routines[routine].name;
    call.in_engine = routines[routine].info;
    call.inputs = &x;
    call.results = result;
    call.input_count = call.result_count = 1;
    return tg_build_call(b, &call)[0];
}

tg_node *tg_compose_join_bytes(tg_builder *b, tg_node *bytes) {
    return call_routine(b, JOIN_BYTES, bytes, (tg_call_arguments){0}, &(tg_type){.dtype = TG_STRING});
}

static tg_node *one_string(tg_builder *b, const tg_op_call *c) {
    tg_node *x = c->in[0].node;
    if (x->type.shape.rank) tg_reject(b, "'%s' must be one string, not %T", c->op->parameters[0].name, &x->type);
    return x;
}

static tg_node *read_file(tg_builder *b, tg_op_call *c) {
    return call_routine(b, READ_FILE, one_string(b, c), (tg_call_arguments){0}, &(tg_type){.dtype = TG_STRING});
}

static tg_node *decode(tg_builder *b, tg_op_call *c, tg_dtype dtype, int64_t ratio, bool is_fancy, bool is_accurate) {
    tg_sizes *sizes = &b->module->sizes;
    int64_t channels = c->in[1].integer;
    if (channels < 0 || channels == TG_GRAY_ALPHA || channels > TG_RGBA)
        tg_reject(b, "'channels' must be 0, 1, 3 or 4, not %S", tg_fixed_size(b, channels));
    tg_type image = {dtype, {.rank = TG_IMAGE_RANK}};
    for (int axis = 0; axis < TG_IMAGE_RANK; axis++)
        image.shape.dims[axis] =
            axis == TG_CHANNELS && channels ? tg_fixed_size(b, channels) : tg_size_symbol(sizes, NULL);
    tg_call_arguments call = {TG_CALL_INTEGERS(b, channels, ratio, is_fancy, is_accurate)};
    return call_routine(b, DECODE_IMAGE, one_string(b, c), call, &image);
}

static tg_node *decode_image(tg_builder *b, tg_op_call *c) {
    tg_dtype dtype = c->in[2].dtype;
    if (dtype != TG_U8 && dtype != TG_U16 && dtype != TG_F32)
        tg_reject(b, "'dtype' must be u8, u16 or f32, not %s", tg_dtype_name(dtype));
    return decode(b, c, dtype, 1, true, false);
}

static tg_node *decode_png(tg_builder *b, tg_op_call *c) {
    if (c->in[2].dtype == TG_F32) tg_reject(b, "'dtype' must be u8 or u16, not f32");
    return decode_image(b, c);
}

static tg_node *decode_jpeg(tg_builder *b, tg_op_call *c) {
    int64_t ratio = c->in[2].integer;
    if (ratio != 1 && ratio != 2 && ratio != 4 && ratio != 8)
        tg_reject(b, "'ratio' must be 1, 2, 4 or 8, not %S", tg_fixed_size(b, ratio));
    return decode(b, c, TG_U8, ratio, c->in[3].boolean, c->in[4].integer);
}

#define IMAGE TG_NEEDS("contents", OPERAND), TG_DEFAULTS("channels", INT, 0)

const tg_op tg_io_ops[] = {
    {"read_file", read_file, TG_PARAMETERS(TG_NEEDS("filename", OPERAND)), TG_TEXT, TG_NO_PRIMITIVE},
    {"decode_image", decode_image, TG_PARAMETERS(IMAGE, TG_DEFAULTS("dtype", DTYPE, TG_U8)), TG_TEXT, TG_NO_PRIMITIVE},
    {"decode_png", decode_png, TG_PARAMETERS(IMAGE, TG_DEFAULTS("dtype", DTYPE, TG_U8)), TG_TEXT, TG_NO_PRIMITIVE},
    {"decode_jpeg", decode_jpeg,
     TG_PARAMETERS(IMAGE, TG_DEFAULTS("ratio", INT, 1), TG_DEFAULTS("fancy_upscaling", BOOL, true),
                   TG_CHOOSES("dct_method", "INTEGER_FAST|INTEGER_ACCURATE")),
     TG_TEXT, TG_NO_PRIMITIVE},
    {0},
};

tg_value tg_read_file_at(tg_loc where, tg_graph *graph, tg_value filename) {
    return TG_APPLY(where, graph, "read_file", tg_give(filename));
}

tg_value tg_decode_image_at(tg_loc where, tg_graph *graph, tg_value contents, int channels, tg_dtype dtype) {
    return TG_APPLY(where, graph, "decode_image", tg_give(contents), tg_give_int(channels), tg_give_dtype(dtype));
}

tg_value tg_decode_png_at(tg_loc where, tg_graph *graph, tg_value contents, int channels, tg_dtype dtype) {
    return TG_APPLY(where, graph, "decode_png", tg_give(contents), tg_give_int(channels), tg_give_dtype(dtype));
}

tg_value tg_decode_jpeg_at(tg_loc where, tg_graph *graph, tg_value contents, int channels, int ratio) {
    return TG_APPLY(where, graph, "decode_jpeg", tg_give(contents), tg_give_int(channels), tg_give_int(ratio));
}
