// How many compilers can usefully run at once.
#pragma once

#include <stddef.h>

// The cores that this process may use, by its affinity and its cgroups' quotas. At least 1.
size_t cores_allowed(void);
