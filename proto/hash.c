#include "proto/hash.h"

#include <endian.h>
#include <string.h>

struct hash hash_bytes(const void *data, size_t size) {
    struct hash hash;
    crypto_generichash(hash.bytes, sizeof hash.bytes, data, size, NULL, 0);
    return hash;
}

bool hash_equal(struct hash a, struct hash b) {
    return memcmp(a.bytes, b.bytes, sizeof a.bytes) == 0;
}

struct hash_text hash_format(struct hash hash) {
    struct hash_text out;
    sodium_bin2hex(out.text, sizeof out.text, hash.bytes, sizeof hash.bytes);
    return out;
}

bool hash_parse(const char *text, struct hash *hash) {
    size_t digits = 2 * sizeof hash->bytes;
    return text && strlen(text) == digits &&
           sodium_hex2bin(hash->bytes, sizeof hash->bytes, text, digits, NULL, NULL, NULL) == 0;
}

void hasher_start(struct hasher *hasher, const char *purpose) {
    crypto_generichash_init(&hasher->state, NULL, 0, sizeof(struct hash));
    hasher_add_text(hasher, purpose);
}

void hasher_add(struct hasher *hasher, const void *data, size_t size) {
    hasher_add_integer(hasher, (int64_t)size);
    if (size)
        crypto_generichash_update(&hasher->state, data, size);
}

void hasher_add_text(struct hasher *hasher, const char *text) {
    hasher_add(hasher, text, text ? strlen(text) : 0);
}

void hasher_add_integer(struct hasher *hasher, int64_t value) {
    uint64_t little = htole64((uint64_t)value);
    crypto_generichash_update(&hasher->state, (const unsigned char *)&little, sizeof little);
}

void hasher_add_hash(struct hasher *hasher, struct hash hash) {
    hasher_add(hasher, hash.bytes, sizeof hash.bytes);
}

struct hash hasher_finish(struct hasher *hasher) {
    struct hash hash;
    crypto_generichash_final(&hasher->state, hash.bytes, sizeof hash.bytes);
    return hash;
}
