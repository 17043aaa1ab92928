"""Between text and a model's token ids, with the same results as Hugging Face's `tokenizers`."""

import os
from typing import Any

from tengra._core import apply, apply_many
from tengra._scopes import init_scope


class Tokenizer:
    """A WordPiece or byte-level BPE tokenizer.json, which is read now. A traced function holds it as a constant."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        with init_scope():
            self._tables = apply("load_tokenizer", os.fsencode(path))

    def tokenize(self, input: Any, max_length: int | None = None, add_special_tokens: bool = True) -> Any:
        """Each string's int64 ids, along a new ragged axis. max_length replaces the file's, and -1 is no limit."""
        return apply("tokenize", input, self._tables, max_length, add_special_tokens)

    def tokenize_pairs(
        self, first: Any, second: Any, max_length: int | None = None, add_special_tokens: bool = True
    ) -> tuple[Any, Any]:
        """The ids and the type ids of each pair of strings. One string pairs with all of the others."""
        ids, type_ids = apply_many("tokenize_pairs", first, second, self._tables, max_length, add_special_tokens)
        return ids, type_ids

    def detokenize(self, ids: Any, skip_special_tokens: bool = True) -> Any:
        """The strings that the ids along the last axis stand for."""
        return apply("detokenize", ids, self._tables, skip_special_tokens)
