#include "daemon/front/folder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/alloc.h"

bool folder_make_parents(const char *path, mode_t mode, struct error *error) {
    char *part = must(strdup(path));
    bool ok = true;
    for (char *slash = part; ok && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (access(part, F_OK) == 0)
            continue;
        if (mkdir(part, mode) == 0 ? chmod(part, mode) != 0 : errno != EEXIST)
            ok = failure(error, ERROR_FAILED, "cannot create the folder %s: %s", part,
                         strerror(errno));
    }
    free(part);
    return ok;
}

char *folder_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return must(strndup(path, slash && slash != path ? (size_t)(slash - path) : 1));
}
