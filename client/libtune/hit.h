// Reads the usual reply to Lookup without building a JSON tree, which would be half of a hit's
// work in the caller. It gives up on anything else, and the general reader then has its turn.
#pragma once

#include "proto/result/result.h"

// Fills what a config needs, and what decides whether the result suffices. On false there is
// nothing to clear.
bool hit_read(struct result *result, const char *message);
