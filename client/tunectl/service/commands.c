#include "client/tunectl/command.h"

const struct command service_commands[] = {
    {0},
};
