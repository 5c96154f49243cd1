// The paths that a confinement takes away, with links resolved. They need not exist yet.
#pragma once

#include "core/sandbox/sandbox.h"

struct hidden {
    char *paths[5];
    size_t count;
    char *store, *cache; // among `paths`, or NULL
    char *own_cache;     // or NULL
};

void hidden_resolve(struct hidden *hidden, const struct confinement *confinement);
bool hidden_has(const struct hidden *hidden, const char *path);
bool hidden_lies_below(const struct hidden *hidden, const char *folder);
void hidden_clear(struct hidden *hidden);
