#include "tests/support/process.h"

#include <dirent.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/test.h"

int count_descriptors(void) {
    DIR *listing = opendir("/proc/self/fd");
    if (!listing) abort();
    int count = 0;
    while (readdir(listing)) count++;
    closedir(listing);
    return count;
}

int count_mappings(void) {
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps) abort();
    int count = 0;
    for (char rights[8]; fscanf(maps, "%*s %7s%*[^\n]", rights) == 1;) count += !TG_SANITIZED || rights[2] == 'x';
    fclose(maps);
    return count;
}

size_t heap_bytes(void) {
    if (TG_SANITIZED) return 0;
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}
