#include "daemon/store/database.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/alloc.h"
#include "core/store_file.h"
#include "proto/clock.h"

#define GROWTH_BYTES 4096

static void describe_fault(struct database *db, int code, struct error *error) {
    // SQLite does not record the cause when it is a commit that fails.
    int cause = errno ? errno : sqlite3_system_errno(db->handle);
    int kind = code & 0xff;
    bool no_room = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
    db->full =
        kind == SQLITE_FULL || ((kind == SQLITE_IOERR || kind == SQLITE_CANTOPEN) && no_room);
    if (db->full)
        error_set(error, ERROR_STORE,
                  "cannot write to the store %s: its disk or quota is full. Earlier results are "
                  "kept. Free some space there, as `tunectl forget` and `tunectl gc` do, and try "
                  "again.",
                  db->path);
    else if (kind == SQLITE_CORRUPT || kind == SQLITE_NOTADB)
        error_set(error, ERROR_STORE,
                  "the store %s is damaged (%s). The file is kept. Restore a backup, or move it "
                  "away to start an empty store; the .recover command of sqlite3 may save some "
                  "results.",
                  db->path, sqlite3_errstr(code));
    else if (kind == SQLITE_BUSY || kind == SQLITE_PROTOCOL)
        error_set(error, ERROR_STORE,
                  "another process keeps the store %s locked. Try again when it is done.",
                  db->path);
    else if (code == SQLITE_IOERR_LOCK || code == SQLITE_IOERR_RDLOCK)
        error_set(error, ERROR_STORE,
                  "cannot lock the store %s: %s. Put it on a file system that has POSIX locks, "
                  "with --db.",
                  db->path, strerror(cause));
    else if (kind == SQLITE_READONLY || kind == SQLITE_CANTOPEN || kind == SQLITE_IOERR)
        error_set(error, ERROR_STORE,
                  "cannot use the store %s: %s. The daemon must be able to read and write the "
                  "file and its folder.",
                  db->path, cause ? strerror(cause) : sqlite3_errstr(code));
    else
        error_set(error, ERROR_STORE, "the store %s failed: %s", db->path,
                  db->handle ? sqlite3_errmsg(db->handle) : sqlite3_errstr(code));
}

void database_fail(struct database *db, int code) {
    if (!db->fault.kind)
        describe_fault(db, code, &db->fault);
    db->damaged |= (code & 0xff) == SQLITE_CORRUPT;
}

bool database_connect(struct database *db, const char *path, int wait_ms, struct error *error) {
    db->path = must(strdup(path));
    int code =
        sqlite3_open_v2(path, &db->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (code != SQLITE_OK) {
        describe_fault(db, code, error);
        return false;
    }
    sqlite3_extended_result_codes(db->handle, 1);
    sqlite3_busy_timeout(db->handle, wait_ms);
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_ENABLE_FKEY, 1, NULL);
    return true;
}

void database_close(struct database *db) {
    for (size_t i = 0; i < db->prepared_count; i++)
        sqlite3_finalize(db->prepared[i].statement);
    free(db->prepared);
    sqlite3_close(db->handle);
    free(db->path);
    *db = (struct database){0};
}

void database_script(struct database *db, const char *sql) {
    errno = 0;
    int code = db->fault.kind ? SQLITE_OK : sqlite3_exec(db->handle, sql, NULL, NULL, NULL);
    if (code != SQLITE_OK)
        database_fail(db, code);
}

int64_t database_version(struct database *db) {
    int64_t application = database_integer(db, "PRAGMA application_id", NULL);
    int64_t version = database_integer(db, "PRAGMA user_version", NULL);
    bool empty = !application && !version &&
                 !database_integer(db, "SELECT count(*) FROM sqlite_master", NULL);
    if (db->fault.kind || empty)
        return 0;
    if (application != STORE_FILE_APPLICATION || version < 1)
        error_set(&db->fault, ERROR_STORE,
                  "%s is another program's database, not a store of gpu-tuned. The file is kept. "
                  "Name another with --db.",
                  db->path);
    else if (version > STORE_FILE_VERSION)
        error_set(&db->fault, ERROR_STORE,
                  "the store %s is from a newer gpu-tuned: it has version %" PRId64
                  ", and this one reads up to %d. The file is kept. Upgrade gpu-tuned, or name "
                  "another file with --db.",
                  db->path, version, STORE_FILE_VERSION);
    return version;
}

void database_check_place(struct database *db) {
    int moved = 0;
    sqlite3_file_control(db->handle, NULL, SQLITE_FCNTL_HAS_MOVED, &moved);
    struct stat file; // its log would hide that it is empty, until the next start
    moved = moved || (db->wal && stat(db->path, &file) == 0 && !file.st_size);
    const char *log = sqlite3_filename_wal(sqlite3_db_filename(db->handle, "main"));
    if (!db->fault.kind && (moved || (db->wal && access(log, F_OK) != 0 && errno == ENOENT)))
        error_set(&db->fault, ERROR_STORE,
                  "%s was deleted, emptied, moved or replaced while the daemon had the store open, "
                  "so new results would be lost. Save the old ones with `tunectl export`, and then "
                  "restart the daemon.",
                  moved ? db->path : log);
}

