#include "engine/inspect/dot.h"

#include "ir/ports.h"

enum { LONGEST_LINE = 100, NOT_DRAWN = 0 };

typedef struct drawing {
    tg_text *text;
    tg_text edges; /* they come last, since one inside a cluster would pull both its ends into it */
    const tg_module *module;
    const tg_kernels *kernels;
    int vertex_count, cluster_count, kernel_count;
} drawing;

/* One region. A node that several kernels compute is drawn in each, and an edge starts at the latest. */
typedef struct scope {
    drawing *d;
    const tg_stage *stage;         /* NULL before fusion */
    int *vertices;                 /* by node id */
    const tg_variable **variables; /* likewise */
} scope;

static void print_line(tg_text *text, const char *line) {
    char shown[LONGEST_LINE + 1];
    bool is_cut = tg_escape(line, shown, sizeof shown) > LONGEST_LINE;
    for (const char *c = shown; *c; c++) {
        if (*c == '"' || *c == '\\') tg_text_append(text, "\\", 1);
        tg_text_append(text, c, 1);
        if (*c == '&') tg_text_printf(text, "amp;"); /* labels take HTML's entities */
    }
    tg_text_printf(text, "%s\\n", is_cut ? "..." : "");
}

static int open_vertex(drawing *d, const char *shape) {
    tg_text_printf(d->text, "n%d [shape=%s, label=\"", ++d->vertex_count, shape);
    return d->vertex_count;
}

static void open_cluster(drawing *d, const char *label, const char *style) {
    tg_text_printf(d->text, "subgraph cluster_%d {\nlabel=\"%s\"; %s\n", d->cluster_count++, label, style);
}

/* After fusion, no step computes a `result`, nor a reshape that is only read through. */
static void draw_edge(const scope *s, const tg_node *from, int to) {
    if (s->vertices[from->id] == NOT_DRAWN) from = tg_node_unshaped(from);
    if (s->vertices[from->id] == NOT_DRAWN && from->op == TG_OP_RESULT) from = from->in[0];
    if (s->vertices[from->id] != NOT_DRAWN) tg_text_printf(&s->d->edges, "n%d -> n%d;\n", s->vertices[from->id], to);
}

static void draw_node(const scope *s, const tg_node *node) {
    tg_text *text = s->d->text;
    tg_arena *arena = text->arena;
    const tg_variable *variable = s->variables[node->id];
    int vertex = open_vertex(s->d, node->op == TG_OP_INPUT ? "ellipse" : node->op == TG_OP_CONSTANT ? "note" : "box");
    print_line(text, tg_arena_printf(arena, "%%%d %s %s", node->id, variable ? "var" : tg_primitives[node->op].name,
                                     variable     ? tg_variable_name(variable)
                                     : node->text ? node->text
                                                  : ""));
    if (!tg_node_is(node, TG_EFFECT | TG_SEVERAL_RESULTS)) print_line(text, tg_type_string(arena, &node->type));
    const char *reason = s->stage ? s->stage->reasons[node->id] : NULL;
    if (reason) print_line(text, tg_arena_printf(arena, "stored: %s", reason));
    tg_text_printf(text, "\", tooltip=\"");
    print_line(text, node->origin.op);
    print_line(text, node->origin.place);
    tg_text_printf(text, "\"%s];\n", reason ? ", penwidth=2" : "");
    for (int i = 0; i < node->in_count; i++) draw_edge(s, node->in[i], vertex);
    s->vertices[node->id] = vertex;
}

static void draw_region(drawing *d, const tg_region *region, const tg_stage *stage, int owner_vertex);

static void draw_with_regions(const scope *s, const tg_node *node, tg_stage *const *branches) {
    draw_node(s, node);
    for (int i = 0; i < node->region_count; i++) {
        const char *role = node->op == TG_OP_WHILE ? "body" : i ? "else" : "then";
        open_cluster(s->d, tg_arena_printf(s->d->text->arena, "%s of %%%d", role, node->id), "style=dashed;");
        draw_region(s->d, node->regions[i], branches ? branches[i] : NULL, s->vertices[node->id]);
        tg_text_printf(s->d->text, "}\n");
    }
}

static void draw_group(const scope *s, const tg_group *group) {
    drawing *d = s->d;
    tg_arena *arena = d->text->arena;
    const tg_launch *launch = d->kernels ? tg_launch_of(d->kernels, group) : NULL;
    const char *number = tg_arena_printf(arena, "kernel %d", d->kernel_count++);
    open_cluster(d, launch ? tg_launch_name(arena, launch) : number,
                 "style=\"rounded,filled\"; fillcolor=\"#e3ecf8\"; color=\"#7d9cc7\";");
    for (int i = group->members.count - 1; i >= 0; i--) draw_node(s, group->members.items[i]);
    tg_text_printf(d->text, "}\n");
}

static void draw_steps(const scope *s) {
    const tg_region *region = s->stage->region;
    for (int id = 0; id < region->nodes.count; id++) {
        const tg_node *node = region->nodes.items[id];
        if (node->op == TG_OP_INPUT || node->op == TG_OP_CONSTANT) draw_node(s, node);
    }
    for (int i = 0; i < s->stage->steps.count; i++) {
        const tg_step *step = &s->stage->steps.items[i];
        if (step->group)
            draw_group(s, step->group);
        else
            draw_with_regions(s, step->node, step->branches);
    }
}

static void draw_region(drawing *d, const tg_region *region, const tg_stage *stage, int owner_vertex) {
    tg_arena *arena = d->text->arena;
    scope s = {d, stage, TG_NEW(arena, int, region->nodes.count),
               TG_NEW(arena, const tg_variable *, region->nodes.count)};
    for (int i = 0; !region->parent && i < region->inputs.count; i++)
        s.variables[region->inputs.items[i]->id] = tg_variable_at_input(d->module, i);
    if (stage) draw_steps(&s);
    for (int id = 0; !stage && id < region->nodes.count; id++) draw_with_regions(&s, region->nodes.items[id], NULL);
    for (int i = 0; owner_vertex && i < region->inputs.count; i++)
        tg_text_printf(&d->edges, "n%d -> n%d [style=dashed];\n", owner_vertex,
                       s.vertices[region->inputs.items[i]->id]);
    for (int i = 0; i < region->outputs.count; i++) {
        const tg_region_output *output = &region->outputs.items[i];
        int vertex = open_vertex(d, "ellipse");
        const tg_variable *variable = region->parent ? NULL : tg_variable_at_output(d->module, i);
        const char *name = variable       ? tg_variable_name(variable)
                           : output->name ? output->name
                                          : tg_arena_printf(arena, "%d", i);
        print_line(d->text, tg_arena_printf(arena, "%s %s", variable ? "store" : "output", name));
        tg_text_printf(d->text, "\"];\n");
        draw_edge(&s, output->value, vertex);
    }
}

void tg_print_dot(tg_text *text, const tg_snapshot *snapshot) {
    drawing d = {text, {.arena = text->arena}, snapshot->module, .kernels = snapshot->kernels};
    tg_text_printf(text, "digraph tengra {\nfontname=sans; labeljust=l;\n"
                         "node [fontname=sans, fontsize=11, style=filled, fillcolor=white];\n");
    draw_region(&d, snapshot->module->main, snapshot->stage, NOT_DRAWN);
    tg_text_printf(text, "%s}\n", tg_text_string(&d.edges));
}
