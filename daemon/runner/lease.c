#include "daemon/runner/lease.h"

#include <stdio.h>
#include <unistd.h>

#include "proto/clock.h"

static void hang_up(struct lease *lease) {
    if (lease->session >= 0)
        close(lease->session);
    lease->session = -1;
    lease->prepared = lease->referenced = false;
}

static enum answer read_reply(struct job *job, struct call *call, bool arrived) {
    const struct session_message *reply = &call->reply;
    if (arrived && reply->type == SESSION_DONE)
        return ANSWER_DONE;
    if (arrived && reply->type == SESSION_FAILED && reply->head_size == sizeof job->error) {
        memcpy(&job->error, reply->head, sizeof job->error);
        return ANSWER_FAILED;
    }
    call->loss = (struct session_loss){
        .trial = -1, .outcome = {STATUS_FAULT, .reason = "the worker process ended unexpectedly"}};
    if (arrived && reply->type == SESSION_LOST && reply->head_size == sizeof call->loss)
        memcpy(&call->loss, reply->head, sizeof call->loss);
    hang_up(&job->lease);
    return ANSWER_LOST;
}

enum answer lease_call(struct job *job, struct call *call) {
    struct lease *lease = &job->lease;
    double start = clock_now();
    bool arrived = session_send(lease->session, call->request) &&
                   session_receive(lease->session, &lease->storage, &call->reply);
    *call->phase_s += clock_now() - start;
    return read_reply(job, call, arrived);
}

enum answer lease_acquire(struct job *job, struct call *call) {
    struct lease *lease = &job->lease;
    if (lease->session >= 0)
        return ANSWER_DONE;
    double start = clock_now();
    front_send(&job->front, "need_gpu", NULL, NULL);
    json_decref(front_await(&job->front, "gpu", &lease->session));
    job->result.phases.queue_s += clock_now() - start;
    // The answer comes once the worker has its context.
    call->request = (struct session_message){.type = SESSION_DESCRIBE};
    call->phase_s = &job->result.phases.load_s;
    enum answer answer = lease_call(job, call);
    if (answer == ANSWER_DONE)
        lease->cuda_version = *(const int *)call->reply.head;
    return answer;
}

void lease_release(struct job *job) {
    if (job->lease.session < 0)
        return;
    hang_up(&job->lease);
    front_send(&job->front, "release_gpu", NULL, NULL);
}

void lease_clear(struct lease *lease) {
    hang_up(lease);
    buffer_clear(&lease->storage);
}
