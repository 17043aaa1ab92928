/* NumPy's .npz: a zip archive with an entry NAME.npy for each tensor. It goes through zlib's minizip, which unlike
 * libzip comes as a static library, as the Python wheel needs. minizip takes no allocator, so its own small structures
 * come from the C library. */
#include <errno.h>
#include <minizip/unzip.h>
#include <minizip/zip.h>
#include <string.h>

#include "engine/files/formats.h"

enum { LARGEST_TRANSFER = 1 << 30, LONGEST_NAME = UINT16_MAX, NAME_IS_UTF8 = 1 << 11, LAST_RECORD_BYTES = 22 };

typedef struct reader {
    tg_tensor_file *file;
    unzFile zip;
    TG_LIST(unz64_file_pos) places;
} reader;

static bool is_zip(const uint8_t *bytes, size_t size_bytes) {
    enum { MAGIC_BYTES = 4 };
    return size_bytes >= MAGIC_BYTES &&
           (memcmp(bytes, "PK\3\4", MAGIC_BYTES) == 0 || memcmp(bytes, "PK\5\6", MAGIC_BYTES) == 0);
}

static void close_reader(void *resource) { unzClose(((reader *)resource)->zip); }

static _Noreturn void fail_reading(const reader *r, const char *reason) {
    tg_file_fail(&r->file->arena, r->file->path, TG_BAD_FILE, "damaged or truncated .npz archive: %s", reason);
}

static voidpf open_bytes(voidpf opaque, const void *path, int mode) {
    (void)path, (void)mode;
    const tg_tensor_file *file = opaque;
    return fmemopen((void *)file->bytes, file->size_bytes, "rb");
}

static reader *open_reader(tg_tensor_file *file) {
    reader *r = TG_NEW(&file->arena, reader, 1);
    r->file = file;
    tg_arena_defer(&file->arena, close_reader, r);
    /* minizip reads zeros for what is missing of the last record. */
    size_t tail = file->size_bytes < LAST_RECORD_BYTES ? file->size_bytes : LAST_RECORD_BYTES - 1;
    if (memmem(file->bytes + file->size_bytes - tail, tail, "PK\5\6", 4)) fail_reading(r, "its end is missing");
    zlib_filefunc64_def io;
    fill_fopen64_filefunc(&io);
    io.zopen64_file = open_bytes;
    io.opaque = file;
    r->zip = unzOpen2_64(file->path, &io);
    if (!r->zip) fail_reading(r, "it has no list of entries");
    return r;
}

static void index_npz(tg_tensor_file *file) {
    tg_arena *arena = &file->arena;
    reader *r = file->contents = open_reader(file);
    unz_global_info64 archive = {0};
    unzGetGlobalInfo64(r->zip, &archive);
    char *name = TG_NEW(arena, char, LONGEST_NAME + 1);
    TG_LIST(const char *) names = {0};
    for (uint64_t i = 0; i < archive.number_entry; i++) {
        unz64_file_pos place;
        if ((i ? unzGoToNextFile(r->zip) : unzGoToFirstFile(r->zip)) != UNZ_OK ||
            unzGetCurrentFileInfo64(r->zip, NULL, name, LONGEST_NAME + 1, NULL, 0, NULL, 0) != UNZ_OK ||
            unzGetFilePos64(r->zip, &place) != UNZ_OK)
            fail_reading(r, "its list of entries is wrong");
        char *dot = strrchr(name, '.');
        if (strcmp(name, "[Content_Types].xml") == 0 || (dot && strcmp(dot, ".pkl") == 0))
            tg_file_fail(arena, file->path, TG_UNSUPPORTED, "this is no .npz archive, but %s",
                         *name == '[' ? "a spreadsheet or a document: save it as CSV"
                                      : "a pickle, such as PyTorch's: save it as safetensors");
        if (dot && strcmp(dot, ".npy") == 0) *dot = 0;
        TG_PUSH(arena, &names, tg_arena_printf(arena, "%s", name));
        TG_PUSH(arena, &r->places, place);
    }
    tg_reserve_names(file, names.count);
    for (int i = 0; i < names.count; i++) file->names[i] = names.items[i];
}

static size_t read_bytes(tg_stream *stream, void *buffer, size_t size_bytes) {
    reader *r = stream->source;
    size_t done = 0;
    while (done < size_bytes && !unzeof(r->zip)) {
        size_t wanted = size_bytes - done < LARGEST_TRANSFER ? size_bytes - done : LARGEST_TRANSFER;
        int count = unzReadCurrentFile(r->zip, (char *)buffer + done, (unsigned)wanted);
        if (count <= 0) fail_reading(r, "an entry's data is wrong");
        done += (size_t)count;
    }
    return done;
}

