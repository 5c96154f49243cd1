#include "daemon/store/room.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "core/alloc.h"

#define RESERVE_BYTES (2 << 20)
#define LEAST_RESERVE_BYTES (16 << 10)
#define PARTS_OF_DISK 8 // the reserve takes one at most
#define STEP_DIVISOR 8

static int open_reserve(const struct database *db, int flags) {
    char *path = must_format("%s-reserve", db->path);
    int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | flags, 0600);
    free(path);
    return fd;
}

void room_reserve(const struct database *db) {
    int fd = open_reserve(db, O_CREAT);
    if (fd < 0)
        return;
    struct stat file;
    struct statfs disk;
    if (fstat(fd, &file) == 0 && fstatfs(fd, &disk) == 0) {
        off_t share = (off_t)(disk.f_blocks / PARTS_OF_DISK) * disk.f_bsize;
        off_t size = share < RESERVE_BYTES ? share : RESERVE_BYTES;
        while (size > file.st_size && size >= LEAST_RESERVE_BYTES && posix_fallocate(fd, 0, size))
            size -= size / 4;
    }
    close(fd);
}

void room_release(const struct database *db) {
    int fd = open_reserve(db, O_TRUNC);
    if (fd >= 0)
        close(fd);
}

bool room_is_gone(const struct database *db) {
    struct statfs disk;
    return db->trouble.kind && statfs(db->path, &disk) == 0 && disk.f_blocks &&
           (off_t)disk.f_bavail * disk.f_bsize < LEAST_RESERVE_BYTES;
}

// This needs no room: the file has grown by all that its log holds. See database_end().
static void empty_log(struct database *db) {
    sqlite3_wal_checkpoint_v2(db->handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
}

bool room_shrink(struct database *db) {
    sqlite3_stmt *pages = database_query(db, "PRAGMA incremental_vacuum", NULL);
    bool more;
    while ((more = database_next(db, pages)) && database_step_goes_on(db))
        continue;
    sqlite3_reset(pages);
    db->step.shrunk = !more;
    return !more;
}

bool room_transact(struct database *db, enum transaction kind, room_body *body, void *context,
                   struct error *error) {
    database_begin(db, kind);
    bool ok = database_end(db, body(db, context, error), error);
    // The file keeps its size until the log is written into it.
    if (ok && db->step.shrunk)
        sqlite3_wal_checkpoint_v2(db->handle, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
    if (ok || !db->full)
        return ok;
    room_release(db);
    for (int64_t rows = STEP_ROWS / STEP_DIVISOR; !ok && db->full && rows; rows /= STEP_DIVISOR) {
        empty_log(db);
        database_begin(db, kind);
        db->step.rows = rows;
        ok = body(db, context, error);
        db->step.rows = rows;
        if (ok)
            room_shrink(db);
        ok = database_end(db, ok, error);
    }
    empty_log(db);
    room_reserve(db);
    return ok;
}
