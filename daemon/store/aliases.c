#include "daemon/store/aliases.h"

#include <stdio.h>

#include "daemon/store/quota.h"

#define THE_ALIAS "owner = ?1 AND digest = ?2 AND environment = ?3"
#define ALIAS_VALUES(alias)                                                                        \
    INTEGER((alias)->user), TEXT((alias)->digest), TEXT((alias)->environment)

bool aliases_follow(struct database *db, const struct alias *alias, struct hash_text *key) {
    sqlite3_stmt *row =
        database_row(db, "SELECT key FROM aliases WHERE " THE_ALIAS, VALUES(ALIAS_VALUES(alias)));
    if (row)
        snprintf(key->text, sizeof key->text, "%s", column_text(row, 0));
    return row != NULL;
}

void aliases_put(struct database *db, const struct alias *alias, const char *key) {
    database_run(db,
                 "INSERT INTO aliases VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (owner, digest,"
                 " environment) DO UPDATE SET key = ?4, created_us = ?5 WHERE key != ?4",
                 VALUES(ALIAS_VALUES(alias), TEXT(key), INTEGER(database_now())));
    quota_trim_aliases(db, alias->user);
}

bool aliases_lookup(struct database *db, const struct alias *alias, bool settled,
                    struct buffer *answer) {
    db->fault.kind = ERROR_NONE;
    sqlite3_stmt *row = database_query(
        db,
        "SELECT coalesce("
        " (SELECT answer FROM answers WHERE key = aliases.key AND owner = ?1 AND settled >= ?4),"
        " (SELECT answer FROM answers WHERE key = aliases.key AND published AND settled >= ?4"
        "  ORDER BY owner)) FROM aliases WHERE " THE_ALIAS,
        VALUES(ALIAS_VALUES(alias), INTEGER(settled)));
    answer->size = 0;
    if (database_next(db, row)) {
        const char *text = column_text(row, 0);
        buffer_append(answer, text, (size_t)sqlite3_column_bytes(row, 0));
    }
    // At once: an open statement would hold its lock against the writer.
    sqlite3_reset(row);
    return answer->size > 0 && !answer->failed;
}
