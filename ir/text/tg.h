/* The text form, .tg: docs/tg-format.md has the grammar. */
#ifndef TG_IR_TEXT_TG_H
#define TG_IR_TEXT_TG_H

#include "ir/compound.h"

/* Prints text that parses back to the same graph. A constant of more than `max_elements` is shown without its values,
 * and the parser then refuses it; 0 prints every value. A node is called "%" and its id. */
enum { TG_NO_VALUES = -1 };
void tg_module_print(tg_text *text, const tg_module *module, int64_t max_elements);
/* A file beside the text, for its large constants. */
typedef struct tg_constant_store {
    const char *file; /* as the text names it */
    /* Returns the name that the tensor has there, or NULL if the file cannot hold it. */
    const char *(*add)(struct tg_constant_store *self, tg_tensor *tensor);
} tg_constant_store;
/* With a store, the text always parses: it loads what is too large to show, or else spells it out. */
void tg_module_print_with(tg_text *text, const tg_module *module, int64_t max_elements, tg_constant_store *aside);
/* One node's line, without the indentation, the newline or the bodies of its regions. */
void tg_node_print(tg_text *text, const tg_node *node, int64_t max_elements);
/* What follows the regions of a node that has several results: their types, unless the regions say it all. */
void tg_node_print_results(tg_text *text, const tg_node *node);

/* What the parser needs from the layer above. The functions throw on failure, blaming b->origin. */
typedef struct tg_parse_hooks {
    /* Builds a public op, and returns its results. */
    tg_nodes (*apply)(void *user, tg_builder *b, const char *op, const tg_term *arguments, int count);
    /* Reads a constant, which the module's arena then owns. `path` is as it was written. `name` picks one of
     * the file's tensors, and may be NULL. */
    tg_tensor *(*load)(void *user, tg_builder *b, const char *path, const char *name);
    void *user;
    /* Gives a `call` its routine, if that is one of the layer above. This may be NULL. */
    void (*resolve_call)(tg_builder *b, tg_node *call);
} tg_parse_hooks;

/* Adds the text's inputs, nodes and outputs to b->region. Errors start "NAME:LINE:COLUMN: ". Without hooks it accepts
 * only primitives. */
void tg_parse(tg_builder *b, const char *name, const char *text, size_t length, const tg_parse_hooks *hooks);

/* "f32[batch, 784, ?]": each size is a number, a symbol, or "?" for a fresh symbol. Also
 * "f32[batch, ragged]" and "sparse f32[?, 3]". Errors blame b->origin. */
tg_form tg_parse_form(tg_builder *b, const char *text);

#endif
