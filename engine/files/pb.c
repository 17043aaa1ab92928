/* ONNX's .pb: one TensorProto, as in the test data that comes with models. */
#include <string.h>

#include "engine/files/formats.h"
#include "engine/onnx/importer.h"

static void release_module(void *module) { tg_module_deinit(module); }

typedef struct decoding {
    tg_onnx_model model;
    tg_wire proto;
    tg_tensor *tensor;
} decoding;

static void decode(void *argument) {
    decoding *d = argument;
    tg_builder *b = d->model.b;
    if (!tg_wire_integer(d->proto, ONNX_TENSOR_DTYPE, 0))
        tg_fail(b, TG_BAD_FILE, "truncated, or not an ONNX tensor: it has no element type");
    if (tg_wire_integer(d->proto, ONNX_TENSOR_IS_EXTERNAL, 0))
        tg_fail(b, TG_UNSUPPORTED, "the tensor's data is in another file");
    d->tensor = tg_onnx_tensor(&d->model, d->proto);
}

static tg_tensor *read_pb(tg_reading *r) {
    tg_arena *arena = r->arena;
    const tg_tensor_file *file = r->file;
    /* The importer reports through a builder, and shares a mapping, which this first reference keeps from being freed.
     */
    tg_module *module = TG_NEW(arena, tg_module, 1);
    tg_arena_defer(arena, release_module, module);
    tg_module_init(module, &arena->allocator, arena->trap);
    tg_mapping *mapping = TG_NEW(arena, tg_mapping, 1);
    *mapping = (tg_mapping){file->bytes, file->size_bytes, .references = 1, .allocator = arena->allocator};
    decoding d = {
        .model = {.b = &(tg_builder){.module = module}, .scratch = arena, .file = {arena, file->path, mapping}}};
    d.proto = (tg_wire){&d.model.file, file->bytes, file->bytes + file->size_bytes};
    if (tg_try(arena->trap, decode, &d) != TG_OK) {
        tg_error error = arena->trap->error;
        if (strncmp(error.message, file->path, strlen(file->path)) == 0) tg_rethrow(arena->trap);
        tg_file_fail(arena, file->path, error.status, "%s", error.message);
    }
    const tg_tensor *shared = d.tensor;
    return tg_arena_own_tensor(arena,
                               tg_tensor_create(tg_tensor_dtype(shared), tg_tensor_rank(shared), tg_tensor_dims(shared),
                                                tg_tensor_data(shared), &arena->allocator, &arena->trap->error));
}

static void add_varint(tg_text *proto, uint64_t value) {
    enum { MORE = 0x80 };
    for (; value >= MORE; value /= MORE) tg_text_append(proto, &(char){(char)(value | MORE)}, 1);
    tg_text_append(proto, &(char){(char)value}, 1);
}

/* The number is the value, or the length of the bytes that follow. */
static void add_field(tg_text *proto, int field, tg_wire_type type, uint64_t number) {
    add_varint(proto, (uint64_t)field << 3 | type);
    add_varint(proto, number);
}

static void add_string(tg_text *proto, int field, tg_string string) {
    add_field(proto, field, TG_WIRE_BYTES, (uint64_t)string.length);
    tg_text_append(proto, string.data, (size_t)string.length);
}

static void write_pb(tg_writing *w) {
    const tg_tensor *tensor = w->contents.tensors[0];
    const char *name = w->contents.names[0];
    bool has_strings = tg_tensor_dtype(tensor) == TG_STRING;
    size_t raw_bytes = has_strings ? 0 : tg_tensor_size_bytes(tensor);
    tg_text proto = {.arena = w->arena};
    for (int axis = 0; axis < tg_tensor_rank(tensor); axis++)
        add_field(&proto, ONNX_TENSOR_DIMS, TG_WIRE_VARINT, (uint64_t)tg_tensor_dims(tensor)[axis]);
    add_field(&proto, ONNX_TENSOR_DTYPE, TG_WIRE_VARINT, (uint64_t)tg_onnx_dtype_code(tg_tensor_dtype(tensor)));
    add_string(&proto, ONNX_TENSOR_NAME, (tg_string){name, (int64_t)strlen(name)});
    for (int64_t i = 0; has_strings && i < tg_tensor_element_count(tensor); i++)
        add_string(&proto, ONNX_TENSOR_STRINGS, tg_tensor_get_string(tensor, i));
    if (!has_strings) add_field(&proto, ONNX_TENSOR_RAW, TG_WIRE_BYTES, raw_bytes);
    if (proto.length + raw_bytes > INT32_MAX) tg_refuse_tensor(w, 0, "a protocol buffer holds under 2 GB, so use .npy");
    tg_output_write(w->output, proto.chars, proto.length);
    tg_output_write(w->output, tg_tensor_data(tensor), raw_bytes);
}

const tg_file_format tg_pb_format = {"pb", .read = read_pb, .write = write_pb};
