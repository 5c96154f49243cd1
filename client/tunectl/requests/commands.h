#pragma once

#include "client/tunectl/command.h"

bool command_space(struct cli *cli, int argc, char **argv, struct error *error);
bool command_request(struct cli *cli, int argc, char **argv, struct error *error);
