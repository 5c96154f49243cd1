// The client's side of a Varlink connection, shared by libtune and tunectl. Nothing here prints,
// raises SIGPIPE or waits past its deadline.
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "proto/channel.h"
#include "proto/error.h"

struct reply {
    json_t *parameters; // an object
    int payload;        // a sealed memory file, or -1
    bool continues;     // another reply follows
};

// `path` unless that is NULL, else $GPU_TUNED_SOCKET, else the system's socket.
const char *connection_path(const char *path);
// Each cause of ERROR_UNAVAILABLE has its own message. A backlog that stays full is ERROR_TIMEOUT.
// The channel may be closed whether or not this succeeds.
bool connection_open(struct channel *channel, const char *path, double deadline,
                     struct error *error);
// `method` is the short name, such as "Lookup". The parameters are given up, and NULL means out of
// memory. A payload other than -1 stays the caller's, and sets the parameter `payload`.
bool connection_call(struct channel *channel, const char *method, json_t *parameters, bool more,
                     int payload, double deadline, struct error *error);
// Takes a message apart, and gives it up. An error reply becomes `error`, with its kind.
bool connection_read_reply(struct channel *channel, json_t *message, struct reply *reply,
                           struct error *error);
// Waits for the next message, and does the same.
bool connection_receive(struct channel *channel, struct reply *reply, double deadline,
                        struct error *error);
void reply_clear(struct reply *reply);
