/* A first pass over all that a model can reach, so that one message lists every op that is missing, and so that a small
 * file whose functions expand to a huge graph is refused before any of it is built. */
#include <inttypes.h>
#include <string.h>

#include "engine/onnx/walk.h"

enum { OLDEST_OPSET = 6, NEWEST_OPSET = 29, MOST_EXPANSION = 250000, MOST_REBUILDS = 8, LONGEST_LIST = 1500 };

/* An older opset's other ops are as they are in the oldest that is supported. */
static const char changed_by_oldest[] =
    " Abs Add BatchNormalization Cast Ceil Clip Concat Div Dropout Elu Exp Floor GRU Gemm GlobalLpPool HardSigmoid"
    " InstanceNormalization LeakyRelu Log LpPool Max Mean Min Mul Neg PRelu Pad Reciprocal Relu Reshape Selu Sigmoid"
    " Split Sqrt Sub Sum Tanh Tile ";

static const char *domain_of(tg_wire proto, int field) {
    const char *domain = tg_wire_string(proto, field);
    return *domain ? domain : "ai.onnx";
}

static int opset_of(const tg_onnx_body *body, const char *domain) {
    const int *version = tg_map_get(&body->opsets, domain, strlen(domain));
    return version ? *version : 0;
}

static _Noreturn void refuse_opset(tg_builder *b, int64_t version) {
    tg_fail(b, TG_UNSUPPORTED, "opset %" PRId64 " is not supported: only %d to %d are", version, OLDEST_OPSET,
            NEWEST_OPSET);
}

static void read_opsets(tg_onnx_model *model, tg_onnx_body *body, tg_wire proto, int field) {
    for (tg_wire opset; tg_wire_next(&proto, field, &opset);) {
        const char *domain = domain_of(opset, ONNX_OPSET_DOMAIN);
        int64_t version = tg_wire_integer(opset, ONNX_OPSET_VERSION, 0);
        if (!strcmp(domain, "ai.onnx") && (version < 1 || version > NEWEST_OPSET)) refuse_opset(model->b, version);
        *tg_map_at(model->scratch, &body->opsets, domain, strlen(domain)) =
            tg_arena_copy(model->scratch, &(int){(int)tg_min(tg_max(version, 0), INT32_MAX)}, sizeof(int));
    }
}

static const char *function_key(tg_arena *arena, const char *domain, const char *name, const char *overload) {
    return tg_arena_printf(arena, "%s.%s%s%s", domain, name, *overload ? ":" : "", overload);
}

static const char *node_key(tg_arena *arena, tg_wire node) {
    return function_key(arena, domain_of(node, ONNX_NODE_DOMAIN), tg_wire_string(node, ONNX_NODE_OP),
                        tg_wire_string(node, ONNX_NODE_OVERLOAD));
}

static void index_callees(tg_onnx_walk *w, tg_wire proto) {
    static const tg_onnx_op *const families[] = {
#define TG_ONNX_FAMILY(name, title) tg_onnx_##name##_ops,
#include "engine/onnx/families.def"
#undef TG_ONNX_FAMILY
    };
    tg_arena *arena = w->model.scratch;
    for (int i = 0; i < TG_COUNT(families); i++)
        for (const tg_onnx_op *op = families[i]; op->name; op++) {
            const char *key = strchr(op->name, '.') ? op->name : function_key(arena, "ai.onnx", op->name, "");
            *tg_map_at(arena, &w->ops, key, strlen(key)) = (void *)op;
        }
    for (tg_wire function; tg_wire_next(&proto, ONNX_MODEL_FUNCTION, &function);) {
        const char *key =
            function_key(arena, domain_of(function, ONNX_FUNCTION_DOMAIN), tg_wire_string(function, ONNX_FUNCTION_NAME),
                         tg_wire_string(function, ONNX_FUNCTION_OVERLOAD));
        void **place = tg_map_at(arena, &w->functions, key, strlen(key));
        if (*place) tg_fail(w->model.b, TG_BAD_FILE, "function %s is defined twice", key);
        *place = tg_arena_copy(arena, &(tg_onnx_body){.proto = function}, sizeof(tg_onnx_body));
    }
}

tg_onnx_callee tg_onnx_find_callee(const tg_onnx_walk *w, const tg_onnx_body *within, tg_wire node) {
    tg_arena *arena = w->model.scratch;
    const char *key = node_key(arena, node), *domain = domain_of(node, ONNX_NODE_DOMAIN);
    tg_onnx_callee callee = {tg_map_get(&w->ops, key, strlen(key)), opset_of(within, domain), NULL};
    if (!callee.opset) callee.opset = opset_of(&w->main, domain);
    if (callee.op && callee.opset < OLDEST_OPSET &&
        strstr(changed_by_oldest, tg_arena_printf(arena, " %s ", callee.op->name)))
        callee.op = NULL;
    if (!callee.op) callee.function = tg_map_get(&w->functions, key, strlen(key));
    return callee;
}

