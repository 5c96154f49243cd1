// The ids of results and hints. The store keeps 128 bits and shows the first 48, which among
// 250,000 rows are all distinct but for a chance of 1 in 9,000. If two do meet, more digits help.
#pragma once

#include "daemon/store/database.h"
#include "proto/hash.h"

#define ID_SHOWN 12
#define ID_KEPT 32

struct caller {
    int64_t user;
    bool admin;
    const char *driver; // the installed one, or NULL
};

struct found {
    int64_t number, owner;
    bool hint;
};

// `name` is a result's key, or the hash of a hint.
struct hash_text id_make(int64_t owner, const char *name);
// What a prefix names, among what the caller may see: an administrator sees everything.
bool id_resolve(struct database *db, const struct caller *caller, const char *prefix, bool hints,
                struct found *found, struct error *error);
