/* The linear models and the tree ensemble of ai.onnx.ml. Each takes rows of features. */
#include "engine/onnx/arguments.h"
#include "engine/ops/formula.h"
#include "engine/ops/gather.h"
#include "engine/ops/ordered.h"
#include "engine/ops/selection.h"
#include "ir/flow.h"

static tg_node *input_rows(tg_onnx_call *c) {
    tg_node *x = tg_onnx_input(c, 0), *rows = tg_compose_expand_dims(c->b, x, tg_rank_of(x) == 1);
    tg_expect_rank(c->b, rows, "X", 2);
    return rows;
}

/* Runtimes disagree on what a transform does to a lone score. */
static tg_node *transformed(tg_builder *b, tg_node *scores, int64_t transform) {
    enum { NONE, SOFTMAX, LOGISTIC };
    if (transform == NONE) return scores;
    if ((transform != SOFTMAX && transform != LOGISTIC) || tg_size_is(tg_dim_of(scores, 1), 1))
        tg_fail(b, TG_UNSUPPORTED, "post_transform can only be a softmax or a logistic function, of several scores");
    return transform == SOFTMAX ? tg_compose_softmax(b, scores, 1U << 1) : tg_compose_sigmoid(b, scores);
}

/* ---- Linear models ---- */

static tg_node *linear_scores(tg_onnx_call *c, tg_size count) {
    tg_builder *b = c->b;
    tg_node *rows = tg_build_cast(b, input_rows(c), TG_F32),
            *weights = tg_onnx_required_values(c, "coefficients", ONNX_KIND_FLOATS);
    weights = tg_compose_reshape(b, weights, 2, (tg_size[]){count, tg_fixed_size(b, -1)});
    tg_node *scores = tg_compose_matmul(b, rows, weights, false, true);
    tg_node *intercepts = tg_onnx_values(c, "intercepts", ONNX_KIND_FLOATS);
    if (intercepts) tg_require_shape(b, intercepts, "the intercepts", &(tg_shape){1, {count}});
    return intercepts ? add(b, scores, intercepts) : scores;
}

static int named_transform(tg_onnx_call *c) {
    return tg_onnx_choice(c, "post_transform", (const char *[]){"NONE", "SOFTMAX", "LOGISTIC", NULL});
}

static tg_node *linear_regressor(tg_onnx_call *c) {
    return transformed(c->b, linear_scores(c, tg_fixed_size(c->b, tg_onnx_int(c, "targets", 1))), named_transform(c));
}

static tg_node *linear_classifier(tg_onnx_call *c) {
    tg_node *labels = tg_onnx_list_named(c, "classlabels"),
            *intercepts = tg_onnx_required_values(c, "intercepts", ONNX_KIND_FLOATS);
    tg_onnx_int(c, "multi_class", 0); /* it only tells how the model was trained */
    if (!tg_shape_equal(&intercepts->type.shape, &labels->type.shape) || tg_size_is(tg_dim_of(labels, 0), 1))
        tg_fail(c->b, TG_UNSUPPORTED, "each of two or more classes must have its own coefficients");
    tg_node *scores = linear_scores(c, tg_dim_of(labels, 0)), *chances = transformed(c->b, scores, named_transform(c));
    if (c->output_count > 1) c->outputs[1] = chances;
    return tg_build_gather(c->b, labels, tg_build_reduce(c->b, TG_OP_ARGMAX, scores, 1U << 1), 0, 0);
}

/* ---- Trees. Each row goes down each tree, a level in a round. It is at a node, or with ~leaf at a leaf. ---- */

enum { LEQ, LT, GTE, GT, EQ, NEQ, MEMBER, MODE_COUNT };
enum { PLACES, ROUNDS_LEFT };

typedef struct forest {
    tg_node *rows;
    tg_node *modes, *features, *splits, *takes_nan, *children[2]; /* by node; the last by its verdict */
    tg_node *members;                                             /* of all sets, ascending; or NULL */
    tg_node *memberships;                                         /* see membership(); ascending */
} forest;

static tg_node *at(tg_builder *b, tg_node *vector, tg_node *positions) {
    return tg_build_gather(b, vector, positions, 0, 0);
}

static tg_node *per_node(tg_onnx_call *c, const forest *f, const char *attribute, int kind) {
    tg_node *values = tg_onnx_required_values(c, attribute, kind);
    tg_require_shape(c->b, values, attribute, &f->features->type.shape);
    return values;
}

static tg_node *below_count(tg_builder *b, tg_node *indices, const char *what, tg_size count) {
    return tg_checked_integers(b, indices, what, tg_fixed_size(b, 0), count);
}

