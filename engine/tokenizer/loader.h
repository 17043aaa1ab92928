/* Turning Hugging Face's tokenizer.json into the vector that runtime/routines/tokens/ reads. Whatever could change the
 * ids and is not implemented is refused by name, and so is any field that is not known. Everything here throws. */
#ifndef TG_ENGINE_TOKENIZER_LOADER_H
#define TG_ENGINE_TOKENIZER_LOADER_H

#include <json-c/json.h>

#include "ir/support/map.h"
#include "ir/support/text.h"
#include "runtime/routines/tokens/encoder.h"

typedef struct tg_vocabulary_entry {
    tg_string text; /* as the file has it, or for an added token, as it is matched */
    int32_t id;
    bool is_special;
} tg_vocabulary_entry;

typedef struct tg_tokenizer_loader {
    tg_arena *arena;
    const char *path;
    tg_tokenizer made; /* so far. The routines' own code runs on it, to normalise and to merge. */
    bool splits_into_bytes;
    tg_map entries_by_text;
    TG_LIST(tg_vocabulary_entry *) entries; /* the model's, and then the added ones */
} tg_tokenizer_loader;

/* ---- fields.c ---- */

/* A JSON value, which is NULL if it is null or missing, and the way to it, as "model.vocab". */
typedef struct tg_field {
    tg_tokenizer_loader *loader;
    json_object *json;
    const char *name;
} tg_field;

/* "PATH: NAME message", for a file that is damaged, and for one that is sound but beyond us. */
_Noreturn void tg_field_fail(tg_field f, const char *format, ...) TG_PRINTF(2);
_Noreturn void tg_field_refuse(tg_field f, const char *format, ...) TG_PRINTF(2);

void tg_field_expect(tg_field f, json_type type);
/* An object with no members but these, as "type|prefix". */
void tg_field_expect_only(tg_field f, const char *keys);
tg_field tg_field_member(tg_field object, const char *key);
int tg_field_count(tg_field list);
tg_field tg_field_item(tg_field list, int position);
tg_string tg_field_string(tg_field f);
int32_t tg_field_natural(tg_field f, int32_t highest);
static inline int32_t tg_field_id(tg_field f) { return tg_field_natural(f, (1 << TG_ID_BITS) - 1); }
/* Its position among the choices, as "Left|Right". */
int tg_field_choice(tg_field f, const char *choices);
/* A member that may be left out. */
bool tg_field_flag(tg_field object, const char *key, bool fallback);

/* ---- trie.c ---- */

typedef struct tg_trie_key {
    tg_string text;
    int32_t value;
    int32_t rank; /* of equal keys, the lowest counts */
} tg_trie_key;
typedef TG_LIST(tg_trie_key) tg_trie_keys;

/* Sorts the keys. */
tg_token_table tg_build_trie(tg_arena *arena, tg_trie_keys keys);

/* ---- The parts of the file, in the order in which they must be read ---- */

void tg_read_normalizer(tg_field f);
void tg_read_pre_tokenizer(tg_field f);
void tg_read_tokenizer_model(tg_field f);
void tg_read_added_tokens(tg_field list);
void tg_read_post_processor(tg_field f);
void tg_read_decoder(tg_field f);

/* Adds one, or replaces that with the same text. */
tg_vocabulary_entry *tg_add_vocabulary_entry(tg_tokenizer_loader *l, tg_string text, int32_t id);
/* NULL if there is none. */
const tg_vocabulary_entry *tg_find_vocabulary_entry(const tg_tokenizer_loader *l, tg_string text);
/* The bytes that a byte-level token stands for. False if it has a character that stands for none. */
bool tg_bytes_of_token(tg_arena *arena, tg_string token, tg_string *out_bytes);

#endif
