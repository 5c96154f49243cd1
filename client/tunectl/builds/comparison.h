// What `tunectl compare` prints.
#pragma once

#include "client/tunectl/builds/contender.h"

void comparison_print(const struct contender *contenders, size_t count, bool json);
