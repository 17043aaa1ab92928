/* The hashes of strings that TensorFlow uses. Their values are the same on every machine, and never change. */
#ifndef TG_RUNTIME_ROUTINES_HASHES_H
#define TG_RUNTIME_ROUTINES_HASHES_H

#include <tengra/base.h>

/* FarmHash's Fingerprint64, by Geoff Pike. */
uint64_t tg_farm_fingerprint(tg_string s);
/* MurmurHash64A, by Austin Appleby. */
uint64_t tg_murmur_hash(tg_string s, uint64_t seed);
/* SipHash-2-4, by Jean-Philippe Aumasson and Daniel Bernstein. */
uint64_t tg_sip_hash(tg_string s, uint64_t key_low, uint64_t key_high);

#endif
