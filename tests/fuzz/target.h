// Each target is linked twice: with libFuzzer, and with property.c for the ordinary test suite.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Holds in every build type, unlike assert().
#define require(condition)                                                                         \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: broken: %s\n", __FILE__, __LINE__, #condition), abort()))

// Every refusal has a kind, and words that JSON can carry.
static inline void require_explained(const struct error *error) {
    struct error copy = *error;
    utf8_repair(copy.message);
    require(error->kind != ERROR_NONE && *error->message);
    require(strcmp(copy.message, error->message) == 0);
}
