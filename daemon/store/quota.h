// Each user's share of the store. Aliases and trials only save time, so the oldest give way.
// Results and hints are never dropped to make room: the write is refused instead.
#pragma once

#include "daemon/store/database.h"

// Call it after writing and before committing. False, with ERROR_LIMIT, means roll back.
bool quota_enforce(struct database *db, int64_t user, struct error *error);
// Drops the aliases that are over the limit, which is never a failure.
void quota_trim_aliases(struct database *db, int64_t user);
// The counts, `own` and `limits` of store_describe().
json_t *quota_describe(struct database *db, int64_t user);
