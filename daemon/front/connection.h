// One client. It has at most one call at a time, and the next is read only when every reply to the
// last has been sent, so a client that does not read costs no more than one call's replies.
// A connection outlives its socket for as long as its call lasts.
#pragma once

#include <sys/queue.h>

#include "daemon/front/call.h"

struct connection {
    LIST_ENTRY(connection) entry;
    struct link *link; // NULL once the client has gone
    int socket;
    struct ucred peer;
    struct call call;
    bool calling;
    int upload; // a memory file, or -1
    size_t upload_size;
};

// Serves a socket that was just accepted, or refuses it.
void connection_start(struct service *service, int socket);
void connection_close(struct connection *connection);
// For call.c: the call has had its last reply.
void connection_call_ended(struct connection *connection);
// What Upload has collected, unsealed, or -1. It is no longer charged to the user.
int connection_take_upload(struct connection *connection);
bool connection_is_busy(const struct connection *connection);