static tg_node *read_children(tg_onnx_call *c, const forest *f, const char *ids_name, const char *leaves_name) {
    tg_builder *b = c->b;
    tg_node *ids = below_count(b, per_node(c, f, ids_name, ONNX_KIND_INTS), ids_name, NULL);
    tg_node *is_inner = equals_k(b, per_node(c, f, leaves_name, ONNX_KIND_INTS), 0);
    tg_build_check(b, is_less(b, or_zero(b, is_inner, ids), tg_build_size(b, tg_dim_of(ids, 0))), ids,
                   "node {} leads to node {}, which does not exist", 0, NULL);
    return pick(b, is_inner, ids, tg_build_unary(b, TG_OP_NOT, ids));
}

/* One number for a node and a value, or -1 if no set has the value. */
static tg_node *membership(tg_builder *b, const forest *f, tg_node *nodes, tg_node *values) {
    tg_node *ranks = tg_build_search(b, f->members, values, false), *count = tg_build_size(b, tg_dim_of(f->members, 0));
    tg_node *is_member = both(b, is_less(b, ranks, count), is_equal(b, at(b, f->members, ranks), values));
    return pick(b, is_member, add(b, mul(b, nodes, count), ranks), like(b, ranks, -1));
}

/* Each set ends with a NaN. */
static void read_sets(tg_onnx_call *c, forest *f) {
    tg_builder *b = c->b;
    tg_node *listed = tg_onnx_values(c, "membership_values", ONNX_KIND_TENSOR);
    if (!listed) return;
    tg_expect_rank(b, listed, "membership_values", 1);
    tg_size count = tg_dim_of(listed, 0);
    tg_node *owners = tg_compose_true_positions(b, equals_k(b, f->modes, MEMBER));
    owners = at(b, owners, tg_compose_prefix_sums(b, is_nan(b, listed)));
    f->members = tg_compose_sort(b, unless_k(b, listed, is_nan(b, listed), INFINITY), 0, false, count).values;
    f->memberships = tg_compose_sort(b, membership(b, f, owners, listed), 0, false, count).values;
}

static forest read_forest(tg_onnx_call *c) {
    tg_builder *b = c->b;
    forest f = {.rows = input_rows(c)};
    f.features = below_count(b, tg_onnx_required_values(c, "nodes_featureids", ONNX_KIND_INTS), "nodes_featureids",
                             tg_dim_of(f.rows, 1));
    f.modes = below_count(b, per_node(c, &f, "nodes_modes", ONNX_KIND_TENSOR), "nodes_modes",
                          tg_fixed_size(b, tg_onnx_has(c, "membership_values") ? MODE_COUNT : MEMBER));
    f.splits = per_node(c, &f, "nodes_splits", ONNX_KIND_TENSOR);
    const char *takes_nan = "nodes_missing_value_tracks_true";
    if (tg_onnx_has(c, takes_nan)) f.takes_nan = tg_build_cast(b, per_node(c, &f, takes_nan, ONNX_KIND_INTS), TG_BOOL);
    f.children[false] = read_children(c, &f, "nodes_falsenodeids", "nodes_falseleafs");
    f.children[true] = read_children(c, &f, "nodes_truenodeids", "nodes_trueleafs");
    tg_onnx_attribute_proto(c, "nodes_hitrates", ONNX_KIND_TENSOR); /* only a hint */
    read_sets(c, &f);
    return f;
}

static tg_node *verdicts(tg_builder *b, const forest *f, tg_node *nodes) {
    tg_node *x = tg_build_gather(b, f->rows, at(b, f->features, nodes), 1, 1), *split = at(b, f->splits, nodes);
    tg_node *modes = at(b, f->modes, nodes), *verdict = tg_build_binary(b, TG_OP_NE, x, split);
    verdict = pick(b, equals_k(b, modes, LEQ), at_most(b, x, split), verdict);
    verdict = pick(b, equals_k(b, modes, LT), is_less(b, x, split), verdict);
    verdict = pick(b, equals_k(b, modes, GTE), at_most(b, split, x), verdict);
    verdict = pick(b, equals_k(b, modes, GT), is_less(b, split, x), verdict);
    verdict = pick(b, equals_k(b, modes, EQ), is_equal(b, x, split), verdict);
    if (f->members) {
        tg_node *sought = membership(b, f, nodes, x), *first = tg_build_search(b, f->memberships, sought, false);
        tg_node *is_listed = is_less(b, first, tg_build_search(b, f->memberships, sought, true));
        verdict = pick(b, equals_k(b, modes, MEMBER), both(b, above_k(b, sought, -1), is_listed), verdict);
    }
    return f->takes_nan ? either(b, verdict, both(b, is_nan(b, x), at(b, f->takes_nan, nodes))) : verdict;
}

