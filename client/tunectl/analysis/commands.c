#include "client/tunectl/command.h"

const struct command analysis_commands[] = {
    {0},
};
