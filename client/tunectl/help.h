// Finding a command, and the texts of --help.
#pragma once

#include "client/tunectl/command.h"

// An unknown name is an ERROR_INPUT that suggests the nearest.
const struct command *command_find(const char *name, struct error *error);
void help_print_overview(void);
void help_print_command(const struct command *command);
