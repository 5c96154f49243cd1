// Goes through the space: all of it where that is cheap, and led by the model where it is not.
// Compilers work ahead while the GPU screens the entries that are ready.
#pragma once

#include "daemon/runner/job.h"

// `related` are the front's other results, which seed the model. Sets the result's effort.
bool explore(struct job *job, const json_t *related);
