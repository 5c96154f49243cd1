// The private daemon behind --local. It ends with this process, however that ends.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "proto/error.h"

// A zeroed struct has no daemon.
struct local_daemon {
    pid_t pid;
    char *folder, *socket;
};

// Returns once the socket accepts connections. A NULL `db` is the store in the user's cache folder.
bool local_daemon_start(struct local_daemon *daemon, const char *db, struct error *error);
void local_daemon_stop(struct local_daemon *daemon);

// The caller frees these. The first is gpu-tuned/ in the user's cache folder, which it creates.
char *local_cache_folder(struct error *error);
// Where `tuned` or one of its helpers is: in the same build folder or installation as tunectl.
char *local_program(const char *name, struct error *error);
