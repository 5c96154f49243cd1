#include "client/libtune/session.h"

#include <math.h>
#include <poll.h>
#include <string.h>

#include "proto/clock.h"

#define DEFAULT_PATIENCE_S 3.0
#define LOOKUP_TIMEOUT_S 3.0
#define HANDOVER_S 0.1
#define PEEK_MS 20
// The share of the patience that passes in silence before a probe is sent.
#define QUIET_SHARE 0.25

double session_deadline(const struct tune_request *request) {
    if (request->wait == TUNE_WAIT && !request->timeout_ms)
        return NO_DEADLINE;
    bool usual = request->wait == TUNE_LOOKUP_ONLY && !request->timeout_ms;
    return clock_now() + (usual ? LOOKUP_TIMEOUT_S : request->timeout_ms / 1e3);
}

static double step_deadline(const struct session *session) {
    return fmin(session->handover, clock_now() + session->patience);
}

static bool stuck(struct session *session, struct error *error) {
    session->status = TUNE_STUCK;
    return failure(error, ERROR_TIMEOUT, "the daemon at %s does not answer", session->path);
}

static bool lost(struct session *session, struct error *error) {
    if (error->kind == ERROR_TIMEOUT)
        return stuck(session, error);
    session->status = error->kind == ERROR_FAILED ? TUNE_FAILED : TUNE_NO_DAEMON;
    return false;
}

bool session_open(struct session *session, const struct tune_request *request, double deadline,
                  struct error *error) {
    *session = (struct session){
        .path = connection_path(request->socket),
        .patience = request->patience_ms ? request->patience_ms / 1e3 : DEFAULT_PATIENCE_S,
        .deadline = deadline,
        .handover = fmax(deadline, clock_now() + HANDOVER_S),
    };
    return connection_open(&session->channel, session->path, step_deadline(session), error) ||
           lost(session, error);
}

// A daemon that refuses a connection may close it first, and its reason is then there to be read.
static bool sent(struct session *session, bool ok, struct error *error) {
    return ok || error->kind == ERROR_UNAVAILABLE || lost(session, error);
}

bool session_send_text(struct session *session, const char *text, size_t size,
                       struct error *error) {
    double deadline = step_deadline(session);
    return sent(session, channel_send_bytes(&session->channel, text, size, -1, deadline, error),
                error);
}

bool session_send(struct session *session, const char *method, json_t *parameters, bool more,
                  int payload, struct error *error) {
    return sent(session,
                connection_call(&session->channel, method, parameters, more, payload,
                                step_deadline(session), error),
                error);
}

const char *session_peek(struct session *session) {
    const struct buffer *input = &session->channel.input;
    struct error ignored; // session_await() meets it again
    bool came = poll(&(struct pollfd){session->channel.fd, POLLIN}, 1, PEEK_MS) > 0 &&
                channel_fill(&session->channel, &ignored);
    return came && memchr(input->data, 0, input->size) ? input->data : NULL;
}

// Any answer will do, a refusal too. This method needs neither the store nor a GPU.
static bool is_alive(const char *path, double deadline) {
    static const char call[] = "{\"method\":\"org.varlink.service.GetInfo\"}";
    struct channel channel;
    struct error error;
    json_t *answer = NULL;
    if (connection_open(&channel, path, deadline, &error)) {
        channel_send_bytes(&channel, call, sizeof call, -1, deadline, &error);
        answer = channel_receive(&channel, deadline, &error);
    }
    channel_close(&channel);
    json_decref(answer);
    return answer;
}

static json_t *next_message(struct session *session, double deadline, struct error *error) {
    for (bool alive = true;;) {
        double now = clock_now(), probe_at = now + QUIET_SHARE * session->patience;
        json_t *message =
            channel_receive(&session->channel, alive ? fmin(deadline, probe_at) : 0, error);
        if (message || error->kind != ERROR_TIMEOUT || !alive || clock_now() >= deadline)
            return message;
        alive = is_alive(session->path, fmin(deadline, now + session->patience));
    }
}

static enum tune_status status_of(enum error_kind kind) {
    switch (kind) {
    case ERROR_UNAVAILABLE:
        return TUNE_NO_GPU;
    case ERROR_NOT_FOUND:
        return TUNE_MISS;
    case ERROR_INPUT:
    case ERROR_DENIED:
    case ERROR_LIMIT:
    case ERROR_NEEDS_COMPILER:
        return TUNE_REFUSED;
    default:
        return TUNE_FAILED;
    }
}

static void explain_silence(struct session *session, bool accepted, struct error *error) {
    if (error->kind == ERROR_TIMEOUT && accepted && clock_now() >= session->deadline) {
        session->status = TUNE_PENDING;
        error_set(error, ERROR_TIMEOUT, "the time is up, and the job goes on alone");
        return;
    }
    if (error->kind == ERROR_UNAVAILABLE)
        error_set(error, ERROR_UNAVAILABLE, "the daemon went away before it answered");
    lost(session, error);
}

json_t *session_await(struct session *session, struct error *error) {
    for (bool accepted = false;; accepted = true) {
        struct reply reply;
        json_t *message =
            next_message(session, accepted ? session->deadline : session->handover, error);
        if (!message) {
            explain_silence(session, accepted, error);
            return NULL;
        }
        if (!connection_read_reply(&session->channel, message, &reply, error)) {
            session->status = status_of(error->kind);
            return NULL;
        }
        json_t *answer = reply.continues ? NULL : json_incref(reply.parameters);
        reply_clear(&reply);
        if (answer)
            return answer;
        // A flood of progress must not keep the caller either.
        if (clock_now() >= session->handover) {
            error->kind = ERROR_TIMEOUT;
            explain_silence(session, true, error);
            return NULL;
        }
    }
}

void session_close(struct session *session) {
    channel_close(&session->channel);
}