static tg_nodes is_on_the_way(tg_builder *b, void *user, tg_node *const *values) {
    (void)user;
    tg_node *deepest = tg_build_reduce(b, TG_OP_REDUCE_MAX, values[PLACES], tg_all_axes(2));
    return tg_nodes_of(b, 1, (tg_node *[]){both(b, above_k(b, deepest, -1), above_k(b, values[ROUNDS_LEFT], 0))});
}

static tg_nodes descend(tg_builder *b, void *user, tg_node *const *values) {
    const forest *f = user;
    tg_node *places = values[PLACES];
    tg_node *next =
        pick(b, verdicts(b, f, places), at(b, f->children[true], places), at(b, f->children[false], places));
    return tg_nodes_of(b, 2,
                       (tg_node *[]){pick(b, below_k(b, places, 0), places, next), add_k(b, values[ROUNDS_LEFT], -1)});
}

/* As [rows, trees]. */
static tg_node *find_leaves(tg_onnx_call *c, tg_size leaf_count) {
    tg_builder *b = c->b;
    forest f = read_forest(c);
    tg_size node_count = tg_dim_of(f.features, 0);
    tg_node *roots = below_count(b, tg_onnx_required_values(c, "tree_roots", ONNX_KIND_INTS), "tree_roots", node_count);
    roots = tg_build_broadcast(b, roots, &(tg_shape){2, {tg_dim_of(f.rows, 0), tg_dim_of(roots, 0)}});
    tg_flow_loop loop = {tg_nodes_of(b, 2, (tg_node *[]){roots, tg_build_size(b, node_count)}),
                         .condition = is_on_the_way, .body = descend, .user = &f};
    tg_node *places = tg_flow_while(b, &loop).items[PLACES];
    tg_build_check(b, below_k(b, places, 0), places, "path {} goes round in a circle, through node {}", 0, NULL);
    return below_count(b, tg_build_unary(b, TG_OP_NOT, places), "the leaves", leaf_count);
}

/* A target that no leaf speaks of scores 0. */
static tg_node *tree_ensemble(tg_onnx_call *c) {
    enum { AVERAGE, SUM, MIN, MAX };
    tg_builder *b = c->b;
    tg_node *weights = tg_onnx_required_values(c, "leaf_weights", ONNX_KIND_TENSOR),
            *targets = tg_onnx_required_values(c, "leaf_targetids", ONNX_KIND_INTS);
    tg_require_shape(b, weights, "leaf_weights", &targets->type.shape);
    int64_t aggregate = tg_onnx_int(c, "aggregate_function", SUM);
    if (aggregate < AVERAGE || aggregate > MAX) tg_reject(b, "there is no aggregate_function %L", aggregate);
    tg_node *leaves = find_leaves(c, tg_dim_of(targets, 0)), *votes = tg_compose_widen(b, at(b, weights, leaves));
    tg_size rows = tg_dim_of(leaves, 0), width = tg_fixed_size(b, tg_onnx_int(c, tg_onnx_required(c, "n_targets"), 0));
    tg_shape shape = tg_checked_shape(b, 2, (tg_size[]){rows, width});
    tg_node *cells = mul(b, tg_build_iota(b, &leaves->type.shape, 0), tg_build_size(b, width));
    cells = add(b, cells, at(b, below_count(b, targets, "leaf_targetids", width), leaves));
    tg_node *scores = tg_compose_flatten(b, tg_compose_full(b, &shape, votes->type.dtype, 0));
    if (aggregate >= MIN) scores = tg_compose_scatter_rows(b, TG_REPLACE, scores, cells, votes);
    scores = tg_compose_scatter_rows(b,
                                     aggregate == MIN   ? TG_OP_MIN
                                     : aggregate == MAX ? TG_OP_MAX
                                                        : TG_OP_ADD,
                                     scores, cells, votes);
    if (aggregate == AVERAGE)
        scores = over(b, scores, tg_build_cast(b, tg_build_size(b, tg_dim_of(leaves, 1)), votes->type.dtype));
    scores = transformed(b, tg_build_reshape(b, scores, &shape), tg_onnx_int(c, "post_transform", 0));
    return tg_build_cast(b, scores, tg_onnx_input(c, 0)->type.dtype);
}

const tg_onnx_op tg_onnx_predictors_ops[] = {
    {"ai.onnx.ml.LinearClassifier", 1, TG_NUMBER, linear_classifier, 0},
    {"ai.onnx.ml.LinearRegressor", 1, TG_NUMBER, linear_regressor, 0},
    {"ai.onnx.ml.TreeEnsemble", 5, TG_FLOAT, tree_ensemble, 0},
    {0},
};
