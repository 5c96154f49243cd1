// Borrowing the worker, and talking to it.
#pragma once

#include "daemon/runner/job.h"
#include "daemon/worker/session.h"

enum answer {
    ANSWER_DONE,
    ANSWER_FAILED, // job->error says why
    ANSWER_LOST,   // with the worker; the next call borrows another
};

// The reply is valid until the next call. When the worker is lost, `loss` says how; one that ended
// without a word blames no trial.
struct call {
    struct session_message request, reply;
    struct session_loss loss;
    double *phase_s; // is charged the time
};

// Waits in the queue, unless the job has the worker already.
enum answer lease_acquire(struct job *job, struct call *call);
enum answer lease_call(struct job *job, struct call *call);
// Lets other jobs run. What was prepared is gone.
void lease_release(struct job *job);
// Gives the GPU back without telling the front, for a job that is about to end.
void lease_clear(struct lease *lease);
