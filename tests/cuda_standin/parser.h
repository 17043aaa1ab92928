/* The state of reading a module, shared by the tokens, the declarations and the instructions. */
#ifndef TG_TESTS_CUDA_STANDIN_PARSER_H
#define TG_TESTS_CUDA_STANDIN_PARSER_H

#include <setjmp.h>

#include "tests/cuda_standin/opcode.h"

typedef struct {
    const char *text; /* empty at the end */
    int line;
} token;

typedef enum { REGISTER, VARIABLE, LABEL, FUNCTION } symbol_kind;

typedef struct {
    const char *name;
    symbol_kind kind;
    int shadowed;              /* the next symbol in its bucket, or 0 */
    int bits;                  /* of a register */
    uint32_t count, *places;   /* of registers such as %r<9>; a place is given at the first use */
    state_space space;         /* of a variable */
    uint32_t bytes, alignment; /* of a variable */
    uint64_t value;            /* a variable's address, or the number of a label or a function */
    bool placed;               /* a module's shared variable has an address in each kernel that uses it */
} symbol;

/* A kernel gets its own copy of each function that it calls. Nothing recurses, so all storage is static. */
typedef struct {
    const token *header;
    bool is_entry, is_open;
    int start; /* in the current kernel's code, or 0 */
    uint32_t return_register;
    extent *parameters; /* in local memory; the result first */
    int parameter_count;
} function;

enum { BUCKETS = 4096, CACHED_CONSTANTS = 1024 };

typedef struct {
    char *spellings;
    token *tokens;
    const token *at;
    symbol *symbols;
    function *functions;
    int32_t *labels;
    int token_count, symbol_count, function_count, label_count, buckets[BUCKETS];
    struct {
        uint64_t value;
        uint32_t at;
        bool wide;
    } constants[CACHED_CONSTANTS];
    size_t register_capacity;
    ptx_module *module;
    kernel *kernel;
    function *function;
    int device, card_sm, target_sm;
    bool targets_sm_90a;
    uint32_t dynamic_alignment; /* the largest that is declared */
    char *log;
    size_t log_bytes;
    jmp_buf on_error;
} parser;

/* tokens.c */
void tokenise(parser *p, const char *text);
_Noreturn void reject(parser *p, const char *format, ...) __attribute__((format(printf, 2, 3)));
const char *next(parser *p);
bool take(parser *p, const char *text);
void expect(parser *p, const char *text);
bool at_number(const parser *p);
uint64_t parse_number(parser *p);

/* symbols.c. A pointer to a symbol lasts until the next declaration. */
symbol *declare(parser *p, const char *name, symbol_kind kind);
symbol *look_up(parser *p, const char *name);
void close_scope(parser *p, int symbol_count);
uint32_t new_register(parser *p, int bits);
/* Returns 0 if the name is not a register's. */
uint32_t find_register(parser *p, const char *name, int *out_bits);
uint32_t constant_register(parser *p, uint64_t value, int bits);
/* Takes room from a state space that has `*used` bytes in use. */
uint32_t reserve(uint32_t *used, const symbol *variable);
uint64_t address_of(parser *p, symbol *variable);

/* instruction.c */
void parse_instruction(parser *p);
instruction *emit(parser *p, instruction i);
int new_label(parser *p);

/* module.c */
void parse_function(parser *p, function *f);

#endif
