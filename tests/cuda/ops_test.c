#include "tests/cuda/archs.h"
#include "tests/engine/compiled_cases.h"

void add_tests(TCase *tests) { add_compiled_cases(tests, gpu_options); }
