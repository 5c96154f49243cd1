// The daemon knows its store best. Where none runs, the file's header tells why it may not start.
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "client/tunectl/service/checks.h"
#include "client/tunectl/service/service.h"
#include "client/tunectl/terminal.h"
#include "core/alloc.h"
#include "core/store_file.h"

#define LOW_SPACE_BYTES (64 << 20)
#define NEARLY 0.9
#define MAKE_ROOM "`tunectl gc --stale` and `tunectl gc --older-than 90d` remove old results."

// SQLite's, in which numbers are big-endian.
struct file_header {
    char magic[16];
    uint8_t before_version[44];
    uint32_t version, vacuum, application;
};

static struct finding judge_header(const char *path, const struct file_header *header) {
    uint32_t version = be32toh(header->version);
    if (memcmp(header->magic, "SQLite format 3", sizeof header->magic) != 0)
        return finding_make(VERDICT_FAILED, must_format("%s is damaged", path),
                            "Restore a backup, or move the file away to start an empty store.");
    // A new store's marks may still be in its write-ahead log.
    if ((header->application || version) && be32toh(header->application) != STORE_FILE_APPLICATION)
        return finding_make(VERDICT_FAILED, must_format("%s is another program's database", path),
                            "Name another file with --db.");
    if (version > STORE_FILE_VERSION)
        return finding_make(VERDICT_FAILED,
                            must_format("%s has version %u, and this gpu-tuned reads up to %d",
                                        path, version, STORE_FILE_VERSION),
                            "Upgrade gpu-tuned, or name another file with --db.");
    return finding_make(VERDICT_UNKNOWN,
                        must_format("%s begins as a store does; only a daemon reads on", path),
                        NULL);
}

static struct finding check_file(const char *path) {
    if (!path)
        return finding_make(VERDICT_UNKNOWN, must_format("only that daemon knows where it is"),
                            NULL);
    struct file_header header = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t got = fd < 0 ? -1 : read(fd, &header, sizeof header);
    int cause = errno;
    if (fd >= 0)
        close(fd);
    if (got == 0 || (got < 0 && cause == ENOENT))
        return finding_make(VERDICT_UNKNOWN, must_format("the daemon has yet to create %s", path),
                            NULL);
    if (got < 0)
        return finding_make(VERDICT_UNKNOWN,
                            must_format("cannot read %s: %s", path, strerror(cause)),
                            cause == EACCES ? "Run this as the store's owner, or as root." : NULL);
    return judge_header(path, &header);
}

static bool is_nearly_used(const json_t *store, const char *what) {
    double limit = number_in(json_object_get(store, "limits"), what);
    return limit > 0 && number_in(json_object_get(store, "own"), what) >= NEARLY * limit;
}

struct finding check_store(const struct evidence *evidence) {
    const json_t *store = json_object_get(evidence->status, "store");
    const char *path = text_in(store, "path");
    if (!evidence->answered)
        return check_file(evidence->store_path);
    if (*text_in(store, "error") || *text_in(store, "problem"))
        return finding_make(
            VERDICT_FAILED,
            must_format("%s", text_in(store, *text_in(store, "error") ? "error" : "problem")),
            "This shows until the store can be written again; damage shows until a restart.");
    if (number_in(store, "free_bytes") < LOW_SPACE_BYTES)
        return finding_make(VERDICT_WARNING,
                            must_format("only %s is free on the disk of %s",
                                        format_bytes(number_in(store, "free_bytes")).text, path),
                            "Free some space there. " MAKE_ROOM);
    if (is_nearly_used(store, "rows") || is_nearly_used(store, "bytes"))
        return finding_make(VERDICT_WARNING,
                            must_format("you have used nine tenths of your share of %s", path),
                            MAKE_ROOM);
    return finding_make(VERDICT_OK,
                        must_format("%s holds %.0f results; %s journal; %s free", path,
                                    number_in(store, "results"), text_in(store, "journal"),
                                    format_bytes(number_in(store, "free_bytes")).text),
                        NULL);
}
