/* Names in nested scopes, and the places that they get in a kernel's registers and state spaces. */
#include <ctype.h>

#include "tests/cuda_standin/parser.h"

static int *bucket_of(parser *p, const char *name, size_t length) {
    uint32_t hash = 0;
    for (size_t k = 0; k < length; k++) hash = hash * 31 + (uint8_t)name[k];
    return &p->buckets[hash % BUCKETS];
}

symbol *declare(parser *p, const char *name, symbol_kind kind) {
    int *bucket = bucket_of(p, name, strlen(name));
    symbol *s = APPEND(p->symbols, p->symbol_count);
    *s = (symbol){.name = name, .kind = kind, .shadowed = *bucket};
    *bucket = p->symbol_count;
    return s;
}

static symbol *look_up_prefix(parser *p, const char *name, size_t length, bool numbered) {
    for (int number = *bucket_of(p, name, length); number; number = p->symbols[number - 1].shadowed) {
        symbol *s = &p->symbols[number - 1];
        if ((s->count > 0) == numbered && !strncmp(s->name, name, length) && !s->name[length]) return s;
    }
    return NULL;
}

symbol *look_up(parser *p, const char *name) { return look_up_prefix(p, name, strlen(name), false); }

void close_scope(parser *p, int symbol_count) {
    while (p->symbol_count > symbol_count) {
        symbol *s = &p->symbols[--p->symbol_count];
        *bucket_of(p, s->name, strlen(s->name)) = s->shadowed;
        free(s->places);
    }
}

uint32_t new_register(parser *p, int bits) {
    kernel *k = p->kernel;
    uint32_t at = k->register_bytes, bytes = WARP * (bits == 64 ? 8 : 4);
    k->register_bytes += bytes;
    if (k->register_bytes > p->register_capacity) {
        p->register_capacity = 2 * (size_t)k->register_bytes;
        k->fresh_registers = required(realloc(k->fresh_registers, p->register_capacity));
    }
    memset(k->fresh_registers + at, POISON, bytes);
    return at;
}

static uint32_t *special_place(parser *p, const char *name) {
    static const char *const names[SPECIAL_COUNT] = {"%tid.x",    "%tid.y",    "%tid.z",   "%ntid.x",  "%ntid.y",
                                                     "%ntid.z",   "%ctaid.x",  "%ctaid.y", "%ctaid.z", "%nctaid.x",
                                                     "%nctaid.y", "%nctaid.z", "%laneid",  "%warpid"};
    for (int s = 0; s < SPECIAL_COUNT; s++)
        if (same(name, names[s])) return &p->kernel->specials[s];
    return NULL;
}

uint32_t find_register(parser *p, const char *name, int *out_bits) {
    size_t stem = strlen(name);
    while (stem && isdigit((unsigned char)name[stem - 1])) stem--;
    symbol *s = look_up(p, name);
    uint64_t number = s ? 0 : strtoull(name + stem, NULL, 10);
    if (!s && name[stem]) s = look_up_prefix(p, name, stem, true);
    if (s && (s->kind != REGISTER || (number && number >= s->count))) return 0;
    uint32_t *place = s ? &s->places[number] : special_place(p, name);
    if (!place) return 0;
    *out_bits = s ? s->bits : 32;
    if (!*place) *place = new_register(p, *out_bits);
    return *place;
}

uint32_t constant_register(parser *p, uint64_t value, int bits) {
    bool wide = bits == 64;
    __typeof__(*p->constants) *cached =
        &p->constants[((value + wide) * UINT64_C(0x9e3779b97f4a7c15) >> 40) % CACHED_CONSTANTS];
    if (cached->at && cached->value == value && cached->wide == wide) return cached->at;
    uint32_t at = new_register(p, bits);
    void *lanes_of = p->kernel->fresh_registers + at;
    for (int lane = 0; lane < WARP; lane++) {
        if (wide)
            ((uint64_t *)lanes_of)[lane] = value;
        else
            ((uint32_t *)lanes_of)[lane] = (uint32_t)value;
    }
    cached->value = value;
    cached->wide = wide;
    return cached->at = at;
}

uint32_t reserve(uint32_t *used, const symbol *variable) {
    uint32_t offset = (*used + variable->alignment - 1) / variable->alignment * variable->alignment;
    *used = offset + variable->bytes;
    return offset;
}

uint64_t address_of(parser *p, symbol *variable) {
    if (variable->space != SHARED || variable->placed) return variable->value;
    variable->placed = true;
    if (!variable->bytes) return variable->value = p->kernel->dynamic_shared_start;
    uint32_t *used = &p->kernel->shared_bytes;
    *used += variable->bytes;
    *used += -*used % variable->alignment;
    variable->value = SHARED_END - *used;
    if (p->kernel->shared_bytes > DEFAULT_SHARED_BYTES)
        reject(p, "%s has too much static shared memory", p->kernel->name);
    return variable->value;
}
