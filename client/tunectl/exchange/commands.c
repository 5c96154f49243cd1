#include "client/tunectl/command.h"

const struct command exchange_commands[] = {
    {0},
};
