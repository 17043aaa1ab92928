/* From one text to its ids: added tokens are cut out, the rest is normalised and split into words, and the model turns
 * each word into tokens. All of it works in memory that it is given, and says so if that is too little. */
#ifndef TG_RUNTIME_ROUTINES_TOKENS_ENCODER_H
#define TG_RUNTIME_ROUTINES_TOKENS_ENCODER_H

#include "runtime/routines/tokens/tokenizer.h"

/* What BPE needs for each byte of a word. */
enum { TG_MERGING_BYTES = 32 };
enum { TG_TEXT_BUFFERS = 3, TG_PREFIX_BUFFER = 2 };

typedef struct tg_encoder {
    const tg_tokenizer *tokenizer;
    char *buffers[TG_TEXT_BUFFERS];
    int64_t buffer_bytes;
    void *merging; /* aligned to 8 bytes */
    int64_t longest_word;
    int32_t *ids;
    int64_t count, capacity;
    int64_t enough; /* no more words are wanted once there are this many ids */
    bool lacks_room;
} tg_encoder;

/* These expect UTF-8, and return whether to go on. */

bool tg_encode_text(tg_encoder *e, tg_string text);
/* Leaves the text where it is, or in one of the first two buffers. */
bool tg_normalize(tg_encoder *e, tg_string *text);
/* Splits it from that step on, and encodes each word. */
bool tg_encode_words(tg_encoder *e, int step, tg_string text);
bool tg_encode_word_pieces(tg_encoder *e, tg_string word);
bool tg_encode_byte_pairs(tg_encoder *e, tg_string word);
/* The same, without asking whether the word is known to be one token. */
bool tg_merge_bytes(tg_encoder *e, tg_string word);

static inline bool tg_run_out_of_room(tg_encoder *e) {
    e->lacks_room = true;
    return false;
}

TG_HOT bool tg_add_id(tg_encoder *e, int32_t id) {
    if (e->count == e->capacity) return tg_run_out_of_room(e);
    e->ids[e->count++] = id;
    return true;
}

/* Where the match that begins at `at` ends, for the splitters that are regular expressions. None is empty. */
int64_t tg_match_gpt2(tg_string s, int64_t at);
int64_t tg_match_llama3(tg_string s, int64_t at, int most_digits);
int64_t tg_match_cased(tg_string s, int64_t at, int most_digits, bool has_contractions);

#endif
