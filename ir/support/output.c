#include "ir/support/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static _Noreturn void fail(const tg_output_file *file) {
    tg_throw(file->arena->trap, TG_IO_ERROR, "%s: cannot write: %s", file->path, strerror(errno));
}

static void abandon(void *argument) {
    const tg_output_file *file = argument;
    if (file->descriptor >= 0) close(file->descriptor);
    if (file->temporary_path) unlink(file->temporary_path);
}

tg_output_file *tg_output_open(tg_arena *arena, const char *path) {
    tg_output_file *file = TG_NEW(arena, tg_output_file, 1);
    *file = (tg_output_file){.arena = arena, .path = tg_arena_printf(arena, "%s", path), .descriptor = -1};
    tg_arena_defer(arena, abandon, file);
    /* Not mkstemp(), whose files ignore the umask. */
    for (int attempt = 0; !file->temporary_path; attempt++) {
        char *name = tg_arena_printf(arena, "%s.%d.%d.tmp", path, (int)getpid(), attempt);
        file->descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
        if (file->descriptor >= 0)
            file->temporary_path = name;
        else if (errno != EEXIST)
            fail(file);
    }
    return file;
}

void tg_output_write(tg_output_file *file, const void *bytes, size_t size_bytes) {
    for (size_t done = 0; done < size_bytes;) {
        ssize_t written = write(file->descriptor, (const char *)bytes + done, size_bytes - done);
        if (written < 0 && errno != EINTR) fail(file);
        if (written > 0) done += (size_t)written;
    }
    file->size_bytes += (int64_t)size_bytes;
}

void tg_output_align(tg_output_file *file, int64_t multiple) {
    static const char zeros[256];
    while (file->size_bytes % multiple)
        tg_output_write(file, zeros, (size_t)tg_min(multiple - file->size_bytes % multiple, sizeof zeros));
}

/* A network's file system may tell only now that the disk is full. */
static void end_writing(tg_output_file *file) {
    int descriptor = file->descriptor;
    file->descriptor = -1;
    if (close(descriptor) != 0) fail(file);
}

static bool move_in(tg_output_file *file) {
    if (rename(file->temporary_path, file->path) != 0) return false;
    file->temporary_path = NULL;
    return true;
}

void tg_output_commit(tg_output_file *file) {
    end_writing(file);
    if (!move_in(file)) fail(file);
}

/* The old file takes the temporary name, and so goes with the arena, where the file system can exchange two. */
static bool trade_places(tg_output_file *file) {
    if (renameat2(AT_FDCWD, file->temporary_path, AT_FDCWD, file->path, RENAME_EXCHANGE) == 0) return true;
    file->is_new = errno == ENOENT;
    return errno != ENOSPC && errno != EDQUOT && errno != EIO && move_in(file);
}

static void take_back(tg_output_file *file) {
    if (file->is_new) unlink(file->path);
    if (file->temporary_path) move_in(file);
    file->temporary_path = NULL; /* if the old file is still there, it stays */
}

void tg_output_commit_together(int count, tg_output_file *const *files) {
    for (int i = 0; i < count; i++) end_writing(files[i]);
    for (int i = 0; i < count; i++) {
        if (trade_places(files[i])) continue;
        int reason = errno;
        for (int earlier = 0; earlier < i; earlier++) take_back(files[earlier]);
        errno = reason;
        fail(files[i]);
    }
}

void tg_output_commit_durably(tg_output_file *file) {
    const char *slash = strrchr(file->path, '/');
    const char *folder = slash ? tg_arena_printf(file->arena, "%.*s/", (int)(slash - file->path), file->path) : ".";
    if (fsync(file->descriptor) != 0) fail(file);
    tg_output_commit(file);
    /* The new name is in place by now, and not every file system can sync a folder. */
    file->descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (file->descriptor >= 0) fsync(file->descriptor);
}
