// Keeps the way out of a full disk open. Removing rows takes room too, for the journal, so a file
// beside the store holds some in reserve.
#pragma once

#include "daemon/store/database.h"

// As much of the reserve as the disk gives.
void room_reserve(const struct database *db);
void room_release(const struct database *db);
// Whether a write has failed, and the disk is still full.
bool room_is_gone(const struct database *db);

typedef bool room_body(struct database *db, void *context, struct error *error);
// A transaction that leaves the store no larger. On a full disk it gets the reserve, and `body`
// runs again, with a smaller step each time.
bool room_transact(struct database *db, enum transaction kind, room_body *body, void *context,
                   struct error *error);

// Gives free pages back to the disk, for the rest of the step. True if none is left.
bool room_shrink(struct database *db);