typedef struct survey {
    tg_onnx_walk *walk;
    tg_text missing;
    tg_map listed;
    tg_wire first_missing;
    int first_opset;
    int64_t written; /* the cost of the nodes, each counted once */
} survey;

static void note_missing(survey *s, tg_wire node, int opset) {
    const char *key = node_key(s->missing.arena, node);
    void **seen = tg_map_at(s->missing.arena, &s->listed, key, strlen(key));
    if (!s->missing.length) {
        s->first_missing = node;
        s->first_opset = opset;
    }
    if (!*seen && s->missing.length < LONGEST_LIST)
        tg_text_printf(&s->missing, "%s%s", s->missing.length ? ", " : "", key);
    *seen = s;
}

static int64_t survey_nodes(survey *s, const tg_onnx_body *within, tg_wire proto, int field, int depth);

static int64_t survey_function(survey *s, tg_onnx_body *function, int depth) {
    tg_onnx_model *model = &s->walk->model;
    if (function->is_open)
        tg_fail(model->b, TG_BAD_FILE, "function '%s' calls itself",
                tg_wire_string(function->proto, ONNX_FUNCTION_NAME));
    if (function->is_surveyed) return function->cost;
    function->is_open = function->is_surveyed = true;
    read_opsets(model, function, function->proto, ONNX_FUNCTION_OPSET);
    s->written += tg_onnx_cost(function->proto);
    function->cost =
        tg_onnx_cost(function->proto) + survey_nodes(s, function, function->proto, ONNX_FUNCTION_NODE, depth);
    function->is_open = false;
    return function->cost;
}

/* Gives their cost, with functions expanded. */
static int64_t survey_nodes(survey *s, const tg_onnx_body *within, tg_wire proto, int field, int depth) {
    tg_builder *b = s->walk->model.b;
    if (depth > TG_ONNX_MOST_NESTING)
        tg_fail(b, TG_UNSUPPORTED, "subgraphs and functions nest more than %d deep", TG_ONNX_MOST_NESTING);
    int64_t cost = 0;
    for (tg_wire node; tg_wire_next(&proto, field, &node);) {
        tg_onnx_callee callee = tg_onnx_find_callee(s->walk, within, node);
        if (!callee.op && !callee.function) note_missing(s, node, callee.opset);
        s->written += tg_onnx_cost(node);
        cost += tg_onnx_cost(node) + (callee.function ? survey_function(s, callee.function, depth + 1) : 0);
        for (tg_wire attribute; tg_wire_next(&node, ONNX_NODE_ATTRIBUTE, &attribute);) {
            tg_wire subgraph = tg_wire_message(attribute, ONNX_ATTRIBUTE_GRAPH);
            if (subgraph.next) cost += survey_nodes(s, within, subgraph, ONNX_GRAPH_NODE, depth + 1);
        }
        if (cost > s->written + MOST_EXPANSION)
            tg_fail(b, TG_UNSUPPORTED, "its functions expand beyond the limit of about %d nodes", MOST_EXPANSION);
    }
    return cost;
}

void tg_onnx_survey(tg_onnx_walk *w, tg_wire model) {
    tg_builder *b = w->model.b;
    w->main.proto = tg_wire_message(model, ONNX_MODEL_GRAPH);
    if (!w->main.proto.next) tg_fail(b, TG_BAD_FILE, "truncated, damaged or not an ONNX model: it has no graph");
    read_opsets(&w->model, &w->main, model, ONNX_MODEL_OPSET);
    if (!w->main.opsets.count) tg_fail(b, TG_BAD_FILE, "truncated, damaged or not an ONNX model: it names no opset");
    index_callees(w, model);
    survey s = {.walk = w, .missing = {.arena = w->model.scratch}};
    w->budget = MOST_EXPANSION / 4 + MOST_REBUILDS * survey_nodes(&s, &w->main, w->main.proto, ONNX_GRAPH_NODE, 0);
    if (!s.missing.length) return;
    tg_onnx_blame(&w->model, "node", tg_onnx_node_name(s.first_missing));
    int opset = opset_of(&w->main, "ai.onnx");
    if (opset && opset < OLDEST_OPSET) refuse_opset(b, opset);
    tg_fail(b, TG_UNSUPPORTED, "unsupported ops (opset %d): %s", opset ? opset : s.first_opset,
            tg_text_string(&s.missing));
}
