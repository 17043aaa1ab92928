/* A tokenizer is a plain i64 vector, so that it can be a constant of a stored program: a header, and then tables that
 * are searched where they lie. engine/tokenizer/ makes it. A model file can put anything there, so every position
 * that is read from it is tested before use. */
#ifndef TG_RUNTIME_ROUTINES_TOKENS_TOKENIZER_H
#define TG_RUNTIME_ROUTINES_TOKENS_TOKENIZER_H

#include "runtime/routines/strings.h"

/* The format changes with the layout. */
enum { TG_TOKENIZER_FORMAT = 0x316B6F74, TG_MOST_STEPS = 16, TG_NO_ID = -1, TG_ID_BITS = 21, TG_RANK_BITS = 22 };

typedef enum tg_normalizer {
    TG_CLEAN,
    TG_SPACE_CHINESE,
    TG_DECOMPOSE,
    TG_DECOMPOSE_COMPATIBLY,
    TG_ORDER_MARKS,
    TG_COMPOSE,
    TG_DROP_NONSPACING,
    TG_DROP_MARKS,
    TG_LOWER_CASE,
    TG_STRIP_LEFT,
    TG_STRIP_RIGHT,
    TG_NORMALIZER_COUNT
} tg_normalizer;

/* Each cuts the pieces that the one before it gives. */
typedef enum tg_splitter {
    TG_AT_SPACES,
    TG_AS_BERT,
    TG_WORDS_AND_SYMBOLS,
    TG_EACH_DIGIT,
    TG_DIGIT_RUNS,
    TG_EACH_PUNCTUATION,
    TG_PUNCTUATION_RUNS,
    TG_AS_GPT2,
    TG_AS_LLAMA3,
    TG_AS_QWEN2,
    TG_AS_GPT4O,
    TG_AS_TEKKEN,
    TG_ADD_PREFIX_SPACE, /* which cuts nothing */
    TG_SPLITTER_COUNT
} tg_splitter;

typedef struct tg_steps {
    int32_t count, kinds[TG_MOST_STEPS];
} tg_steps;

typedef enum tg_truncation { TG_LONGEST_FIRST, TG_ONLY_FIRST, TG_ONLY_SECOND } tg_truncation;

typedef struct tg_tokenizer_settings {
    int32_t format;
    tg_steps normalizers, splitters;
    int32_t is_byte_level; /* BPE, and otherwise WordPiece */
    int32_t unknown_id, fuses_unknown;
    int32_t continuation;    /* WordPiece: the node of TG_WORDS that its prefix leads to */
    int32_t most_characters; /* WordPiece: in a word */
    int32_t max_length;      /* or negative */
    int32_t truncation, truncates_left;
} tg_tokenizer_settings;

typedef enum tg_tokenizer_table {
    TG_WORDS,            /* tg_trie_node, to ids. For BPE, just the words that come out as one token. */
    TG_RAW_ADDED,        /* tg_trie_node, to an id above TG_ADDED_FLAG_BITS flags */
    TG_NORMALIZED_ADDED, /* the same */
    TG_BYTE_IDS,         /* int32_t, by byte */
    TG_MERGES,           /* uint64_t slots, a power of two: 0, or tg_merge_key() plus 1 + the rank */
    TG_MERGED_IDS,       /* int32_t, by rank */
    TG_SINGLE_TEMPLATE,  /* tg_template_item */
    TG_PAIR_TEMPLATE,
    TG_SPELLINGS, /* tg_spelling, by id, and one more */
    TG_SPELLED_BYTES,
    TG_TOKENIZER_TABLE_COUNT
} tg_tokenizer_table;

/* The tables follow in order, each at a multiple of 8 bytes. */
typedef struct tg_tokenizer_header {
    tg_tokenizer_settings settings;
    int64_t size_bytes[TG_TOKENIZER_TABLE_COUNT];
} tg_tokenizer_header;

/* A double-array trie, whose root is node 0: a byte leads to node `base + byte`, if that one has this `parent`. */
typedef struct tg_trie_node {
    int32_t base, parent;
    int32_t value; /* negative if no key ends here */
} tg_trie_node;

