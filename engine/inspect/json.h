/* The compiler's state as JSON, which docs/inspecting.md describes. It is a dump, and the data of the report's page. */
#ifndef TG_ENGINE_INSPECT_JSON_H
#define TG_ENGINE_INSPECT_JSON_H

#include <json-c/json.h>
#include <tengra/profile.h>

#include "codegen/snapshot.h"

/* What is known from a run. Either part may be NULL. */
typedef struct tg_run_facts {
    const int64_t *symbols;              /* by number; negative where unknown */
    const tg_profile_site *const *sites; /* every launch and call, in program order, and then NULL */
} tg_run_facts;

/* The arena owns the result. */
json_object *tg_describe_snapshot(tg_arena *arena, const tg_snapshot *snapshot, const tg_run_facts *facts);

/* These add to an object, or with a NULL key to an array. The first takes over `child`, throws if that is NULL, and
 * returns it. The second adds nothing for NULL. */
json_object *tg_json_add(tg_arena *arena, json_object *parent, const char *key, json_object *child);
void tg_json_add_text(tg_arena *arena, json_object *parent, const char *key, const char *text);

/* The text is also safe in a terminal, and within a page's script element. */
void tg_print_json(tg_text *text, json_object *json, bool is_indented);

#endif
