// From a client's digest to a key. An alias belongs to its user, so a false one misleads no other.
// It names a key and not a result: it may come before the result, and outlive it.
#pragma once

#include "daemon/store/database.h"
#include "proto/buffer.h"
#include "proto/hash.h"

struct alias {
    int64_t user;
    const char *digest, *environment;
};

bool aliases_follow(struct database *db, const struct alias *alias, struct hash_text *key);
void aliases_put(struct database *db, const struct alias *alias, const char *key);
// Replaces `answer` by the text for Lookup. One statement, outside any transaction.
bool aliases_lookup(struct database *db, const struct alias *alias, bool settled,
                    struct buffer *answer);
