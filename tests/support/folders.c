#include <stdlib.h>

#include "tests/support/test.h"

static const char *setting(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value ? value : otherwise;
}

const char *source_folder(void) { return setting("TENGRA_SOURCE_DIR", TG_SOURCE_DIR); }

const char *binary_folder(void) { return setting("TENGRA_BINARY_DIR", TG_BINARY_DIR); }
