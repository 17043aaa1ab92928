/* NumPy's .npz: a zip archive with an entry NAME.npy for each tensor. It goes through zlib's minizip, which unlike
 * libzip comes as a static library, as the Python wheel needs. minizip takes no allocator, so its own small structures
 * come from the C library. */
#include <errno.h>
#include <minizip/unzip.h>
#include <minizip/zip.h>
#include <string.h>

#include "engine/files/formats.h"
#include "ir/support/output.h"

enum { LARGEST_TRANSFER = 1 << 30, LONGEST_NAME = UINT16_MAX, NAME_IS_UTF8 = 1 << 11, LAST_RECORD_BYTES = 22 };

typedef struct reader {
    tg_arena *arena;
    const char *path;
    unzFile zip;
    unz_file_info64 entry; /* the current one */
    char *entry_name;
} reader;

static void close_reader(void *resource) { unzClose(((reader *)resource)->zip); }

static _Noreturn void fail_reading(const reader *r, const char *reason) {
    tg_throw(r->arena->trap, TG_BAD_FILE, "%s: damaged or truncated .npz archive: %s", r->path, reason);
}

static voidpf open_mapping(voidpf mapping, const void *path, int mode) {
    (void)path, (void)mode;
    const tg_mapping *file = mapping;
    return fmemopen((void *)file->bytes, file->size_bytes, "rb");
}

static reader *open_reader(tg_arena *arena, const char *path, const tg_mapping *file) {
    reader *r = TG_NEW(arena, reader, 1);
    *r = (reader){.arena = arena, .path = path, .entry_name = TG_NEW(arena, char, LONGEST_NAME + 1)};
    tg_arena_defer(arena, close_reader, r);
    /* minizip reads zeros for what is missing of the last record. */
    size_t tail = file->size_bytes < LAST_RECORD_BYTES ? file->size_bytes : LAST_RECORD_BYTES - 1;
    if (memmem(file->bytes + file->size_bytes - tail, tail, "PK\5\6", 4)) fail_reading(r, "its end is missing");
    zlib_filefunc64_def io;
    fill_fopen64_filefunc(&io);
    io.zopen64_file = open_mapping;
    io.opaque = (voidpf)file;
    r->zip = unzOpen2_64(path, &io);
    if (!r->zip) fail_reading(r, "it has no list of entries");
    return r;
}

/* Takes the result of moving to an entry, and says whether there is one. */
static bool has_entry(reader *r, int moved) {
    if (moved == UNZ_END_OF_LIST_OF_FILE) return false;
    if (moved != UNZ_OK ||
        unzGetCurrentFileInfo64(r->zip, &r->entry, r->entry_name, LONGEST_NAME + 1, NULL, 0, NULL, 0) != UNZ_OK)
        fail_reading(r, "its list of entries is wrong");
    return true;
}

/* Moves to the entry of that name, or to the only one. */
static void find_entry(reader *r, const char *name) {
    enum { MOST_LISTED = 32 };
    unz_global_info64 archive = {0};
    unzGetGlobalInfo64(r->zip, &archive);
    const char *wanted = name ? tg_arena_printf(r->arena, "%s.npy", name) : NULL;
    tg_text names = {.arena = r->arena};
    for (uint64_t i = 0; i < archive.number_entry; i++) {
        if (!has_entry(r, i ? unzGoToNextFile(r->zip) : unzGoToFirstFile(r->zip))) break;
        if (archive.number_entry == 1 || (wanted && strcmp(r->entry_name, wanted) == 0)) return;
        char *dot = strrchr(r->entry_name, '.');
        if (dot && strcmp(dot, ".npy") == 0) *dot = 0;
        if (i < MOST_LISTED) tg_text_printf(&names, "%s'%s'", i ? ", " : "", r->entry_name);
        if (i == MOST_LISTED) tg_text_printf(&names, ", ...");
    }
    const char *problem =
        name ? tg_arena_printf(r->arena, "no tensor is called '%s'", name) : "a tensor's name is needed";
    tg_throw(r->arena->trap, TG_INVALID_ARGUMENT, "%s: %s: the archive holds %s", r->path, problem,
             names.length ? tg_text_string(&names) : "nothing");
}

