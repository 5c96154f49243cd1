#include "client/tunectl/command.h"

const struct command builds_commands[] = {
    {0},
};
