// One connection to a daemon that may be missing, dead or stuck. A job can be silent for long, so
// silence alone proves nothing: the daemon is then probed on a second connection.
#pragma once

#include "client/connection.h"
#include "client/tune.h"

struct session {
    const char *path;
    double patience; // seconds
    double deadline; // when the caller wants to go on, or NO_DEADLINE
    double handover; // the same, but late enough to hand a job to a daemon that is well
    struct channel channel;
    enum tune_status status; // why the last function failed
};

// When a call that starts now must return, by the request's `wait` and `timeout_ms`.
double session_deadline(const struct tune_request *request);

// These fail with an error in words, and set `status`.

// Close the session whether or not this succeeds.
bool session_open(struct session *session, const struct tune_request *request, double deadline,
                  struct error *error);
// `text` is a whole call, with its NUL.
bool session_send_text(struct session *session, const char *text, size_t size, struct error *error);
bool session_send(struct session *session, const char *method, json_t *parameters, bool more,
                  int payload, struct error *error);
// The text of a reply that comes at once and in one piece, or NULL. It is not used up. Call this
// only for the first reply.
const char *session_peek(struct session *session);
// The parameters of the last reply, which the caller owns. After a failure other than an error
// reply, the session is of no more use.
json_t *session_await(struct session *session, struct error *error);
void session_close(struct session *session);
