#include "client/tunectl/command.h"

const struct command tuning_commands[] = {
    {0},
};
