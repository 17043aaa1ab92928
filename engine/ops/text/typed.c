/* The typed C functions of the ops on text. */
#include "engine/typed.h"

static tg_value with_offsets(tg_loc where, tg_graph *graph, const char *name, int count, const tg_arg *arguments,
                             tg_value *out_offsets) {
    tg_value results[2];
    tg_graph_apply_several(where, graph, name, count, arguments, TG_COUNT(results), results);
    if (out_offsets) *out_offsets = results[1];
    return results[0];
}

tg_value tg_string_split_at(tg_loc where, tg_graph *graph, tg_value x, const char *separator, int64_t most_cuts) {
    return TG_APPLY(where, graph, "string_split", tg_give(x), tg_give_string(separator), tg_give_int(most_cuts));
}

tg_value tg_bytes_split_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "bytes_split", tg_give(x));
}

tg_value tg_regex_full_match_at(tg_loc where, tg_graph *graph, tg_value x, const char *pattern) {
    return TG_APPLY(where, graph, "regex_full_match", tg_give(x), tg_give_string(pattern));
}

tg_value tg_string_strip_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "string_strip", tg_give(x));
}

tg_value tg_string_lower_at(tg_loc where, tg_graph *graph, tg_value x, const char *encoding) {
    return TG_APPLY(where, graph, "string_lower", tg_give(x), tg_give_string(encoding));
}

tg_value tg_string_upper_at(tg_loc where, tg_graph *graph, tg_value x, const char *encoding) {
    return TG_APPLY(where, graph, "string_upper", tg_give(x), tg_give_string(encoding));
}

tg_value tg_string_join_at(tg_loc where, tg_graph *graph, int count, const tg_value *parts, const char *separator) {
    return TG_APPLY(where, graph, "string_join", tg_give_values(count, parts), tg_give_string(separator));
}

tg_value tg_reduce_join_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints axes, bool keepdims,
                           const char *separator) {
    return TG_APPLY(where, graph, "reduce_join", tg_give(x), tg_give_ints(axes), tg_give_bool(keepdims),
                    tg_give_string(separator));
}

tg_value tg_unsorted_segment_join_at(tg_loc where, tg_graph *graph, tg_value x, tg_value ids, int64_t segment_count,
                                     const char *separator) {
    return TG_APPLY(where, graph, "unsorted_segment_join", tg_give(x), tg_give(ids), tg_give_int(segment_count),
                    tg_give_string(separator));
}

tg_value tg_ngrams_at(tg_loc where, tg_graph *graph, tg_value x, tg_ints widths, const char *separator,
                      const char *pad) {
    return TG_APPLY(where, graph, "ngrams", tg_give(x), tg_give_ints(widths), tg_give_string(separator),
                    tg_give_string(pad));
}

tg_value tg_unicode_decode_at(tg_loc where, tg_graph *graph, tg_value x, const char *encoding, const char *errors) {
    return TG_APPLY(where, graph, "unicode_decode", tg_give(x), tg_give_string(encoding), tg_give_string(errors));
}

tg_value tg_unicode_split_at(tg_loc where, tg_graph *graph, tg_value x, const char *encoding, const char *errors) {
    return TG_APPLY(where, graph, "unicode_split", tg_give(x), tg_give_string(encoding), tg_give_string(errors));
}

tg_value tg_unicode_decode_with_offsets_at(tg_loc where, tg_graph *graph, tg_value x, const char *encoding,
                                           const char *errors, tg_value *out_offsets) {
    return with_offsets(where, graph, "unicode_decode_with_offsets",
                        TG_ARGS(tg_give(x), tg_give_string(encoding), tg_give_string(errors)), out_offsets);
}

tg_value tg_unicode_split_with_offsets_at(tg_loc where, tg_graph *graph, tg_value x, const char *encoding,
                                          const char *errors, tg_value *out_offsets) {
    return with_offsets(where, graph, "unicode_split_with_offsets",
                        TG_ARGS(tg_give(x), tg_give_string(encoding), tg_give_string(errors)), out_offsets);
}

tg_value tg_unicode_encode_at(tg_loc where, tg_graph *graph, tg_value x, const char *encoding, const char *errors) {
    return TG_APPLY(where, graph, "unicode_encode", tg_give(x), tg_give_string(encoding), tg_give_string(errors));
}

tg_value tg_unicode_transcode_at(tg_loc where, tg_graph *graph, tg_value x, const char *from, const char *to,
                                 const char *errors) {
    return TG_APPLY(where, graph, "unicode_transcode", tg_give(x), tg_give_string(from), tg_give_string(to),
                    tg_give_string(errors));
}

tg_value tg_string_to_number_at(tg_loc where, tg_graph *graph, tg_value x, tg_dtype dtype) {
    return TG_APPLY(where, graph, "string_to_number", tg_give(x), tg_give_dtype(dtype));
}

tg_value tg_as_string_at(tg_loc where, tg_graph *graph, tg_value x, int precision) {
    return TG_APPLY(where, graph, "as_string", tg_give(x), tg_give_int(precision));
}

tg_value tg_string_format_at(tg_loc where, tg_graph *graph, const char *text, int count, const tg_value *parts) {
    return TG_APPLY(where, graph, "string_format", tg_give_string(text), tg_give_values(count, parts));
}

tg_value tg_decode_raw_at(tg_loc where, tg_graph *graph, tg_value x, tg_dtype dtype, bool little_endian) {
    return TG_APPLY(where, graph, "decode_raw", tg_give(x), tg_give_dtype(dtype), tg_give_bool(little_endian));
}

tg_value tg_encode_base64_at(tg_loc where, tg_graph *graph, tg_value x, bool pad) {
    return TG_APPLY(where, graph, "encode_base64", tg_give(x), tg_give_bool(pad));
}

tg_value tg_decode_base64_at(tg_loc where, tg_graph *graph, tg_value x) {
    return TG_APPLY(where, graph, "decode_base64", tg_give(x));
}

void tg_decode_csv_at(tg_loc where, tg_graph *graph, tg_value records, int count, const tg_value *defaults,
                      const char *delimiter, tg_value *out_columns) {
    tg_graph_apply_several(where, graph, "decode_csv",
                           TG_ARGS(tg_give(records), tg_give_values(count, defaults), tg_give_string(delimiter)), count,
                           out_columns);
}
