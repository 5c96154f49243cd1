// The entries of fatbins that lie one after another, as in a program's .nv_fatbin section.
#pragma once

#include "core/image/module.h"

#define FATBIN_MAGIC 0xba55ed50

enum packing {
    PACKING_NONE,
    PACKING_LZ4,
    PACKING_ZSTD,
};

struct fatbin_entry {
    bool loadable; // a cubin or PTX; the rest is for the linker
    struct target target;
    enum packing packing;
    struct bytes stored;
    uint64_t size; // unpacked
};

// Starts as {.rest = bytes}.
struct fatbin_reader {
    struct bytes rest;    // the fatbins after this one
    struct bytes entries; // what is left of this one
};

// Sets `found` to false after the last entry.
bool fatbin_next(struct fatbin_reader *reader, struct fatbin_entry *entry, bool *found,
                 struct error *error);
// `contents` points into the file, or into `*owned`, which the caller frees also after a failure.
bool fatbin_unpack(const struct fatbin_entry *entry, struct bytes *contents, void **owned,
                   struct error *error);
