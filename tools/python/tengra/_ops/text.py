"""Splitting, joining, case, Unicode, and numbers as text. Each takes ragged tensors too."""

from collections.abc import Sequence
from typing import Any

from tengra._core import Tensor, apply, apply_many
from tengra._typing import Axes, DTypeLike, TensorLike

Text = str | bytes


def split(input: TensorLike, sep: TensorLike | None = None, maxsplit: int = -1, name: str | None = None) -> Any:
    """The pieces between separators, or between runs of whitespace, along a new ragged axis."""
    return apply("string_split", input, sep, maxsplit)


def bytes_split(input: TensorLike, name: str | None = None) -> Any:
    """Each byte as a string, along a new ragged axis."""
    return apply("bytes_split", input)


def regex_full_match(input: TensorLike, pattern: str | bytes, name: str | None = None) -> Tensor:
    """Whether the whole of each string matches a regular expression in RE2's syntax."""
    return apply("regex_full_match", input, pattern)


def strip(input: TensorLike, name: str | None = None) -> Tensor:
    """Each string without the ASCII whitespace at its ends."""
    return apply("string_strip", input)


def lower(input: TensorLike, encoding: str = "", name: str | None = None) -> Tensor:
    """With ASCII letters in lower case, or all letters if the encoding is "utf-8"."""
    return apply("string_lower", input, encoding)


def upper(input: TensorLike, encoding: str = "", name: str | None = None) -> Tensor:
    """With ASCII letters in upper case, or all letters if the encoding is "utf-8"."""
    return apply("string_upper", input, encoding)


def join(inputs: Sequence[TensorLike], separator: Text = "", name: str | None = None) -> Tensor:
    """Joins tensors of one shape, and scalars, element by element."""
    return apply("string_join", list(inputs), separator)


def reduce_join(
    inputs: TensorLike, axis: Axes | None = None, keepdims: bool = False, separator: Text = "", name: str | None = None
) -> Tensor:
    """Joins along the axes, of which the first varies fastest, or joins everything."""
    return apply("reduce_join", inputs, axis, keepdims, separator)


def unsorted_segment_join(
    inputs: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, separator: Text = "", name: str | None = None
) -> Tensor:
    """Joins the rows that have the same id, in order."""
    return apply("unsorted_segment_join", inputs, segment_ids, num_segments, separator)


def ngrams(
    data: TensorLike,
    ngram_width: int | Sequence[int],
    separator: Text = " ",
    pad_values: Text | Sequence[Text] | None = None,
    padding_width: int | None = None,
    preserve_short_sequences: bool = False,
    name: str | None = None,
) -> Tensor:
    """The runs of each width along the last axis, joined."""
    return apply("ngrams", data, ngram_width, separator, pad_values, padding_width, preserve_short_sequences)


def unicode_decode(
    input: TensorLike,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> Any:
    """The int32 code points, along a new ragged axis."""
    return apply("unicode_decode", input, input_encoding, errors, replacement_char, replace_control_characters)


def unicode_decode_with_offsets(
    input: TensorLike,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> tuple[Any, ...]:
    """The code points, and the byte at which each begins."""
    options = (input_encoding, errors, replacement_char, replace_control_characters)
    return tuple(apply_many("unicode_decode_with_offsets", input, *options))


def unicode_split(
    input: TensorLike,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    name: str | None = None,
) -> Any:
    """Each character as a string, along a new ragged axis."""
    return apply("unicode_split", input, input_encoding, errors, replacement_char)


def unicode_split_with_offsets(
    input: TensorLike,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    name: str | None = None,
) -> tuple[Any, ...]:
    """The characters, and the byte at which each begins."""
    return tuple(apply_many("unicode_split_with_offsets", input, input_encoding, errors, replacement_char))


def unicode_encode(
    input: TensorLike,
    output_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    name: str | None = None,
) -> Tensor:
    """Strings from the int32 code points along the last axis."""
    return apply("unicode_encode", input, output_encoding, errors, replacement_char)


def unicode_transcode(
    input: TensorLike,
    input_encoding: str,
    output_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> Tensor:
    """Each string in another encoding, or made valid in its own."""
    options = (errors, replacement_char, replace_control_characters)
    return apply("unicode_transcode", input, input_encoding, output_encoding, *options)


def to_number(input: TensorLike, out_type: DTypeLike = "float32", name: str | None = None) -> Tensor:
    """The number that each string spells, correctly rounded."""
    return apply("string_to_number", input, out_type)


def as_string(
    input: TensorLike,
    precision: int = -1,
    scientific: bool = False,
    shortest: bool = False,
    width: int = -1,
    fill: Text = "",
    name: str | None = None,
) -> Tensor:
    """Each element as printf's %d, %f, %e or %g writes it, with `fill` as the flag."""
    return apply("as_string", input, precision, scientific, shortest, width, fill)


def format(
    template: Text,
    inputs: TensorLike | Sequence[TensorLike],
    placeholder: Text = "{}",
    summarize: int = 3,
    name: str | None = None,
) -> Tensor:
    """The template, with a summary of one input for each placeholder."""
    return apply("string_format", template, inputs, placeholder, summarize)


def decode_raw(
    input_bytes: TensorLike,
    out_type: DTypeLike,
    little_endian: bool = True,
    fixed_length: TensorLike | None = None,
    name: str | None = None,
) -> Tensor:
    """The bytes of each string, cut or padded to any fixed length, as a new last axis of numbers."""
    return apply("decode_raw", input_bytes, out_type, little_endian, fixed_length)


def decode_csv(
    records: TensorLike,
    record_defaults: Sequence[Any],
    field_delim: Text = ",",
    use_quote_delim: bool = True,
    na_value: Text = "",
    select_cols: Sequence[int] | None = None,
    name: str | None = None,
) -> list[Tensor]:
    """One tensor for each column, of its default's dtype. An empty default, or a dtype, makes the field required."""
    return apply_many("decode_csv", records, list(record_defaults), field_delim, use_quote_delim, na_value, select_cols)


def encode_base64(input: TensorLike, pad: bool = False, name: str | None = None) -> Tensor:
    """Each string in URL-safe base64."""
    return apply("encode_base64", input, pad)


def decode_base64(input: TensorLike, name: str | None = None) -> Tensor:
    """The bytes that each string of URL-safe base64 stands for."""
    return apply("decode_base64", input)
