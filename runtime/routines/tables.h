/* A hash table that is a plain i64 vector, so that it can be a constant of a stored program. It holds no address.
 *
 *   the header; the slots; where each key's bytes end, after a 0; the bytes of all keys
 *
 * A slot is 0, or has the upper half of a key's hash above 1 + the key's position. Collisions go to the next slot. */
#ifndef TG_RUNTIME_ROUTINES_TABLES_H
#define TG_RUNTIME_ROUTINES_TABLES_H

enum {
    TG_TABLE_DISTINCT_KEYS,
    TG_TABLE_KEYS,  /* with repeats */
    TG_TABLE_SLOTS, /* a power of two */
    TG_TABLE_HAS_STRINGS,
    TG_TABLE_HEADER_WORDS
};

#endif