static tg_tensor *read_entry(tg_reading *reading, int index) {
    const tg_tensor_file *file = reading->file;
    reader *r = file->contents;
    unz_file_info64 entry;
    if (unzGoToFilePos64(r->zip, &r->places.items[index]) != UNZ_OK ||
        unzGetCurrentFileInfo64(r->zip, &entry, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK)
        fail_reading(r, "its list of entries is wrong");
    const char *name = tg_arena_printf(reading->arena, "%s: '%s'", file->path, file->names[index]);
    tg_stream stream = {reading->arena, name, file->size_bytes, read_bytes, r};
    if (entry.compression_method == Z_DEFLATED)
        stream.most_bytes *= TG_LARGEST_DEFLATE_RATIO;
    else if (entry.compression_method != 0)
        tg_stream_fail(&stream, TG_UNSUPPORTED, "zip compression method %lu is not supported",
                       entry.compression_method);
    if (entry.uncompressed_size < stream.most_bytes) stream.most_bytes = entry.uncompressed_size;
    if (unzOpenCurrentFile(r->zip) != UNZ_OK) fail_reading(r, "an entry's header is wrong");
    tg_tensor *tensor = tg_npy_read(&stream);
    if (unzCloseCurrentFile(r->zip) != UNZ_OK) fail_reading(r, "CRC error");
    return tensor;
}

static tg_tensor *read_npz(tg_reading *r) { return tg_read_archive(r, read_entry); }

typedef struct writer {
    tg_output_file *file;
    zipFile zip;
} writer;

static void close_writer(void *resource) { zipClose(((writer *)resource)->zip, NULL); }

static void expect_written(const writer *w, bool written) {
    if (!written) tg_throw(w->file->arena->trap, TG_IO_ERROR, "%s: cannot write: %s", w->file->path, strerror(errno));
}

static void write_bytes(void *sink, const void *bytes, size_t size_bytes) {
    const writer *w = sink;
    for (size_t done = 0; done < size_bytes; done += LARGEST_TRANSFER) {
        size_t part = size_bytes - done < LARGEST_TRANSFER ? size_bytes - done : LARGEST_TRANSFER;
        expect_written(w, zipWriteInFileInZip(w->zip, (const char *)bytes + done, (unsigned)part) == ZIP_OK);
    }
}

static void add_entry(writer *w, tg_writing *writing, int index) {
    const char *name = tg_arena_printf(writing->arena, "%s.npy", writing->contents.names[index]);
    if (strlen(name) > LONGEST_NAME)
        tg_file_fail(writing->arena, writing->path, TG_INVALID_ARGUMENT, "a tensor's name is too long");
    tg_npy_plan plan = tg_npy_prepare(writing, index);
    bool needs_zip64 = plan.size_bytes > INT32_MAX; /* well before 4 GB, since deflating can add a little */
    int method = writing->compress ? Z_DEFLATED : 0, level = writing->compress ? Z_DEFAULT_COMPRESSION : 0;
    zip_fileinfo undated = {.tmz_date.tm_mday = 1};
    expect_written(w, zipOpenNewFileInZip4_64(w->zip, name, &undated, NULL, 0, NULL, 0, NULL, method, level, false,
                                              -MAX_WBITS, DEF_MEM_LEVEL, Z_DEFAULT_STRATEGY, NULL, 0, 0, NAME_IS_UTF8,
                                              needs_zip64) == ZIP_OK);
    tg_npy_emit(&plan, write_bytes, w);
    expect_written(w, zipCloseFileInZip(w->zip) == ZIP_OK);
}

static void write_npz(tg_writing *writing) {
    writer *w = TG_NEW(writing->arena, writer, 1);
    w->file = writing->output;
    tg_arena_defer(writing->arena, close_writer, w);
    expect_written(w, (w->zip = zipOpen64(w->file->temporary_path, APPEND_STATUS_CREATE)));
    for (int i = 0; i < writing->contents.count; i++) add_entry(w, writing, i);
    int closed = zipClose(w->zip, NULL);
    w->zip = NULL;
    expect_written(w, closed == ZIP_OK);
}

const tg_file_format tg_npz_format = {"npz",
                                      .recognises = is_zip,
                                      .index = index_npz,
                                      .has = tg_archive_has,
                                      .read = read_npz,
                                      .write = write_npz,
                                      .writes_several = true,
                                      .writes_parts = true};
