/* Every number here is fixed by the algorithm that it is in. All targets are little-endian. */
#include "runtime/routines/hashes.h"

#include "runtime/routines/strings.h"

static uint64_t load64(const char *bytes) {
    uint64_t word;
    __builtin_memcpy(&word, bytes, sizeof word);
    return word;
}

static uint64_t load32(const char *bytes) {
    uint32_t word;
    __builtin_memcpy(&word, bytes, sizeof word);
    return word;
}

/* The bytes after the last whole word. */
static uint64_t load_rest(tg_string s) {
    uint64_t word = 0;
    for (int64_t i = s.length; i % 8; i--) word = word << 8 | (uint8_t)s.data[i - 1];
    return word;
}

static uint64_t rotate_right(uint64_t x, int bits) { return x >> bits | x << (64 - bits); }
static uint64_t fold(uint64_t x) { return x ^ x >> 47; }

/* ---- FarmHash ---- */

static const uint64_t k0 = 0xc3a5c85c97cb3127, k1 = 0xb492b66fbe98f273, k2 = 0x9ae16a3b2f90404f;

static uint64_t mix(uint64_t u, uint64_t v, uint64_t factor) {
    return fold((v ^ fold((u ^ v) * factor)) * factor) * factor;
}

static uint64_t farm_up_to_16(const char *s, uint64_t n) {
    uint64_t factor = k2 + 2 * n;
    if (n >= 8) {
        uint64_t a = load64(s) + k2, b = load64(s + n - 8);
        return mix(rotate_right(b, 37) * factor + a, (rotate_right(a, 25) + b) * factor, factor);
    }
    if (n >= 4) return mix(n + (load32(s) << 3), load32(s + n - 4), factor);
    if (n == 0) return k2;
    const uint8_t *bytes = (const uint8_t *)s;
    uint64_t y = bytes[0] + ((uint64_t)bytes[n / 2] << 8), z = n + ((uint64_t)bytes[n - 1] << 2);
    return fold((y * k2) ^ (z * k0)) * k2;
}

static uint64_t farm_up_to_64(const char *s, uint64_t n) {
    uint64_t factor = k2 + 2 * n, a = load64(s) * (n <= 32 ? k1 : k2), b = load64(s + 8);
    uint64_t c = load64(s + n - 8) * factor, d = load64(s + n - 16) * k2;
    uint64_t y = rotate_right(a + b, 43) + rotate_right(c, 30) + d;
    uint64_t z = mix(y, a + rotate_right(b + k2, 18) + c, factor);
    if (n <= 32) return z;
    uint64_t e = load64(s + 16) * factor, f = load64(s + 24);
    uint64_t g = (y + load64(s + n - 32)) * factor, h = (z + load64(s + n - 24)) * factor;
    return mix(rotate_right(e + f, 43) + rotate_right(g, 30) + h, e + rotate_right(f + a, 18) + g, factor);
}

typedef struct pair {
    uint64_t first, second;
} pair;

typedef struct farm_state {
    uint64_t x, y, z;
    pair v, w;
} farm_state;

static pair absorb_32(const char *s, uint64_t a, uint64_t b) {
    uint64_t last = load64(s + 24), early = a + load64(s), all = early + load64(s + 8) + load64(s + 16);
    return (pair){all + last, rotate_right(b + early + last, 21) + rotate_right(all, 44) + early};
}

static farm_state absorb_64(farm_state f, const char *s, uint64_t factor, uint64_t weight) {
    uint64_t x = (rotate_right(f.x + f.y + f.v.first + load64(s + 8), 37) * factor) ^ (f.w.second * weight);
    uint64_t y = rotate_right(f.y + f.v.second + load64(s + 48), 42) * factor + f.v.first * weight + load64(s + 40);
    uint64_t z = rotate_right(f.z + f.w.first, 33) * factor;
    return (farm_state){z, y, x, absorb_32(s, f.v.second * factor, x + f.w.first),
                        absorb_32(s + 32, z + f.w.second, y + load64(s + 16))};
}

