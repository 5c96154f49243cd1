#include "client/tunectl/command.h"

const struct command cluster_commands[] = {
    {0},
};
