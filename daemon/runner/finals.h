// Picks the winner. The settings that screening left close to the best race against each other and
// the baseline, on fresh samples taken in turns, so that drift and the luck of one sample cancel.
#pragma once

#include "daemon/runner/job.h"

// The winner has passed the check twice more, at its own carveout. NULL if the job cannot go on,
// as when no candidate works. Sets the result's `why`.
struct setting *finals_run(struct job *job);
