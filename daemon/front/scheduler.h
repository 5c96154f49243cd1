// Decides which jobs get a runner, which go on past identifying, and which get a GPU. It runs in a
// turn of the loop of its own, so whoever changes something only has to wake it.
//
// Users take turns on the GPUs, one job each; a user's own jobs go in order. Runners are bounded
// for each user, and a user who has none always gets one, so nobody waits for another's compiler.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

struct job;
struct service;

struct scheduler {
    uv_idle_t pass;
    uint64_t turn;
};

void scheduler_start(struct service *service);
void scheduler_stop(struct service *service);
void scheduler_wake(struct service *service);
// Whether an identified job may go on now. If not, it is to be held, and gets a new runner later.
bool scheduler_admit(struct job *job);
// Has a free GPU create its context, while the job is still compiling.
void scheduler_expect(const struct job *job);
