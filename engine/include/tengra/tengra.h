/* Tengra, a tensor compiler. This header includes all the others.
 *
 *     tg_graph *g = tg_graph_create(NULL);
 *     tg_value x = tg_input(g, "x", "f32[batch, 784]");
 *     tg_output(g, "y", tg_softmax(g, tg_matmul(g, x, tg_constant(g, weights)), -1));
 *
 *     tg_program *program = tg_compile(g, NULL);
 *     if (!program) fprintf(stderr, "%s\n", tg_graph_error(g));
 *     tg_graph_destroy(g);
 */
#ifndef TENGRA_TENGRA_H
#define TENGRA_TENGRA_H

#include <tengra/apply.h>
#include <tengra/arrow.h>
#include <tengra/base.h>
#include <tengra/compile.h>
#include <tengra/custom.h>
#include <tengra/device.h>
#include <tengra/distribute.h>
#include <tengra/dlpack.h>
#include <tengra/eager.h>
#include <tengra/export.h>
#include <tengra/files.h>
#include <tengra/function.h>
#include <tengra/graph.h>
#include <tengra/inspect.h>
#include <tengra/irregular.h>
#include <tengra/library.h>
#include <tengra/model.h>
#include <tengra/ops.h>
#include <tengra/optimizer.h>
#include <tengra/profile.h>
#include <tengra/program.h>
#include <tengra/routine.h>
#include <tengra/seeds.h>
#include <tengra/tape.h>
#include <tengra/tensor.h>
#include <tengra/variable.h>

#endif
