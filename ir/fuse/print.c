#include "ir/fuse/plan.h"
#include "ir/text/tg.h"

enum { INDENT = 4, SHOWN_ELEMENTS = 8 };

static void print_node(tg_text *text, const tg_node *node, int indent) {
    tg_text_printf(text, "%*s", indent, "");
    tg_node_print(text, node, SHOWN_ELEMENTS);
}

static void print_place(tg_text *text, const tg_stage *stage, const tg_node *node) {
    if (!stage->plan) return;
    tg_place place = stage->plan->places[node->id];
    if (place.kind == TG_NOWHERE) return;
    tg_text_printf(text, " in %s %d", place.kind == TG_IN_OUTPUT ? "output" : "slot", place.index);
    const tg_node *overwritten = stage->plan->overwritten[node->id];
    if (overwritten) tg_text_printf(text, ", over %%%d", overwritten->id);
}

static void print_group(tg_text *text, const tg_stage *stage, const tg_group *group, int indent) {
    for (int i = 0; i < group->links.count; i++) {
        const char *where = group->is_attention ? "a tile of that is in registers" : "a few of those rows are in cache";
        if (i) tg_text_printf(text, "%*s# and then, while %s:\n", indent, "", where);
        print_group(text, stage, group->links.items[i], indent);
    }
    if (group->links.count) return;
    for (int i = group->members.count - 1; i >= 0; i--) {
        const tg_node *node = group->members.items[i];
        print_node(text, node, indent);
        if (stage->writers[node->id] == group) {
            tg_text_printf(text, "  # stored");
            print_place(text, stage, node);
            tg_text_printf(text, ": %s", stage->reasons[node->id]);
        }
        tg_text_printf(text, "\n");
    }
    const tg_group_store *store = &group->stores.items[0];
    if (stage->writers[store->target->id] != group)
        tg_text_printf(text, "%*s# %%%d goes to the memory of %%%d\n", indent, "", store->source->id,
                       store->target->id);
}

static void print_stage(tg_text *text, const tg_stage *stage, int indent, int *kernel_count) {
    const tg_region *region = stage->region;
    for (int id = 0; id < region->nodes.count; id++) {
        const tg_node *node = region->nodes.items[id];
        if (node->op != TG_OP_REQUIRE && !tg_node_is_resident(node)) continue;
        print_node(text, node, indent);
        tg_text_printf(text, "\n");
    }
    for (int i = 0; i < stage->steps.count; i++) {
        const tg_step *step = &stage->steps.items[i];
        if (step->group) {
            tg_text_printf(text, "%*skernel %d {\n", indent, "", (*kernel_count)++);
            print_group(text, stage, step->group, indent + INDENT);
            tg_text_printf(text, "%*s}\n", indent, "");
            continue;
        }
        print_node(text, step->node, indent);
        for (int branch = 0; branch < step->node->region_count; branch++) {
            tg_text_printf(text, " {\n");
            print_stage(text, step->branches[branch], indent + INDENT, kernel_count);
            tg_text_printf(text, "%*s}", indent, "");
        }
        tg_node_print_results(text, step->node);
        tg_text_printf(text, "\n");
    }
    for (int i = 0; i < region->outputs.count; i++) {
        const tg_region_output *output = &region->outputs.items[i];
        tg_text_printf(text, "%*soutput ", indent, "");
        if (output->name) tg_text_quote(text, output->name);
        tg_text_printf(text, "%s%%%d\n", output->name ? " " : "", output->value->id);
    }
}

void tg_stage_print(tg_text *text, const tg_stage *stage) {
    int kernel_count = 0;
    print_stage(text, stage, 0, &kernel_count);
}
