// Opening the store's file. Nothing is written to a file before it is known to be ours.
#pragma once

#include "daemon/store/database.h"

// Connects to the file, creates or upgrades it, and chooses its journal: a write-ahead log on a
// local disk, else a rollback journal. GPU_TUNED_JOURNAL=wal or =rollback overrides that. Close
// `db` whatever the outcome.
bool file_open(struct database *db, const char *path, struct error *error);
// Whether a file system of this statfs() type is known to belong to one machine.
bool file_system_is_local(uint32_t type);
// The answer of store_describe().
json_t *file_describe(struct database *db, int64_t user, struct error *error);
