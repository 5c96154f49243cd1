// The calls that wait for a job. When the last one leaves, a job that is not detached is cancelled.
#pragma once

#include "daemon/front/job.h"

void waiters_add(struct job *job, struct call *call);
// Removes the first, for the caller to end. NULL when none is left.
struct call *waiters_take(struct job *job);
void waiters_move(struct job *from, struct job *to);

// Sends the job's progress to those who asked for more and are keeping up.
void waiters_announce(struct job *job);
// Notes new progress, and announces it.
void waiters_report(struct job *job, const struct progress *progress);
