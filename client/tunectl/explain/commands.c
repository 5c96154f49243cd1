#include "client/tunectl/command.h"

const struct command explain_commands[] = {
    {0},
};
