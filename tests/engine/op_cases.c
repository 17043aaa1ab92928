/* Each op against values computed with NumPy and SciPy, or worked out from TensorFlow's rules where those differ. */
#include "tests/engine/op_cases.h"

const op_case op_cases[] = {
#define CASE(...) {__VA_ARGS__},
#define MISTAKE(...)
#include "tests/engine/cases/all.def"
#undef CASE
#undef MISTAKE
};
const int op_case_count = TG_COUNT(op_cases);

const op_error op_errors[] = {
#define CASE(...)
#define MISTAKE(...) {__VA_ARGS__},
#include "tests/engine/cases/all.def"
};
const int op_error_count = TG_COUNT(op_errors);
