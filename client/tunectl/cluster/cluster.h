// The actions of `tunectl cluster`. Each takes its arguments as a command does.
#pragma once

#include "client/tunectl/cli.h"

bool cluster_submit(struct cli *cli, int argc, char **argv, struct error *error);
bool cluster_retry(struct cli *cli, int argc, char **argv, struct error *error);
bool cluster_status(struct cli *cli, int argc, char **argv, struct error *error);
// These two are what the jobs run.
bool cluster_task(struct cli *cli, int argc, char **argv, struct error *error);
bool cluster_merge(struct cli *cli, int argc, char **argv, struct error *error);