void database_begin(struct database *db, enum transaction kind) {
    db->fault.kind = ERROR_NONE;
    db->full = false;
    db->transaction = kind;
    // Only a write-ahead log stays sound when it is not flushed at each commit.
    if (kind != TRANSACTION_READ)
        database_script(db, kind == TRANSACTION_WRITE && db->wal ? "PRAGMA synchronous = NORMAL"
                                                                 : "PRAGMA synchronous = EXTRA");
    database_run(db, kind == TRANSACTION_READ ? "BEGIN" : "BEGIN IMMEDIATE", NULL);
    // A newer daemon that shares the file may have upgraded it since it was opened.
    if (kind != TRANSACTION_READ) {
        database_version(db);
        database_check_place(db);
    }
    db->step.rows = STEP_ROWS;
    db->step.shrunk = false;
    db->step.end = clock_now() + STEP_S;
}

bool database_step_goes_on(struct database *db) {
    return --db->step.rows > 0 && clock_now() < db->step.end;
}

// A log whose pages do not fit into the file can never be emptied, and would block all writes, even
// those that make room. So the file grows first.
static void grow_file(struct database *db) {
    sqlite3_int64 bytes = database_bytes(db);
    int growth = GROWTH_BYTES; // without one, SQLite ignores the hint
    sqlite3_file_control(db->handle, NULL, SQLITE_FCNTL_CHUNK_SIZE, &growth);
    if (!db->fault.kind &&
        sqlite3_file_control(db->handle, NULL, SQLITE_FCNTL_SIZE_HINT, &bytes) != SQLITE_OK)
        database_fail(db, SQLITE_FULL);
}

bool database_end(struct database *db, bool ok, struct error *error) {
    for (size_t i = 0; i < db->prepared_count; i++)
        sqlite3_reset(db->prepared[i].statement);
    if (ok && !sqlite3_get_autocommit(db->handle)) {
        if (db->wal && db->transaction != TRANSACTION_READ)
            grow_file(db);
        database_run(db, "COMMIT", NULL);
    }
    if (!sqlite3_get_autocommit(db->handle))
        sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
    if (!db->fault.kind) {
        if (ok && db->transaction == TRANSACTION_DURABLE && !db->damaged)
            db->trouble.kind = ERROR_NONE;
        return ok;
    }
    *error = db->trouble = db->fault;
    db->fault.kind = ERROR_NONE;
    return false;
}

static sqlite3_stmt *prepare(struct database *db, const char *sql) {
    for (size_t i = 0; i < db->prepared_count; i++)
        if (db->prepared[i].sql == sql) {
            sqlite3_reset(db->prepared[i].statement);
            return db->prepared[i].statement;
        }
    sqlite3_stmt *statement;
    int code = sqlite3_prepare_v3(db->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL);
    if (code != SQLITE_OK) {
        database_fail(db, code);
        return NULL;
    }
    db->prepared = must_grow(db->prepared, db->prepared_count, sizeof *db->prepared);
    db->prepared[db->prepared_count++] = (struct prepared){sql, statement};
    return statement;
}

static int bind_value(sqlite3_stmt *statement, int index, const struct value *value) {
    if (value->type == SQLITE_INTEGER)
        return sqlite3_bind_int64(statement, index, value->integer);
    if (value->type == SQLITE_TEXT)
        return sqlite3_bind_text(statement, index, value->data, -1, SQLITE_STATIC);
    return sqlite3_bind_blob64(statement, index, value->data, value->size, SQLITE_STATIC);
}

sqlite3_stmt *database_query(struct database *db, const char *sql, const struct value *values) {
    sqlite3_stmt *statement = db->fault.kind ? NULL : prepare(db, sql);
    for (int i = 0; i < sqlite3_bind_parameter_count(statement) && values && values[i].type; i++) {
        int code = bind_value(statement, i + 1, &values[i]);
        if (code != SQLITE_OK)
            database_fail(db, code);
    }
    return statement;
}

bool database_next(struct database *db, sqlite3_stmt *statement) {
    errno = 0;
    int code = db->fault.kind ? SQLITE_DONE : sqlite3_step(statement);
    if (code != SQLITE_ROW && code != SQLITE_DONE)
        database_fail(db, code);
    return code == SQLITE_ROW;
}

sqlite3_stmt *database_row(struct database *db, const char *sql, const struct value *values) {
    sqlite3_stmt *statement = database_query(db, sql, values);
    return database_next(db, statement) ? statement : NULL;
}

int64_t database_integer(struct database *db, const char *sql, const struct value *values) {
    sqlite3_stmt *statement = database_row(db, sql, values);
    int64_t number = statement ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_reset(statement);
    return number;
}

int64_t database_run(struct database *db, const char *sql, const struct value *values) {
    database_next(db, database_query(db, sql, values));
    return db->fault.kind ? 0 : sqlite3_changes(db->handle);
}

int64_t database_bytes(struct database *db) {
    return database_integer(db, "PRAGMA page_count", NULL) *
           database_integer(db, "PRAGMA page_size", NULL);
}

const char *column_text(sqlite3_stmt *statement, int column) {
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return text ? text : "";
}

json_t *database_parse(struct database *db, const char *text) {
    json_t *json = json_loads(text, JSON_ALLOW_NUL, NULL);
    if (!json)
        database_fail(db, SQLITE_CORRUPT);
    return json;
}

int64_t database_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * MICROSECONDS + now.tv_nsec / 1000;
}
