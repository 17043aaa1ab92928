#include "codegen/aot/linker.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "codegen/aot/files.h"

typedef TG_LIST(const char *) words;

typedef struct outcome {
    int status;
    char said[1024];
} outcome;

static words compiler_command(tg_arena *arena) {
    words command = {0};
    const char *given = getenv("CC");
    char *rest = tg_arena_printf(arena, "%s", given ? given : "");
    for (char *word; (word = strsep(&rest, " \t"));)
        if (*word) TG_PUSH(arena, &command, word);
    if (!command.count) TG_PUSH(arena, &command, "cc");
    return command;
}

/* So that a compiler cannot take it for an option. */
static const char *as_operand(tg_arena *arena, const char *path) {
    return *path == '/' ? path : tg_arena_printf(arena, "./%s", path);
}

/* Keeps the start, and reads on to the end so that the writer never blocks. */
static void read_all(int descriptor, char *text, size_t capacity) {
    size_t length = 0;
    char chunk[512];
    for (ssize_t count; (count = read(descriptor, chunk, sizeof chunk)) != 0;) {
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) break;
        size_t kept = (size_t)tg_min(count, (int64_t)(capacity - 1 - length));
        memcpy(text + length, chunk, kept);
        length += kept;
    }
    while (length && text[length - 1] == '\n') length--;
    text[length] = '\0';
}

static int spawn(pid_t *out_child, const words *command, int output) {
    posix_spawn_file_actions_t actions;
    int code = posix_spawn_file_actions_init(&actions);
    if (code) return code;
    code = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!code) code = posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    if (!code) code = posix_spawnp(out_child, command->items[0], &actions, NULL, (char **)command->items, environ);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

/* Returns 0 if the command ran, whatever its status, and otherwise an errno. */
static int run(const words *command, outcome *out_outcome) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return errno;
    pid_t child;
    int code = spawn(&child, command, ends[1]);
    close(ends[1]);
    if (!code) read_all(ends[0], out_outcome->said, sizeof out_outcome->said);
    close(ends[0]);
    while (!code && waitpid(child, &out_outcome->status, 0) < 0)
        if (errno != EINTR) code = errno;
    return code;
}

void tg_link_shared(tg_output_file *library, const tg_output_file *archive, const char *triple, bool calls_kernels) {
    tg_arena *arena = library->arena;
    /* clang-format off */
    const char *arguments[] = {
        "-shared", "-o", as_operand(arena, library->temporary_path),
        "-Xlinker", tg_arena_printf(arena, "-soname=%s", tg_file_name(library->path)),
        "-Wl,-Bsymbolic", /* another library's symbols never stand in for this one's */
        "-Wl,--whole-archive", as_operand(arena, archive->temporary_path), "-Wl,--no-whole-archive",
        calls_kernels ? "-Wl,-z,undefs" : "-Wl,--no-undefined", /* the program that loads it has those */
        "-Wl,--as-needed", "-pthread", "-lm", "-ldl", NULL};
    /* clang-format on */
    words command = compiler_command(arena);
    for (int i = 0; i < TG_COUNT(arguments); i++) TG_PUSH(arena, &command, arguments[i]);

    outcome result = {0};
    int code = run(&command, &result);
    if (code)
        tg_throw(arena->trap, TG_IO_ERROR,
                 "%s: a shared library is linked by a C compiler, and \"%s\" cannot be run: %s. Set CC to one for %s",
                 library->path, command.items[0], strerror(code), triple);
    struct stat linked;
    if (result.status != 0 || stat(library->temporary_path, &linked) != 0 || linked.st_size == 0)
        tg_throw(arena->trap, TG_IO_ERROR, "%s: \"%s\" could not link it. Set CC to a C compiler for %s%s%s",
                 library->path, command.items[0], triple, *result.said ? "\n" : "", result.said);
}
