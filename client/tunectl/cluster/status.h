// How a run stands, from Slurm's queue and the run's files.
#pragma once

#include "client/tunectl/cli.h"
#include "client/tunectl/cluster/slurm.h"

// One for each task, then the merge's. The caller frees them.
enum step_state *status_read(const struct manifest *manifest, struct error *error);
// Prints it, with `wait` once all jobs have ended. It fails if a step did.
bool status_report(const struct cli *cli, const struct manifest *manifest, bool wait,
                   struct error *error);
