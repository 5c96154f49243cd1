// Carries builds between a runner and the client that compiles for it. One waiter gets them all;
// if it leaves, the next gets those that are still owed.
#pragma once

#include "daemon/front/job.h"

// The runner's `build`.
bool relay_build(struct job *job, json_t *message, struct error *error);
// The client's Supply, which this ends.
void relay_supply(struct job *job, struct call *call);
// After a waiter has left. It cancels a job that is owed builds and has nobody to make them.
void relay_find_compiler(struct job *job);
