// BLAKE2b-256. Each part added to a hasher carries its length, so parts cannot run together.
#pragma once

#include <sodium.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct hash {
    uint8_t bytes[32];
};

struct hash_text {
    char text[65]; // lower-case hexadecimal
};

struct hasher {
    crypto_generichash_state state;
};

// The plain digest of the bytes, as `b2sum -l 256` gives it.
struct hash hash_bytes(const void *data, size_t size);
bool hash_equal(struct hash a, struct hash b);
struct hash_text hash_format(struct hash hash);
bool hash_parse(const char *text, struct hash *hash);

// `purpose` keeps hashes of different things apart.
void hasher_start(struct hasher *hasher, const char *purpose);
void hasher_add(struct hasher *hasher, const void *data, size_t size);
void hasher_add_text(struct hasher *hasher, const char *text); // NULL counts as ""
void hasher_add_integer(struct hasher *hasher, int64_t value);
void hasher_add_hash(struct hasher *hasher, struct hash hash);
struct hash hasher_finish(struct hasher *hasher);
