// The commands that look at results and at the search.
#pragma once

#include "client/tunectl/cli.h"

bool show_run(struct cli *cli, int argc, char **argv, struct error *error);
bool report_run(struct cli *cli, int argc, char **argv, struct error *error);
bool replay_run(struct cli *cli, int argc, char **argv, struct error *error);