static uint64_t farm_long(const char *s, uint64_t n) {
    const uint64_t seed = 81, y = seed * k1 + 113;
    farm_state f = {.x = seed * k2 + load64(s), .y = y, .z = fold(y * k2 + 113) * k2};
    for (uint64_t at = 0; at + 64 < n; at += 64) f = absorb_64(f, s + at, k1, 1);
    uint64_t factor = k1 + 2 * (f.z & 0xff);
    f.w.first += (n - 1) % 64;
    f.v.first += f.w.first;
    f.w.first += f.v.first;
    f = absorb_64(f, s + n - 64, factor, 9);
    return mix(mix(f.v.first, f.w.first, factor) + fold(f.y) * k0 + f.z, mix(f.v.second, f.w.second, factor) + f.x,
               factor);
}

uint64_t tg_farm_fingerprint(tg_string s) {
    uint64_t n = (uint64_t)s.length;
    return n <= 16 ? farm_up_to_16(s.data, n) : n <= 64 ? farm_up_to_64(s.data, n) : farm_long(s.data, n);
}

/* ---- MurmurHash ---- */

uint64_t tg_murmur_hash(tg_string s, uint64_t seed) {
    const uint64_t factor = 0xc6a4a7935bd1e995;
    uint64_t hash = seed ^ ((uint64_t)s.length * factor);
    for (int64_t at = 0; at + 8 <= s.length; at += 8)
        hash = (hash ^ (fold(load64(s.data + at) * factor) * factor)) * factor;
    if (s.length % 8) hash = (hash ^ load_rest(s)) * factor;
    return fold(fold(hash) * factor);
}

/* ---- SipHash ---- */

static void sip_half_round(uint64_t *a, uint64_t *b, uint64_t *c, uint64_t *d, int left_b, int left_d) {
    *a += *b;
    *c += *d;
    *b = rotate_right(*b, 64 - left_b) ^ *a;
    *d = rotate_right(*d, 64 - left_d) ^ *c;
    *a = rotate_right(*a, 32);
}

static void sip_rounds(uint64_t v[4], int count) {
    for (int i = 0; i < count; i++) {
        sip_half_round(&v[0], &v[1], &v[2], &v[3], 13, 16);
        sip_half_round(&v[2], &v[1], &v[0], &v[3], 17, 21);
    }
}

static void sip_absorb(uint64_t v[4], uint64_t word) {
    v[3] ^= word;
    sip_rounds(v, 2);
    v[0] ^= word;
}

uint64_t tg_sip_hash(tg_string s, uint64_t key_low, uint64_t key_high) {
    uint64_t v[4] = {key_low ^ 0x736f6d6570736575, key_high ^ 0x646f72616e646f6d, key_low ^ 0x6c7967656e657261,
                     key_high ^ 0x7465646279746573};
    for (int64_t at = 0; at + 8 <= s.length; at += 8) sip_absorb(v, load64(s.data + at));
    sip_absorb(v, load_rest(s) | (uint64_t)s.length << 56);
    v[2] ^= 0xff;
    sip_rounds(v, 4);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}

/* ---- Buckets ---- */

typedef uint64_t keyed_hash(tg_string s, const int64_t *key);

typedef struct bucketing {
    const tg_routine_call *call;
    keyed_hash *hash;
} bucketing;

static void fill_buckets(const void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const bucketing *job = argument;
    const tg_routine_call *call = job->call;
    int64_t *buckets = call->outputs->data, step = tg_step_of(call->inputs);
    uint64_t count = (uint64_t)call->integers[0];
    for (int64_t i = begin; i < end; i++)
        buckets[i] = (int64_t)(job->hash(tg_strings_of(call->inputs)[i * step], call->integers + 1) % count);
}

static bool hash_into_buckets(tg_routine_call *call, keyed_hash *hash) {
    return call->parallel(call, fill_buckets, &(bucketing){call, hash}, call->outputs->count,
                          2 * tg_string_cycles(call->inputs), 0);
}

static uint64_t plain(tg_string s, const int64_t *key) { return (void)key, tg_murmur_hash(s, 0xdecafcaffe); }
static uint64_t fast(tg_string s, const int64_t *key) { return (void)key, tg_farm_fingerprint(s); }
static uint64_t strong(tg_string s, const int64_t *key) { return tg_sip_hash(s, (uint64_t)key[0], (uint64_t)key[1]); }

bool tg_routine_hash_bucket(tg_routine_call *call) { return hash_into_buckets(call, plain); }
bool tg_routine_hash_bucket_fast(tg_routine_call *call) { return hash_into_buckets(call, fast); }
bool tg_routine_hash_bucket_strong(tg_routine_call *call) { return hash_into_buckets(call, strong); }
