// The listening socket: the one that systemd passes, or else our own at a path of any length.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "proto/error.h"

struct listener {
    int fd;
    char *path;
    bool bound; // by us, so the file is ours to remove
    dev_t device;
    ino_t inode;
};

// Replaces a socket that nobody listens on, and refuses any other file.
bool listener_open(struct listener *listener, const char *path, mode_t mode, struct error *error);
void listener_close(struct listener *listener);
