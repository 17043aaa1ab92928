#include "tests/cuda_standin/assembler.h"

#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* The checks come before optimisation, which would take most of the time. But only an optimising ptxas says truly
 * whether it must serialise wgmmas. */
static bool assembles_for(int sm, const char *suffix, int file) {
    char arch[16], path[32];
    snprintf(arch, sizeof arch, "-arch=sm_%d%s", sm, suffix);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    char *arguments[] = {TG_PTXAS,    arch, *suffix || getenv("TENGRA_TEST_FULL") ? "-O3" : "-O0", path, "-o",
                         "/dev/null", NULL};
    pid_t child;
    int status;
    return posix_spawn(&child, TG_PTXAS, NULL, NULL, arguments, environ) == 0 && waitpid(child, &status, 0) == child &&
           WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

bool assembles(const char *ptx) {
    static const int generations[] = {75, 80, 90};
    static const char directive[] = ".target sm_";
    const char *target = strstr(ptx, directive);
    static char *last_accepted;
    if (!*TG_PTXAS || !target || (last_accepted && strcmp(ptx, last_accepted) == 0)) return true;
    int file = memfd_create("ptx", 0);
    bool accepted = file >= 0 && write(file, ptx, strlen(ptx)) == (ssize_t)strlen(ptx);
    char *suffix;
    long least = strtol(target + strlen(directive), &suffix, 10);
    for (int i = 0; i < COUNT(generations) && accepted; i++)
        if (generations[i] >= least) accepted = assembles_for(generations[i], *suffix == 'a' ? "a" : "", file);
    if (file >= 0) close(file);
    free(last_accepted);
    last_accepted = accepted ? strdup(ptx) : NULL;
    return accepted;
}
