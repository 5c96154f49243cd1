#include "core/json_weight.h"

#include <string.h>

// jansson's structures on a 64-bit machine, with what malloc() adds to each.
#define OBJECT_BYTES 192 // these three beyond ELEMENT_BYTES
#define ARRAY_BYTES 96
#define STRING_BYTES 48
#define ELEMENT_BYTES 48 // a number with its place in a container, or a member's links

// `at` follows the opening quote. Returns what follows the closing one.
static const char *skip_string(const char *at, const char *end) {
    for (const char *quote; (quote = memchr(at, '"', (size_t)(end - at)));) {
        const char *escapes = quote;
        while (escapes > at && escapes[-1] == '\\')
            escapes--;
        at = quote + 1;
        if ((quote - escapes) % 2 == 0)
            return at;
    }
    return end;
}

size_t json_text_weight(const char *text, size_t size) {
    size_t weight = size + ELEMENT_BYTES;
    for (const char *at = text, *end = text + size; at < end;) {
        switch (*at++) {
        case '{':
            weight += OBJECT_BYTES + ELEMENT_BYTES;
            break;
        case '[':
            weight += ARRAY_BYTES + ELEMENT_BYTES;
            break;
        case ',':
        case ':':
            weight += ELEMENT_BYTES;
            break;
        case '"':
            weight += STRING_BYTES;
            at = skip_string(at, end);
            break;
        default:
            break;
        }
    }
    return weight;
}