enum { TG_STRIPS_LEFT = 1, TG_STRIPS_RIGHT = 2, TG_IS_SINGLE_WORD = 4, TG_ADDED_FLAG_BITS = 3 };

enum { TG_FIRST_TEXT = -1, TG_SECOND_TEXT = -2 };
typedef struct tg_template_item {
    int32_t id; /* of a special token, or one of the above */
    int32_t type_id;
} tg_template_item;

/* How a token is decoded: from `start` to `later` if it comes first, and otherwise from there to the next's `start`. */
typedef struct tg_spelling {
    int32_t start, later, flags;
} tg_spelling;
enum { TG_IS_TOKEN = 1, TG_IS_SPECIAL = 2, TG_ALWAYS_AS_FIRST = 4, TG_IS_PART_OF_CHARACTER = 8 };

/* The integers of the tokenize routine. A max_length of 0 is the tokenizer's own, and a negative one is none. */
enum { TG_MAX_LENGTH, TG_ADDS_SPECIAL_TOKENS, TG_TOKENIZE_OPTION_COUNT };

/* ---- Reading one ---- */

/* The runtime of a compiled library is built for size, and would call these small functions. */
#define TG_HOT static inline __attribute__((always_inline))

typedef struct tg_token_table {
    const void *items;
    int64_t size_bytes;
} tg_token_table;
#define TG_ITEMS_IN(table, type) ((int64_t)((uint64_t)(table).size_bytes / sizeof(type)))

typedef struct tg_tokenizer {
    tg_tokenizer_settings settings;
    tg_token_table tables[TG_TOKENIZER_TABLE_COUNT];
} tg_tokenizer;

/* Fails the call unless the steps are known and the tables lie within the vector. It reads only the header. */
bool tg_open_tokenizer(tg_routine_call *call, const tg_view *vector, tg_tokenizer *out_tokenizer);
/* The part of that which a task can repeat. */
bool tg_find_tokenizer_tables(const tg_view *vector, tg_token_table *out_tables);

/* The node that the byte leads to from one of the trie's, or -1. */
TG_HOT int64_t tg_trie_child(tg_token_table trie, int64_t node, char byte) {
    const tg_trie_node *nodes = trie.items;
    uint64_t child = (uint32_t)nodes[node].base + (uint32_t)(uint8_t)byte;
    return (child + 1) * sizeof *nodes <= (uint64_t)trie.size_bytes && nodes[child].parent == node ? (int64_t)child
                                                                                                   : -1;
}

/* The value of the longest key that leads on from `node` along the text at `*at`, and moves past it. Or negative. */
TG_HOT int32_t tg_take_longest(tg_token_table trie, int64_t node, tg_string s, int64_t *at) {
    const tg_trie_node *nodes = trie.items;
    int32_t value = TG_NO_ID;
    int64_t end = *at;
    for (int64_t next = end; next < s.length;) {
        node = tg_trie_child(trie, node, s.data[next++]);
        if (node < 0) break;
        end = nodes[node].value < 0 ? end : next;
        value = nodes[node].value < 0 ? value : nodes[node].value;
    }
    *at = end;
    return value;
}

static inline uint64_t tg_merge_key(int32_t left, int32_t right) {
    return ((uint64_t)left << TG_ID_BITS | (uint64_t)right) << TG_RANK_BITS;
}

/* The slot that has the key, or else the empty one where it belongs; or -1 if there is neither. */
TG_HOT int64_t tg_find_merge(tg_token_table merges, uint64_t key) {
    const uint64_t *slots = merges.items, hash = (key >> TG_RANK_BITS) * UINT64_C(0x9E3779B97F4A7C15) >> 40;
    int64_t count = TG_ITEMS_IN(merges, uint64_t);
    for (int64_t probe = 0; probe < count; probe++) {
        int64_t at = ((int64_t)hash + probe) & (count - 1);
        if (!slots[at] || !((slots[at] ^ key) >> TG_RANK_BITS)) return at;
    }
    return -1;
}

#endif
