// Confines itself as one of the daemon's children does, and then tries what its input asks:
//
//     confined child OWN_CACHE|- [--store FILE] [--cache FOLDER]
//     confined compiler FOLDER
//
// It prints its mechanism, and answers each line "ACTION PATH" with "yes" or "no".
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "core/sandbox/sandbox.h"

static bool can_read(const char *path) {
    char byte;
    int fd = open(path, O_RDONLY);
    return fd >= 0 && read(fd, &byte, 1) == 1;
}

static bool can_write(const char *path) {
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    return fd >= 0 && write(fd, "+", 1) == 1;
}

static bool use_socket(const char *action, const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int fd = socket(AF_UNIX, strcmp(action, "send") == 0 ? SOCK_DGRAM : SOCK_STREAM, 0);
    const struct sockaddr *to = (const struct sockaddr *)&address;
    if (fd < 0)
        return false;
    if (strcmp(action, "send") == 0)
        return sendto(fd, "x", 1, 0, to, sizeof address) == 1;
    if (strcmp(action, "listen") == 0)
        return bind(fd, to, sizeof address) == 0 && listen(fd, 1) == 0;
    return connect(fd, to, sizeof address) == 0;
}

static bool attempt(const char *action, const char *path) {
    if (strcmp(action, "read") == 0)
        return can_read(path);
    if (strcmp(action, "write") == 0)
        return can_write(path);
    if (strcmp(action, "open") == 0)
        return open(path, O_RDONLY) >= 0;
    if (strcmp(action, "remove") == 0)
        return unlink(path) == 0;
    if (strcmp(action, "truncate") == 0)
        return truncate(path, 0) == 0;
    if (strcmp(action, "network") == 0)
        return socket(AF_INET, SOCK_STREAM, 0) >= 0;
    if (strcmp(action, "run") == 0)
        return execl(path, path, NULL) == 0;
    return use_socket(action, path);
}

int main(int argc, char **argv) {
    if (argc < 3)
        return 2;
    struct sandbox_support support = sandbox_probe();
    struct confinement confinement;
    struct error error;
    bool compiler = strcmp(argv[1], "compiler") == 0;
    bool ok = sandbox_start_child(argc - 2, argv + 2, &confinement, &error);
    confinement.own_cache = strcmp(argv[2], "-") == 0 ? NULL : argv[2];
    ok = ok && (compiler ? sandbox_confine_compiler(argv + 2, 1, true, &error)
                         : sandbox_confine(&confinement, &error));
    dprintf(STDOUT_FILENO, "%s\n",
            !ok        ? error.message
            : compiler ? sandbox_compiler_mechanism(support)
                       : sandbox_store_mechanism(support));
    for (char line[4096]; ok && fgets(line, sizeof line, stdin);) {
        char *path = line;
        const char *action = strsep(&path, " ");
        dprintf(STDOUT_FILENO, "%s\n", path && attempt(action, strsep(&path, "\n")) ? "yes" : "no");
    }
    _exit(!ok);
}
