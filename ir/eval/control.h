/* The parts of the evaluator that hold tensors while they work. Each is as tg_eval_node(). */
#ifndef TG_IR_EVAL_CONTROL_H
#define TG_IR_EVAL_CONTROL_H

#include "ir/eval/eval.h"

void tg_eval_while(const tg_evaluator *e, const tg_node *node, tg_tensor *const *operands, tg_tensor **out_results);
void tg_eval_call(const tg_evaluator *e, const tg_node *node, tg_tensor *const *operands, tg_tensor **out_results);

#endif
