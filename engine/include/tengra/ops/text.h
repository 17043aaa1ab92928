/* Text: splitting, joining, case, Unicode, and numbers. All take ragged values, and run on the host. A string that
 * cannot be read ends the run with an error that names it. A `const char *` may be NULL, for the default. The options
 * that are not here are tg_apply()'s to give. */
#ifndef TENGRA_OPS_TEXT_H
#define TENGRA_OPS_TEXT_H

#include <tengra/apply.h>

/* The pieces between separators, as a new ragged axis. By default runs of whitespace separate. `maxsplit` may be -1.
 */
TG_API tg_value tg_string_split_at(tg_loc where, tg_graph *graph, tg_value input, const char *sep, int64_t maxsplit);
#define tg_string_split(...) tg_string_split_at(TG_HERE, __VA_ARGS__)

/* Each byte as a string, along a new ragged axis. */
TG_API tg_value tg_bytes_split_at(tg_loc where, tg_graph *graph, tg_value input);
#define tg_bytes_split(...) tg_bytes_split_at(TG_HERE, __VA_ARGS__)

/* Whether the whole of each string matches a regular expression in RE2's syntax. */
TG_API tg_value tg_regex_full_match_at(tg_loc where, tg_graph *graph, tg_value input, const char *pattern);
#define tg_regex_full_match(...) tg_regex_full_match_at(TG_HERE, __VA_ARGS__)

/* Without the ASCII whitespace at each end. */
TG_API tg_value tg_string_strip_at(tg_loc where, tg_graph *graph, tg_value input);
#define tg_string_strip(...) tg_string_strip_at(TG_HERE, __VA_ARGS__)

/* Of ASCII letters, or with the encoding "utf-8", of all. */
TG_API tg_value tg_string_lower_at(tg_loc where, tg_graph *graph, tg_value input, const char *encoding);
#define tg_string_lower(...) tg_string_lower_at(TG_HERE, __VA_ARGS__)
TG_API tg_value tg_string_upper_at(tg_loc where, tg_graph *graph, tg_value input, const char *encoding);
#define tg_string_upper(...) tg_string_upper_at(TG_HERE, __VA_ARGS__)

/* Elementwise. The inputs are scalars, or have one shape. */
TG_API tg_value tg_string_join_at(tg_loc where, tg_graph *graph, int count, const tg_value *inputs,
                                  const char *separator);
#define tg_string_join(...) tg_string_join_at(TG_HERE, __VA_ARGS__)

/* Along the axes, of which the first varies fastest. */
TG_API tg_value tg_reduce_join_at(tg_loc where, tg_graph *graph, tg_value inputs, tg_ints axis, bool keepdims,
                                  const char *separator);
#define tg_reduce_join(...) tg_reduce_join_at(TG_HERE, __VA_ARGS__)

/* The rows that have the same id, in order. */
TG_API tg_value tg_unsorted_segment_join_at(tg_loc where, tg_graph *graph, tg_value inputs, tg_value segment_ids,
                                            tg_ints num_segments, const char *separator);
#define tg_unsorted_segment_join(...) tg_unsorted_segment_join_at(TG_HERE, __VA_ARGS__)

/* The runs of each width along the last axis, joined. `pad_values` stands for what lies beyond a row's ends. */
TG_API tg_value tg_ngrams_at(tg_loc where, tg_graph *graph, tg_value data, tg_ints ngram_width, const char *separator,
                             const char *pad_values);
#define tg_ngrams(...) tg_ngrams_at(TG_HERE, __VA_ARGS__)

/* The characters, as i32 code points or as strings, along a new ragged axis. An encoding is "UTF-8", "UTF-16-BE" or the
 * like, and `errors` is "replace", "strict" or "ignore". */
TG_API tg_value tg_unicode_decode_at(tg_loc where, tg_graph *graph, tg_value input, const char *input_encoding,
                                     const char *errors);
#define tg_unicode_decode(...) tg_unicode_decode_at(TG_HERE, __VA_ARGS__)
TG_API tg_value tg_unicode_split_at(tg_loc where, tg_graph *graph, tg_value input, const char *input_encoding,
                                    const char *errors);
#define tg_unicode_split(...) tg_unicode_split_at(TG_HERE, __VA_ARGS__)

/* The same, and the i64 byte at which each begins. */
TG_API void tg_unicode_decode_with_offsets_at(tg_loc where, tg_graph *graph, tg_value input, const char *input_encoding,
                                              const char *errors, tg_value out_results[2]);
#define tg_unicode_decode_with_offsets(...) tg_unicode_decode_with_offsets_at(TG_HERE, __VA_ARGS__)
TG_API void tg_unicode_split_with_offsets_at(tg_loc where, tg_graph *graph, tg_value input, const char *input_encoding,
                                             const char *errors, tg_value out_results[2]);
#define tg_unicode_split_with_offsets(...) tg_unicode_split_with_offsets_at(TG_HERE, __VA_ARGS__)

/* Strings from the i32 code points along the last axis. */
TG_API tg_value tg_unicode_encode_at(tg_loc where, tg_graph *graph, tg_value input, const char *output_encoding,
                                     const char *errors);
#define tg_unicode_encode(...) tg_unicode_encode_at(TG_HERE, __VA_ARGS__)

/* From one encoding to another. */
TG_API tg_value tg_unicode_transcode_at(tg_loc where, tg_graph *graph, tg_value input, const char *input_encoding,
                                        const char *output_encoding, const char *errors);
#define tg_unicode_transcode(...) tg_unicode_transcode_at(TG_HERE, __VA_ARGS__)

/* Integers or floats, correctly rounded, and the same in every locale. */
TG_API tg_value tg_string_to_number_at(tg_loc where, tg_graph *graph, tg_value input, tg_dtype out_type);
#define tg_string_to_number(...) tg_string_to_number_at(TG_HERE, __VA_ARGS__)

/* As printf's %d or %f writes them. A precision of -1 is the default. */
TG_API tg_value tg_as_string_at(tg_loc where, tg_graph *graph, tg_value input, int precision);
#define tg_as_string(...) tg_as_string_at(TG_HERE, __VA_ARGS__)

/* The template, with each "{}" replaced by a value as tg_print() shows it. */
TG_API tg_value tg_string_format_at(tg_loc where, tg_graph *graph, const char *text, int count, const tg_value *inputs);
#define tg_string_format(...) tg_string_format_at(TG_HERE, __VA_ARGS__)

/* The bytes of strings of one length, as a new last axis of numbers. */
TG_API tg_value tg_decode_raw_at(tg_loc where, tg_graph *graph, tg_value input_bytes, tg_dtype out_type,
                                 bool little_endian);
#define tg_decode_raw(...) tg_decode_raw_at(TG_HERE, __VA_ARGS__)

/* In the URL-safe alphabet. */
TG_API tg_value tg_encode_base64_at(tg_loc where, tg_graph *graph, tg_value input, bool pad);
#define tg_encode_base64(...) tg_encode_base64_at(TG_HERE, __VA_ARGS__)
TG_API tg_value tg_decode_base64_at(tg_loc where, tg_graph *graph, tg_value input);
#define tg_decode_base64(...) tg_decode_base64_at(TG_HERE, __VA_ARGS__)

/* Gives `count` columns, each of its default's dtype. A default that is an empty vector makes the field required. */
TG_API void tg_decode_csv_at(tg_loc where, tg_graph *graph, tg_value records, int count,
                             const tg_value *record_defaults, const char *field_delim, tg_value *out_results);
#define tg_decode_csv(...) tg_decode_csv_at(TG_HERE, __VA_ARGS__)

#endif
