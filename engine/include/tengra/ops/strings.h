/* Strings, and lookup tables. Ops that only move elements take strings too, as do tg_add(), which joins them, the
 * comparisons, sorts and searches, which go by bytes, and tg_unique(). All here take ragged values. */
#ifndef TENGRA_OPS_STRINGS_H
#define TENGRA_OPS_STRINGS_H

#include <tengra/apply.h>

/* A constant. For several, give tg_constant() what tg_tensor_create_strings() makes. */
TG_API tg_value tg_string_scalar_at(tg_loc where, tg_graph *graph, const char *text);
#define tg_string_scalar(...) tg_string_scalar_at(TG_HERE, __VA_ARGS__)

/* In bytes, as i32. */
TG_API tg_value tg_string_length_at(tg_loc where, tg_graph *graph, tg_value input);
#define tg_string_length(...) tg_string_length_at(TG_HERE, __VA_ARGS__)

/* Up to `len` bytes from `pos`, which must be within the string, and counts from its end if it is negative. */
TG_API tg_value tg_substr_at(tg_loc where, tg_graph *graph, tg_value input, tg_value pos, tg_value len);
#define tg_substr(...) tg_substr_at(TG_HERE, __VA_ARGS__)

/* A hash modulo `num_buckets`, as i64: MurmurHash64A, FarmHash's Fingerprint64, and SipHash-2-4 with a key of two
 * words. */
TG_API tg_value tg_string_to_hash_bucket_at(tg_loc where, tg_graph *graph, tg_value input, int64_t num_buckets);
TG_API tg_value tg_string_to_hash_bucket_fast_at(tg_loc where, tg_graph *graph, tg_value input, int64_t num_buckets);
TG_API tg_value tg_string_to_hash_bucket_strong_at(tg_loc where, tg_graph *graph, tg_value input, int64_t num_buckets,
                                                   tg_ints key);
#define tg_string_to_hash_bucket(...) tg_string_to_hash_bucket_at(TG_HERE, __VA_ARGS__)
#define tg_string_to_hash_bucket_fast(...) tg_string_to_hash_bucket_fast_at(TG_HERE, __VA_ARGS__)
#define tg_string_to_hash_bucket_strong(...) tg_string_to_hash_bucket_strong_at(TG_HERE, __VA_ARGS__)

/* A hash table of a vector of strings or integers. If that is a constant, so is the table. */
TG_API tg_value tg_lookup_table_at(tg_loc where, tg_graph *graph, tg_value keys);
#define tg_lookup_table(...) tg_lookup_table_at(TG_HERE, __VA_ARGS__)

/* How many distinct keys it has, as i64. */
TG_API tg_value tg_lookup_table_size_at(tg_loc where, tg_graph *graph, tg_value table);
#define tg_lookup_table_size(...) tg_lookup_table_size_at(TG_HERE, __VA_ARGS__)

/* For each key, the element of `values` at its first position among the table's, or else the default. */
TG_API tg_value tg_lookup_at(tg_loc where, tg_graph *graph, tg_value keys, tg_value table, tg_value values,
                             tg_value default_value);
#define tg_lookup(...) tg_lookup_at(TG_HERE, __VA_ARGS__)

/* That position itself, as i64. Another key is hashed to one of `num_oov_buckets` ids after the table's, or gives -1.
 */
TG_API tg_value tg_lookup_ids_at(tg_loc where, tg_graph *graph, tg_value keys, tg_value table, int64_t num_oov_buckets);
#define tg_lookup_ids(...) tg_lookup_ids_at(TG_HERE, __VA_ARGS__)

#endif
