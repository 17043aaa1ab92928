/* Compiles one elementwise primitive into a loop over arrays, to test it apart from any graph or schedule. */
#ifndef TG_TESTS_CODEGEN_MAP_JIT_H
#define TG_TESTS_CODEGEN_MAP_JIT_H

#include "codegen/llvm/object.h"
#include "ir/graph.h"

enum { CPU_COUNT = 5, MOST_LANES = 64 };
extern const char *const cpu_names[CPU_COUNT];

/* Runs body(arena, row) with a fresh arena, and fails the test if it throws. */
void with_arena(void (*body)(tg_arena *arena, int row), int row);

/* Finishes the current function, and loads it. Fails the test if the object needs any outside symbol. Returns NULL if
 * the target does not run here. */
tg_any_fn *finish_and_load(tg_emitter *e);

typedef struct map_spec {
    tg_primitive op;
    tg_dtype from, to;
    int lanes;
    const tg_number *constant; /* if given, the second operand */
} map_spec;

/* Arrays are padded to a multiple of the lanes. Operands that the op lacks are not read. */
typedef void map_fn(const void *first, const void *second, const void *third, void *out, int64_t count);
map_fn *compile_map(tg_arena *arena, const tg_target *target, map_spec spec);
/* The same for a region of elementwise nodes and scalar constants, in place of the op. */
map_fn *compile_formula(tg_arena *arena, const tg_target *target, map_spec spec, const tg_region *formula);

#endif
