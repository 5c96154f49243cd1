// A view of untrusted bytes. Reading past its end gives zeros, never other memory.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct bytes {
    const uint8_t *data;
    size_t size;
};

static inline bool bytes_slice(struct bytes whole, uint64_t offset, uint64_t size,
                               struct bytes *part) {
    if (offset > whole.size || size > whole.size - offset)
        return false;
    *part = (struct bytes){whole.data + offset, size};
    return true;
}

// The little-endian integer of `width` bytes at `offset`.
static inline uint64_t bytes_integer(struct bytes bytes, size_t offset, size_t width) {
    uint64_t value = 0;
    if (offset <= bytes.size && width <= bytes.size - offset)
        while (width--)
            value = value << 8 | bytes.data[offset + width];
    return value;
}

static inline bool bytes_start_with(struct bytes bytes, const char *prefix) {
    return bytes.size >= strlen(prefix) && memcmp(bytes.data, prefix, strlen(prefix)) == 0;
}

static inline bool bytes_equal(struct bytes bytes, const char *text) {
    return bytes.size == strlen(text) && bytes_start_with(bytes, text);
}