static size_t read_entry(tg_stream *stream, void *buffer, size_t size_bytes) {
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

tg_tensor *tg_npz_read(tg_arena *arena, const char *path, const tg_mapping *file, const char *name) {
    reader *r = open_reader(arena, path, file);
    find_entry(r, name);
    tg_stream stream = {arena, tg_arena_printf(arena, "%s: %s", path, r->entry_name), file->size_bytes, read_entry, r};
    if (r->entry.compression_method == Z_DEFLATED)
        stream.most_bytes *= TG_LARGEST_DEFLATE_RATIO;
    else if (r->entry.compression_method != 0)
        tg_stream_fail(&stream, TG_UNSUPPORTED, "zip compression method %lu is not supported",
                       r->entry.compression_method);
    if (r->entry.uncompressed_size < stream.most_bytes) stream.most_bytes = r->entry.uncompressed_size;
    if (unzOpenCurrentFile(r->zip) != UNZ_OK) fail_reading(r, "an entry's header is wrong");
    tg_tensor *tensor = tg_read_tensor(&stream);
    if (unzCloseCurrentFile(r->zip) != UNZ_OK) fail_reading(r, "CRC error");
    return tensor;
}

typedef struct writer {
    tg_output_file *file;
    zipFile zip;
} writer;

static void close_writer(void *resource) { zipClose(((writer *)resource)->zip, NULL); }

static void expect_written(const writer *w, bool written) {
    if (!written) tg_throw(w->file->arena->trap, TG_IO_ERROR, "%s: cannot write: %s", w->file->path, strerror(errno));
}

static void write_bytes(const writer *w, const char *bytes, size_t size_bytes) {
    for (size_t done = 0; done < size_bytes; done += LARGEST_TRANSFER) {
        size_t part = size_bytes - done < LARGEST_TRANSFER ? size_bytes - done : LARGEST_TRANSFER;
        expect_written(w, zipWriteInFileInZip(w->zip, bytes + done, (unsigned)part) == ZIP_OK);
    }
}

static void add_entry(const writer *w, const tg_named_tensors *contents, int index) {
    tg_arena *arena = w->file->arena;
    const char *path = w->file->path, *name = tg_arena_printf(arena, "%s.npy", contents->names[index]);
    if (strlen(name) > LONGEST_NAME)
        tg_throw(arena->trap, TG_INVALID_ARGUMENT, "%s: a tensor's name is too long", path);
    for (int i = 0; i < index; i++)
        if (strcmp(contents->names[i], contents->names[index]) == 0)
            tg_throw(arena->trap, TG_INVALID_ARGUMENT, "%s: two tensors are called '%s'", path, contents->names[i]);
    tg_text header = tg_npy_header(arena, path, contents, index);
    const tg_tensor *tensor = contents->tensors[index];
    bool is_large = header.length + tg_tensor_size_bytes(tensor) >= UINT32_MAX;
    zip_fileinfo undated = {.tmz_date.tm_mday = 1};
    expect_written(w, zipOpenNewFileInZip4_64(w->zip, name, &undated, NULL, 0, NULL, 0, NULL, 0, 0, false, 0, 0, 0,
                                              NULL, 0, 0, NAME_IS_UTF8, is_large) == ZIP_OK);
    write_bytes(w, header.chars, header.length);
    write_bytes(w, tg_tensor_data(tensor), tg_tensor_size_bytes(tensor));
    expect_written(w, zipCloseFileInZip(w->zip) == ZIP_OK);
}

void tg_npz_write(tg_arena *arena, const char *path, const tg_named_tensors *contents) {
    writer *w = TG_NEW(arena, writer, 1);
    *w = (writer){.file = tg_output_open(arena, path)};
    tg_arena_defer(arena, close_writer, w);
    expect_written(w, (w->zip = zipOpen64(w->file->temporary_path, APPEND_STATUS_CREATE)));
    for (int i = 0; i < contents->count; i++) add_entry(w, contents, i);
    int closed = zipClose(w->zip, NULL);
    w->zip = NULL;
    expect_written(w, closed == ZIP_OK);
    tg_output_commit(w->file);
}
