// A job's side of the talk with its runner. A runner handles a user's input, so it is believed only
// about that user's own job: a message out of turn fails the job.
#pragma once

#include "daemon/front/job.h"

// It may fail the job.
void runner_start(struct job *job);
// `found` is the store's {trials, related}, borrowed.
void runner_continue(struct job *job, json_t *found);
// `socket` is given up.
void runner_give_gpu(struct job *job, int socket);
// Sets the watchdog anew. It stands still while the runner waits for the front.
void runner_watch(struct job *job);
