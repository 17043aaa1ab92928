/* Hugging Face's tokenizers, as tensors. */
#ifndef TG_ENGINE_TOKENIZER_TOKENIZER_H
#define TG_ENGINE_TOKENIZER_TOKENIZER_H

#include "ir/support/arena.h"

/* The i64 vector for a tokenizer.json, which the arena owns. Throws "PATH: ...". */
tg_tensor *tg_read_tokenizer(tg_arena *arena, const char *path);

#endif
