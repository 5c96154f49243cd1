// The files of the compile cache. Each is named by its key, and holds a checksum and a record.
#pragma once

#include "core/build/builder.h"

struct cache_folder {
    char *path;
    uint64_t max_bytes;
};

// A damaged entry is a miss.
bool cache_folder_load(const struct cache_folder *folder, struct hash key, struct build *build);
// Does nothing if the folder cannot be written.
void cache_folder_store(const struct cache_folder *folder, struct hash key,
                        const struct build *build);
