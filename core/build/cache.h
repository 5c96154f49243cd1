// A builder that keeps another's builds in a folder, by content. Failures are kept too, unless they
// are transient. Processes on any number of machines may share the folder: an entry appears whole
// or not at all, carries a checksum, and needs no lock. A folder that cannot be used caches
// nothing.
#pragma once

#include "core/build/builder.h"

#define CACHE_DEFAULT_BYTES ((uint64_t)1 << 30)

// Owns `inner` from here on. `fingerprint` covers all that decides a binary but the variant and
// `arch`. Beyond `max_bytes`, the entries that have gone unused for longest are removed.
struct builder *cache_builder_create(struct builder *inner, const char *folder,
                                     struct hash fingerprint, const char *arch, uint64_t max_bytes);
