#include "client/tunectl/command.h"

const struct command requests_commands[] = {
    {0},
};
