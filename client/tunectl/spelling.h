// The known word that a mistyped one is nearest to.
#pragma once

#include <stddef.h>

// Set `word` and zero the rest.
struct spelling {
    const char *word;
    const char *nearest; // NULL while none is near enough
    size_t distance;
};

void spelling_consider(struct spelling *spelling, const char *known);
