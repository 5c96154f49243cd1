#pragma once

#include "client/tunectl/cli.h"

bool inspect_run(struct cli *cli, int argc, char **argv, struct error *error);
bool init_run(struct cli *cli, int argc, char **argv, struct error *error);
