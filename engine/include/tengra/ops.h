/* The ops, with TensorFlow's names and semantics. Operands broadcast, and must share a dtype: nothing is promoted.
 * A negative axis counts from the end. A result belongs to the graph, and is NULL if the graph has failed or fails now:
 * see tg_graph_error(). docs/ops.md lists the same ops as .tg text spells them. */
#ifndef TENGRA_OPS_H
#define TENGRA_OPS_H

#include <tengra/ops/complex.h>
#include <tengra/ops/control.h>
#include <tengra/ops/convolution.h>
#include <tengra/ops/creation.h>
#include <tengra/ops/debugging.h>
#include <tengra/ops/elementwise.h>
#include <tengra/ops/fourier.h>
#include <tengra/ops/gather.h>
#include <tengra/ops/gradient.h>
#include <tengra/ops/indexing.h>
#include <tengra/ops/io.h>
#include <tengra/ops/linalg.h>
#include <tengra/ops/math.h>
#include <tengra/ops/nn.h>
#include <tengra/ops/ordered.h>
#include <tengra/ops/parts.h>
#include <tengra/ops/ragged.h>
#include <tengra/ops/random.h>
#include <tengra/ops/rearrange.h>
#include <tengra/ops/reduction.h>
#include <tengra/ops/segment.h>
#include <tengra/ops/selection.h>
#include <tengra/ops/shape.h>
#include <tengra/ops/sparse.h>
#include <tengra/ops/strings.h>
#include <tengra/ops/tensor_array.h>
#include <tengra/ops/text.h>
#include <tengra/ops/tokens.h>
#include <tengra/ops/variable.h>

#endif
