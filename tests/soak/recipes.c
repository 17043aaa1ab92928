#include "tests/soak/recipes.h"

#include <string.h>

static const recipe recipes[] = {
#include "tests/soak/recipes.def"
};

static const struct {
    const char *op, *reason;
} left_out[] = {
    {"print", "its result is what it writes to a stream"},
    {"read_file", "its result is a file's bytes"},
    {"call_model", "it needs an ONNX file, whose nodes become the other ops"},
    {"all_reduce", "it needs an MPI job"},
};

static const char *const favourites[] = {"matmul",
                                         "matmul",
                                         "matmul",
                                         "einsum",
                                         "conv2d",
                                         "conv2d",
                                         "depthwise_conv2d",
                                         "max_pool2d",
                                         "avg_pool2d",
                                         "add",
                                         "add",
                                         "multiply",
                                         "subtract",
                                         "relu",
                                         "tanh",
                                         "where",
                                         "cast",
                                         "cast",
                                         "reshape",
                                         "transpose",
                                         "transpose",
                                         "transpose",
                                         "index",
                                         "concat",
                                         "pad",
                                         "gather",
                                         "reduce_sum",
                                         "reduce_sum",
                                         "reduce_max",
                                         "softmax",
                                         "layer_norm",
                                         "cumsum",
                                         "tensor_scatter_nd_add",
                                         "segment_sum"};

const tg_op *op_at(int index) {
    for (const tg_op *const *family = tg_op_families; *family; family++)
        for (const tg_op *op = *family; op->name; op++)
            if (index-- == 0) return op;
    return NULL;
}

int op_count(void) {
    static int count;
    while (op_at(count)) count++;
    return count;
}

int op_index(const char *name) {
    int index = 0;
    for (const tg_op *const *family = tg_op_families; *family; family++)
        for (const tg_op *op = *family; op->name; op++, index++)
            if (!strcmp(op->name, name)) return index;
    return -1;
}

const char *reason_to_leave_out(const tg_op *op) {
    for (int i = 0; i < TG_COUNT(left_out); i++)
        if (!strcmp(left_out[i].op, op->name)) return left_out[i].reason;
    return NULL;
}

int choose_op(dice *d) {
    int index = one_in(d, 2) ? op_index(ROLL_ITEM(d, favourites)) : roll_below(d, op_count());
    while (reason_to_leave_out(op_at(index))) index = roll_below(d, op_count());
    return index;
}

int choose_fusing_op(dice *d) {
    static const char *const names[] = {"transpose",    "transpose", "reshape",    "reshape",   "index",    "index",
                                        "reverse",      "pad",       "concat",     "stack",     "tile",     "roll",
                                        "broadcast_to", "split",     "gather",     "add",       "multiply", "maximum",
                                        "where",        "cast",      "reduce_sum", "reduce_max"};
    return op_index(ROLL_ITEM(d, names));
}

static bool lists(const char *names, const char *name) {
    size_t length = strlen(name);
    for (const char *at = names; (at = strstr(at, name)); at += length)
        if ((at == names || at[-1] == ' ') && (!at[length] || at[length] == ' ')) return true;
    return false;
}

const recipe *choose_recipe(dice *d, const tg_op *op) {
    static const recipe by_descriptor = {"", "*", "$call"};
    const recipe *chosen = &by_descriptor;
    for (int i = 0, seen = 0; i < TG_COUNT(recipes); i++)
        if (lists(recipes[i].ops, op->name) && one_in(d, ++seen)) chosen = &recipes[i];
    return chosen;
}

const char *recipe_for_parameter(const tg_parameter *parameter, bool is_first) {
    bool is_axis = lists("axis axes", parameter->name);
    switch (parameter->kind) {
    case TG_TAKES_OPERAND: return is_first ? "$x" : "$y";
    case TG_TAKES_TENSOR: return is_first ? "$x" : NULL;
    case TG_TAKES_OPERANDS:
    case TG_TAKES_TENSORS: return is_first ? "{[$x]|[$x, $z]|[$z, $x, $z]}" : NULL;
    case TG_TAKES_INT: return is_axis ? "@" : "{-1|0|1|2|3}";
    case TG_TAKES_INTS: return is_axis ? "{@|$axes}" : NULL;
    case TG_TAKES_FLOAT: return "{0.125|0.5|0.9}";
    case TG_TAKES_BOOL: return "{true|false}";
    case TG_TAKES_DTYPE:
    case TG_TAKES_OPERAND_DTYPE: return lists("dtype type", parameter->name) ? "$D" : "{i32|i64}";
    default: return NULL;
    }
}

const char *find_unknown_op(void) {
    for (int i = 0; i < TG_COUNT(recipes); i++)
        for (const char *at = recipes[i].ops; *at; at += strspn(at, " ")) {
            static char name[64];
            size_t length = (size_t)tg_min((int64_t)strcspn(at, " "), sizeof name - 1);
            memcpy(name, at, length);
            name[length] = 0;
            if (op_index(name) < 0) return name;
            at += length;
        }
    return NULL;
}
