// Who is calling, and what is charged to them. A user lives as long as the service does.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

#include "daemon/front/config.h"

struct account {
    size_t used, limit; // bytes
};

// A user's runners and GPUs, counted afresh in each pass of the scheduler.
struct tally {
    size_t looking, identifying, running, gpus;
};

struct user {
    uid_t uid;
    size_t connections, jobs;
    struct account input;  // unread messages, uploads, and the requests and payloads of jobs
    struct account output; // replies that are not yet sent
    uint64_t last_turn;    // on a GPU
    struct tally tally;
    struct parse *parses; // of large messages, oldest first; only the first is under way
};

struct users {
    struct user **items;
    size_t count;
};

struct user *users_get(struct users *users, const struct config *config, uid_t uid);
void users_clear(struct users *users);
// For the process at the other end of `socket`, with the groups that it had when it connected.
bool peer_is_admin(int socket, const struct ucred *peer, const struct config *config);
// Whether the user's input may grow by `bytes`.
bool user_has_room(const struct user *user, size_t bytes, struct error *error);
